"""`sqlite()`: SQLite can prepare the output as a query of the tables in `table_columns`, `tables` and `columns`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from grammarc.errors import InputError
from grammarc.explanation.problem import Fault
from grammarc.requirements.protocol import BuiltIn, built_in
from grammarc.spec import tree
from grammarc.spec.builtins import texts_of
from grammarc.sql.database import Database, quoted_name
from grammarc.sql.faults import fault_of, rewrites_of
from grammarc.sql.outlooks import Outlooks
from grammarc.sql.reading import Query
from grammarc.sql.samples import random_queries
from grammarc.sql.scopes import Scope

_KEPT_DATABASES = 64
_OUTLOOKS = Outlooks()


@built_in("sqlite", takes="nothing", example=None)
class Sqlite(BuiltIn[Query]):
    """Stepping bars a name that is not in scope even where SQLite would never look at it, as in `WHERE 0 AND
    nothing`."""

    has_foresight = True

    def foresight(self) -> Outlooks:
        return _OUTLOOKS

    def start(self) -> Query:
        return Query.start(Scope(self._database))

    def step(self, state: Query, char: str) -> Query | None:
        return state.after(char)

    def valid(self, state: Query) -> bool:
        return self.accepts(state.text)

    def accepts(self, text: str) -> bool:
        return self._database.error_in(text) is None

    def remembered(self, state: Query) -> Iterable[str]:
        return {char for rest in state.words or () for char in rest.children}

    def ending(self, state: Query) -> str:
        """It ends the word, closes the brackets, and brings in the tables that the columns so far need."""
        rests = ["".join(name) for rest in state.words or () for name in rest.names()] if state.token else []
        for rest in sorted(rests, key=len) or [""]:
            _, query = self.read(f"{state.text}{rest}+")  # the sign shows that a name before it is a column
            endings = (rest + it for it in _endings((query.ended() or query).scope))
            if found := next((it for it in endings if self.accepts(state.text + it)), None):
                return found
        return ""

    def problems(self, text: str) -> Iterable[Fault]:
        message = self._database.error_in(text)
        return [fault_of(self._database, text, message)] if message else []

    def rewrites(self, text: str) -> Iterator[str]:
        """Those with no fault, and then those whose fault is another, and stands later."""
        database, message = self._database, self._database.error_in(text) or ""
        errors = {it: database.error_in(it) for it in rewrites_of(database, text, message)}
        yield from (it for it, error in errors.items() if error is None)
        for rewrite, error in errors.items():
            if (
                error
                and error.startswith(("no such", "ambiguous"))
                and error.rpartition(" ")[2] in text.replace(message.rpartition(" ")[2], "", 1)
            ):
                yield rewrite

    def samples(self, count: int, seed: int) -> list[str]:
        return random_queries(self._database, count, seed)

    @cached_property
    def _database(self) -> Database:
        given = (self.scope.get(name) for name in ("table_columns", "tables", "columns"))
        return _database(*(it or () for it in given))


@lru_cache(_KEPT_DATABASES)
def _database(table_columns: tree.Data, tables: tree.Data, columns: tree.Data) -> Database:
    """The columns of a table may be a list, or the keys of a map, such as one that gives their types."""
    if table_columns and not isinstance(table_columns, tree.Map):
        raise InputError("sqlite() needs `param table_columns: map`")
    listed = dict(table_columns) if isinstance(table_columns, tree.Map) else {}
    own = {table: [its] if isinstance(its, str) else texts_of(its) for table, its in listed.items()}
    every_column = [column for its in own.values() for column in its]
    all_tables = dict.fromkeys(texts_of(tables), every_column) | own
    return Database(
        {table: [*its, *texts_of(columns)] for table, its in all_tables.items()}, is_exact=not (tables or columns)
    )


def _endings(scope: Scope) -> Iterator[str]:
    select, columns = scope.select, scope.database.columns
    ending = ""
    while select:
        ending += ")" * select.depth
        known, sources = {name for name, _ in select.sources}, dict[str, str]()
        for qualifier in sorted({qualifier for qualifier, _ in select.noted} - known):
            wanted = {column for its, column in select.noted if its == qualifier}
            wanted -= {column for _, table in select.sources for column in columns[table]} if not qualifier else set()
            table = next((it for it in columns if wanted <= columns[it].keys()), None)
            listed = ", ".join(f"0 AS {quoted_name(it)}" for it in sorted(wanted))
            sources |= {qualifier: quoted_name(table) if table else f"(SELECT {listed})"} if wanted else {}
        for number, (qualifier, source) in enumerate(sources.items()):
            ending += f"{' FROM' if select.clause == 'results' and not number else ','} {source} {qualifier}".rstrip()
        select = select.parent
        ending += ")" if select else ""
    yield ending
    yield from (f"{ending} FROM {quoted_name(table)}" for table in list(columns)[:1])
