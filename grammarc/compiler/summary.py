"""What a compiled spec tells its author."""

from __future__ import annotations

import json
from collections.abc import Mapping

from grammarc.compiler.grammar import UnrolledGrammar
from grammarc.compiler.program import Program
from grammarc.spec import tree

_NAMES_SHOWN = 8


def _counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def summary(program: Program, beside: Mapping[str, str]) -> str:
    """`beside` says of some `require` lines what is checked beside the machine."""
    spec, rules = program.spec, program.rules
    recursive = [
        name for group in rules.groups if group.recursive for name in group.names if not rules.first[name].hidden
    ]
    classes = program.alphabet.labels.classes
    rows = [
        ("spec", spec.origin.name),
        (
            "symbols",
            f"output in {spec.output_unit} ({_counted(classes, 'class', 'classes')}), input in {spec.input_unit}",
        ),
        ("rules", f"{len(rules.bodies):,}" + (f"; recursive: {_listed(recursive)}" if recursive else "")),
    ]
    for param in spec.params:
        default = ", required" if param.default is None else f" = {json.dumps(param.default, ensure_ascii=False):.80}"
        rows.append(("param", f"{param.name}: {param.kind}{default}"))
    for require in spec.requires:
        kind = "context-free" if rules.irregularity(require.body) else "regular"
        when = "built for each example" if rules.is_dynamic(require.body) else "built once"
        notes = ", ".join([kind, when, *filter(None, [beside.get(require.text)])])
        rows.append(("requires", f"{' '.join(require.text.split()):.100}   [{notes}]"))
    if not spec.requires:
        rows.append(("requires", "nothing: every output is valid"))
    if isinstance(grammar := program.grammar, UnrolledGrammar):
        size = f"{_counted(grammar.states, 'state', 'states')} in {_counted(len(grammar.names), 'rule', 'rules')}"
        left = ", left-recursive" if grammar.left_recursive else ""
        rows.append(("grammar", f"{size} once normalised{left}"))
    ranges = [sorted({int(row.min()), int(row.max())}) for row in program.costs.table]
    prices = zip(("insert", "delete", "substitute"), ranges, strict=True)
    rows.append(("costs", ", ".join(f"{edit} {' to '.join(map(str, price))}" for edit, price in prices)))
    return "\n".join(f"{name:<10}{text}" for name, text in rows)


def hint(program: Program, output: str) -> str | None:
    literals = {node.text for node in program.rules.nodes if isinstance(node, tree.Literal)}
    words = output.split()
    if program.spec.output_unit == "words":
        named = {word for text in literals for word in text.split()}
        glued = [word for word in words if word not in named and _is_made_of(word, named)]
        if glued and 2 * sum(map(len, glued)) > sum(map(len, words)):
            return (
                f"this spec reads whitespace-separated words, and {glued[0]!r:.40} is not one of them; "
                "if its symbols are characters, add `%output chars`"
            )
    elif len(words) > 1 and literals.issuperset(words) and not any(" " in text for text in literals):
        sets = [node.ranges for node in program.rules.nodes if isinstance(node, tree.Chars)]
        if not any(first <= ord(" ") <= last for ranges in sets for first, last in ranges):
            return (
                "this spec reads characters and allows no space, but the output looks like words; try `%output words`"
            )
    return None


def _is_made_of(word: str, named: set[str]) -> bool:
    """Whether the spec's own words make up at least half of `word`."""
    covered = position = 0
    while position < len(word):
        size = next((size for size in range(20, 0, -1) if word[position : position + size] in named), 0)
        covered += min(size, len(word) - position)
        position += max(size, 1)
    return 2 * covered >= len(word) > 1
