"""Random queries of one example's tables. A random text of the grammar would name none of them."""

from __future__ import annotations

import random

from grammarc.sql.database import Database, spelt

_AGGREGATES = "count", "min", "max", "avg", "sum"
_TESTS = "= 1", "> 10", "IS NULL", "LIKE 'a%'", "BETWEEN 2 AND 5", "IN ('x', 'y')"


def random_queries(database: Database, count: int, seed: int) -> list[str]:
    rng, tables = random.Random(seed), [table for table, columns in database.columns.items() if columns]
    return [_query(database, rng.choices(tables, k=rng.choice([1, 1, 2])), rng) for _ in range(count * bool(tables))]


def _query(database: Database, tables: list[str], rng: random.Random) -> str:
    def column(of: int | None = None) -> str:
        of = rng.randrange(len(tables)) if of is None else of
        return f"T{of + 1}." * (len(tables) > 1) + spelt(rng.choice([*database.columns[tables[of]].values()]))

    first, *second = (spelt(database.spelling[table]) for table in tables)
    source = f"{first} AS T1 JOIN {second[0]} AS T2 ON {column(0)} = {column(1)}" if second else first
    key, is_grouped = column(), rng.choice([False, False, True])
    results = [key, f"{rng.choice(_AGGREGATES)}({column()})"] if is_grouped else dict.fromkeys([key, column()])
    clauses = [
        rng.choice(["", f" WHERE {column()} {rng.choice(_TESTS)}"]),
        f" GROUP BY {key}" * is_grouped,
        rng.choice(["", f" ORDER BY {key}", f" ORDER BY {key} DESC LIMIT {rng.randint(1, 9)}"]),
    ]
    return f"SELECT {', '.join(results)} FROM {source}{''.join(clauses)}"
