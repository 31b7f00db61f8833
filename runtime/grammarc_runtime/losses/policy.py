"""A model's outputs with their differentiable log-probabilities, which the sequence losses are made from.

Shapes: B rows, K samples of each, T positions, V tokens.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

import grammarc
from grammarc import InputError
from grammarc.per_record import Constraints, check_constraints
from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.enforcing import default_batch_size
from grammarc_runtime.example import Example
from grammarc_runtime.losses.base import check_list, widened
from grammarc_runtime.options import Record, as_inputs, whole_number
from grammarc_runtime.request import Request, RequestReader, Sampling
from grammarc_runtime.seeds import SEEDS, for_each
from grammarc_runtime.session import open_session


def check_trainable(model: object) -> None:
    if not isinstance(model, GivesGradients):
        raise InputError(
            "training needs a model that can give gradients, such as one from from_pretrained, "
            f"from_transformers or from_module; it is a {type(model).__name__}"
        )


class Policy:
    """A model, prompted as `enforce` would prompt it. Each log-probability is summed over tokens, the end included.

    The arguments are as in `enforce`. The model decodes in evaluation mode, and scores in the mode that it is in.
    Raises `InputError` if it gives no gradients.
    """

    def __init__(
        self,
        model: GivesGradients,
        constraint: Constraints,
        *,
        prompt: str | None = None,
        max_length: int = 256,
        system: str | None = None,
        template_options: Mapping[str, Any] | None = None,
    ) -> None:
        check_trainable(model)
        check_constraints(constraint)
        model.check_template_options(template_options or {})
        max_length = whole_number("max_length", max_length, least=1)
        self.model = model
        self._reader = RequestReader(
            constraint, model.input_field, prompt, max_length, system=system, template_options=template_options or {}
        )

    def greedy(self, inputs: Iterable[Record]) -> tuple[Tensor, list[str]]:
        """log Ψ [B] of plain decoding's outputs, and those outputs: the first arguments of `EnergyLoss`."""
        return self._decode([self._reader.read(record) for record in as_inputs(inputs)])

    def sample(self, inputs: Iterable[Record], count: int) -> tuple[Tensor, list[list[str]]]:
        """log Ψ [B, K] of `count` draws for each input, and those draws: the first arguments of `RiskLoss`.

        torch's random state decides them."""
        count = whole_number("count", count, least=1)
        records = [record for record in as_inputs(inputs) for _ in range(count)]
        samplings = for_each(Sampling(temperature=1.0, top_p=1.0, seed=int(torch.randint(SEEDS, ()))), records)
        scores, texts = self._decode(list(map(self._reader.read, records, samplings)))
        return scores.view(-1, count), [texts[first : first + count] for first in range(0, len(texts), count)]

    def log_probs(self, inputs: Iterable[Record], outputs: Sequence[str], *, own: bool = False) -> Tensor:
        """log Ψ [B] of a given output for each input. It is 0, with a warning, where the model cannot write that.

        If they are the model's `own` outputs, one that fills `max_length` was cut off, and has no end token."""
        requests = [self._reader.read(record) for record in as_inputs(inputs)]
        check_list("outputs", outputs, len(requests))
        if not requests:
            return self._no_scores()
        sources, vocabulary = list(map(self.model.encode_request, requests)), self._vocabulary(requests[0])
        state = self._start(sources)
        rows = list(map(vocabulary.encode, outputs, self._openings(vocabulary, state, len(sources))))
        rows = [
            [*tokens, vocabulary.stops[0]] if self._writes(vocabulary, source, text, tokens) else []
            for source, text, tokens in zip(sources, outputs, rows, strict=True)
        ]
        if not all(rows):
            message = "a row counts for 0, as the model cannot write its output: it lacks a symbol, or the room"
            warnings.warn(message, stacklevel=2)
        return self._score(vocabulary, state, [row[: requests[0].max_length] for row in rows] if own else rows)

    def can_write(self, record: Record, output: str) -> bool:
        """Whether the model has the symbols for `output`, and the room."""
        request = self._reader.read(record)
        vocabulary = self._vocabulary(request)
        return self._writes(vocabulary, self.model.encode_request(request), output, vocabulary.encode(output))

    def request(self, record: Record) -> Request:
        """What the model is asked, and the record's language."""
        return self._reader.read(record)

    def _vocabulary(self, request: Request) -> Vocabulary:
        spec = request.language.constraint
        return self.model.vocabulary(spec.output_unit).for_spec(spec)

    def _decode(self, requests: Sequence[Request]) -> tuple[Tensor, list[str]]:
        """The tokens are scored as they were written, which need not be as the tokenizer would cut their text."""
        if not requests:
            return self._no_scores(), []
        spec, examples = requests[0].language.constraint, list(map(Example, requests))
        with open_session(self.model, spec, "all", 1, default_batch_size(self.model), nudges_all=False) as session:
            outputs = session.runner.each(examples, session.decoder.generate)
            sources = [session.runner.source(example).encoded for example in examples]
        rows = [output.tokens for output in outputs]
        scores = self._score(self._vocabulary(requests[0]), self._start(sources), rows)
        return scores, [output.text for output in outputs]

    def _start(self, sources: Sequence[Any]) -> Any:
        flags = "gradient_checkpointing", "activation_checkpointing"  # transformers has had both names
        if any(vars(it).get(flag) is True for it in self.model.module.modules() if it.training for flag in flags):
            raise InputError("outputs are scored through the model's cache, which gradient checkpointing turns off")
        return self.model.start(sources)

    @torch.no_grad()
    def _openings(self, vocabulary: Vocabulary, state: Any, count: int) -> list[list[int]]:
        """Each row's likeliest first token, which shows whether this model starts a text with a space."""
        if not vocabulary.strips_space:
            return [[] for _ in range(count)]
        rows = torch.arange(count, device=self.model.device)
        logits, _ = self.model.advance(self.model.select(state, rows), torch.full_like(rows, vocabulary.bos)[:, None])
        return logits.argmax(-1).tolist()

    def _writes(self, vocabulary: Vocabulary, source: Any, text: str, tokens: Sequence[int]) -> bool:
        room = self.model.room(source, len(tokens))
        fits = len(tokens) == room if isinstance(self.model, Tagger) else len(tokens) <= room
        unit: Any = vocabulary.unit
        return fits and grammarc.split(vocabulary.decode(tokens), unit) == grammarc.split(text, unit)

    def _score(self, vocabulary: Vocabulary, state: Any, rows: Sequence[Sequence[int]]) -> Tensor:
        """log Ψ [B] of `rows`. Where a row ends with a stop token, the probabilities of all stop tokens are summed."""
        device = self.model.device
        reads = pad_rows([[vocabulary.bos, *row[:-1]] for row in rows], vocabulary.pad, device)
        targets = pad_rows(rows, vocabulary.pad, device)
        logits = widened(self.model.advance(state, reads)[0])
        scores = logits.clamp(min=torch.finfo(logits.dtype).min).log_softmax(-1)
        stops = targets.new_tensor(vocabulary.stops)
        written = scores.gather(2, targets[..., None])[..., 0]
        written = torch.where(torch.isin(targets, stops), scores[..., stops].logsumexp(-1), written)
        padding = torch.arange(targets.shape[1], device=device) >= targets.new_tensor(list(map(len, rows)))[:, None]
        return written.masked_fill(padding, 0).sum(1)

    def _no_scores(self) -> Tensor:
        """[0], on which `backward` still works."""
        weights = (weight for weight in self.model.module.parameters() if weight.requires_grad)
        return widened(next(weights, torch.zeros(0)).flatten()[:0]).to(self.model.device)
