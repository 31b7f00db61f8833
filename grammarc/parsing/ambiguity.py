"""Looks for an output with two parse trees, among a few random ones. To find none proves nothing."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc.compiler.binding import Binding
from grammarc.matching.sampling import sample
from grammarc.parsing.events import Parse
from grammarc.recovery.result import quoted
from grammarc.repair import search
from grammarc.spec import tree
from grammarc.units import join, split

_SAMPLES = 12
_MOST_RULES = 200  # a larger grammar takes too long, and is seldom written by hand
_LONGEST = 70  # symbols of a sample
_TRIES = 60  # at shortening the example


def ambiguity_warnings(binding: Binding) -> list[str]:
    """For the context-free operand, if there is one."""
    program, unit = binding.program, binding.alphabet.unit
    operand = None if program.main is None else program.operands[program.main].body
    if operand is None or len(program.rules.bodies) > _MOST_RULES or not program.rules.irregularity(operand):
        return []
    language = binding.only([program.main or 0])

    def is_valid(symbols: Sequence[str]) -> bool:
        return search.accepts(language, binding.alphabet.classify(symbols))

    def ambiguous_rule(symbols: Sequence[str]) -> tree.Expr | None:
        return Parse(binding, symbols, operand, path_is_tree=True).ambiguous_rule()

    samples = sorted((split(text, unit) for text in sample(binding, _SAMPLES, seed=0)), key=len)
    samples = [it for it in samples if len(it) <= _LONGEST]
    symbols, tries = next(filter(ambiguous_rule, samples), None), iter(range(_TRIES))
    if symbols is None:
        return []
    while shorter := next(
        (it for it, _ in zip(filter(is_valid, _shortened(symbols)), tries, strict=False) if ambiguous_rule(it)), None
    ):
        symbols = shorter
    node = ambiguous_rule(symbols)
    rule = program.rules.first.get(node.name) if isinstance(node, tree.Ref) else None
    where = (
        f"{rule.at}: the grammar is ambiguous at the rule {rule.head!r}"
        if rule and not rule.hidden
        else "the grammar is ambiguous"
    )
    return [f"{where}: {quoted(join(symbols, unit))} has more than one parse tree"]


def _shortened(symbols: list[str]) -> list[list[str]]:
    """Without a stretch of them, or with only that stretch; shortest first."""
    stretches = [(start, end) for start in range(len(symbols)) for end in range(start + 1, len(symbols) + 1)]
    texts = [it for start, end in stretches for it in (symbols[:start] + symbols[end:], symbols[start:end])]
    unique = dict.fromkeys(tuple(text) for text in texts if 0 < len(text) < len(symbols))
    return [list(text) for text in sorted(unique, key=len)]
