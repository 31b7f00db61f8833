"""The syntax tree that every reader produces and the compiler consumes.

`Expr` nodes denote languages and `Value` nodes denote integers, texts, lists and maps. Nodes compare by identity, so
that a subtree can be shared, and used as a key, at no cost.
"""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from grammarc.errors import Position
from grammarc.units import MAX_CODE_POINT as MAX_CODE_POINT
from grammarc.units import Ranges as Ranges
from grammarc.units import Unit as Unit

Kind: TypeAlias = typing.Literal["text", "int", "list", "map"]
Item: TypeAlias = str | int


class Map(dict[str, "Data"]):
    """Never changed once made, so it can be part of a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash

    def __reduce__(self) -> tuple[typing.Any, ...]:
        return Map, (dict(self),)

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.items()))


Data: TypeAlias = Item | tuple[Item, ...] | Map


@dataclass(frozen=True, eq=False)
class Node:
    at: Position | None = field(default=None, kw_only=True, repr=False)


class Value(Node):
    """An integer, a text, a list of those, or a map from texts to any value."""


class Expr(Node):
    """A language."""


@dataclass(frozen=True, eq=False)
class Constant(Value):
    value: Data


@dataclass(frozen=True, eq=False)
class Variable(Value):
    """`input`, a param, a `let`, or the variable of an enclosing `Each`."""

    name: str


@dataclass(frozen=True, eq=False)
class Operation(Value):
    """Folds two or more operands from the left. `+` also joins texts, or lists."""

    operator: typing.Literal["+", "-", "*", "//", "min", "max"]
    operands: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Call(Value):
    """A function of `functions.py`."""

    function: str
    arguments: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Measure(Value):
    """`len(subject)`, or `count(pattern, subject)`."""

    subject: Value
    pattern: Expr | None = None


@dataclass(frozen=True, eq=False)
class Stretches(Value):
    """`findall(pattern, subject)`."""

    subject: Value
    pattern: Expr


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    """The symbols of `text`, in order; ε when there are none."""

    text: str


@dataclass(frozen=True, eq=False)
class Chars(Expr):
    """One character from `ranges`. Under `words` it may stand only inside a `Pattern`."""

    ranges: Ranges


@dataclass(frozen=True, eq=False)
class Pattern(Expr):
    """A class or a regex: `body` is over characters, and has no names or values. Under `words`, one whole word."""

    body: Expr


@dataclass(frozen=True, eq=False)
class AnySymbol(Expr):
    """`.`"""


@dataclass(frozen=True, eq=False)
class Ref(Expr):
    name: str


@dataclass(frozen=True, eq=False)
class Seq(Expr):
    """Concatenation; ε when there are no items."""

    items: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Alt(Expr):
    """Union; the empty language when there are no items."""

    items: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class And(Expr):
    items: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Not(Expr):
    body: Expr


@dataclass(frozen=True, eq=False)
class Repeat(Expr):
    """From `low` to `high` copies of `body`; `high` is None for no upper bound."""

    body: Expr
    low: int | Value
    high: int | Value | None


@dataclass(frozen=True, eq=False)
class FromText(Expr):
    """A built-in that makes a language from a value; `builtins.py` says how."""

    function: str
    value: Value


@dataclass(frozen=True, eq=False)
class Each(Expr):
    """`any(body for variable in items)` or `all(...)`."""

    function: typing.Literal["any", "all"]
    body: Expr
    variable: str
    items: Value


@dataclass(frozen=True, eq=False)
class Ignoring(Expr):
    filler: Expr
    body: Expr


@dataclass(frozen=True, eq=False)
class Escaped(Expr):
    """`body` as the inside of a JSON string, in every spelling that RFC 8259 allows. If it is `plain`, masks offer an
    escape only for a character that needs one."""

    body: Expr
    plain: bool = False


@dataclass(frozen=True, eq=False)
class Space(Expr):
    """Any number of `character`, which masks may be asked to bound."""

    character: Expr


@dataclass(frozen=True, eq=False)
class Lexeme(Expr):
    """A regular language over characters, with no names or values. Walks do not enter `body`, and all the specs that
    share that node share its automaton. An `Escaped` body may be held to `longest` characters once unescaped."""

    body: Expr
    longest: int | None = None


@dataclass(frozen=True, eq=False)
class Members(Expr):
    """From `low` to `high` members in any order, with `separator` between them: each of `once` at most once, those
    that are `required` for certain, and `repeated` any number of times. No member may be empty."""

    repeated: Expr
    separator: Expr
    low: int = 0
    high: int | None = None
    once: tuple[Expr, ...] = ()
    required: tuple[bool, ...] = ()


@dataclass(frozen=True, eq=False)
class Token(Expr):
    """`token(body)`: `%ignore` puts no filler inside. To the compiler it is just `body`."""

    body: Expr


@dataclass(frozen=True, eq=False)
class Beside(Expr):
    """A call of a built-in requirement that is checked beside the machine, such as `distinct(P)`."""

    function: str
    argument: Expr | Value | None = None


@dataclass(frozen=True, eq=False)
class Permutation(Expr):
    """Each of `items` once, in any order, with `separator` between them."""

    items: Value
    separator: Expr


@dataclass(frozen=True, eq=False)
class Tally(Expr):
    """The outputs for which `count(pattern, output) operator bound` holds; `len(output)` counts `AnySymbol`."""

    pattern: Expr
    operator: typing.Literal["==", "!=", "<", "<=", ">", ">="]
    bound: Value


@dataclass(frozen=True, eq=False)
class Mistake(Expr):
    """In an error production: the text has `body`, and at this `cost` recovery writes `text` for it. For the kind
    "escape" it writes the same characters as a JSON string spells them."""

    kind: str
    body: Expr
    text: str
    cost: int


@dataclass(frozen=True, eq=False)
class Naming(Expr):
    """A call of `capture`, `declare` or `scope`, until `spec/names.py` has made a rule of it."""

    function: str
    name: str
    body: Expr


class Role(NamedTuple):
    """What a rule does besides matching its body. `name` is a capture's or a set's, in the spec called `owner`."""

    function: typing.Literal["capture", "copy", "declare", "one_of", "scope", "catalogue", "check", "filler"]
    name: str = ""
    owner: str = ""


@dataclass(frozen=True, eq=False)
class Rule(Node):
    """Rules with one head add up. A `hidden` rule was imported or made by a reader: no warning names it, and it has a
    node in parse trees only if it has a `label`. The compiler ignores a `role`, which `names/` enforces."""

    head: str
    body: Expr
    hidden: bool = False
    label: str | None = None
    role: Role | None = None

    @property
    def node_name(self) -> str | None:
        return self.label if self.hidden else self.head


@dataclass(frozen=True, eq=False)
class Require(Node):
    """`text` is the line as written, and names it in messages."""

    body: Expr
    text: str


@dataclass(frozen=True, eq=False)
class Let(Node):
    name: str
    value: Value


@dataclass(frozen=True, eq=False)
class Param(Node):
    """A value that each example supplies. Without a default it is required."""

    name: str
    kind: Kind
    default: Data | None = None


@dataclass(frozen=True, eq=False)
class Cost(Node):
    """The price of an edit, for the symbols that `pattern` matches or, without one, for all others."""

    edit: typing.Literal["insert", "delete", "substitute"]
    cost: int
    pattern: Expr | None = None


@dataclass(frozen=True)
class Origin:
    """A spec's source with all that it imports: enough to compile it again with no file at hand."""

    name: str
    syntax: str  # "cfg", "gbnf", "lark", "json-schema" or "regex"
    text: str
    imports: Mapping[str, Origin] = field(default_factory=dict)  # by the name that `%import` gives


