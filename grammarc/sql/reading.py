"""A query so far, character by character: SQLite's tokens, each of which `scopes.py` is told as it ends."""

from __future__ import annotations

import string
from typing import NamedTuple

from grammarc.names.sets import Trie
from grammarc.sql.database import folded
from grammarc.sql.scopes import Kind, Scope

_IN_WORDS = frozenset(string.ascii_letters + string.digits + "_$")
SPACES = " \t\n\f\r"
NUMBER_STARTS = string.digits + "$"
CLOSERS = {"'": "'", '"': '"', "`": "`", "[": "]", "--": "\n", "/*": "*/"}


def is_in_words(char: str) -> bool:
    return char in _IN_WORDS or char > "\x7f"


def is_letter(char: str) -> bool:
    return char in string.ascii_letters


class Query(NamedTuple):
    """`scope` has read all of `text` but its `token`, which may go on."""

    text: str
    scope: Scope
    words: tuple[Trie, ...] | None
    """What is left of each word that `token` may become, or that may come next; None if that may be any."""
    token: str = ""
    opener: str = ""
    """Of the quotes or the comment that the text ends in."""

    @staticmethod
    def start(scope: Scope) -> Query:
        return Query("", scope, scope.words())

    @property
    def follows_a_sign(self) -> bool:
        """A word that starts there with no ASCII letter is judged only once it has ended. Most are punctuation."""
        return not (self.text[-1:] in f"{SPACES}." or is_in_words(self.text[-1]))

    def after(self, char: str) -> Query | None:
        text, scope, words, token, opener = self
        if opener:
            is_closed = (token + char).endswith(CLOSERS[opener], len(opener))
            if is_closed and len(opener) == 2:
                return Query(text + char, scope, scope.words())
            return Query(text + char, scope, None, token + char, "" if is_closed else opener)
        if token + char in CLOSERS or (token[:1] == char and char in "'\"`"):  # a quote that is doubled stands for one
            return Query(text + char, scope, None, token + char, token + char if token + char in CLOSERS else char)
        if is_in_words(char) and (not token or is_in_words(token[0])):
            if words is None or (
                not token and (char in NUMBER_STARTS or (self.follows_a_sign and not is_letter(char)))
            ):
                return Query(text + char, scope, None, token + char)
            rests = tuple(rest for it in words if (rest := it.children.get(folded(char))))
            return Query(text + char, scope, rests, token + char) if rests else None
        if token:
            return (ended := self.ended()) and ended.after(char)
        if char in SPACES:
            return Query(text + char, scope, words)
        signed = Query(text + char, scope, None, char)
        return signed if char in "-/" else signed.ended()

    def ended(self) -> Query | None:
        """Once its last token has ended. Only a keyword, or a word that must be known, is barred there. After any other
        fault the next word is, which spares a mask from asking about each token that has a sign."""
        token = self.token
        if not token or self.opener:
            return self
        if token[0] in CLOSERS:
            kind, token = Kind.TEXT if token[0] in "'\"" else Kind.NAME, token[1:-1].replace(2 * token[0], token[0])
        else:
            kind = Kind.NUMBER if token[0] in NUMBER_STARTS else Kind.WORD if is_in_words(token[0]) else Kind.SIGN
        may_be_barred = kind is Kind.WORD and (self.words is not None or all(map(is_letter, token)))
        scope = self.scope.after(folded(token), kind)
        scope = scope or (None if may_be_barred else Scope(self.scope.database, None, "nothing"))
        return scope and Query(self.text, scope, scope.words())
