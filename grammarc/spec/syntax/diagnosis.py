"""Puts a syntax error in a `.cfg` spec into words."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from lark import Token

from grammarc.errors import did_you_mean
from grammarc.spec import tree

DIRECTIVES = ("%input", "%output", "%start", "%ignore", "%cost", "%import", "%recover", "%data", "%undefined")
_FORMS = {
    "_LET": "let NAME = VALUE",
    "_PARAM": "param NAME, param NAME: list (or map, int or text), or param NAME = DEFAULT",
    "UNIT": "%input or %output, then chars or words",
    "_START": "%start RULE",
    "_UNDEFINED": "%undefined empty",
    "_COST": "%cost insert (or delete, or substitute), an optional pattern, then a positive integer",
    "_RECOVER": '%recover Name -> body, as in %recover Value -> respell("None", "null")',
    "_IMPORT": '%import json (Value) or %import "file.json" (Start as Name)',
}
_EXPECTED = {
    "INTEGER": "a value",
    "COMPARISON": "one of == != < <= > >=",
    "RPAR": "')'",
    "RBRACE": "'}'",
    "RSQB": "']'",
    "COMMA": "','",
    "_FOR": "'for NAME in LIST'",
    "_IN": "'in'",
}
_UNCLOSED = {'"': "literal", "'": "literal", "[": "class", "/": "regex"}
_ARROW = re.compile(r"->|→|::=")


def explain(
    text: str, offset: int, read: list[Token], unclosed: list[Token], accepted: set[str], built_ins: Collection[str]
) -> tuple[str, int]:
    """The message for an error at `offset`, and the offset to point at. `read` is the statement up to there."""
    rest = text[offset : offset + 200].partition("\n")[0]
    found = word[0] if (word := re.match(r"%?\w+|[<>=!]=|\S", rest)) else ""
    if found[:1] in tuple("“”‘’„"):
        return f"{found} is a typographic quote; use \" or '", offset
    if rest.startswith("//"):
        return "a comment starts with #", offset
    if not read:
        return _bad_start(found, rest), offset
    on_later_line = bool(unclosed) and "\n" in text[unclosed[-1].start_pos : offset]
    new_statement = _ARROW.match(rest) or found in DIRECTIVES or (found == "=" and on_later_line)
    if unclosed and (not found or (new_statement and on_later_line)):
        return f"this '{unclosed[-1]}' is never closed", unclosed[-1].start_pos or 0
    if _ARROW.match(rest):
        return "a rule must start on a line of its own, with one name before the arrow", offset
    if found in _UNCLOSED and ("CLASS" if found in "[/" else "STRING") in accepted:
        return f"this {_UNCLOSED[found]} is not closed on its line", offset
    if found == "/" and "MULTIPLICATIVE" in accepted:
        return "division is written //", offset
    if found in (")", "]", "}") and not unclosed:
        return f"this '{found}' closes nothing", offset
    if found == "=" and read[-1].type == "NAME" and len(read) > 1:
        advice = f"to name what a part matches, write capture({read[-1]}, ...), and later copy({read[-1]})"
        return f"unexpected '='; {advice}. For the sign itself, write \"=\"", read[-1].start_pos or 0
    if call := _mistaken_call(read, unclosed, built_ins, found):
        return call
    message = f"unexpected {found!r}" if found else "unexpected end of the line"
    if habit := _other_languages_habit(read, found, rest, bool(unclosed)):
        return f"{message}; {habit}", offset
    if read[0].type in _FORMS and not (unclosed and read[0].type != "_IMPORT"):
        return f"{message}; write {_FORMS[read[0].type]}", offset
    if expected := [words for kind, words in _EXPECTED.items() if kind in accepted]:
        return f"{message}; expected {' or '.join(expected)}", offset
    if found and "CLASS" in accepted:
        return f"{message}; text that the output should hold goes in quotes", offset
    return message, offset


def if_undefined(spec: tree.Spec, name: str, heads: Collection[str]) -> str:
    """Advice on a name that no rule defines. NLTK allows those, so a spec that may be its grammar is told how to."""
    advice = did_you_mean(name, (head for head in heads if head.isidentifier()))
    if spec.origin.syntax == "cfg" and name == "in":
        return '; to require that the output holds a text, write require .* "text" .*'
    if spec.origin.syntax == "cfg" and name.islower() and not advice:
        return f'; for the text itself, write "{name}"'
    if spec.origin.syntax != "cfg" or spec.output_unit != "words" or spec.params or spec.lets:
        return advice
    return f"{advice}{' Or' if advice else '; define it, or'} add `%undefined empty`, for such names to match nothing"


def _other_languages_habit(read: list[Token], found: str, rest: str, is_in_brackets: bool) -> str | None:
    """Advice on what Python, a regex or another grammar would allow here."""
    is_require = read[0].value == "require"
    if found == "\\":
        return "a regex goes between slashes, as in /\\d+/"
    if found == ";" and not rest[1:].partition("#")[0].strip():
        return 'a rule ends with its line; for the sign itself, write ";"'
    if found == "," and is_in_brackets and [it.value for it in read[-3:-1]] == ["one_of", "("]:
        return 'write "a" | "b", or give one list: one_of(["a", "b"])'
    if is_require and found == "and":
        return "give each condition a `require` line of its own"
    if is_require and found in ("<", "<=", ">", ">=", "==", "!="):
        return "a comparison has the output's measure at its left, and a line of its own: require len(output) >= 1"
    if found == "." and read[-1].type == "INTEGER":
        return "numbers are integers; for a half, write len(input) // 2"
    return None


def _bad_start(found: str, rest: str) -> str:
    if found.startswith("%"):
        hint = did_you_mean(found, DIRECTIVES) or f"; the directives are {', '.join(DIRECTIVES)}"
        return f"unknown directive {found}{hint}"
    if head := re.match(r"[\w-]+\s*\(\s*(\w+)[^()]*\)\s*(->|→|::=)", rest):
        again = f"to repeat what was matched, write capture({head[1]}, ...) and copy({head[1]}) in one rule"
        return f"a rule takes no arguments; {again}, and for each item of a list, any(... for {head[1]} in LIST)"
    if re.match(r"[\w-]+\s*(:|=|<-)", rest):
        return "a rule is written Name -> body; a Lark grammar needs the extension .lark"
    if found in ("{", "["):
        return f"unexpected {found!r}; a JSON Schema needs the extension .json"
    hint = did_you_mean(found, ("require", "let", "param")) or "; to continue a rule, start the line with | or &"
    return f"expected a rule (Name -> body), require, let, param or a % directive{hint}"


def _mistaken_call(
    read: list[Token], unclosed: list[Token], built_ins: Collection[str], found: str
) -> tuple[str, int] | None:
    """Brackets after a name that were meant as a call, but were read as a group."""
    for name, bracket in reversed(list(pairwise(read))):
        if name.type != "NAME" or bracket.type != "LPAR":
            continue
        offset, spaced = name.start_pos or 0, name.end_pos != bracket.start_pos
        inside = bool(unclosed) and bracket is unclosed[-1]
        if name in ("count", "len") and (inside or found[:1] in tuple("<>=!")):
            return f"a comparison needs a line of its own: require {name}(...) OP N", offset
        if inside and name in built_ins:
            return f"a call's ( follows {name} with no space" if spaced else f"a rule hides the built-in {name}", offset
        if inside and not spaced and (hint := did_you_mean(name, [*built_ins, "count", "len"])):
            return f"no built-in named {name.value!r}{hint}", offset
    return None
