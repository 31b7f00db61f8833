"""A compiled spec."""

from __future__ import annotations

import copy
import functools
import json
import os
import pickle
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

from cachetools import LRUCache, cached

from grammarc import readers
from grammarc.chat import input_of, tool_results
from grammarc.compiler import checks
from grammarc.compiler.binding import Binding
from grammarc.compiler.forms import Forms
from grammarc.compiler.summary import hint, summary
from grammarc.errors import GrammarcError, InputError
from grammarc.forking import new_lock
from grammarc.json import schemas
from grammarc.json.checks import has_validators, json_checks
from grammarc.json.output_type import JsonOutput
from grammarc.json.tools import definitions, schema_of
from grammarc.language import Language
from grammarc.limits import Limits
from grammarc.matching.emptiness import emptiness
from grammarc.output_type import OutputType
from grammarc.parsing.ambiguity import ambiguity_warnings
from grammarc.recovery.quotes import is_quote
from grammarc.repair.search import is_surely_empty
from grammarc.requirements.checks import Check, Verdicts
from grammarc.requirements.plan import Plan
from grammarc.sources import WITHIN_ONE_SOURCE, Sources, as_one_input
from grammarc.spec import library, tree
from grammarc.thinking import Thinking

if TYPE_CHECKING:
    import typing_extensions
    from pydantic import TypeAdapter

    Value = typing_extensions.TypeVar("Value", covariant=True, default=Any)
else:
    Value = TypeVar("Value", covariant=True)
"""The type of a valid output's value: the Pydantic model, if there is one."""
_Model = TypeVar("_Model")

Example = str | Mapping[str, Any]

# Records' own constraints are kept by content: the latest 128, and fewer if their texts pass 2²⁰ characters.
_KEPT_CHARACTERS = 1 << 20
_LEAST_SIZE = _KEPT_CHARACTERS // 128
_STAND_INS = {
    "text": "a b c",
    "int": 3,
    "list": ["a", "b"],
    "map": {"a": ["b"]},
}  # for params, where no example is at hand
_is_reusing = ContextVar("is_reusing", default=False)


