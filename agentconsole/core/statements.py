"""Queries for the busiest paths, where building and planning one costs more than running it.

Each is written with the ORM, compiled once, and prepared once for each connection. That leans on
the compiler of the pinned Django series, and so the tests compare its results with the ORM's.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models.query import get_related_populators

M = TypeVar("M", bound=models.Model)

_MOST_PARAMETERS = 100  # a longer statement is rare, and not worth keeping


def execute(sql: str, parameters: Sequence[Any] = ()) -> CursorWrapper:
    database = _database()
    if database.vendor == "postgresql" and len(parameters) <= _MOST_PARAMETERS:
        database.ensure_connection()
        with database.wrap_database_errors:
            binding = psycopg.Cursor(database.connection)  # Django's own writes the values in
        cursor: CursorWrapper = database._prepare_cursor(binding)  # type: ignore[attr-defined]
    else:
        cursor = database.cursor()  # SQLite prepares by itself
    cursor.execute(sql, parameters)
    return cursor


class Query(Generic[M]):
    """A queryset of whole models, with no annotations, to which `filter` adds plain values."""

    def __init__(self, queryset: models.QuerySet[M], *, limit: int | None = None) -> None:
        self._queryset, self._limit = queryset, limit
        self._compiled: dict[tuple[str, ...], _Compiled[M]] = {}

    def filter(self, **values: Any) -> list[M]:
        """A name is one of the model's own fields, perhaps with a comparison such as `__gt`."""
        names = tuple(values)
        if names not in self._compiled:
            model = self._queryset.model
            slots = {name: _Slot(name, _field(model, name.partition("__")[0])) for name in names}
            self._compiled[names] = _Compiled.of(self._queryset.filter(**slots)[: self._limit])
        return self._compiled[names].run(values)

    def first(self, **values: Any) -> M | None:
        return next(iter(self.filter(**values)), None)


def insert(row: models.Model) -> None:
    """As `save(force_insert=True)`, with no signals."""
    meta = row._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    sql = f'INSERT INTO {meta.db_table} ({columns}) VALUES ({slots}) RETURNING "{meta.pk.column}"'
    with transaction.mark_for_rollback_on_error():
        ((key,),) = execute(sql, _values(row, fields)).fetchall()
    if meta.auto_field:
        row.pk = key
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: models.Model, names: Iterable[str]) -> None:
    """As `save(update_fields=names)`, with no signals, for a row that the caller has locked."""
    meta = row._meta
    fields = [_field(type(row), name) for name in names]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    sql = f'UPDATE {meta.db_table} SET {columns} WHERE "{meta.pk.column}" = %s'
    with transaction.mark_for_rollback_on_error():
        execute(sql, _values(row, [*fields, meta.pk]))


class _Slot(models.Expression):
    """Compiles to a parameter that is itself, for `run` to replace."""

    def __init__(self, name: str, field: "models.Field[Any, Any]") -> None:
        super().__init__(output_field=field)
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


@dataclass(frozen=True)
class _Compiled(Generic[M]):
    sql: str
    parameters: Sequence[Any]
    converters: dict[int, tuple[list[Callable[..., Any]], Any]]
    build: Callable[[Sequence[Any]], M]
    populators: list[Any]  # for `select_related`

    @staticmethod
    def of(queryset: models.QuerySet[M]) -> "_Compiled[M]":
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        columns = [column for column, _, _ in compiler.select]
        own = [columns[index].target.attname for index in compiler.klass_info["select_fields"]]
        return _Compiled(
            sql,
            parameters,
            compiler.get_converters(columns),
            lambda row: queryset.model.from_db(DEFAULT_DB_ALIAS, own, row[: len(own)]),
            get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS),  # type: ignore[call-arg]
        )

    def run(self, values: dict[str, Any]) -> list[M]:
        database, found = _database(), []
        parameters = [
            each.output_field.get_db_prep_value(values[each.name], database)
            if isinstance(each, _Slot)
            else each
            for each in self.parameters
        ]
        for row in map(list, execute(self.sql, parameters).fetchall()):
            for position, (converters, column) in self.converters.items():
                for convert in converters:
                    row[position] = convert(row[position], column, database)
            found.append(instance := self.build(row))
            for populator in self.populators:
                populator.populate(row, instance)
        return found


def _values(row: models.Model, fields: Iterable["models.Field[Any, Any]"]) -> list[Any]:
    database = _database()
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]


@functools.cache
def _field(model: type[models.Model], name: str) -> "models.Field[Any, Any]":
    return {key: f for f in model._meta.concrete_fields for key in (f.name, f.attname)}[name]


def _database() -> BaseDatabaseWrapper:
    return connections[DEFAULT_DB_ALIAS]
