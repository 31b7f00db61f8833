"""What a JSON string may hold, before it is escaped: `pattern`, `format` and the bounds on its length."""

from __future__ import annotations

from functools import lru_cache

from grammarc.errors import SpecError, did_you_mean
from grammarc.json.schemas.document import Document, Schema
from grammarc.json.schemas.formats import ANY_TEXT, OF_PYDANTIC, PYDANTIC_FORMATS, REFUSED_FORMATS, STRING_FORMATS
from grammarc.json.schemas.patterns import for_an_engine, read_pattern
from grammarc.json.schemas.regular import KEPT_LEXEMES, contains
from grammarc.json.schemas.shape import Shape
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import EMPTY, NOTHING, alt, both, repeat
from grammarc.spec.tree import Chars, Escaped, Expr, Lexeme, Members, Not

CHARACTER = Chars(charsets.complement(((0xD800, 0xDFFF),)))
"""Half a surrogate pair is no character. If it were, `\\ud83d\\udca9` could count as two."""

_FREE_CHARACTER = Lexeme(Escaped(CHARACTER))
_FREE_TEXT = Lexeme(Escaped(repeat(CHARACTER)))


def escaped(shape: Shape, document: Document) -> Expr:
    """What may stand between the quotes."""
    if shape.scalars() is not None:
        text = alt(*choices(shape, document))
        return NOTHING if text is NOTHING else Escaped(text, plain=True)
    found, (low, high) = conditions(shape, document), shape.bounds("Length")
    if high is not None and high < low:
        return NOTHING
    if found:
        return Lexeme(_escaped_text(tuple(found), low), high)
    return Members(_FREE_CHARACTER, EMPTY, low, high) if low or high is not None else _FREE_TEXT


def unescaped(shape: Shape, document: Document) -> Expr:
    """The strings themselves, with their lengths written out."""
    if shape.scalars() is not None:
        return alt(*choices(shape, document))
    return both(*conditions(shape, document), repeat(CHARACTER, *shape.bounds("Length")))


def choices(shape: Shape, document: Document) -> list[str]:
    """The strings that the shape lists, and that meet its other keywords."""
    found, (low, high) = conditions(shape, document), shape.bounds("Length")
    texts = (value for kind, value in shape.scalars() or () if kind == "string")
    sized = (text for text in texts if low <= len(text) and (high is None or len(text) <= high))
    return [text for text in sized if all(contains(condition, text) for condition in found)]


@lru_cache(KEPT_LEXEMES)
def _escaped_text(languages: tuple[Expr, ...], shortest: int) -> Expr:
    return Escaped(both(*languages, repeat(CHARACTER, shortest)) if shortest else both(*languages))


def conditions(shape: Shape, document: Document) -> list[Expr]:
    """The languages that the string must be in, whatever its length."""
    found: list[Expr] = []
    for keyword, read in (("pattern", _pattern), ("format", _format)):
        found += filter(None, (read(schema, document) for schema in shape.having(keyword)))
        found += map(_outside, filter(None, (read(schema, document) for schema in shape.broken(keyword))))
    if barred := [value for kind, value in shape.barred() if kind == "string"]:
        found.append(_outside(alt(*barred)))
    return found


@lru_cache(KEPT_LEXEMES)
def _outside(language: Expr) -> Expr:
    return both(Not(language), repeat(CHARACTER))


def _pattern(schema: Schema, document: Document) -> Expr | None:
    return _matching(schema.keywords["pattern"], "pattern", schema, document)


def _format(schema: Schema, document: Document) -> Expr | None:
    name = schema.keywords["format"]
    own_name = name.removeprefix(OF_PYDANTIC)
    if pattern := (STRING_FORMATS if name == own_name else PYDANTIC_FORMATS).get(own_name):
        return _matching(f"^(?:{pattern})$", "format", schema, document)
    if name == "regex":
        document.leave_to_a_check(schema, "format")
    elif name in REFUSED_FORMATS or name != own_name:
        document.refuse(schema, "format", f"for the format {own_name!r}")
    elif name not in ANY_TEXT:
        document.warn(
            schema, f"the format {name!r} is unknown, so it has no effect{did_you_mean(name, STRING_FORMATS)}"
        )
    return None


def key_patterns(shape: Shape, document: Document) -> dict[str, Expr]:
    """The keys that each of the shape's `patternProperties` matches."""
    return {
        pattern: _matching(pattern, "patternProperties", schema, document) or NOTHING
        for schema in shape.having("patternProperties")
        for pattern in schema.keywords["patternProperties"]
    }


def _matching(pattern: str, keyword: str, schema: Schema, document: Document) -> Expr | None:
    """The strings in which `pattern` is found anywhere. None if it is unsupported and `keyword` is ignored."""
    try:
        return read_pattern(pattern, document.source.limits)
    except SpecError as error:
        reason = f"with the pattern {pattern[:80]!r}: {error.message}"
    if keyword == "pattern" and for_an_engine(pattern):
        document.leave_to_a_check(schema, keyword)
    else:
        document.refuse(schema, keyword, reason)
    return None
