"""What names, `sql` and catalogues cost: `python -m benchmarks.names SPIDER [PART ...]`. Needs the extra `hf`.

Masks are timed as in `masks.py`, each text once under a spec and once under the same rules without their names. Nothing
is warmed up but the vocabulary, so all lazy work counts. Times are CPU time.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import resource
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import grammarc
from benchmarks import tables
from benchmarks.masks import SMOL, vocabulary
from tests.names.test_sql import WORDS, damaged, prepares

TAGS = "p", "div", "span", "a", "li", "ul", "b", "section", "title", "item", "author", "price", "table", "td"
ATTRIBUTES = "id", "class", "href", "lang", "style", "name", "type"
DOCUMENTS, DAMAGED, EXAMPLES = 300, 2_000, 50


def spider(folder: Path, *splits: str) -> list[dict[str, Any]]:
    schemas = json.loads((folder / "schemas.json").read_text(encoding="utf-8"))
    lines = (line for split in splits for line in (folder / f"{split}.jsonl").read_text(encoding="utf-8").splitlines())
    return [it | {"table_columns": schemas[it["database"]]["tables"]} for it in map(json.loads, lines)]


def verdicts(folder: Path) -> None:
    sql, records, rng = grammarc.load("sql"), spider(folder, "dev", "test"), random.Random(1)
    right = [(it, it["target"]) for it in records]
    cases: dict[bool, list[Any]] = {True: [], False: []}
    while len(cases[False]) < DAMAGED:
        record = rng.choice(records)
        names = [name for table, columns in record["table_columns"].items() for name in (table, *columns)]
        query = damaged(record["target"], rng, rng.choice([WORDS, names]))
        cases[prepares(record["table_columns"], query)].append((record, query))
    rows = []
    for name, own in (
        ("Spider's", right),
        ("damaged, that SQLite refuses", cases[False]),
        ("damaged, that it prepares", cases[True]),
    ):
        languages = [(sql.bind_example(record), query) for record, query in own]
        prefixes = (language.prefix().extend(query) for language, query in languages)
        accepted = sum(language.accepts(query) for language, query in languages)
        rows.append([name, f"{len(own):,}", f"{accepted:,}", f"{sum(bool(it and it.valid) for it in prefixes):,}"])
    tables.save("names-sql", ["Queries", "Count", "Accepted", "Let through by masks"], rows)


def _element(rng: random.Random, words: list[str], depth: int = 0) -> str:
    tag, attributes = rng.choice(TAGS), rng.sample(ATTRIBUTES, rng.choice([0, 0, 1, 2]))
    parts = (
        _element(rng, words, depth + 1)
        if depth < 4 and rng.random() < 0.5
        else " ".join(rng.sample(words, rng.randint(1, 6)))
        for _ in range(rng.randint(1, 4))
    )
    return f"""<{tag}{"".join(f' {it}="{rng.choice(words)}"' for it in attributes)}>{" ".join(parts)}</{tag}>"""


def _without_names(source: str) -> str:
    return (
        re.sub(r"(capture|declare|scope)\(\w+, ", "(", source).replace("copy(tag)", "Name").replace(" & sqlite()", "")
    )


def _token_times(constraint: grammarc.Constraint, record: dict[str, Any]) -> Iterator[float]:
    tokenizer, pieces = vocabulary(SMOL)
    matcher = constraint.bind_example(record).matcher(pieces, [tokenizer.eos_token_id])
    bitmask = np.zeros(-(-len(pieces) // 32), np.int32)
    for token in tokenizer.encode(record["target"], add_special_tokens=False):
        start = time.process_time()
        matcher.fill(bitmask)
        assert matcher.advance(token), record["target"]
        yield time.process_time() - start


def masks(folder: Path) -> None:
    rng, queries = random.Random(0), spider(folder, "test")
    words = sorted({word for it in queries for word in re.findall("[A-Za-z]+", it["input"])})
    list(_token_times(grammarc.compile('%output chars\nrequire capture(it, "a") copy(it)'), {"target": "aa"}))
    rows = []
    for name, records in (("xml", [{"target": _element(rng, words)} for _ in range(DOCUMENTS)]), ("sql", queries)):
        spec = grammarc.load(name)
        specs = spec, grammarc.compile(_without_names(spec.source))
        seconds = zip(*([list(_token_times(it, record)) for it in specs] for record in records), strict=True)
        named, loose = (1e6 * np.concatenate(each) for each in seconds)
        figures = named.mean(), np.median(named), loose.mean(), np.median(loose)
        rows.append(
            [f"`{name}`", f"{len(named):,}", *(f"{it:,.0f}" for it in figures), f"{named.mean() / loose.mean():.1f}×"]
        )
    header = ["Spec", "Masks", "Mean, µs", "Median", "Mean without names", "Median", "Ratio of means"]
    tables.save("names-masks", header, rows)


def catalogues(_: Path) -> None:
    """An example is bound, one output is judged, and that is read token by token under masks."""
    constraint = grammarc.compile('%output chars\nparam names: list\nrequire one_of(names) ": " span(input)')
    rng, syllables, rows = random.Random(0), [a + b for a in "bcdfghklmnprstvz" for b in "aeiou"], []
    list(_token_times(constraint, {"input": "a", "names": ["a"], "target": "a: a"}))

    def name() -> str:
        return " ".join("".join(rng.choices(syllables, k=rng.randint(2, 5))).title() for _ in range(2))

    for count in (1_000, 1_000_000):
        names, judged, masked = [name() for _ in range(count)], [], []
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(1 + EXAMPLES):
            quote = name()
            record = {"input": f"{name()} met {quote}.", "names": names, "target": f"{rng.choice(names)}: {quote}"}
            start = time.process_time()
            assert constraint.bind_example(record).accepts(record["target"])
            judged.append(time.process_time() - start)
            list(_token_times(constraint, record))
            masked.append(time.process_time() - start)
        growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024
        further = (f"{1e3 * statistics.median(it[1:]):.1f}" for it in (judged, masked))
        rows.append([f"{count:,}", f"{masked[0]:.2f}", f"{growth:,.0f}", *further])
    header = ["Names", "First example, s", "Growth of the peak, MB", "A further one, ms: `accepts`", "and masks"]
    tables.save("names-catalogues", header, rows)


PARTS = {part.__name__: part for part in (catalogues, verdicts, masks)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", type=Path, help="a folder with schemas.json, dev.jsonl and test.jsonl")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.spider)
