"""A back end, made ready for the methods. This is where the text layer hands over to the layer that uses torch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from grammarc import Constraint
from grammarc_runtime.capabilities import Backend, GeneratesText, StepsTokens
from grammarc_runtime.decoding import Decoder, TextDecoder
from grammarc_runtime.repairs import Repairs

if TYPE_CHECKING:
    from grammarc_runtime.decoders.runner import Runner
    from grammarc_runtime.engine import Engine
    from grammarc_runtime.nudging.nudger import Nudger


class Session:
    """A back end during one call of `enforce`. Only one that steps token by token has an `engine`."""

    def __init__(self, decoder: Decoder, engine: Engine | None = None) -> None:
        self.decoder, self.repairs, self._engine = decoder, Repairs(decoder), engine

    @property
    def engine(self) -> Engine:
        assert self._engine is not None, "a method that works on tokens must list StepsTokens in its needs"
        return self._engine

    @property
    def runner(self) -> Runner:
        return self.engine.runner

    @property
    def nudger(self) -> Nudger:
        return self.engine.nudger


@contextmanager
def open_session(
    backend: Backend, spec: Constraint, weights: str | Sequence[str], beams: int, batch_size: int, nudges_all: bool
) -> Iterator[Session]:
    """`spec` decides the vocabulary. A back end that has weights is handed back as it was."""
    if isinstance(backend, StepsTokens):
        from grammarc_runtime.engine import open_engine

        with open_engine(backend, spec, weights, beams, batch_size, nudges_all) as engine:
            yield Session(engine.decoder, engine)
    else:
        assert isinstance(backend, GeneratesText)
        yield Session(TextDecoder(backend, spec.output_unit, batch_size))
