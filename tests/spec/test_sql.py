"""The shipped `sql`, against SQLite. `sql_queries.txt` has queries of the kinds that text-to-SQL models write."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import grammarc

DATABASE = {
    "singer": ["Singer_ID", "Name", "Country", "Age"],
    "stadium": ["Stadium_ID", "Name", "Location", "Capacity"],
    "concert": ["Concert_ID", "Stadium_ID", "Theme", "Year", "ticket price"],
    "performance": ["Concert_ID", "Singer_ID"],
}
QUERIES = Path(__file__).with_name("sql_queries.txt").read_text().splitlines()
SQL = grammarc.load("sql")
LANGUAGE = SQL.bind(table_columns=DATABASE)


def complaint(query):
    """What SQLite says against a query, if anything."""
    with closing(sqlite3.connect(":memory:")) as database:
        for table, columns in DATABASE.items():
            database.execute(f"CREATE TABLE {table} ({', '.join(f'`{column}`' for column in columns)})")
        try:
            database.execute(query)
        except sqlite3.Error as error:
            return str(error)
    return ""


def test_what_sqlite_runs_is_valid():
    assert [(query, complaint(query)) for query in QUERIES if complaint(query)] == []
    assert [query for query in QUERIES if not LANGUAGE.accepts(query)] == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT salary FROM singer",
        "SELECT salary AS pay FROM singer",
        "SELECT singer.Theme FROM singer",
        "SELECT `singer`.theme FROM singer ORDER BY 1",
        "SELECT T1.salary FROM singer AS T1",
        "SELECT name FROM singer ORDER BY salary",
        "SELECT name AS n FROM singer WHERE salary > 1",
        "SELECT count(*) AS n FROM singer GROUP BY singer.salary",
        "SELECT salary FROM (SELECT name FROM singer)",
        "SELECT n FROM (SELECT salary AS n FROM singer)",
        "WITH t AS (SELECT salary FROM singer) SELECT * FROM t",
        "SELECT name FROM band",
        "SELECT band.name FROM singer",
        "SELECT name FROM singer WHERE",
        "SELECT name FROM singer AS select",
        "SELECT age--1 FROM singer",
        "SELECT name FROM singer ORDER BY age UNION SELECT name FROM singer",
        "SELECT CASE WHEN age > 1 THEN 2 FROM singer",
    ],
)
def test_what_sqlite_refuses_is_invalid(query):
    assert complaint(query)
    assert not LANGUAGE.accepts(query)


def test_without_tables_a_query_can_name_none():
    assert SQL.bind().accepts("SELECT 1") and not SQL.bind().accepts("SELECT name FROM singer")


def test_sqlite_runs_the_samples_and_they_vary():
    samples = LANGUAGE.sample(100)
    assert [query for query in samples if complaint(query)] == []
    assert len(set(samples)) > 80 and all(any(table in query for query in samples) for table in DATABASE)


def test_masks_lead_through_each_query_and_bar_other_columns():
    pieces = {piece for query in QUERIES for piece in re.findall(r" ?\w+|.", query)}
    tokens = [None, *sorted({piece.encode() for piece in pieces} | {bytes([byte]) for byte in range(256)})]
    for query in QUERIES[::4]:
        matcher = LANGUAGE.matcher(tokens, stops=[0])
        assert all(matcher.advance(tokens.index(piece.encode())) for piece in re.findall(r" ?\w+|.", query))
        assert matcher.valid
    matcher = LANGUAGE.matcher(tokens, stops=[0])
    assert matcher.advance(tokens.index(b"SELECT"))
    start = b" name", b" FROM", b" singer", b" WHERE", b" singer", b"."
    assert all(matcher.advance(tokens.index(piece)) for piece in start)
    assert not matcher.advance(tokens.index(b"theme"))
    assert matcher.advance(tokens.index(b"age"))


def test_a_query_is_recovered_from_a_reply_and_closed():
    for query in QUERIES[::4]:
        assert LANGUAGE.recover(f"Here you are:\n```sql\n{query}\n```\nThis finds them.").output == query
    for query in (query for query in QUERIES[::2] if query.endswith(")")):
        assert LANGUAGE.recover(f"```sql\n{query[:-1]}\n```").output.replace(" )", ")") == query.replace(" )", ")")
