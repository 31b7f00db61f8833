"""Follows a query token by token, to tell which names can still be right. It is after PICARD (Scholak et al., 2021).

A name in the results or in an ON may come from a table that has yet to be named, so it is only noted, and is looked up
once the FROM has ended. From there on, each name must be known as it is written. Whatever this cannot follow makes it
allow everything: a subquery or a function among the tables, a WITH, and a window. SQLite judges the whole in any case.
"""

from __future__ import annotations

from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from grammarc.names.sets import Trie
from grammarc.sql.database import (
    CONSTANTS,
    KEYWORDS,
    ROW_IDS,
    SCHEMAS,
    Database,
    trie_of,
    words_of_a_table,
    words_of_an_operand,
)

_BEFORE_AN_OPERAND = {"select", "distinct", "all", "where", "on", "by", "having", "and", "or", "not", "is", "between"}
_BEFORE_AN_OPERAND |= {"case", "when", "then", "else", "like", "glob", *"(,=<>+-/%|&~"}
_IN_PLACE_OF_AN_OPERAND = {
    "not",
    "case",
    "cast",
    "exists",
    "select",
    "distinct",
    "all",
    "when",
    "from",
    "between",
    "in",
}
_COMPOUNDS = {"union", "intersect", "except"}
_AFTER_THE_TABLES = {"where", "group", "having", "order", "limit", ";", *_COMPOUNDS}
_NOT_FOLLOWED = {"with", "values", "over", "window"}
_ANY_TABLE = "?"  # a qualifier that says nothing of the column after it
_FIRST_WORDS = trie_of(["select", "with", "values"])
_KEPT_ALIASES = 4096


class Kind(Enum):
    WORD = "a word without quotes"
    NAME = "in backticks or square brackets"
    TEXT = "in quotes, and so a string wherever it is no name"
    NUMBER = "or a parameter"
    SIGN = "one character"


class Select(NamedTuple):
    """One SELECT so far. All names are folded."""

    clause: str = "results"  # then "from", and then "rest"
    sources: tuple[tuple[str, str], ...] = ()  # what each table is called here, and its own name
    aliases: frozenset[str] = frozenset()  # the words that may have named a result
    noted: frozenset[tuple[str, str]] = frozenset()  # the qualifiers, or "", and columns that wait for the FROM to end
    depth: int = 0  # of its own brackets
    is_open: bool = False  # whether it may have any column
    shares_columns: bool = False  # whether a column of two of its tables may be named without a qualifier
    is_compound: bool = False
    around: tuple[Select, ...] = ()  # those whose tables it sees, innermost first
    parent: Select | None = None

    @property
    def is_settled(self) -> bool:
        """Whether all the tables that it sees are known."""
        return all(it.clause == "rest" and not it.is_open for it in (self, *self.around))


