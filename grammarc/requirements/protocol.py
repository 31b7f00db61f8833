'''What every requirement is: a reader of one example's outputs, from left to right.

To add one that specs can call, put a file like this in this folder. The conformance tests find it by themselves.

    @built_in("longest_run", takes="value", example="require /[ab,]{,5}/ & longest_run(2)")
    class LongestRun(BuiltIn[str]):
        """No character comes more than so many times in a row. The state is the run that the text ends with."""

        def start(self) -> str:
            return ""

        def step(self, state: str, char: str) -> str | None:
            run = state + char if state.endswith(char) else char
            return run if len(run) <= self.value else None

        def valid(self, state: str) -> bool:
            return True
'''

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from grammarc.compiler.values import Scope
from grammarc.engine import Ints
from grammarc.explanation.problem import Fault
from grammarc.recovery.result import quoted
from grammarc.spec import tree
from grammarc.spec.builtins import BUILT_INS, FromLanguages, FromValueAlone
from grammarc.units import Unit

if TYPE_CHECKING:
    from grammarc.matching.foresight import Foresight
    from grammarc.matching.prefix import Prefix
    from grammarc.requirements.grammar import CompiledGrammar

State = TypeVar("State", bound=Hashable)
Kind = TypeVar("Kind", bound="type[BuiltIn[Any]]")


class Requirement(ABC, Generic[State]):
    """A state is any hashable value but None. It never changes, and equal states must go on in equal ways.

    A requirement needs only `start`, `step` and `valid`. The other methods have defaults that follow from those three,
    and are there to be overridden where a requirement can be faster, or say more.
    """

    line: str
    """The `require` line that asks for it, as it is written."""
    has_foresight = False
    """Whether it has a `foresight`. Its masks are then fast; but the product no longer searches for an ending at each
    step, so a prefix or a token may lead into a dead end."""

    @abstractmethod
    def start(self) -> State:
        """The state of the empty text."""

    @abstractmethod
    def step(self, state: State, char: str) -> State | None:
        """The state after one more character, or None if no text that goes on so can meet the requirement.

        It need not see every such dead end: the product finds the others by a search.
        """

    @abstractmethod
    def valid(self, state: State) -> bool:
        """Whether a text that ends in this state meets the requirement."""

    def accepts(self, text: str) -> bool:
        """Whether the whole text meets the requirement."""
        read, state = self.read(text)
        return read == len(text) and self.valid(state)

    def read(self, text: str) -> tuple[int, State]:
        """How many characters of the text can be stepped over, and the state after them."""
        state = self.start()
        for position, char in enumerate(text):
            if (after := self.step(state, char)) is None:
                return position, state
            state = after
        return len(text), state

    def problems(self, text: str) -> Iterable[Fault]:
        """What is wrong with a text that it does not accept."""
        read, _ = self.read(text)
        what = f"{quoted(text[read])} cannot come here" if read < len(text) else "the text cannot end here"
        return [Fault(read, f"{what} ({self.line})")]

    def rewrites(self, text: str) -> Iterable[str]:
        """For a text that it does not accept, near ones in which the first fault may be mended, best first."""
        return ()

    def broken_lines(self, text: str) -> Iterable[str]:
        """The `require` lines that the text breaks, of those that this requirement stands for."""
        return [] if self.accepts(text) else [self.line]

    def ending(self, state: State) -> str:
        """A short text that leads from this state to a valid one. "" if it is valid, or if no ending is known."""
        return ""

    def distance(self, state: State) -> int:
        """A number of symbols that no ending is shorter than."""
        return 0

    def symbol_classes(self) -> tuple[Ints, Ints] | None:
        """Which characters it treats alike: the code points at which the class changes, and the class from each on.

        Under `words`, it must also treat alike any two words that the spec's rules do. None if that is not known. A
        search then tries all of ASCII, `export` refuses, and a repair is seldom proven to be the least.
        """
        return None

    def remembered(self, state: State) -> Iterable[str]:
        """The characters that this state holds on to, and which so differ from the others of their class."""
        return ()

    def foresight(self) -> Foresight:
        """What it can tell of its next characters, if it `has_foresight`."""
        raise NotImplementedError

    def samples(self, count: int, seed: int) -> Sequence[str]:
        """Random texts that it accepts, if those of the grammar would hardly ever do."""
        return ()

    def limited_to(self, symbols: Collection[str]) -> Requirement[State]:
        """The same for a writer that has only these symbols, so that no `ending` needs another."""
        return self

    def joined(self, grammar: CompiledGrammar) -> CompiledGrammar | None:
        """`grammar` with this requirement built into its machine, or None if no machine can hold it."""
        return None

    def alone(self) -> CompiledGrammar | None:
        """This requirement by itself, if it is a grammar that is small enough for a repair to search."""
        return None


class BuiltIn(Requirement[State]):
    """A requirement that a spec calls by name, as a whole `require` or as an operand of its outermost `&`."""

    example: ClassVar[str | None]
    pattern: Prefix
    """If it takes a language: the empty prefix of that language, to which the empty text has been added."""
    value: Any
    """If it takes a value: that value for this example."""
    scope: Scope
    """The example's input, params and lets."""

    def __init__(self, line: str, unit: Unit, **argument: Any) -> None:
        self.line, self.unit = line, unit
        vars(self).update(argument)


KINDS: dict[str, type[BuiltIn[Any]]] = {}
"""Each built-in requirement, by the name that specs call it."""


def built_in(
    name: str, *, takes: Literal["language", "value", "nothing"], example: str | None
) -> Callable[[Kind], Kind]:
    """A class decorator that lets specs write `name(A)`, `name(value)` or `name()`.

    `example` is a spec for the conformance tests, which try it on every short text of the characters `a`, `b` and `,`.
    It must allow at most five characters, and refuse some. If no such spec shows the requirement, it is None, and the
    requirement needs tests of its own.
    """

    def call(*argument: Any, at: Any) -> tree.Expr:
        return tree.Beside(name, *argument, at=at)

    def register(kind: Kind) -> Kind:
        BUILT_INS[name] = FromValueAlone(call) if takes == "value" else FromLanguages(call, int(takes == "language"))
        KINDS[name], kind.example = kind, example
        return kind

    return register
