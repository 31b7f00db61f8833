"""The steps of an export, in order."""

from __future__ import annotations

from contextlib import nullcontext, suppress

from grammarc.compiler.binding import Binding
from grammarc.compiler.expressions import Style
from grammarc.errors import EmptyLanguageError, InputError, LimitError
from grammarc.export.characters import spelled
from grammarc.export.intersection import intersected
from grammarc.export.left_recursion import without_left_recursion
from grammarc.export.machines import productions_of
from grammarc.export.notations import NOTATIONS, SURROGATES, Notation, written
from grammarc.export.productions import ROOT, Productions, tidied, with_terminals
from grammarc.limits import Limits
from grammarc.spec.syntax import charsets
from grammarc.units import Ranges

_LONG_CLASS = 8  # ranges from which a class is written once, as a rule; \w has some 700


def notation_named(name: object) -> Notation:
    if not isinstance(name, str) or name not in NOTATIONS:
        raise InputError(f"a language is exported as {' or '.join(map(repr, NOTATIONS))}, not {name!r:.60}")
    return NOTATIONS[name]


def productions(binding: Binding, style: Style, *, may_loosen: bool = False) -> Productions[Ranges]:
    """The strings of both of the binding's machines. With `may_loosen`, the grammar's alone if that is too large."""
    language, labels, limits = binding.language, binding.alphabet.labels, binding.program.limits
    main = language.automaton if language.grammar.accepts_everything else language.grammar
    rules = productions_of(main, labels, limits)
    if not language.is_one_sided:
        with suppress(LimitError) if may_loosen else nullcontext():
            rules = intersected(rules, language.automaton, labels, limits)
    return spelled(rules, binding.alphabet, limits, any_whitespace=not style.plain)


def text_of(rules: Productions[Ranges], notation: Notation, limits: Limits) -> str:
    rules = tidied(_encodable(rules), limits)
    if not rules[ROOT]:
        raise EmptyLanguageError("no text in UTF-8 satisfies the spec for this example")
    return written(_sharing_long_classes(without_left_recursion(rules, limits)), notation)


def _encodable(rules: Productions[Ranges]) -> Productions[Ranges]:
    """Other engines read UTF-8, which has no surrogates."""
    narrowed = with_terminals(rules, lambda ranges: charsets.without(ranges, SURROGATES))
    return {head: [body for body in bodies if () not in body] for head, bodies in narrowed.items()}


def _sharing_long_classes(rules: Productions[Ranges]) -> Productions[Ranges]:
    heads: dict[Ranges, int] = {}

    def shortened(ranges: Ranges) -> int | Ranges:
        return heads.setdefault(ranges, len(rules) + len(heads)) if len(ranges) >= _LONG_CLASS else ranges

    return with_terminals(rules, shortened) | {head: [(ranges,)] for ranges, head in heads.items()}
