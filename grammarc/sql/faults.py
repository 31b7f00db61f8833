"""SQLite's message as a fault with a place, and the queries that might mend it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from grammarc.explanation.problem import Fault, alternatives
from grammarc.sql.database import KEYWORDS, Database, folded, spelt

_ABOUT = re.compile(r'(no such (?:column|table|function)|ambiguous column name): (.*)|near "(.*)": syntax error', re.S)
_TOKEN = re.compile(r"""'(?:[^']|'')*'|--.*|(?:(?:[\w$]+|"[^"]*"|`[^`]*`|\[[^\]]*\])\.?)+|\S""")
_QUALIFIER = re.compile(r"(\w+)\.|\b(?:as|from|join)\s+(\w+)", re.I)
_NEAREST = 12


def fault_of(database: Database, query: str, message: str) -> Fault:
    kind, name, place = _subject(query, message)
    column = folded(name.rpartition(".")[2])
    owners = [database.spelling[table] for table, columns in database.columns.items() if column in columns]
    nearest = _nearest(database, kind, column)[:3]
    if "column" in kind and owners and database.is_exact:
        message += f" (it is in {' and '.join(owners)})"
    elif nearest and not owners:
        message += f" (the nearest {'are' if nearest[1:] else 'is'} {alternatives(nearest).replace(' or ', ' and ')})"
    return Fault(place.start() if place else 0, message, [] if owners else nearest)


def rewrites_of(database: Database, query: str, message: str) -> Iterator[str]:
    """With another qualifier or name in the place of one that is unknown, or a space beside a keyword that lacks
    one."""
    kind, name, place = _subject(query, message)
    if place and kind:
        qualifier, _, column = name.rpartition(".")
        others = ["", *dict.fromkeys(f"{one or other}." for one, other in _QUALIFIER.findall(query))]
        written = place[0].rpartition(".")[2]
        names = [it + written for it in others] if "column" in kind else []
        names += (qualifier + "." * bool(qualifier) + it for it in _nearest(database, kind, folded(column)))
        names.sort(key=lambda it: Levenshtein.distance(folded(it), folded(place[0])))
        yield from (query[: place.start()] + it + query[place.end() :] for it in names)
    known = KEYWORDS.union(database.columns, *database.columns.values())
    for word in _TOKEN.finditer(query):
        text = folded(word[0])
        cuts = (cut for cut in range(1, len(text)) if text[:cut] in KEYWORDS or text[cut:] in KEYWORDS)
        if text[0] != "'" and text.rpartition(".")[2] not in known:
            yield from (f"{query[: word.start() + cut]} {query[word.start() + cut :]}" for cut in cuts)


def _subject(query: str, message: str) -> tuple[str, str, re.Match[str] | None]:
    """The kind of message, if it is about a name; what it is about; and where that first stands."""
    found = _ABOUT.fullmatch(message)
    kind, name = (found[1] or "", found[2] or found[3] or "") if found else ("", "")
    places = (it for it in _TOKEN.finditer(query) if name in (it[0], re.sub(r'["`\[\]]', "", it[0])))
    return kind, name, next(places, None)


def _nearest(database: Database, kind: str, name: str) -> list[str]:
    """As a query must spell them."""
    known = {it: own[it] for own in database.columns.values() for it in own} if kind == "no such column" else {}
    known = database.spelling if kind == "no such table" else known
    nearest = sorted(known, key=lambda it: Levenshtein.normalized_distance(it, name))[:_NEAREST]
    return [spelt(known[it]) for it in nearest]
