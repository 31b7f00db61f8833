"""The context-free operand as a machine whose paths are its derivations, so that a sum over them counts each once.

Each rule's body is made deterministic, so each parse tree is one path, however the operators within a rule overlap.
"""

from __future__ import annotations

from collections import defaultdict

from grammarc.automata.dfa import deterministic
from grammarc.automata.nfa import reachable
from grammarc.automata.recursion import find_cycle
from grammarc.compiler.binding import Binding
from grammarc.compiler.program import Program
from grammarc.compiler.written import written_grammar
from grammarc.engine import CALL, DEAD
from grammarc.errors import SpecError
from grammarc.machine.tables import Machine
from grammarc.spec import tree


def machine_of_derivations(binding: Binding, operand: tree.Expr) -> Machine:
    """Raises `SpecError` if some output has endlessly many derivations."""
    written = written_grammar(binding.program, operand)
    machine = written.machine(binding, lambda rule, builder: deterministic(rule, builder.labels, builder.limits))
    if cycle := _cycle(machine):
        raise _divergence(binding.program, [written.names[number] for number in cycle[0]], cycle[1])
    return machine


def _divergence(program: Program, rules: list[str], repeated: bool) -> SpecError:
    first = program.rules.first
    names = [name for name in rules if name in first]
    if repeated:
        owner, callee = rules
        cause = f"{owner if owner in first else 'the spec'} repeats {callee if callee in first else 'a part'}"
        cause += ", which can be empty"
    else:
        cause = f"the cycle {' -> '.join([*names, names[0]])} writes nothing"
    return SpecError(
        f"{cause}, so an output has endlessly many derivations and their sum diverges; use a grammar "
        "without the cycle, as shift_reduce_exact is to shift_reduce",
        first[names[0]].at if names else None,
    )


def _cycle(machine: Machine) -> tuple[list[int], bool] | None:
    """Finds a cycle that writes nothing and that some output's derivation can use.

    It is either a rule and an empty rule that it repeats, with True; or rules that derive one another, with False.
    """
    entries, edges = machine.entries, machine.flat.edges.tolist()
    to_finish = machine.tables.finishes().tolist()  # 0 where a rule can end without writing, and DEAD if it never ends
    rule_of = [number for number, rule in enumerate(machine.rules) for _ in range(rule.states)]
    successors: dict[int, list[int]] = defaultdict(list)
    calls = []
    for source, label, target in edges:
        callee = [entries[label - CALL]] if label >= CALL else []
        if all(to_finish[state] < DEAD for state in (target, *callee)):
            successors[source] += target, *callee
            calls += [(source, label - CALL, target)] if callee else []
    useful = reachable(successors, [0])
    calls = [call for call in calls if call[0] in useful]

    empty_calls: dict[int, dict[int, int]] = defaultdict(dict)  # the callee, by the call's source and target
    for source, rule, target in calls:
        if to_finish[entries[rule]] == 0:
            empty_calls[source][target] = rule
    if loop := find_cycle(empty_calls):
        return [rule_of[loop[0]], empty_calls[loop[-1]][loop[0]]], True

    before_any_symbol = reachable(empty_calls, entries)
    derives_alone = defaultdict(list)
    for source, rule, target in calls:
        if source in before_any_symbol and to_finish[target] == 0:
            derives_alone[rule_of[source]].append(rule)
    cycle = find_cycle(derives_alone)
    return (cycle, False) if cycle else None
