"""The built-ins of the spec language. The parser, the checks and the compiler all read this one table.

A built-in requirement, such as `distinct`, adds itself from its file in `requirements/`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from grammarc.automata import nfa, passages, texts
from grammarc.automata.alphabet import Alphabet
from grammarc.automata.nfa import Nfa
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.lists import LONG, as_list, derived


def items_of(data: tree.Data) -> Sequence[tree.Item]:
    """A list's items, a map's keys, or a text's words. An integer is its own one item."""
    if isinstance(data, str):
        return data.split()
    return (data,) if isinstance(data, int) else derived(data, items_of, lambda: as_list(tuple(data)))


def texts_of(data: tree.Data) -> Sequence[str]:
    """The items, with integers in decimal."""
    return derived(data, texts_of, lambda: cast(Sequence[str], as_list(tuple(map(str, items_of(data))))))


class FromValue(NamedTuple):
    """`name(value)`, for a value of one of the `kinds`.

    `texts` gives the texts that the language is made from. It is just those texts, unless `automaton` makes another
    language from each; that may use no symbol but the text's own.
    """

    texts: Callable[[Any], Sequence[str]] = lambda item: [str(item)]
    automaton: Callable[[str, Alphabet], Nfa] | None = None
    kinds: tuple[tree.Kind, ...] = ("text",)
    usual_states: int = 100  # a guess, for the compiler's plan

    def build(self, value: tree.Data, alphabet: Alphabet, limits: Limits) -> Nfa:
        given = self.texts(value)
        if self.automaton is not None:
            return nfa.union([self.automaton(text, alphabet) for text in given])
        if len(given) == 1:
            return nfa.chain(passages.classes_of(given[0], alphabet))
        if len(given) >= LONG:
            shared = derived(given, (texts.SharedTrie, alphabet.unit), lambda: texts.SharedTrie(given, alphabet.unit))
            return shared.automaton(alphabet, limits)
        return texts.trie((passages.classes_of(text, alphabet).tolist() for text in given), alphabet.labels, limits)


class FromLanguages(NamedTuple):
    """`name(A, ...)`, for `arity` languages. `node` takes them, and the call's position as `at`."""

    node: Callable[..., tree.Expr]
    arity: int = 1


class FromValueAndLanguage(NamedTuple):
    """`name(value, A)`. `node` takes the two, and the call's position as `at`."""

    node: Callable[..., tree.Expr]


class FromValueAlone(NamedTuple):
    """`name(value)`, where that is no language of texts. `node` takes the value, and the call's position as `at`."""

    node: Callable[..., tree.Expr]


class FromNameAndLanguage:
    """`name(variable, A)`, which becomes a `tree.Naming`."""


class Comprehension:
    """`name(A for item in list)`, which becomes a `tree.Each`."""


BuiltIn = FromValue | FromValueAlone | FromLanguages | FromValueAndLanguage | FromNameAndLanguage | Comprehension
BUILT_INS: dict[str, BuiltIn] = {
    "copy": FromValue(usual_states=10),
    "one_of": FromValue(texts=texts_of, kinds=("list", "map", "text")),
    "substring": FromValue(automaton=passages.substrings),
    "span": FromValue(automaton=passages.spans),
    "subsequence": FromValue(automaton=passages.subsequences),
    "any": Comprehension(),
    "all": Comprehension(),
    "escaped": FromLanguages(tree.Escaped),
    "token": FromLanguages(tree.Token),
    "ignoring": FromLanguages(tree.Ignoring, arity=2),
    "permutation": FromValueAndLanguage(tree.Permutation),
    "capture": FromNameAndLanguage(),
    "declare": FromNameAndLanguage(),
    "scope": FromNameAndLanguage(),
}


def meaning(node: tree.FromText) -> FromValue:
    found = BUILT_INS[node.function]
    assert isinstance(found, FromValue)
    return found
