"""What a JSON string may hold, before it is escaped: `pattern`, `format` and the bounds on its length."""

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from grammarc.errors import SpecError, did_you_mean
from grammarc.limits import Limits
from grammarc.spec.readers.schema.document import Document, Schema
from grammarc.spec.readers.schema.formats import ANY_TEXT, OF_PYDANTIC, PYDANTIC_FORMATS, REFUSED_FORMATS
from grammarc.spec.readers.schema.formats import FORMATS as FORMATS
from grammarc.spec.readers.schema.regular import KEPT_LEXEMES, contains
from grammarc.spec.readers.schema.shape import Shape
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import ANYTHING, EMPTY, NOTHING, alt, both, repeat
from grammarc.spec.syntax.regex import RegexReader
from grammarc.spec.syntax.source import check_nesting
from grammarc.spec.tree import Chars, Escaped, Expr, Lexeme, Members, Not, Ranges

CHARACTER = Chars(charsets.complement(((0xD800, 0xDFFF),)))
"""Half a surrogate pair is no character. If it were, `\\ud83d\\udca9` could count as two."""

_LINE_ENDS = "\n\r\u2028\u2029"
_SPACES = charsets.merged([*charsets.of(f"\t\v\f \xa0\u1680\u202f\u205f\u3000\ufeff{_LINE_ENDS}"), (0x2000, 0x200A)])
_CATEGORIES = {"Letter": "L", "Uppercase_Letter": "Lu", "Lowercase_Letter": "Ll", "Mark": "M", "Number": "N"}
_CATEGORIES |= {"Decimal_Number": "Nd", "digit": "Nd", "Punctuation": "P", "Symbol": "S", "Separator": "Z"}
_ECMA_ONLY = re.compile(r"\\([pP])\{(\w+)\}|\\u\{([0-9a-fA-F]{1,6})\}|\\c([A-Za-z])|\\.|\[\^?\]|\[|\]|\(\?<(?=\w)")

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
    if pattern := (FORMATS if name == own_name else PYDANTIC_FORMATS).get(own_name):
        return _matching(f"^(?:{pattern})$", "format", schema, document)
    if name in REFUSED_FORMATS or name != own_name:
        document.refuse(schema, "format", f"for the format {own_name!r}")
    elif name not in ANY_TEXT:
        document.warn(schema, f"the format {name!r} is unknown, so it has no effect{did_you_mean(name, FORMATS)}")
    return None


def key_patterns(shape: Shape, document: Document) -> dict[str, Expr]:
    """The keys that each of the shape's `patternProperties` matches."""
    return {
        pattern: _matching(pattern, "patternProperties", schema, document) or NOTHING
        for schema in shape.having("patternProperties")
        for pattern in schema.keywords["patternProperties"]
    }


def _matching(pattern: str, keyword: str, schema: Schema, document: Document) -> Expr | None:
    """The strings in which `pattern` is found anywhere. None if the reader is to go on without it."""
    try:
        return _read_pattern(pattern, document.source.limits)
    except SpecError as error:
        reason = f"with the pattern {pattern[:80]!r}: {error.message}"
    document.refuse(schema, keyword, reason)
    return None


@lru_cache(KEPT_LEXEMES)
def _read_pattern(pattern: str, limits: Limits) -> Expr:
    body = _PatternReader(limits, None, ANYTHING).read(_in_python_syntax(pattern), "a")
    check_nesting([body], limits, "a pattern")
    return Lexeme(body)


class _PatternReader(RegexReader):
    """JSON Schema's regexes are JavaScript's: `\\d` and `\\w` are ASCII, and `\\s` is not."""

    dollar_allows_newline = False

    def error(self, message: str) -> SpecError:
        return SpecError(message)

    def category(self, letter: str, flags: int) -> Ranges:
        if not flags & re.A:  # under (?u:...), as Pydantic's engine has them
            ranges = _unicode_class(letter.lower())
            return ranges if letter.islower() else charsets.complement(ranges)
        return {"s": _SPACES, "S": charsets.complement(_SPACES)}.get(letter) or super().category(letter, flags)

    def dot(self, flags: int) -> Ranges:
        return charsets.without(charsets.EVERY, () if flags & re.S else charsets.of(_LINE_ENDS))


def _in_python_syntax(pattern: str) -> str:
    in_class = False

    def translate(found: re.Match[str]) -> str:
        nonlocal in_class
        sign, name, code_point, control = found.groups()
        if name and (ranges := _general_category(_CATEGORIES.get(name, name))):
            members = charsets.as_class(ranges if sign == "p" else charsets.complement(ranges))
            return members if in_class else f"[{members}]"
        if code_point or control:
            return f"\\U{int(code_point, 16) if code_point else ord(control) % 32:08x}"
        if in_class:
            in_class = found[0] not in ("]", "[]", "[^]")
            return f"\\{found[0]}" if found[0].startswith("[") else found[0]
        in_class = found[0] == "["
        return {"[]": r"[^\s\S]", "[^]": r"[\s\S]", "(?<": "(?P<"}.get(found[0], found[0])

    return _ECMA_ONLY.sub(translate, pattern)


@cache
def _runs_of_categories() -> list[tuple[str, int, int]]:
    runs, first = [], 0
    for category, members in groupby(map(unicodedata.category, charsets.characters())):
        count = len(list(members))
        runs.append((category, first, first + count - 1))
        first += count
    return runs


@cache
def _unicode_class(letter: str) -> Ranges:
    categories = {"d": ["Nd"], "w": ["L", "M", "Nd", "Nl", "Pc"], "s": ["Z"]}[letter]
    controls = charsets.of("\t\n\v\f\r\x85" if letter == "s" else "")
    return charsets.merged([*controls, *(each for name in categories for each in _general_category(name))])


def _general_category(name: str) -> Ranges:
    return charsets.merged(
        (first, last) for category, first, last in _runs_of_categories() if category.startswith(name)
    )
