"""Scoring a query by execution, on tables of seeded rows that hold the right query's constants."""

import json
import random
import re
import sqlite3
from contextlib import closing
from typing import Any

ROWS, SEEDS = 40, 3
VALUES = 8  # of a column that is no key; so few that groups and joins are not empty
MOST_STEPS = 20_000  # thousands of SQLite's instructions, after which a query counts as wrong
_COMPARED = re.compile(r"""(\w+)\s*(?:[=<>!]+|LIKE|BETWEEN(?: \S+ AND)?)\s*(?:["']([^"']*)["']|(-?[\d.]+))""", re.I)


def same_rows(output: str, target: str) -> float:
    """Whether the two give the same rows on each seed. Columns may come in any order, and rows too unless ordered."""
    right, schema = json.loads(target)
    is_ordered = "order by" in right.lower()
    for seed in range(SEEDS):
        with closing(database(schema, right, seed)) as connection:
            found, wanted = (rows_of(connection, query) for query in (output, right))
        if found is None or (found != wanted if is_ordered else sorted(found) != sorted(wanted or [])):
            return 0.0
    return 1.0


def rows_of(connection: sqlite3.Connection, query: str) -> list[list[str]] | None:
    """None if it does not run."""
    steps = iter(range(MOST_STEPS))
    connection.set_progress_handler(lambda: next(steps, None) is None, 1_000)
    try:
        return [
            sorted(str(round(it, 6) + 0.0 if isinstance(it, int | float) else it) for it in row)
            for row in connection.execute(query)
        ]
    except (sqlite3.Error, ValueError):
        return None


def database(schema: dict[str, Any], query: str, seed: int) -> sqlite3.Connection:
    rng, columns = random.Random(seed), dict[tuple[str, ...], list[Any]]()
    for table, types in schema["tables"].items():
        for column, kind in types.items():
            is_key = [table, column] in schema["primary_keys"]
            pool = _values(column, kind, query, ROWS if is_key else VALUES, rng)
            columns[table, column] = rng.sample(pool[:ROWS], ROWS) if is_key else rng.choices(pool, k=ROWS)
    for child, parent in (map(tuple, pair) for pair in schema["foreign_keys"]):
        compared = [it for it in columns[child] if str(it) in query]
        columns[child] = rng.choices(rng.sample(columns[parent], ROWS // 2) + compared, k=ROWS)
    connection = sqlite3.connect(":memory:")
    connection.execute("PRAGMA writable_schema = ON")  # one of the databases lists sqlite_sequence
    for table, types in schema["tables"].items():
        connection.execute(
            f"CREATE TABLE `{table}` ({', '.join(f'`{it}` {_TYPES.get(types[it], str())}' for it in types)})"
        )
        rows = zip(*(columns[table, column] for column in types), strict=True)
        connection.executemany(f"INSERT INTO `{table}` VALUES ({', '.join('?' * len(types))})", rows)
    connection.execute("PRAGMA query_only = ON")
    return connection


_TYPES = {"number": "NUMERIC", "text": "TEXT"}


def _values(column: str, kind: str, query: str, count: int, rng: random.Random) -> list[Any]:
    """The constants that the query compares the column with, their neighbours, and others."""
    values: list[Any] = []
    for name, text, number in _COMPARED.findall(query):
        if name.lower() == column.lower():
            values += [text.replace("%", "x")] if text else [float(number) + step for step in (0, 1, -1)]
    others = rng.sample(range(1, 10 * count), count)
    values = [int(it) if isinstance(it, float) and it.is_integer() else it for it in values]
    return list(dict.fromkeys([*values, *(others if kind == "number" else (f"{column} {it}" for it in others))]))
