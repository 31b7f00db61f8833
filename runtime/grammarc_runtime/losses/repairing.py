"""Self-training toward the valid output nearest to the model's own. Shapes: B rows, T positions, V tokens."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

import grammarc
from grammarc import InputError
from grammarc.per_record import Constraints
from grammarc_runtime.backends.capabilities import GivesGradients
from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.enforcing import enforce
from grammarc_runtime.losses.base import ConstraintLoss, Reduction, widened
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.options import Record, as_inputs, whole_number
from grammarc_runtime.request import RequestReader


class RepairLoss(ConstraintLoss):
    """−log Ψ(y*), summed over the tokens of y* and its end, where y* is what `enforce` gives with `method`.

    A valid output is its own target, unless `only_invalid=True`, which gives such rows a loss of 0.
    """

    def __init__(
        self,
        constraint: Constraints,
        *,
        method: str = "repair",
        prompt: str | None = None,
        max_length: int = 256,
        only_invalid: bool = False,
        reduction: Reduction = "mean",
        system: str | None = None,
        template_options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(constraint, reduction)
        usable = [name for name, known in REGISTRY.items() if known.always_valid]
        if method not in usable:
            raise InputError(f"RepairLoss needs a method that is always valid ({', '.join(usable)}), not {method!r}")
        self.method = method
        self.prompt = prompt
        self.max_length = whole_number("max_length", max_length, least=1)
        self.only_invalid = only_invalid
        self._chat: dict[str, Any] = {"system": system, "template_options": template_options or {}}

    def forward(self, model: GivesGradients, inputs: Iterable[Record]) -> Tensor:
        """The model decodes in evaluation mode, and then scores the targets in the mode that it was given in."""
        if not isinstance(model, GivesGradients):
            raise InputError(
                "RepairLoss needs a model that can give gradients, such as one from from_pretrained, "
                f"from_transformers or from_module; it is a {type(model).__name__}"
            )
        records = as_inputs(inputs)
        options = {"max_length": self.max_length, "progress": False, **self._chat}
        results = enforce(model, self.constraint, records, self.method, self.prompt, **options)
        rows = [row for row, result in enumerate(results) if result.initial_g or not self.only_invalid]
        weights = [parameter for parameter in model.module.parameters() if parameter.is_floating_point()]
        like = weights[0] if weights else torch.zeros(0, device=model.device)
        # With no row to learn from, `backward` must still work.
        zero = next((weight for weight in weights if weight.requires_grad), like).flatten()[:0].sum()
        losses = widened(zero).to(model.device).repeat(len(records))
        if rows:
            reader = RequestReader(self.constraint, model.input_field, self.prompt, self.max_length, **self._chat)
            sources = [model.encode_request(reader.read(records[row])) for row in rows]
            vocabulary = model.vocabulary(results[0].unit).for_spec(reader.read(records[0]).language.constraint)
            found = _cross_entropy(model, vocabulary, sources, [results[row].output for row in rows])
            losses = losses.index_add(0, torch.tensor(rows, device=model.device), found.to(losses.dtype))
        return self._reduce(losses, like)


def _cross_entropy(
    model: GivesGradients, vocabulary: Vocabulary, sources: Sequence[Any], texts: Sequence[str]
) -> Tensor:
    """−log Ψ of each text, [B]; 0, with a warning, where the model cannot write it."""
    device, state = model.device, model.start(sources)
    openings: list[list[int]] = [[] for _ in sources]
    if vocabulary.strips_space:  # whether a text opens with a space is the model's own habit
        with torch.no_grad():
            copy = model.select(state, torch.arange(len(sources), device=device))
            first = model.advance(copy, torch.full((len(sources), 1), vocabulary.bos, device=device))[0]
        openings = first.argmax(-1).tolist()
    rows, usable = [], []
    for source, text, opening in zip(sources, texts, openings, strict=True):
        tokens = vocabulary.encode(text, opening)
        usable.append(_can_write(model, vocabulary, source, text, tokens))
        rows.append(tokens if usable[-1] else [])
    if not all(usable):
        message = "RepairLoss gave 0 to a row whose repair the model cannot write: it lacks a symbol, or the room"
        warnings.warn(message, stacklevel=2)

    reads = pad_rows([[vocabulary.bos, *row] for row in rows], vocabulary.pad, device)
    logits = widened(model.advance(state, reads)[0])
    scores = logits.clamp(min=torch.finfo(logits.dtype).min).log_softmax(-1)
    written = scores.gather(2, reads.roll(-1, dims=1)[..., None])[..., 0]
    ended = scores[..., list(vocabulary.stops)].logsumexp(-1)
    lengths = torch.tensor([len(row) for row in rows], device=device)
    ahead = lengths[:, None] - torch.arange(reads.shape[1], device=device)  # the tokens still to come
    counted = (ahead >= 0) & torch.tensor(usable, device=device)[:, None]
    return -torch.where(ahead == 0, ended, written).masked_fill(~counted, 0).sum(1)


def _can_write(model: GivesGradients, vocabulary: Vocabulary, source: Any, text: str, tokens: Sequence[int]) -> bool:
    room = model.room(source, len(tokens))
    fits = len(tokens) == room if isinstance(model, Tagger) else len(tokens) <= room
    unit: Any = vocabulary.unit
    return fits and grammarc.split(vocabulary.decode(tokens), unit) == grammarc.split(text, unit)
