"""The shortest ways to finish, where a grammar and an automaton both have a say.

A *fact* (p, q, end) has the least length of a text that takes the grammar from p to the end of its rule, and the
automaton from q to `end`. Facts are found backward, from the rules' ends:

    length[p, q, end] = min(symbol + length[p', q', end], length[callee's entry, q, m] + length[resume, m, end])

With P and Q states that is at most P·Q² facts in time O(P·Q³), and far fewer where the two machines constrain each
other. They are found once. An item's distance from a valid output is then a lookup, given the same for its context.
"""

from grammarc.engine.automata import CALL, EPSILON, Arc, Pair, sorted_arcs
from grammarc.engine.dialect import Numbering, Rows, View, compiled, int32, nogil, record, step
from grammarc.engine.machines import DEAD, HUGE, INSERT, MachineTables, PriceList, Prices, Tables, cheapest_in_both

_MOST_FACTS = 1 << 19  # about 40 MB
_FEWEST_FACTS = 1 << 11  # are allowed however small the allowance


@record
class _Span:
    p: int32
    q: int32
    end: int32


@record
class _Fact:
    """It is in two lists: of the facts that start at (p, q), and of those that start at p and end at `end`."""

    length: int32
    next_starting: int32
    next_ending: int32
    is_queued: int32 = 0


@record
class _Heads:
    """The first fact of each of the two lists that a pair of states names."""

    starting: int32
    ending: int32


@record
class _Entering:
    """The edges that enter state s are `arcs[first[s]:first[s + 1]]`."""

    first: View[int32]
    arcs: View[Arc]


@compiled
class Endings:
    spans: Numbering[_Span]
    facts: Rows[_Fact]  # by the number of their span
    pairs: Numbering[Pair]
    heads: Rows[_Heads]  # by the number of their pair
    queue: Rows[int32]  # the facts that have got shorter

    def find(
        self, grammar: MachineTables, automaton: MachineTables, costs: PriceList, root: int, allowance: int
    ) -> bool:
        """False if the facts are too many, or take more than `allowance` steps. The root rule has `root` states."""
        with nogil:
            is_whole = _find_facts(self, grammar.tables, automaton.tables, costs.prices, root, allowance)
        return is_whole

    def nbytes(self) -> int:
        return self.spans.nbytes() + self.facts.nbytes() + self.pairs.nbytes() + self.heads.nbytes()


@step
def length_from(endings: Endings, p: int, q: int, after: View[int32]) -> int:
    """The least length that finishes the output from (p, q), or DEAD. `after[end]` is that once the rule has ended."""
    best: int = DEAD
    fact = _heads(endings, p, q).starting
    while fact:
        rest = after[endings.spans[fact].end]
        if rest < DEAD:
            best = min(best, endings.facts[fact].length + rest, HUGE)
        fact = endings.facts[fact].next_starting
    return best


@step
def _heads(endings: Endings, p: int, q: int) -> _Heads:
    return endings.heads[endings.pairs.find(Pair(p, q))]


@step
def _find_facts(
    endings: Endings, grammar: Tables, automaton: Tables, prices: Prices, root: int, allowance: int
) -> bool:
    rule_first, move_first = Rows[int32](grammar.states.size + 2), Rows[int32](automaton.states.size + 2)
    rule_arcs, move_arcs = _by_target(grammar, rule_first), _by_target(automaton, move_first)
    rules, moves = _Entering(rule_first, rule_arcs), _Entering(move_first, move_arcs)
    endings.facts.resize(1)
    endings.heads.resize(1)
    most_facts = min(max(allowance, _FEWEST_FACTS), _MOST_FACTS)
    for p in range(grammar.states.size):
        if grammar.states[p].final and endings.facts.size <= most_facts:
            _add_ends(endings, automaton, p, p < root)
    work: int = 0
    while endings.queue.size:
        shorter = endings.queue
        endings.queue.resize(0)
        for fact in shorter:
            if work >= allowance or endings.facts.size > most_facts:
                return False
            endings.facts[fact].is_queued = False
            work += _extend(endings, grammar, rules, moves, prices, fact)
    return True


