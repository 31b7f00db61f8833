"""Other tools, each set up for the engine's work with all that does not depend on the example prepared beforehand."""

from __future__ import annotations

import functools
import itertools
import string

import lark
import pynini
import regex

from benchmarks.engine_inputs import ENTITY_TYPES, TAGS
from tests.oracles import cyk

SHIFT_REDUCE = [("G", "sRr!"), ("R", "sRr"), ("R", "Rr!"), ("R", "RR"), ("R", "")]

JSON_PARSER = lark.Lark(
    r"""
    ?start: "{" [STRING ":" start ("," STRING ":" start)*] "}" | "[" [start ("," start)*] "]" | STRING | SCALAR
    STRING: /"(?:[^"\\\x00-\x1f]|\\["\\\/bfnrt]|\\u[0-9a-fA-F]{4})*"/
    SCALAR: /true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?/
    %ignore /[ \t\r\n]+/
    """,
    parser="lalr",
)


def _shift_counter(shifts: int) -> list[list[int]]:
    """The moves, on s, r and !, of ("s" ("r" | "!")*){shifts}."""
    return [[q + 1 if q < shifts else -1, *[q if q else -1] * 2] for q in range(shifts + 1)]


def cyk_shift_reduce(shifts: int, output: str) -> int:
    return int(cyk.least_errors(SHIFT_REDUCE, _shift_counter(shifts), [shifts], "sr!", output))


def genlm_shift_reduce(shifts: int, output: str) -> int:
    """The grammar composed with the counter, an edit transducer and the output, and summed in the max-plus semiring."""
    from genlm.grammar import CFG, EPSILON, FST, MaxPlus

    grammar = CFG(MaxPlus, "G", set("sr!"))
    for head, body in SHIFT_REDUCE:
        grammar.add(MaxPlus.one, head, *body)
    # The three transducers are composed here directly, which spares genlm-grammar that work.
    edits = FST(MaxPlus)
    edits.add_I((0, 0), MaxPlus.one)
    edits.add_F((shifts, len(output)), MaxPlus.one)
    for (q, moves), at in itertools.product(enumerate(_shift_counter(shifts)), range(len(output) + 1)):
        if at < len(output):
            edits.add_arc((q, at), (EPSILON, output[at]), (q, at + 1), MaxPlus(-1))
        for symbol, r in zip("sr!", moves, strict=True):
            if r >= 0:
                edits.add_arc((q, at), (symbol, EPSILON), (r, at), MaxPlus(-1))
                if at < len(output):
                    edits.add_arc((q, at), (symbol, output[at]), (r, at + 1), MaxPlus(-(symbol != output[at])))
    return round(-(grammar @ edits).treesum().score)


_LETTERS = dict(zip(TAGS, string.ascii_letters, strict=False))  # both tools below read a tag as one letter
_ENTITIES = [(_LETTERS[f"B-{kind}"], _LETTERS[f"I-{kind}"]) for kind in ENTITY_TYPES]
_FUZZY_BIO = regex.compile("(?b)(?:(?:" + "|".join([_LETTERS["O"], *(f"{b}{i}*" for b, i in _ENTITIES)]) + ")*){e}")


@functools.cache
def _edit_transducer(alphabet: str) -> pynini.Fst:
    edits = pynini.Fst()
    edits.set_start(edits.add_state())
    edits.set_final(0)
    for old, new in itertools.product([0, *alphabet.encode()], repeat=2):
        if old or new:
            edits.add_arc(0, pynini.Arc(old, new, int(old != new), 0))
    return edits.arcsort("ilabel")


def _nearest(output: str, alphabet: str, language: pynini.Fst) -> int:
    edited = pynini.compose(output, _edit_transducer(alphabet))
    return round(float(pynini.shortestpath(pynini.compose(edited, language)).paths().weight()))


@functools.cache
def _bio_of_length(length: int) -> pynini.Fst:
    tags = pynini.union(_LETTERS["O"], *(b + pynini.closure(i) for b, i in _ENTITIES)).closure().optimize()
    exact_length = pynini.closure(pynini.union(*_LETTERS.values()), length, length).optimize()
    return pynini.intersect(tags, exact_length).optimize().arcsort("ilabel")


def pynini_bio(length: int, tags: list[str]) -> int:
    return _nearest("".join(map(_LETTERS.__getitem__, tags)), "".join(_LETTERS.values()), _bio_of_length(length))


def regex_bio(length: int, tags: list[str]) -> int:
    """An easier problem: a fuzzy pattern cannot also fix the number of tags."""
    return sum(_FUZZY_BIO.fullmatch("".join(map(_LETTERS.__getitem__, tags))).fuzzy_counts)


def pynini_span(passage: str, quote: str) -> int:
    spans = pynini.accep(passage)
    for at, char in enumerate(passage):
        if char == " ":
            spans.add_arc(0, pynini.Arc(0, 0, 0, at + 1))
            spans.set_final(at)
    return _nearest(quote, string.ascii_lowercase + " ", spans.arcsort("ilabel"))


def regex_span(passage: str, quote: str) -> int:
    """Allows one more error at a time, which is much quicker here than the module's own best-match search."""
    patterns = (rf"\m(?:{regex.escape(quote)}){{e<={errors}}}\M" for errors in itertools.count())
    return next(errors for errors, it in enumerate(patterns) if regex.compile(it, cache_pattern=False).search(passage))
