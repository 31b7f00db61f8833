"""The checks that every back end must pass, for users to run on their own. Shapes: B rows, T positions, V tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from grammarc import Constraint, InputError
from grammarc_runtime.backends.model import Model, scores_agree
from grammarc_runtime.capabilities import Backend, GivesGradients, StepsTokens, TakesBack, can
from grammarc_runtime.enforcing import enforce
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.nudging.deltas import borrowed
from grammarc_runtime.options import Record, as_inputs, first_line
from grammarc_runtime.request import RequestReader
from grammarc_runtime.result import Result

_POSITIONS = 4
_STEPS = 2
"""The second step of a nudge is the first that starts from changed weights."""


def check_conformance(
    model: Backend,
    constraint: Constraint,
    inputs: Iterable[Record],
    *,
    expected: Sequence[str] | None = None,
    max_length: int = 16,
) -> list[str]:
    """Test a back end of your own. Returns a sentence for each fault, so the list is empty if it passes.

    Args:
        model: The back end.
        constraint: A spec that the model breaks on the inputs, so that each method has work to do.
        inputs: A few texts or records of different lengths.
        expected: The outputs of the model's own greedy decoding, if you have them.
        max_length: The most tokens in an output.

    Raises `InputError` if there are fewer than two inputs, or `expected` does not have an output for each.
    """
    records = as_inputs(inputs)
    if len(records) < 2:
        raise InputError("check_conformance needs at least two inputs, to compare a batch with each alone")
    if expected is not None and len(expected) != len(records):
        raise InputError(f"there are {len(records)} inputs, but {len(expected)} expected outputs")
    suite, before = _Suite(model, constraint, records, max_length), _snapshot(model)
    checks: dict[str, Callable[[], Iterable[str]]] = {"plain decoding": partial(suite.plain, expected)}
    if isinstance(model, StepsTokens):
        checks["stepping"] = _Steps(model, constraint, records, max_length).faults
    for name, method in REGISTRY.items():
        if all(can(model, need) for need in method.needs):
            checks[f"method {name!r}"] = partial(suite.method, name)
    faults = [f"{name}: {fault}" for name, check in checks.items() for fault in _caught(check)]
    after = _snapshot(model)
    return faults + [f"the model's {part} changed" for part in before if before[part] != after[part]]


def _caught(check: Callable[[], Iterable[str]]) -> Iterator[str]:
    try:
        yield from check()
    except Exception as error:  # the back end's own, of any kind
        yield f"{type(error).__name__}: {first_line(error)}"


def _snapshot(model: Backend) -> dict[str, Any]:
    if not isinstance(model, GivesGradients):
        return {}
    weights, layers = list(model.module.parameters()), list(model.module.modules())
    return {
        "weights": [(id(weight), None if weight.is_inference() else weight._version) for weight in weights],
        "gradients": [(weight.requires_grad, id(weight.grad)) for weight in weights],
        "training mode": [layer.training for layer in layers],
        "hooks": [(len(layer._forward_hooks), len(layer._forward_pre_hooks)) for layer in layers],
    }


class _Suite:
    """The checks that go through `enforce`."""

    def __init__(self, model: Backend, constraint: Constraint, records: Sequence[Record], max_length: int) -> None:
        self._constraint, self._records = constraint, records
        self._enforce: Callable[..., Any] = partial(enforce, model, constraint, max_steps=_STEPS, max_length=max_length)

    @cached_property
    def _plain(self) -> list[Result]:
        return list(self._enforce(self._records, method="none"))

    def plain(self, expected: Sequence[str] | None) -> Iterator[str]:
        for result, own in zip(self._plain, expected or (), strict=False):
            if result.output != own:
                yield f"it gives {result.output!r}, where the model's own gives {own!r}"
        if all(result.valid for result in self._plain):
            yield "every output is valid already, so no method is tried; give a spec that the model breaks"

    def method(self, name: str) -> Iterator[str]:
        results = self._enforce(self._records, method=name)
        for record, plain, result in zip(self._records, self._plain, results, strict=True):
            first = result.initial_output.rstrip("\ufffd") if name == "mask" else None  # it ends at a barred token
            is_same = result.initial_output == plain.output if first is None else plain.output.startswith(first)
            if not is_same and not REGISTRY[name].shows_schema:
                yield f"plain decoding gave {plain.output!r} at first, and {result.initial_output!r} now"
            if result.valid and not self._constraint.bind_example(record).accepts(result.output):
                yield f"{result.output!r} is reported with valid={result.valid}"
            if REGISTRY[name].always_valid and not result.valid:
                yield f"{result.output!r} is not valid"
            [alone] = self._enforce([record], method=name)
            if alone.output != result.output:
                yield f"it gives {result.output!r} in a batch, and {alone.output!r} alone"


class _Steps:
    """The checks of `start`, `advance` and `select`. Each is compared with one source alone, read token by token."""

    def __init__(self, model: StepsTokens, constraint: Constraint, records: Sequence[Record], max_length: int) -> None:
        self._model, self._unit, self._records = model, constraint.output_unit, records
        self._reader = RequestReader(constraint, model.input_field, None, max_length)
        self._module = model.module if isinstance(model, GivesGradients) else None

    def faults(self) -> list[str]:
        model, faults = self._model, []
        with borrowed(self._module) if self._module is not None else nullcontext():
            sources = [model.encode_request(self._reader.read(record)) for record in self._records]
            tokens = self._tokens(min(model.room(source, _POSITIONS) for source in sources))
            own = torch.cat(
                [self._one_by_one(model.start([one]), row[None]) for one, row in zip(sources, tokens, strict=True)]
            )
            for way, (found, due) in self._other_ways(sources, tokens, own):
                if not scores_agree(found, due, self._module):
                    faults.append(f"the logits differ {way}")
            if self._module is not None:
                faults += self._gradient_faults(self._module, sources, tokens)
        return faults

    def _other_ways(
        self, sources: list[Any], tokens: Tensor, own: Tensor
    ) -> Iterator[tuple[str, tuple[Tensor, Tensor]]]:
        """Each other way to the logits, with what it gives and what it should."""
        model = self._model
        yield "in a batch", (self._one_by_one(model.start_together(sources), tokens), own)
        yield "when tokens are read together", (model.advance(model.start(sources), tokens)[0], own)
        if isinstance(model, Model) and _has_logits(model):
            yield "from those of `logits`", (model.logits(sources, tokens), own)
        if tokens.shape[1] > 1:
            _, state = model.advance(model.start(sources), tokens[:, :1])
            every = list(range(len(sources)))
            for rows in (every, [*every[::-1], 0], every[-1:]):
                chosen = model.select(state, tokens.new_tensor(rows))
                yield f"after selecting the rows {rows}", (model.advance(chosen, tokens[rows, 1:])[0], own[rows, 1:])
            yield "in a state that rows were selected from", (model.advance(state, tokens[:, 1:])[0], own[:, 1:])
        if tokens.shape[1] > 1 and model.takes_back is not TakesBack.NOTHING:
            _, state = model.advance(model.start_together(sources), tokens)
            state = model.take_back(state, [tokens.shape[1] - 1] * len(sources))
            yield "after `take_back`", (model.advance(state, tokens[:, 1:])[0], own[:, 1:])

    def _gradient_faults(self, module: nn.Module, sources: list[Any], tokens: Tensor) -> Iterator[str]:
        model = self._model
        found = _gradient(module, lambda: model.advance(model.start(sources), tokens)[0])
        if found is None:
            yield "the logits have no gradient in the weights of `module`"
        elif isinstance(model, Model) and _has_logits(model):
            own = _gradient(module, lambda: model.logits(sources, tokens))
            if own is not None and not scores_agree(found, own, module):
                yield "the gradient differs from that of `logits`"

    def _tokens(self, count: int) -> Tensor:
        """[B, count]: bos, and then tokens at random."""
        vocabulary = self._model.vocabulary(self._unit)
        written = torch.tensor([token for token, piece in enumerate(vocabulary.pieces) if piece])
        generator = torch.Generator().manual_seed(0)
        tokens = written[torch.randint(len(written), (len(self._records), max(count, 1)), generator=generator)]
        tokens[:, 0] = vocabulary.bos
        return tokens.to(self._model.device)

    def _one_by_one(self, state: Any, tokens: Tensor) -> Tensor:
        columns = []
        for column in torch.split(tokens, 1, dim=1):
            logits, state = self._model.advance(state, column)
            columns.append(logits)
        return torch.cat(columns, dim=1)


def _has_logits(model: Model) -> bool:
    return type(model).logits is not Model.logits


def _gradient(module: nn.Module, logits: Callable[[], Tensor]) -> Tensor | None:
    """The gradient of the logits' mean square, as its norm over each row of each weight. `module` must be borrowed."""
    weights = [weight.requires_grad_() for weight in module.parameters() if weight.is_floating_point()]
    with torch.enable_grad():
        total = logits().float().nan_to_num(0, 0, 0).square().mean()
    if not total.requires_grad:
        return None
    parts = torch.autograd.grad(total, weights, materialize_grads=True)
    return torch.cat([part.reshape(*part.shape[:1] or (1,), -1).float().norm(dim=1) for part in parts])