@step
def _by_target(machine: Tables, first: View[int32]) -> Rows[Arc]:
    """An arc for each edge, with the edge's index for its label if it is a call. A call also enters its rule."""
    arcs = Rows[Arc](0)
    for index in range(machine.edges.size):
        edge = machine.edges[index]
        arcs.add(Arc(edge.source, CALL + 2 * index if edge.label >= CALL else edge.label, edge.target))
        if edge.label >= CALL:
            arcs.add(Arc(edge.source, CALL + 2 * index + 1, edge.entry))
    return sorted_arcs(arcs, first, True)


@step
def _add_ends(endings: Endings, automaton: Tables, p: int, is_root: bool) -> None:
    """The root only ever ends the output, so there one final state of the automaton can stand for all."""
    first_final: int = -1
    for q in range(automaton.states.size):
        if automaton.states[q].final and first_final < 0:
            first_final = q
        if automaton.states[q].final or not is_root:
            _improve(endings, _Span(p, q, first_final if is_root else q), 0)


@step
def _extend(endings: Endings, grammar: Tables, rules: _Entering, moves: _Entering, prices: Prices, fact: int) -> int:
    """Puts each edge before the fact that can stand there. Returns the work."""
    span, length = endings.spans[fact], endings.facts[fact].length
    arriving = moves.arcs.part(moves.first[span.q], moves.first[span.q + 1])
    work: int = 1
    for move in arriving:
        if move.label == EPSILON:
            _improve(endings, _Span(span.p, move.source, span.end), length)
    for arc in rules.arcs.part(rules.first[span.p], rules.first[span.p + 1]):
        if arc.label == EPSILON:
            _improve(endings, _Span(arc.source, span.q, span.end), length)
        elif arc.label >= CALL:
            work += _extend_over_call(endings, grammar, arc.label - CALL, span, length)
        else:
            work += arriving.size
            for move in arriving:
                symbol = -1 if move.label == EPSILON else cheapest_in_both(prices, arc.label, move.label)
                if symbol >= 0 and prices.table[INSERT][symbol] < DEAD:
                    _improve(endings, _Span(arc.source, move.source, span.end), prices.table[INSERT][symbol] + length)
    return work


@step
def _extend_over_call(endings: Endings, grammar: Tables, code: int, span: _Span, length: int) -> int:
    """Joins the callee's facts with those of what follows the call. `span` is the callee's if `code` is odd."""
    call, is_callee = grammar.edges[code // 2], code % 2 == 1
    other = _heads(endings, call.target, span.end).starting if is_callee else _heads(endings, call.entry, span.q).ending
    work: int = 0
    while other:
        q, end = span.q if is_callee else endings.spans[other].q, endings.spans[other].end if is_callee else span.end
        _improve(endings, _Span(call.source, q, end), length + endings.facts[other].length)
        other = endings.facts[other].next_starting if is_callee else endings.facts[other].next_ending
        work += 1
    return work


@step
def _improve(endings: Endings, span: _Span, length: int) -> None:
    fact = endings.spans.number(span)
    if fact == endings.facts.size:
        starting, ending = endings.pairs.number(Pair(span.p, span.q)), endings.pairs.number(Pair(span.p, span.end))
        endings.heads.resize(endings.pairs.size)
        endings.facts.add(_Fact(DEAD, endings.heads[starting].starting, endings.heads[ending].ending))
        endings.heads[starting].starting, endings.heads[ending].ending = fact, fact
    if min(length, HUGE) < endings.facts[fact].length:
        endings.facts[fact].length = min(length, HUGE)
        if not endings.facts[fact].is_queued:
            endings.facts[fact].is_queued = True
            endings.queue.add(fact)