class Constraint(Generic[Value]):
    """A compiled spec, from `load`, `compile` or a `from_` function. It pickles, and threads may share it.

    It holds all that no example changes. `bind` gives the `Language` of one example, and `where` adds a check.

    Attributes:
        name, source: Where the spec was read from, and its text.
        params: The values that an example may supply, by name.
        input_unit, output_unit: "chars" or "words".
        reads_input: Whether the valid outputs depend on the example's `input`.
        is_json, is_quote: Whether the outputs are JSON, or are each a stretch of a passage.
        model, tools, many_calls: The Pydantic model, or the tools in OpenAI's form, that it was made from.
        checks: Those of its schema's keywords, of its model's validators, and of `where`.
    """

    def __init__(
        self,
        spec: tree.Spec,
        limits: Limits,
        model: Any = None,
        tools: Sequence[dict[str, Any]] = (),
        many_calls: bool = False,
        thinking: Thinking | None = None,
    ) -> None:
        """`model` and `tools` are the Pydantic model and the tools that the spec was made from, if any."""
        self.plan = Plan(spec, limits, _refuse_if_empty)
        self._forms, spec = self.plan.forms, self.plan.forms.spec
        self.checks = self._own_checks = json_checks(spec, model)
        if spec.lenient or spec.data:
            checks.check_recovery(spec)
        self.model, self.tools, self.many_calls = model, tuple(tools), many_calls
        self.thinking = thinking or Thinking()
        self.is_json, self.is_quote = spec.is_json, is_quote(spec)
        self.has_data = self.is_json or self.is_quote or spec.data is not None
        """Whether an edit could change what an output says, and not only its form."""
        self._program, self.limits = self._forms.program, limits
        self.origin, self.name, self.source = spec.origin, spec.origin.name, spec.origin.text
        self.input_unit, self.output_unit = spec.input_unit, spec.output_unit
        self.params: Mapping[str, tree.Param] = MappingProxyType({param.name: param for param in spec.params})
        self.reads_input = self._program.reads_input

    def __reduce__(self) -> tuple[Any, ...]:
        model = self.model if has_validators(self.model) else _if_it_pickles(self.model)
        made_from = model, self.tools, self.many_calls, self.thinking
        added = self.checks[len(self._own_checks) :]
        return _restore, (self.origin, self.limits, added, *made_from)

    def __repr__(self) -> str:
        return f"<Constraint {self.name}>"

    @functools.cached_property
    def warnings(self) -> tuple[str, ...]:
        """What is suspect in the spec, such as a rule that is never used, or an output that has two parse trees."""
        spec, ambiguity = self._program.spec, list[str]()
        if not (spec.counts or any(rule.role for rule in spec.rules) or library.is_shipped(spec.origin)):
            with suppress(GrammarcError):  # the spec may ask for what this example lacks
                params = self.made_up_example()
                scope = self._program.values.scope(params.pop("input"), params)
                ambiguity = ambiguity_warnings(self._forms.bind(self._forms.exact(), scope))
        return (*self.quick_warnings(), *ambiguity)

    def quick_warnings(self) -> tuple[str, ...]:
        """Those of `warnings` that need no search, which are all but that of ambiguity."""
        return (*self._program.spec.warnings, *checks.warnings(self._program.rules))

    def made_up_example(self) -> dict[str, Any]:
        """An input, and a value for each param that has no default, for where no real example is at hand."""
        params = {name: _STAND_INS[it.kind] for name, it in self.params.items() if it.default is None}
        return {"input": _STAND_INS["text"], **params}

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the spec's text and imports, wherever they were read from."""
        return library.fingerprint(self.origin)

    @property
    def json_schema(self) -> Any:
        """The JSON Schema that it was made from, or that its tools amount to; else None."""
        return json.loads(self.source) if self.origin.syntax == "json-schema" else None

    def where(self, check: Callable[[str, Mapping[str, Any]], bool | str], *, rule: str | None = None) -> Self:
        """The same, but an output is valid only if it also passes `check`.

        Args:
            check: A function of (text, record). It returns True; or False, or a sentence that says why not. `record`
                has the example's fields. If it raises, that example gets an `InputError`.
            rule: The rule of which each text must pass, as soon as it ends, so that a search can leave it at once.
                By default the check is given the whole output, and only one that the spec accepts.

        Raises `InputError` if there is no such rule, and `SpecError` if it stands inside `&`, `~` or the like.

        >>> even = from_regex("[0-9]+").where(lambda text, record: int(text) % 2 == 0 or f"{text} is odd")
        >>> even.bind().explain("13")[0].message
        '13 is odd'
        """
        if not callable(check) or not isinstance(rule, str | None):
            raise InputError(
                f"where takes a function of (text, record), and a rule's name; not {check!r:.60}, {rule!r}"
            )
        if rule is not None:
            self.plan.check_rule(rule)
        other = copy.copy(self)
        other.checks = (*self.checks, Check(check, rule))
        return other

    def output_type(self, forms: Forms) -> OutputType:
        return JsonOutput(forms, self.model) if self.is_json else OutputType(forms)

    def with_thinking(self, opening: str, closing: str) -> Self:
        """The same, for a model that writes its thinking between these tags, where no answer is looked for."""
        if not all(isinstance(tag, str) and tag.strip() for tag in (opening, closing)) or opening == closing:
            raise InputError("thinking needs two different tags, such as '[THINK]' and '[/THINK]'")
        other = copy.copy(self)
        other.thinking = self.thinking.with_tags(opening, closing)
        return other

    def __copy__(self) -> Constraint:
        """It shares what has been compiled, which a pickle does not."""
        other = object.__new__(Constraint)
        vars(other).update(vars(self))
        return other

    def bind(self, /, input: str = "", **params: object) -> Language:
        """The language of the example that has this `input` and these values of the spec's params.

        Raises `InputError` for a param that is unknown, missing or of the wrong kind; and `EmptyLanguageError` where a
        quick test shows that no output is valid.
        """
        return self._bound(input, params, {"input": input, **params})

    def _bound(
        self, text: str, params: Mapping[str, object], record: Mapping[str, Any], sources: Sources = ()
    ) -> Language:
        plan, scope = self.plan.for_example(self._program.values.scope(text, params))
        own = (*self.checks, WITHIN_ONE_SOURCE) if sources else self.checks
        return Language(self, plan, scope, Verdicts(own, record if self.checks else {}), sources)

    def bind_example(self, example: Example) -> Language:
        """`bind` for an input text, or for a record, whose other fields only checks see. With `messages` in place of
        `input`, the input is the user's last message. If the spec only quotes it, tools' results may be quoted too."""
        if isinstance(example, str):
            return self.bind(example)
        if not isinstance(example, Mapping):
            raise InputError(f"an example is a text or a dict, not {type(example).__name__}")
        text = input_of(example)
        if text is None and self.reads_input:
            raise InputError(
                f"the spec reads `input`, but this example has only {', '.join(map(str, example)) or 'nothing'}"
            )
        text = "" if text is None else text
        params, record = {name: example.get(name) for name in self.params}, {"input": text, **example}
        if self._program.only_quotes_input and (results := tool_results(example)):
            sources = [("input", text), *results]
            return self._bound(as_one_input(sources), params, record, sources)
        return self._bound(text, params, record)

    def distances(self, inputs: Iterable[Example], outputs: Iterable[str | Sequence[str]]) -> list[int]:
        """g for each output, under the example at the same place in `inputs`. It uses all cores, unless
        there are checks, which may not be safe to call from other threads.

        Raises `InputError` if the two differ in length, and whatever `bind_example` and `Language.distance` raise.
        """
        if isinstance(inputs, str | Mapping) or isinstance(outputs, str):
            raise InputError("distances takes a list of inputs and a list of outputs; for one, use bind(...).distance")
        inputs, outputs = list(inputs), list(outputs)
        if len(inputs) != len(outputs):
            raise InputError(f"there are {len(inputs)} inputs but {len(outputs)} outputs")
        pairs = list(zip(inputs, outputs, strict=True))

        def score(chunk: Sequence[tuple[Example, str | Sequence[str]]]) -> list[int]:
            return [self.bind_example(example).distance(output) for example, output in chunk]

        if not all(check.is_implied for check in self.checks):
            return score(pairs)
        size = -(-len(pairs) // (8 * _cores())) or 1
        chunks = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        return [g for scores in _pool(os.getpid()).map(score, chunks) for g in scores]

    def summary(self) -> str:
        """What the spec compiles to, in plain text."""
        return summary(self._forms.program_of(self._forms.unrolled(0)), self.plan.notes())

    def hint(self, output: str) -> str | None:
        """Advice, if `output` looks like characters and the spec reads words, or the reverse."""
        return hint(self._program, output)


def _refuse_if_empty(binding: Binding) -> None:
    if is_surely_empty(binding.language):
        raise emptiness(binding)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Its threads keep their scratch space between batches. A forked process has none of them, so it gets its own."""
    return ThreadPoolExecutor(_cores(), thread_name_prefix="grammarc")


def _restore(origin: tree.Origin, limits: Limits, added: Sequence[Check], *made_from: Any) -> Constraint:
    constraint = Constraint(readers.read_origin(origin, limits), limits, *made_from)
    constraint.checks += tuple(added)
    return constraint


@contextmanager
def reusing_constraints() -> Iterator[None]:
    """Meanwhile, making a constraint gives a recent one of the same content. At other times none is kept."""
    token = _is_reusing.set(True)
    try:
        yield
    finally:
        _is_reusing.reset(token)


def _made(make: Callable[[], Constraint], content: str, *settings: Hashable) -> Constraint:
    if not _is_reusing.get():
        return make()
    return _recent(make, content, *settings)[0]


@cached(LRUCache(_KEPT_CHARACTERS, getsizeof=lambda sized: sized[1]), key=lambda make, *key: key, lock=new_lock())
def _recent(make: Callable[[], Constraint], content: str, *settings: Hashable) -> tuple[Constraint, int]:
    """The constraint, and the size that it counts for in the cache."""
    return make(), min(max(len(content), _LEAST_SIZE), _KEPT_CHARACTERS)


def from_spec(spec: tree.Spec, limits: Limits) -> Constraint:
    return _made(lambda: Constraint(spec, limits), library.content(spec.origin), spec.origin.name, limits)


def _if_it_pickles(model: Any) -> Any:
    """A class that is defined inside a function does not. Unless it has validators, its constraint can do without it,
    and then gives plain values."""
    try:
        pickle.dumps(model)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return model


def _checked(limits: Limits | None) -> Limits:
    if not isinstance(limits, Limits | None):
        raise InputError(f"limits must be a grammarc.Limits, not {limits!r:.60}")
    return limits or Limits()


def load(spec: str | os.PathLike[str], *, limits: Limits | None = None) -> Constraint:
    """Compiles a shipped spec by name, or a `.cfg`, `.gbnf`, `.ebnf`, `.lark` or `.json` (JSON Schema) file.

    Raises `InputError` if it cannot be read, `SpecError` at a mistake in it, and `LimitError` past `limits`.
    """
    limits = _checked(limits)
    return from_spec(readers.read_file(spec, limits), limits)


def compile(text: str, *, limits: Limits | None = None) -> Constraint:
    """Compiles the text of a `.cfg` spec. Its imports are shipped specs, or files in the working directory.

    Raises `SpecError` at a mistake in it, and `LimitError` past `limits`.
    """
    limits = _checked(limits)
    return from_spec(readers.read_text(text, limits), limits)


@overload
def from_json_schema(
    schema: type[_Model] | TypeAdapter[_Model], *, ignore: Collection[str] = (), limits: Limits | None = None
) -> Constraint[_Model]: ...
@overload
def from_json_schema(schema: Any, *, ignore: Collection[str] = (), limits: Limits | None = None) -> Constraint: ...
def from_json_schema(schema: Any, *, ignore: Collection[str] = (), limits: Limits | None = None) -> Constraint:
    """The JSON texts that `schema` accepts: a dict, JSON text, a Pydantic model or a `TypeAdapter`.

    Raises `SpecError` for a keyword that is wrong or not supported, unless `ignore` lists it; and `LimitError` past
    `limits`.
    """
    limits = _checked(limits)
    model = None if isinstance(schema, str | bool | Mapping) else schema
    with readers.guarded(limits, "the schema"):
        text = schemas.as_text(schema, ignore)
    return _made(lambda: Constraint(readers.read_schema(text, limits), limits, model), text, limits, id(model))


def from_tools(
    tools: Sequence[Any], many: bool = False, *, ignore: Collection[str] = (), limits: Limits | None = None
) -> Constraint:
    """A call of one of `tools`, as `{"name": ..., "arguments": {...}}`; with `many`, a JSON array of one or more.

    A tool is an OpenAI, Anthropic, MCP or BFCL definition, or a Python function. `ignore` and the errors are
    those of `from_json_schema`, and a definition that cannot be read is an `InputError`.
    """
    limits, many = _checked(limits), bool(many)
    with readers.guarded(limits, "the tools"):
        defined = definitions(tools)
        text = schemas.as_text(schema_of(defined, many), ignore)

    def make() -> Constraint:
        origin = tree.Origin("<tools>", "json-schema", text)
        return Constraint(readers.read_origin(origin, limits), limits, None, defined, many)

    return _made(make, text + json.dumps(defined), limits)


def from_regex(pattern: str, *, limits: Limits | None = None) -> Constraint:
    """The texts that `re.fullmatch(pattern, text)` accepts.

    Raises `SpecError` if the pattern is wrong or not regular, as with a backreference; and `LimitError` past `limits`.
    """
    limits = _checked(limits)
    return from_spec(readers.read_regex(pattern, limits), limits)
