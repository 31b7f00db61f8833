"""A schema's `pattern`: a regex of ECMA-262, or of the Rust engine that Pydantic uses. Where both give a meaning to
some syntax it is the same one, but for a POSIX class, which is read as Rust does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from grammarc.errors import SpecError
from grammarc.json.schemas.regular import KEPT_LEXEMES
from grammarc.limits import Limits
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import ANYTHING
from grammarc.spec.syntax.regex import RegexReader
from grammarc.spec.syntax.source import check_nesting
from grammarc.spec.tree import Expr, Lexeme, Ranges

_LINE_ENDS = "\n\r\u2028\u2029"
_SPACES = charsets.merged([*charsets.of(f"\t\v\f \xa0\u1680\u202f\u205f\u3000\ufeff{_LINE_ENDS}"), (0x2000, 0x200A)])
_TOKEN = re.compile(
    r"(?P<named>\\[pP](?:\{[^{}]+\}|[A-Z])|\[:\^?[a-z]+:\])|\\[ux]\{(?P<code>(?i:[0-9a-f]{1,6}))\}"
    r"|(?P<pair>\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))|\\c(?P<control>[A-Za-z])|\\.|\[\^?\]|\(\?<(?=\w)|.",
    re.S,
)
_CLASS_ESCAPE = re.compile(r"\\[dDwWsSpP]|\[:")
_OUTSIDE_A_CLASS = {"[]": r"[^\s\S]", "[^]": r"[\s\S]", "(?<": "(?P<", r"\z": r"\Z"}


@lru_cache(KEPT_LEXEMES)
def read_pattern(pattern: str, limits: Limits) -> Expr:
    """The strings in which `pattern` is found anywhere."""
    body = _PatternReader(limits, None, ANYTHING).read(_in_python_syntax(pattern), "a")
    check_nesting([body], limits, "a pattern")
    return Lexeme(body)


@lru_cache(KEPT_LEXEMES)
def for_an_engine(pattern: str) -> Any:
    """The pattern as `regex` compiles it, or None if it is no regex."""
    import regex

    try:
        return regex.compile(_in_python_syntax(pattern, _OUTSIDE_A_CLASS | {"$": r"\Z"}), regex.ASCII)
    except (regex.error, SpecError, ValueError, OverflowError, RecursionError):
        return None


class _PatternReader(RegexReader):
    """JSON Schema's regexes are JavaScript's: `\\d` and `\\w` are ASCII, and `\\s` is not."""

    dollar_allows_newline = False

    def error(self, message: str) -> SpecError:
        return SpecError(message)

    def category(self, letter: str, flags: int) -> Ranges:
        if not flags & re.A:  # under (?u:...), as Pydantic's engine has them
            return _named_class(f"\\{letter}")
        return {"s": _SPACES, "S": charsets.complement(_SPACES)}.get(letter) or super().category(letter, flags)

    def dot(self, flags: int) -> Ranges:
        return charsets.without(charsets.EVERY, () if flags & re.S else charsets.of(_LINE_ENDS))


def _in_python_syntax(pattern: str, respelt: Mapping[str, str] = _OUTSIDE_A_CLASS) -> str:
    tokens, parts, in_class = list(_TOKEN.finditer(pattern)), [], False
    for index, token in enumerate(tokens):
        text = token[0]
        if token["named"] and (in_class or text[0] == "\\"):
            members = charsets.as_class(_named_class(text))
            text = members if in_class else f"[{members}]"
        elif token["code"] or token["control"]:
            text = f"\\U{int(token['code'], 16) if token['code'] else ord(token['control']) % 32:08x}"
        elif token["pair"]:
            text = text.encode().decode("unicode_escape").encode("utf-16", "surrogatepass").decode("utf-16")
        elif in_class:
            is_dash = text == "-" and any(_CLASS_ESCAPE.match(it[0]) for it in tokens[index - 1 : index + 2])
            in_class = text not in ("]", "[]", "[^]")
            text = f"\\{text}" if text[0] == "[" or is_dash else text
        else:
            in_class, text = text == "[", respelt.get(text, text)
        parts.append(text)
    return "".join(parts)


@cache
def _named_class(name: str) -> Ranges:
    """Of a Unicode property such as `\\p{Script=Greek}`, of `\\w` and its like, or of a POSIX class, which is ASCII."""
    import regex  # few patterns need it

    try:
        runs = regex.finditer(f"[{name}]+", charsets.characters(), regex.ASCII if name[0] == "[" else regex.UNICODE)
    except regex.error:
        raise SpecError(f"{name} is no class of characters") from None
    return tuple((run.start(), run.end() - 1) for run in runs)