@dataclass(frozen=True)
class Spec:
    """A whole spec, with `%import` and `%ignore` already folded into its rules.

    `requires` is complete: it includes the start rule wherever the spec requires that implicitly. A spec that
    `counts` has one, and no `Members` or `Lexeme.longest` under a regular operator, so those need not be written out.

    `lenient` is the same spec with its error productions among the rules, if it has any. `data` is what `%data` says.
    It `is_json` if it is a schema, or says `%output json`. It `names_input_unit` unless it lacks a `%input` line. A
    schema's `checked_keywords` are those that its rules go without.
    """

    origin: Origin
    rules: tuple[Rule, ...]
    requires: tuple[Require, ...]
    input_unit: Unit = "words"
    output_unit: Unit = "words"
    lets: tuple[Let, ...] = ()
    params: tuple[Param, ...] = ()
    costs: tuple[Cost, ...] = ()
    warnings: tuple[str, ...] = ()
    counts: bool = False
    lenient: Spec | None = None
    data: Expr | None = None
    is_json: bool = False
    names_input_unit: bool = True
    checked_keywords: tuple[str, ...] = ()


NodeT = typing.TypeVar("NodeT", bound=Node)
_LEAVES = (Literal, Ref, Chars, Lexeme)
_LISTS = (Seq, Alt, And)


def children(node: Node) -> Sequence[Node]:
    if isinstance(node, _LEAVES):
        return ()
    if isinstance(node, _LISTS):
        return node.items
    found: list[Node] = []
    for value in vars(node).values():
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            found += value
    return found


def walk(*roots: Node) -> Iterator[Node]:
    """`roots` and every node below them, parents first, left to right; a shared node comes once."""
    stack, seen = list(roots[::-1]), set()
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            if not isinstance(node, _LEAVES):
                stack += children(node)[::-1]


def map_children(node: NodeT, change: Callable[[Expr], Expr]) -> NodeT:
    """`node` with `change` applied to each language directly below it; the same node, if that changes none."""
    changed: dict[str, typing.Any] = {}
    for name, value in () if isinstance(node, _LEAVES) else vars(node).items():
        if isinstance(value, Expr):
            changed[name] = change(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], Expr):
            changed[name] = tuple(map(change, value))
    is_same = all(getattr(node, name) == value for name, value in changed.items())
    return node if is_same else dataclasses.replace(node, **changed)


def rewritten(spec: Spec, change: Callable[[Expr], Expr]) -> Spec:
    """`spec` with `change` applied to each language in its rules and `require` lines, outermost first."""

    def rewrite(node: Expr) -> Expr:
        return map_children(change(node), rewrite)

    rules = tuple(map_children(rule, rewrite) for rule in spec.rules)
    requires = tuple(map_children(line, rewrite) for line in spec.requires)
    return dataclasses.replace(
        spec, rules=rules, requires=requires, lenient=spec.lenient and rewritten(spec.lenient, change)
    )