class Scope(NamedTuple):
    """A query so far. `held` is a name whose next token will show whether it is a column, a qualifier or a function."""

    database: Database
    select: Select | None = None
    last: str = "start"
    """A keyword or a sign; or "table", "operand" or "number". With no `select`, what may come: "anything" or
    "nothing"."""
    held: str | None = None
    qualifier: str = ""

    def words(self) -> tuple[Trie, ...] | None:
        """The sets that the next word must be in one of, or None if it may be any."""
        select, database = self.select, self.database
        if select is None:
            return {"start": (_FIRST_WORDS,), "nothing": ()}.get(self.last)
        if self._is_at_a_table:
            return database.tables, words_of_a_table()
        if not (self._is_at_an_operand and select.is_settled) or self.qualifier == _ANY_TABLE:
            return None
        seen = (select, *select.around)
        tables = (table for it in seen for name, table in it.sources if self.qualifier in ("", name))
        columns = tuple(map(database.columns_of, dict.fromkeys(tables)))
        if self.qualifier:
            return (*columns, *map(_alone, ROW_IDS))
        names = (name for it in seen for name in (*it.aliases, *(name for name, _ in it.sources)))
        return (*columns, words_of_an_operand(), *map(_alone, names))

    def after(self, token: str, kind: Kind) -> Scope | None:
        """None if some name can no longer be right."""
        if self.last in ("anything", "nothing"):
            return self
        words = self.words() if kind in (Kind.WORD, Kind.NAME) else None
        if words is not None and not any(it.has(token) for it in words):
            return None
        if self.held is not None:
            if kind is Kind.SIGN and token == ".":
                return self._replace(last=".", held=None, qualifier=self._as_qualifier(self.held))
            is_column = not (kind is Kind.TEXT and self.held == "x") and (kind, token) != (Kind.SIGN, "(")
            select = self._with_column(self.held) if is_column else self.select
            return select and Scope(self.database, select, "operand")._read(token, kind)
        return self._read(token, kind)

    @property
    def _is_at_a_table(self) -> bool:
        select = self.select
        return (
            select is not None and select.clause == "from" and not select.depth and self.last in ("from", "join", ",")
        )

    @property
    def _is_at_an_operand(self) -> bool:
        return self.last in _BEFORE_AN_OPERAND or self.last == "."

    def _as_qualifier(self, name: str) -> str:
        return _ANY_TABLE if self.qualifier or name in SCHEMAS else name

    def _read(self, token: str, kind: Kind) -> Scope | None:
        database, select = self.database, self.select
        is_keyword = kind is Kind.WORD and token in KEYWORDS and self.last != "."
        if (is_keyword and token in _NOT_FOLLOWED) or (select is None and token != "select"):
            return Scope(database, None, "anything")
        if select is None or (is_keyword and token == "select"):
            return Scope(database, self._new_select(), "select")
        if kind is Kind.SIGN:
            return self._after_sign(select, token)
        if kind is Kind.NUMBER:
            return Scope(database, select, "number")
        if self._is_at_a_table:
            is_listed = token in database.columns
            sources = (*select.sources, (token, token)) if is_listed else select.sources
            return Scope(database, select._replace(sources=sources, is_open=select.is_open or not is_listed), "table")
        if self._is_at_an_operand and not (is_keyword and token in _IN_PLACE_OF_AN_OPERAND):
            is_sure = kind is not Kind.TEXT and not is_keyword and token not in CONSTANTS
            return self._replace(last="operand", held=token) if is_sure else Scope(database, select, "operand")
        if is_keyword and self.last != "as":
            return self._after_keyword(select, token)
        if select.clause == "results":
            select = select._replace(aliases=select.aliases | {token})
        elif select.clause == "from" and not select.depth and select.sources and self.last in ("table", "as"):
            select = select._replace(sources=(*select.sources[:-1], (token, select.sources[-1][1])))
        return Scope(database, select, "operand")

    def _new_select(self) -> Select:
        select = self.select
        if select is None:
            return Select(shares_columns=not self.database.is_exact)
        fresh = Select(shares_columns=not self.database.is_exact)
        if self.last != "(":
            return fresh._replace(is_compound=True, around=select.around, parent=select.parent)
        parent = select._replace(depth=select.depth - 1)
        is_a_table = self.qualifier == _ANY_TABLE  # which the bracket has set, if it stands where a table does
        return fresh._replace(around=parent.around if is_a_table else (parent, *parent.around), parent=parent)

    def _after_sign(self, select: Select, sign: str) -> Scope | None:
        database = self.database
        if sign in "(." and (self._is_at_a_table or self.last == "table"):
            opened = select._replace(is_open=True, depth=select.depth + (sign == "("))
            return Scope(database, opened, sign, None, _ANY_TABLE if self.last != "table" or sign == "." else "")
        if sign == "(":
            return Scope(database, select._replace(depth=select.depth + 1), sign)
        if sign == ")" and select.depth:
            return Scope(database, select._replace(depth=select.depth - 1), "operand")
        if sign == ")":
            return self._settled(select) and Scope(database, select.parent, "operand")
        if sign == ".":
            return (
                Scope(database, select, "number")
                if self.last == "number"
                else Scope(database, select, sign, None, _ANY_TABLE)
            )
        return self._after_keyword(select, sign)

    def _after_keyword(self, select: Select, word: str) -> Scope | None:
        if word in ("natural", "using"):
            select = select._replace(shares_columns=True)
        elif select.depth or self.last == "distinct":
            word = "is" if word == "from" else word
        elif word == "from":
            select = select._replace(clause="from")
        elif word in _AFTER_THE_TABLES:
            if (settled := self._settled(select)) is None:
                return None
            select = settled._replace(is_open=select.is_open or (word == "order" and select.is_compound))
        elif select.clause == "results":  # many keywords may also be an alias
            select = select._replace(aliases=select.aliases | {word}) if word.isalpha() else select
        return Scope(self.database, select, word)

    def _settled(self, select: Select) -> Select | None:
        """Once its tables have ended. None if they lack a column that was noted."""
        settled = select._replace(clause="rest", noted=frozenset())
        return settled if not settled.is_settled or all(self._has(settled, *it) for it in select.noted) else None

    def _with_column(self, column: str) -> Select | None:
        select = self.select
        assert select is not None
        if self.qualifier == _ANY_TABLE:
            return select
        if select.clause != "rest":
            return select._replace(noted=select.noted | {(self.qualifier, column)})
        return select if not select.is_settled or self._has(select, self.qualifier, column) else None

    def _has(self, select: Select, qualifier: str, column: str) -> bool:
        """Whether the column is in scope, and in just one table."""
        for each in (select, *select.around):
            tables = [table for name, table in each.sources if qualifier in ("", name)]
            count = sum(column in self.database.columns[table] for table in tables)
            if (not qualifier and column in each.aliases) or (tables and column in ROW_IDS):
                return True
            if count:
                return count == 1 or each.shares_columns or bool(qualifier)
        return qualifier in KEYWORDS


@lru_cache(_KEPT_ALIASES)
def _alone(name: str) -> Trie:
    return trie_of([name])
