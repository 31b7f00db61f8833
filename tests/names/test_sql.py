"""`sql` against SQLite itself."""

import json
import random
import re
import sqlite3

import pytest

import grammarc
from tests.matching.masks import allowed

SQL = grammarc.load("sql")
TABLES = {
    "singer": ["id", "name", "age", "Home Town", "group", "18_49_Share", "Teacher_ID", "key", "größe"],
    "song": ["id", "singer", "title", "desc"],
}
QUERIES = [
    "select Teacher_id, TEACHER_ID from SINGER",
    'SELECT `Home Town`, "group", [18_49_Share], größe, key FROM singer',
    "SELECT T1.name, count(*) AS n FROM singer AS T1 JOIN song T2 ON T1.id = T2.singer GROUP BY T1.name HAVING n > 1",
    "SELECT count(*)FROM singer WHERE(age>3)AND name LIKE'a%'OR age IN(1,2)",
    'SELECT*FROM"singer"s,[song]g WHERE s.id=g.singer;',
    "SELECT name FROM singer s WHERE EXISTS (SELECT 1 FROM song WHERE singer = s.id AND title = name)",
    "SELECT n, x.m FROM (SELECT count(*) AS n, max(age) m FROM singer) AS x WHERE n > m",
    "SELECT name FROM singer UNION ALL SELECT title FROM song ORDER BY name LIMIT 2 OFFSET 1",
    "WITH RECURSIVE up(n) AS (VALUES (1) UNION SELECT n + 1 FROM up WHERE n < 5) SELECT n FROM up",
    "SELECT name, rank() OVER (PARTITION BY age ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM singer",
    "SELECT sum(age) FILTER (WHERE age > 1) OVER w FROM singer WINDOW w AS (ORDER BY id)",
    "SELECT CASE WHEN age ISNULL THEN '' ELSE CAST(age AS VARCHAR(3)) END kind FROM singer ORDER BY kind NULLS LAST",
    "SELECT id FROM singer NATURAL JOIN song WHERE id > 0",
    "SELECT id FROM singer LEFT OUTER JOIN song USING (id) WHERE title NOT NULL AND id IS NOT NULL ORDER BY desc desc",
    "SELECT x'ff', 1e-3, .5, 1., 0x1F, -age, ~id, ?, name || \"text\" COLLATE NOCASE FROM main.singer WHERE rowid = 1",
    "SELECT /* all */ name -- of them\\nFROM singer WHERE age NOT BETWEEN 1 AND 2 -- done",
    "SELECT value FROM singer, json_each(name) WHERE age IS NOT DISTINCT FROM 3",
    "SELECT (SELECT max(title) FROM song WHERE singer = s.id) AS best FROM singer s WHERE best != 'it''s'",
    "SELECT singer.*, song.title FROM (singer JOIN song ON singer.id = song.singer) WHERE true",
    'SELECT name FROM singer WHERE (age, id) IN (SELECT id, singer FROM song) AND name = "Ada"',
    "SELECT 1 + 1",
]
QUERIES = [query.replace("\\n", "\n") for query in QUERIES]
WORDS = [
    "name",
    "title",
    "id",
    "T1",
    "T2",
    "s",
    "salary",
    "song",
    "singer",
    "AS",
    "ON",
    "FROM",
    "WHERE",
    "BY",
    "NOT",
    "IN",
    "(",
    ")",
    ",",
    ".",
    "*",
    "1",
    "'a'",
    "-",
    "key",
    "first",
    "end",
    "left",
    "count",
]


def prepares(tables, query):
    connection = sqlite3.connect(":memory:")
    for table, columns in tables.items():
        connection.execute(f"CREATE TABLE `{table.replace('sqlite_', '')}` ({', '.join(f'`{it}`' for it in columns)})")
    try:
        connection.execute(f"EXPLAIN {query}", [None] * query.count("?"))
    except sqlite3.Error:
        return False
    finally:
        connection.close()
    return True


def damaged(query, rng, words):
    tokens = re.findall(r"'[^']*'|\w+|\s+|\S", query)
    place = rng.randrange(1, len(tokens))
    new = rng.choice([[], [rng.choice(words)], [rng.choice(words), " ", tokens[place]], [tokens[place].swapcase()]])
    return "".join(tokens[:place] + new + tokens[place + 1 :])


def is_read_by_masks(language, query):
    prefix = language.prefix().extend(query)
    return prefix is not None and prefix.valid


