"""What a JSON string may hold, before it is escaped: `pattern`, `format` and the bounds on its length."""

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from grammarc.errors import SpecError
from grammarc.limits import Limits
from grammarc.spec.readers.schema.document import Document, Schema
from grammarc.spec.readers.schema.shapes import Shape
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import ANYTHING, EMPTY, NOTHING, alt, both, repeat
from grammarc.spec.syntax.regex import LookaheadReader
from grammarc.spec.syntax.source import check_nesting
from grammarc.spec.tree import Chars, Escaped, Expr, Lexeme, Members, Ranges

CHARACTER = Chars(charsets.complement(((0xD800, 0xDFFF),)))
"""Half a surrogate pair is no character. If it were, `\\ud83d\\udca9` could count as two."""

_LINE_ENDS = "\n\r\u2028\u2029"
_SPACES = charsets.merged([*charsets.of(f"\t\v\f \xa0\u1680\u202f\u205f\u3000\ufeff{_LINE_ENDS}"), (0x2000, 0x200A)])
_CATEGORIES = {"Letter": "L", "Uppercase_Letter": "Lu", "Lowercase_Letter": "Ll", "Mark": "M", "Number": "N"}
_CATEGORIES |= {"Decimal_Number": "Nd", "digit": "Nd", "Punctuation": "P", "Symbol": "S", "Separator": "Z"}
_ECMA_ONLY = re.compile(r"\\([pP])\{(\w+)\}|\\u\{([0-9a-fA-F]{1,6})\}|\\c([A-Za-z])|\\.|\[\^?\]|\[|\]|\(\?<(?=\w)")

_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
_DATE = (
    r"((\d{3}[1-9]|\d\d[1-9]0|\d[1-9]00|[1-9]000)-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)"
    rf"|(0[13578]|1[02])-31)|{_LEAP_YEAR}-02-29)"
)
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_CLOCK}:[0-5]\d(\.\d+)?(Z|[+-]{_CLOCK})"
_HOURS = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)"
_LABEL = r"[A-Za-z0-9]+(-+[A-Za-z0-9]+)*"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_BYTE = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IN_URI = r"([\w.~!$&'()*+,;=:@-]|%[0-9A-Fa-f]{2})"
FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}T{_TIME}",
    "duration": rf"P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({_HOURS})?|{_HOURS}|\d+W)",
    "email": rf"{_ATOM}(\.{_ATOM})*@{_LABEL}(\.{_LABEL})+",
    "hostname": rf"{_LABEL}(\.{_LABEL})*",
    "ipv4": rf"{_BYTE}(\.{_BYTE}){{3}}",
    "uuid": r"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    "uri": rf"[A-Za-z][A-Za-z0-9+.-]*:(//{_LABEL}(\.{_LABEL})*(:\d{{1,4}})?|{_IN_URI}+)(/{_IN_URI}*)*"
    rf"(\?({_IN_URI}|[/?])*)?(#({_IN_URI}|[/?])*)?",
}
_ANY_TEXT = ("password", "binary", "path", "int32", "int64", "float", "double")  # formats that say nothing of a string


_FREE_CHARACTER = Lexeme(Escaped(CHARACTER))
_FREE_TEXT = Lexeme(Escaped(repeat(CHARACTER)))
KEPT_LEXEMES = 512
"""Of each kind. Schemas that use one of the recent patterns or bounds share its node, and so its automaton."""


def escaped(shape: Shape, document: Document) -> Expr:
    """What may stand between the quotes."""
    found, (low, high) = conditions(shape, document), shape.bounds("Length")
    if shape.scalars() is not None:
        text = both(*found)
        return NOTHING if text is NOTHING else Escaped(text, plain=True)
    if found:
        return Lexeme(_escaped_text(tuple(found), low), high)
    return Members(_FREE_CHARACTER, EMPTY, low, high) if low or high is not None else _FREE_TEXT


@lru_cache(KEPT_LEXEMES)
def _escaped_text(conditions: tuple[Expr, ...], shortest: int) -> Expr:
    return Escaped(both(*conditions, repeat(CHARACTER, shortest)) if shortest else both(*conditions))


def conditions(shape: Shape, document: Document) -> list[Expr]:
    """The languages that the string must be in. Only a list of choices heeds the bounds on its length."""
    found = [matching(schema.keywords["pattern"], schema, document) for schema in shape.having("pattern")]
    for schema in shape.having("format"):
        if (name := schema.keywords["format"]) in FORMATS:
            found.append(matching(f"^(?:{FORMATS[name]})$", schema, document))
        elif name not in _ANY_TEXT:
            raise document.error(schema, f"the format {name!r} is not supported; these are: {', '.join(FORMATS)}")
    if (listed := shape.scalars()) is not None:
        low, high = shape.bounds("Length")
        texts = (value for kind, value in listed if kind == "string")
        found.append(alt(*(text for text in texts if low <= len(text) and (high is None or len(text) <= high))))
    return found


def length(shape: Shape) -> Expr:
    return repeat(CHARACTER, *shape.bounds("Length"))


def matching(pattern: str, schema: Schema, document: Document) -> Expr:
    """The strings in which `pattern` is found anywhere."""
    try:
        return _read_pattern(pattern, document.source.limits)
    except SpecError as error:
        raise document.error(schema, f"in the pattern {pattern[:80]!r}, {error.message}") from None


@lru_cache(KEPT_LEXEMES)
def _read_pattern(pattern: str, limits: Limits) -> Expr:
    body = _PatternReader(limits, None, ANYTHING).read(_in_python_syntax(pattern), "a")
    check_nesting([body], limits, "a pattern")
    return Lexeme(body)


class _PatternReader(LookaheadReader):
    """JSON Schema's regexes are JavaScript's: `\\d` and `\\w` are ASCII, and `\\s` is not."""

    def error(self, message: str) -> SpecError:
        return SpecError(message)

    def category(self, letter: str, flags: int) -> Ranges:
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


def _general_category(name: str) -> Ranges:
    return charsets.merged(
        (first, last) for category, first, last in _runs_of_categories() if category.startswith(name)
    )
