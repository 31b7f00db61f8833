"""A compiled spec."""

from __future__ import annotations

import copy
import functools
import hashlib
import json
import os
import pickle
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from cachetools import LRUCache, cached

from grammarc import readers
from grammarc.chat import input_of
from grammarc.compiler import checks
from grammarc.compiler.binding import Binding
from grammarc.compiler.forms import Forms
from grammarc.compiler.summary import hint, summary
from grammarc.errors import InputError
from grammarc.forking import new_lock
from grammarc.joint.language import language_of
from grammarc.joint.plan import Plan
from grammarc.json import schemas
from grammarc.json.recovering import is_json
from grammarc.json.tools import definitions, schema_of
from grammarc.language import Language
from grammarc.limits import Limits
from grammarc.matching.emptiness import emptiness
from grammarc.recovery.quotes import is_quote
from grammarc.repair.search import is_surely_empty
from grammarc.spec import tree
from grammarc.thinking import Thinking

Example = str | Mapping[str, Any]

# Records' own constraints are kept by content: the latest 128, and fewer if their texts pass 2²⁰ characters.
_KEPT_CHARACTERS = 1 << 20
_LEAST_SIZE = _KEPT_CHARACTERS // 128
_is_reusing = ContextVar("is_reusing", default=False)


class Constraint:
    """Made by `load`, `compile` and the `from_` functions. It pickles, and threads may share it."""

    def __init__(
        self,
        spec: tree.Spec,
        limits: Limits,
        model: Any = None,
        tools: Sequence[dict[str, Any]] = (),
        many_calls: bool = False,
        thinking: Thinking | None = None,
    ) -> None:
        """`model` is the Pydantic model or adapter that the spec was made from, if any; likewise `tools`."""
        self._plan = Plan(spec, limits)
        spec = self._plan.loose
        self._forms = Forms(spec, limits, _refuse_if_empty)
        if spec.lenient or spec.data:
            checks.check_recovery(spec)
        self.model, self.tools, self.many_calls = model, tuple(tools), many_calls
        self.thinking = thinking or Thinking()
        self.is_json, self.is_quote = is_json(spec), is_quote(spec)
        self.has_data = self.is_json or self.is_quote or spec.data is not None
        """Whether an edit could change what an output says, and not only its form."""
        self._program = self._forms.program
        self.name, self.source = spec.origin.name, spec.origin.text
        self.input_unit, self.output_unit = spec.input_unit, spec.output_unit
        self.params: Mapping[str, tree.Param] = MappingProxyType({param.name: param for param in spec.params})
        self.reads_input = self._program.reads_input

    def __reduce__(self) -> tuple[Any, ...]:
        made_from = _if_it_pickles(self.model), self.tools, self.many_calls, self.thinking
        return _restore, (self._program.spec.origin, self._program.limits, *made_from)

    def __repr__(self) -> str:
        return f"<Constraint {self.name}>"

    @functools.cached_property
    def warnings(self) -> tuple[str, ...]:
        return (*self._program.spec.warnings, *checks.warnings(self._program.rules))

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the spec's text and imports, wherever they were read from."""
        return hashlib.sha256(_content(self._program.spec.origin).encode()).hexdigest()

    @property
    def json_schema(self) -> Any:
        """The JSON Schema that it was made from, or that its tools amount to; else None."""
        return json.loads(self.source) if self._program.spec.origin.syntax == "json-schema" else None

    def with_thinking(self, opening: str, closing: str) -> Constraint:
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
        """The language of one example."""
        return language_of(self, self._plan, self._forms, self._program.values.scope(input, params))

    def bind_example(self, example: Example) -> Language:
        """`bind` for an input text, or for a record, whose other fields are ignored. With `messages` in place of
        `input`, the input is the user's last message."""
        if isinstance(example, str):
            return self.bind(example)
        if not isinstance(example, Mapping):
            raise InputError(f"an example is a text or a dict, not {type(example).__name__}")
        text = input_of(example)
        if text is None and self.reads_input:
            raise InputError(
                f"the spec reads `input`, but this example has only {', '.join(map(str, example)) or 'nothing'}"
            )
        return self.bind("" if text is None else text, **{name: example.get(name) for name in self.params})

    def distances(self, inputs: Iterable[Example], outputs: Iterable[str | Sequence[str]]) -> list[int]:
        """g for each pair, on all cores."""
        if isinstance(inputs, str | Mapping) or isinstance(outputs, str):
            raise InputError("distances takes a list of inputs and a list of outputs; for one, use bind(...).distance")
        inputs, outputs = list(inputs), list(outputs)
        if len(inputs) != len(outputs):
            raise InputError(f"there are {len(inputs)} inputs but {len(outputs)} outputs")
        pairs = list(zip(inputs, outputs, strict=True))

        def score(chunk: Sequence[tuple[Example, str | Sequence[str]]]) -> list[int]:
            return [self.bind_example(example).distance(output) for example, output in chunk]

        size = -(-len(pairs) // (8 * _cores())) or 1
        chunks = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        return [g for scores in _pool(os.getpid()).map(score, chunks) for g in scores]

    def summary(self) -> str:
        """What the spec compiles to, in plain text."""
        return summary(self._forms.program_of(self._forms.unrolled(0)))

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


def _restore(origin: tree.Origin, limits: Limits, *made_from: Any) -> Constraint:
    return Constraint(readers.read_origin(origin, limits), limits, *made_from)


def _content(origin: tree.Origin) -> str:
    """A spec's text and imports, wherever they were read from."""

    def parts(origin: tree.Origin) -> list[Any]:
        return [origin.syntax, origin.text, {name: parts(it) for name, it in origin.imports.items()}]

    return json.dumps(parts(origin), sort_keys=True)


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


def _from_spec(spec: tree.Spec, limits: Limits) -> Constraint:
    return _made(lambda: Constraint(spec, limits), _content(spec.origin), spec.origin.name, limits)


def _if_it_pickles(model: Any) -> Any:
    """A class that is defined inside a function does not. Its constraint still must, and then gives plain values."""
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
    """Compiles a shipped spec by name, or a `.cfg`, `.gbnf`, `.ebnf`, `.lark` or `.json` (JSON Schema) file."""
    limits = _checked(limits)
    return _from_spec(readers.read_file(spec, limits), limits)


def compile(text: str, *, limits: Limits | None = None) -> Constraint:
    """Compiles the text of a `.cfg` spec. Its imports are shipped specs, or files in the working directory."""
    limits = _checked(limits)
    return _from_spec(readers.read_text(text, limits), limits)


def from_json_schema(schema: Any, *, ignore: Collection[str] = (), limits: Limits | None = None) -> Constraint:
    """The JSON texts that a schema (a dict, or a Pydantic model) accepts. The keywords to `ignore` are passed over
    where they would be refused."""
    limits = _checked(limits)
    model = None if isinstance(schema, str | bool | Mapping) else schema
    with readers.guarded(limits, "the schema"):
        text = schemas.as_text(schema, ignore)
    return _made(lambda: Constraint(readers.read_schema(text, limits), limits, model), text, limits, id(model))


def from_tools(
    tools: Sequence[Any], many: bool = False, *, ignore: Collection[str] = (), limits: Limits | None = None
) -> Constraint:
    """A call of one of `tools`, as `{"name": ..., "arguments": {...}}`; with `many`, a JSON array of one or more.

    A tool is an OpenAI, Anthropic, MCP or BFCL definition, or a Python function. `ignore` is `from_json_schema`'s.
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
    """The texts that `re.fullmatch` accepts."""
    limits = _checked(limits)
    return _from_spec(readers.read_regex(pattern, limits), limits)
