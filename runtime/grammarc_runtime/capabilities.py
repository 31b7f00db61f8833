"""What a back end can do. It subclasses each capability that it has, and a method names those that it needs.

Whatever steps token by token can also generate and score text, as the decoders do both for it.
Shapes: B rows, T output positions, V output tokens.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any

from grammarc import Constraint, InputError
from grammarc_runtime.options import Record
from grammarc_runtime.request import Request

if TYPE_CHECKING:
    import torch
    from torch import Tensor, nn

    from grammarc_runtime.backends.vocabulary import Vocabulary


class Backend:
    """What every back end tells `enforce` about itself."""

    input_field = "input"
    """The field that every record must have. If it is another, such as "audio", then `input` is optional."""
    samples = False
    """Whether it honours `Request.sampling`. The decoders do that for whatever steps token by token."""

    @property
    def is_chat(self) -> bool:
        """Whether it follows instructions, so that `auto` may show it the schema and tell it what was wrong."""
        return False

    @property
    def knows_tools(self) -> bool | None:
        """Whether it was trained to call tools, so that prose in place of a call is its choice. None if unknown."""
        return False

    def completed(self, record: Record, constraint: Constraint) -> Record:
        """Return `record` with any params of the spec that it lacks and the model itself knows."""
        return record

    def check_template_options(self, options: Mapping[str, Any]) -> None:
        """Raise `InputError` unless the back end honours `options`, which reach it as `Request.template_options`."""
        if options:
            raise InputError(f"template_options needs a model with a chat template, which {type(self).__name__} lacks")


class GeneratesText(Backend, ABC):
    """Subclass this for a model that only takes text and gives text, and write `generate_text`. It needs no torch."""

    @property
    def is_chat(self) -> bool:
        return True

    @abstractmethod
    def generate_text(self, requests: Sequence[Request]) -> Sequence[str]:
        """Return one output for each request, in order, each of at most `request.max_length` tokens."""


class ScoresText(Backend, ABC):
    """Subclass this beside `GeneratesText` if the model can score a text. Its scores choose among tied repairs."""

    @abstractmethod
    def score_text(self, request: Request, outputs: Sequence[str]) -> Sequence[float]:
        """Return the log-probability of each of `outputs` as the answer to `request`."""


class TakesBack(Enum):
    """How a back end can unread tokens, which drafts need."""

    NOTHING = "it cannot"
    ALL_ROWS_ALIKE = "the same number in every row"
    EACH_ROW = "any number in each row"


class StepsTokens(Backend, ABC):
    """Subclass this for a model that gives logits but no gradients. It can then be masked and searched.

    Write `encode_request`, `vocabulary`, `start` and `advance`. A row's logits must not depend on the other rows.
    """

    samples = True
    forces_stop = False
    """Whether the model's own `generate` makes the last of its new tokens a stop."""
    takes_back = TakesBack.NOTHING
    """Set this, and write `take_back`, to have guessed tokens checked several at a time."""
    reuses_starts = False
    """Whether `start_together` also takes the state that it last gave, so as not to read again what that has read."""

    @property
    def device(self) -> torch.device | str:
        """Where `advance` expects its tokens."""
        return "cpu"

    @property
    def reads_in_parallel(self) -> bool:
        """Whether `advance` takes about as long for a few tokens as for one."""
        return False

    @abstractmethod
    def encode_request(self, request: Request) -> Any:
        """Return what the model reads, its *source*, in the form that `start` takes. Raise `InputError` to refuse it.

        If sources have a `len`, those of similar length share a batch.
        """

    @abstractmethod
    def vocabulary(self, unit: str) -> Vocabulary:
        """The output tokens. `unit` is the spec's `%output`."""

    @abstractmethod
    def start(self, sources: Sequence[Any]) -> Any:
        """The state before any output token, with one row for each source."""

    def start_together(self, sources: Sequence[Any]) -> Any:
        """Do what `start` does. Every row has the same weights here, so the rows may share work."""
        return self.start(sources)

    @abstractmethod
    def advance(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        """Read `tokens` [B, T]; return the logits [B, T, V] after each, and the new state. May overwrite `state`."""

    def take_back(self, state: Any, counts: Sequence[int]) -> Any:
        """The state without so many of each row's last tokens, which never include its first. May overwrite `state`."""
        raise NotImplementedError(f"{type(self).__name__} must define take_back, as it sets takes_back")

    def select(self, state: Any, rows: Tensor) -> Any:
        """A new state made of `rows`, which may repeat. `state` stays usable.

        This default serves tensors with the batch on axis 0, and tuples, lists and dicts of them.
        """
        if hasattr(state, "index_select"):
            return state.index_select(0, rows)
        if isinstance(state, dict):
            return {key: self.select(part, rows) for key, part in state.items()}
        if isinstance(state, tuple | list):
            parts = [self.select(part, rows) for part in state]
            return getattr(type(state), "_make", type(state))(parts)  # a named tuple has `_make`
        return state

    def room(self, source: Any, max_length: int) -> int:
        """The most output tokens for this source, for models that have a limit of their own."""
        return max_length

    def unwrap(self, request: Request, text: str) -> str:
        """The answer in what the model wrote, without the markup that it was taught to put around one."""
        return text


class GivesGradients(StepsTokens):
    """`start` and `advance` are differentiable in the weights of `module`."""

    module: nn.Module
    nudges_start = True
    """Whether a nudge also changes how the source is read. If not, that is done once, whatever the number of steps."""

    @abstractmethod
    def groups(self) -> Mapping[str, Sequence[str]]:
        """The patterns over parameter names that each `weights=` group stands for."""

    def batched_layers(self) -> Sequence[nn.Module]:
        """The linear and embedding layers that are always called, as `layer(x)`, with the batch on axis 0 of `x`.

        Examples that nudge these layers share a batch. Without any, all weights move, one example at a time.
        """
        return []


CAPABILITIES: Mapping[type[Backend], str] = {
    GeneratesText: "generate text",
    ScoresText: "score text",
    StepsTokens: "step token by token",
    GivesGradients: "give gradients",
}
"""Each capability, in the words of a message."""


def is_quantised_by_torch(module: nn.Module) -> bool:
    """Whether it has the layers that `torch.ao.quantization` makes, through which no gradient passes."""
    return any(type(layer).__module__.startswith("torch.ao.nn.quantized") for layer in module.modules())


def can(backend: object, capability: type[Backend]) -> bool:
    if capability is GivesGradients and isinstance(backend, GivesGradients):
        return not is_quantised_by_torch(backend.module)
    done_by_decoders = capability in (GeneratesText, ScoresText) and isinstance(backend, StepsTokens)
    return done_by_decoders or isinstance(backend, capability)


SMALL_MODEL = 5_000_000
"""Up to this many parameters, a call's overhead outweighs its arithmetic, so large batches and gradients are cheap."""


def is_small(backend: Backend) -> bool:
    if not isinstance(backend, GivesGradients):
        return False
    return sum(weight.numel() for weight in backend.module.parameters()) <= SMALL_MODEL
