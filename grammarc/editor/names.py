"""The names in a spec's text, whether or not it parses: where each is defined, and which could come next."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pygments.token import Comment, Name, String

from grammarc.editor.lexer import CALLS, NEW_VARIABLE, RULE_HEAD, SpecLexer
from grammarc.errors import InputError
from grammarc.spec.library import shipped
from grammarc.spec.syntax.diagnosis import DIRECTIVES
from grammarc.textfile import read_text

_IMPORT = re.compile(r"""^[^\S\n]*% *import\b *["']?([^"'(\n]*?)["']? *\(([^()]*)""", re.M)
_AFTER_DIRECTIVE = {
    "output": ("chars", "words", "json"),
    "input": ("chars", "words"),
    "cost": ("insert", "delete", "substitute"),
    "undefined": ("empty",),
}


class Word(NamedTuple):
    """A name, and its offsets in the text of the file at `path`."""

    text: str
    start: int
    end: int
    path: Path


class Names:
    """Those in `text`, which is the content of `path`."""

    def __init__(self, text: str, path: Path) -> None:
        self.text, self.path = text, path
        tokens = SpecLexer().get_tokens_unprocessed(text)
        self._tokens = [(kind, Word(word, start, start + len(word), path)) for start, kind, word in tokens]
        self._imports = {
            words[-1]: (line[1], words[0])
            for line in _IMPORT.finditer(text)
            for words in filter(None, map(str.split, line[2].split(",")))
        }
        """For each rule that is imported, its spec and its name there."""

    def at(self, offset: int) -> Word | None:
        return next((word for kind, word in self._tokens if kind in Name and word.start <= offset <= word.end), None)

    def definitions(self, word: Word) -> list[Word]:
        """Every line of a rule, or else the nearest place that gives a variable its value."""
        if heads := [it for kind, it in self._tokens if kind is RULE_HEAD and it.text == word.text]:
            return heads
        if word.text in self._imports:
            target, name = self._imports[word.text]
            other = self._imported(target)
            return [it for it in other._heads() if it.text == name] or [Word(name, 0, 0, other.path)] if other else []
        given = [it for kind, it in self._tokens if kind is NEW_VARIABLE and it.text == word.text]
        return sorted(given, key=lambda it: abs(it.start - word.start))[:1]

    def completions(self, offset: int) -> dict[str, str]:
        """Each word that could stand at `offset`, with its kind."""
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        if any(
            kind in Comment or kind in String
            for kind, it in self._tokens
            if it.start < offset < it.end + (kind in Comment)
        ):
            return {}
        if re.fullmatch(r"\s*%\w*", line):
            return {directive.removeprefix("%"): "keyword" for directive in DIRECTIVES}
        if (directive := re.fullmatch(r"\s*% *(\w+) +\w*", line)) and directive[1] in ("import", *_AFTER_DIRECTIVE):
            return dict.fromkeys(_AFTER_DIRECTIVE.get(directive[1]) or shipped(), "keyword")
        if importing := _IMPORT.fullmatch(line):
            other = self._imported(importing[1])
            return {it.text: "rule" for it in (other._heads() if other else ())} or {"Start": "rule"}
        rules = dict.fromkeys([*(it.text for it in self._heads()), *self._imports], "rule")
        if re.fullmatch(r"\s*\w*", line):
            return dict.fromkeys(("require", "param", "let"), "keyword") | rules
        variables = dict.fromkeys(
            ["input", *(it.text for kind, it in self._tokens if kind is NEW_VARIABLE)], "variable"
        )
        return dict.fromkeys(CALLS, "function") | variables | rules

    def _heads(self) -> list[Word]:
        return [word for kind, word in self._tokens if kind is RULE_HEAD]

    def _imported(self, target: str) -> Names | None:
        path = shipped().get(target) or self.path.parent / target
        with suppress(InputError):
            return Names(read_text(path) if path.suffix == ".cfg" else "", path) if path.is_file() else None
        return None