@pytest.mark.parametrize("query", QUERIES)
def test_it_accepts_just_what_sqlite_prepares_and_no_mask_bars_that(query):
    language, rng = SQL.bind(table_columns=TABLES), random.Random(query)
    assert prepares(TABLES, query)
    for text in [query, *(damaged(query, rng, WORDS) for _ in range(60))]:
        assert language.accepts(text) == is_read_by_masks(language, text) == prepares(TABLES, text), text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT Home Town FROM singer", "no such column: Home"),
        ("SELECT group FROM singer", "found"),
        ("SELECT 18_49_Share FROM singer", "token"),
        ("SELECT T1.name FROM singer", "no such column: T1.name (it is in singer)"),
        ("SELECT title FROM singer", "no such column: title (it is in song)"),
        ("SELECT id FROM singer, song", "ambiguous column name: id"),
        ("SELECT nmae FROM singer", "the nearest are name"),
        ("SELECT name FROM singers", "no such table: singers"),
        ("WITH a AS (SELECT 1) DELETE FROM singer", "found"),
    ],
)
def test_what_sqlite_refuses_is_explained_and_repaired(query, message):
    language = SQL.bind(table_columns=TABLES)
    assert message in " ".join(problem.message for problem in language.explain(query))
    assert language.accepts(language.repair(query).output)


def test_a_repair_renames_what_is_wrong():
    language = SQL.bind(table_columns=TABLES)
    query = "SELECT T1.name, T2.title FROM singer T1 JOIN song T2 ON T1.id = T2.singer WHERE age > 3"
    assert language.repair(query.replace("T2.title", "T1.title").replace("age", "agee")).output == query


@pytest.mark.parametrize(
    ("alive", "barred"),
    [
        ("SELECT name FROM s", "x"),
        ("SELECT name FROM singer WHERE na", "x"),
        ("SELECT name FROM singer WHERE ti", "t"),
        ("SELECT a.name FROM singer a, song b WHERE a.", "ti"),
        ("SELECT name FROM singer WHERE ", "T1"),
        ("SELECT salary FROM singer WHERE", " "),
        ("SELECT id FROM singer JOIN song GROUP", " "),
    ],
)
def test_a_name_is_barred_once_it_can_no_longer_be_right(alive, barred):
    prefix = SQL.bind(table_columns=TABLES).prefix().extend(alive)
    assert prefix is not None and prefix.extend(barred) is None


@pytest.mark.parametrize("start", ["", "SELECT name", "SELECT a.title, b.age", "SELECT max(pay", "SELECT age FROM si"])
def test_a_prefix_has_an_ending(start):
    language = SQL.bind(table_columns=TABLES)
    assert language.accepts(start + language.prefix().extend(start).completion())


def test_a_mask_is_what_can_be_added():
    texts = {it for query in QUERIES for size in (1, 2, 4) for it in re.findall(f"(?s).{{{size}}}", query)}
    pieces = [
        None,
        b"\xc3",
        b"\xb6",
        *(it.encode() for it in ("(_", "._", "”,", "=é a", "$1,", "'s' a")),
        *(it.encode() for it in sorted(texts)),
    ]
    language = SQL.bind(table_columns=TABLES)
    for query in QUERIES[:8:2] + QUERIES[1:2] + QUERIES[14:16]:
        matcher = language.matcher(pieces, [0])
        for char in query:
            assert allowed(matcher, len(pieces)) == {it for it in range(len(pieces)) if matcher.fork().advance(it)}
            assert matcher.advance(pieces.index(char.encode()))


def test_with_two_lists_a_column_may_be_in_any_one_table():
    language = SQL.bind(tables=["singer", "song"], columns=["name", "title"])
    assert language.accepts("SELECT name, title FROM singer JOIN song ON singer.name = song.title ORDER BY name")
    assert not language.accepts("SELECT name, salary FROM singer JOIN song")


@pytest.mark.parametrize(
    "text",
    [
        "To select the names, use:\n```sql\nQUERY\n```\nThis will select name from each row with an age.",
        "You can select the names with `QUERY`.",
        'The query is "QUERY". It gives the "name" column.',
        "Use `QUERY` to get each `name`.",
        "QUERY\n\nThe values come from singer.",
    ],
)
@pytest.mark.parametrize("query", ["select name\n\tfrom singer -- all\nwhere age > 3;", "SELECT name FROM singer"])
def test_recovery_keeps_the_query(text, query):
    assert SQL.bind(table_columns=TABLES).recover(text.replace("QUERY", query)).output == query


def test_spider(shared):
    folder, rng = shared("data/spider"), random.Random(0)
    schemas = json.loads((folder / "schemas.json").read_text(encoding="utf-8"))
    for line in (folder / "dev.jsonl").read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        tables = schemas[record["database"]]["tables"]
        language, other = SQL.bind(table_columns=tables), damaged(record["target"], rng, WORDS)
        assert language.accepts(record["target"]) and is_read_by_masks(language, record["target"])
        assert language.accepts(other) == prepares(tables, other)
