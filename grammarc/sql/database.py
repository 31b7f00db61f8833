"""An empty database with one example's tables, in memory. A query is only ever prepared there, and never run."""

from __future__ import annotations

import re
import sqlite3
import string
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, reduce

from grammarc.errors import InputError
from grammarc.forking import new_lock
from grammarc.names.sets import NO_NAMES, Trie

KEYWORDS = frozenset(
    """abort action add after all alter always analyze and as asc attach autoincrement before begin between by cascade
    case cast check collate column commit conflict constraint create cross current current_date current_time
    current_timestamp database default deferrable deferred delete desc detach distinct do drop each else end escape
    except exclude exclusive exists explain fail filter first following for foreign from full generated glob group
    groups having if ignore immediate in index indexed initially inner insert instead intersect into is isnull join key
    last left like limit match materialized natural no not nothing notnull null nulls of offset on or order others outer
    over partition plan pragma preceding primary query raise range recursive references regexp reindex release rename
    replace restrict returning right rollback row rows savepoint select set table temp temporary then ties to
    transaction trigger unbounded union unique update using vacuum values view virtual when where window with
    without""".split()  # noqa: SIM905
)
ROW_IDS, SCHEMAS = frozenset({"rowid", "oid", "_rowid_"}), frozenset({"main", "temp"})
CONSTANTS = frozenset({"true", "false", "null", "current_date", "current_time", "current_timestamp"})

_OPENS_AN_OPERAND = "not", "case", "cast", "exists", "select", "values", "with", "distinct", "all", "when", "raise", "x"
_AFTER_BY_ITSELF = "from", "between", "in", "like", "glob", "regexp", "match"  # as after IS DISTINCT, or NOT
_OWN_TABLES = "sqlite_master", "sqlite_schema", "sqlite_temp_master", "sqlite_temp_schema"
_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_WRITES = sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE
_STARTS_A_QUERY = re.compile(r"(?:\s|--.*|/\*(?s:.*?)\*/)*+(?:select|with|values)\b", re.I | re.A)


def folded(name: str) -> str:
    """SQLite ignores the case of ASCII letters alone."""
    return name.translate(_TO_LOWER)


def trie_of(names: Iterable[str]) -> Trie:
    return reduce(Trie.adding, sorted(names), NO_NAMES)


class Database:
    """Threads may share it. Unless it `is_exact`, a table is given columns that it may not have."""

    def __init__(self, tables: Mapping[str, Iterable[str]], *, is_exact: bool) -> None:
        self.is_exact, self._lock = is_exact, new_lock()
        self.spelling = {folded(table): table for table in tables}
        """Of each table, by its folded name."""
        self.columns: dict[str, dict[str, str]] = {}
        """For each table, the spelling of each of its columns."""
        for table, columns in tables.items():
            self.columns.setdefault(folded(table), {}).update({folded(column): column for column in columns})
        self._connection = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
        self._connection.execute("PRAGMA writable_schema = ON")  # for a table called sqlite_sequence
        for table, own in self.columns.items():
            try:
                listed = ", ".join(map(quoted_name, own.values() or ["(no columns)"]))
                self._connection.execute(f"CREATE TABLE {quoted_name(self.spelling[table])} ({listed})")
            except (sqlite3.Error, ValueError) as error:
                raise InputError(f"SQLite cannot make the table {self.spelling[table]!r:.60}: {error}") from None
        self._connection.execute("PRAGMA writable_schema = OFF")
        self._connection.set_authorizer(_only_reading)
        self.columns_of = cache(lambda table: trie_of(self.columns[table]))

    @cached_property
    def tables(self) -> Trie:
        return trie_of(self.columns)

    def error_in(self, query: str) -> str | None:
        """SQLite's message, or None if it can prepare the query."""
        if not _STARTS_A_QUERY.match(query):
            return "a query starts with SELECT, WITH or VALUES"
        try:
            with self._lock:
                self._connection.execute(f"EXPLAIN {query}").close()
        except (sqlite3.Error, ValueError) as error:
            message = str(error)
        else:
            return None
        if message.startswith(("Incorrect number of bindings", "Binding ")):  # it is prepared, and has parameters
            return None
        name = message.removeprefix("ambiguous column name: ")
        if name != message and not self.is_exact:  # it may be in just one table, so go on to any other fault
            rest = re.sub(rf"(?<![\w.]){re.escape(name)}(?![\w(.])", "NULL", query, count=1)
            error_after = self.error_in(rest) if rest != query else None
            return error_after if error_after and error_after.startswith("no such") else None
        return message


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def spelt(name: str) -> str:
    """As a query must write it."""
    return name if name.isidentifier() and folded(name) not in KEYWORDS else quoted_name(name)


def _only_reading(action: int, table: str | None, *_: object) -> int:
    """SQLite asks to write its own table when it first sets up one such as `json_each`."""
    return sqlite3.SQLITE_DENY if action in _WRITES and table not in _OWN_TABLES else sqlite3.SQLITE_OK


@cache
def words_of_an_operand() -> Trie:
    """Those that can stand where a column can, in any query."""
    functions = _listed("function_list")
    return trie_of({*functions, *CONSTANTS, *ROW_IDS, *SCHEMAS, *_OPENS_AN_OPERAND, *_AFTER_BY_ITSELF})


@cache
def words_of_a_table() -> Trie:
    """Those that can stand where a table can, in any query."""
    pragmas = (f"pragma_{name}" for name in _listed("pragma_list"))
    return trie_of({*_OWN_TABLES, *SCHEMAS, *pragmas, *_listed("module_list"), "json_each", "json_tree"})


def _listed(pragma: str) -> set[str]:
    connection = sqlite3.connect(":memory:")
    names = {row[0] for row in connection.execute(f"PRAGMA {pragma}")}
    connection.close()
    return names
