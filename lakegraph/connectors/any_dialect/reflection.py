"""Reads tables through SQLAlchemy's inspector, using whichever methods the dialect has."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, TypeVar

from sqlalchemy import Connection, Dialect, Inspector, inspect, types
from sqlalchemy.engine import ObjectKind, ObjectScope
from sqlalchemy.exc import CompileError, DBAPIError, InvalidRequestError

from lakegraph.connectors.database.tables import KeyColumn, TableEntry, table_infos
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.entities import Field, RelationType
from lakegraph.runtime.deadline import Call

T = TypeVar("T")
_SYSTEM_SCHEMAS = ("information_schema", "performance_schema", "sys", "system", "crdb_internal")
# Subclasses come before their bases.
_PLAIN: dict[type[Any], str] = {
    types.Boolean: "boolean",
    types.SmallInteger: "smallint",
    types.BigInteger: "bigint",
    types.Integer: "integer",
    types.REAL: "real",
    types.Float: "double",
    types.Date: "date",
    types.Uuid: "uuid",
    types.JSON: "json",
    types.Enum: "varchar",
    **dict.fromkeys([types.LargeBinary, types.BINARY, types.VARBINARY], "varbinary"),
}
# Where a dialect uses one of SQLAlchemy's types for more than it says.
_WIDER = {
    ("bigquery", "integer"): "bigint",
    ("bigquery", "timestamp"): "timestamp(6) with time zone",
}


class Reflection:
    """One call's view of a database. Names are as the database stores them."""

    def __init__(self, session: Connection, call: Call) -> None:
        self._session = session
        self._call = call
        self._inspector = inspect(session)
        self._is_bigquery = session.dialect.name == "bigquery"

    @property
    def _inspect(self) -> Inspector:
        """The inspector. Raises once the call is cancelled, so that no more is sent."""
        self._call.check()
        return self._inspector

    def version(self) -> str:
        # A driver need not log in until it is asked something.
        self.schemas()
        return ".".join(map(str, self._session.dialect.server_version_info or ()))

    def schemas(self) -> Mapping[str, str]:
        """Map each schema's stored name to the inspector's name for it."""
        return {
            self._stored_name(name): name
            for name in self._inspect.get_schema_names()
            if name.lower() not in _SYSTEM_SCHEMAS and not name.startswith("pg_")
        }

    def tables(self, schema: str) -> list[str]:
        reflected = self.schemas().get(schema)
        return sorted(map(self._stored_name, self._kinds(reflected))) if reflected else []

    def describe(self, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        if (reflected := self.schemas().get(schema)) is None:
            return []
        kinds = self._kinds(reflected)
        wanted = sorted(name for name in kinds if names is None or self._stored_name(name) in names)
        columns = self._read_by_table(Inspector.get_multi_columns, reflected, wanted)
        comments = self._read_by_table(Inspector.get_multi_table_comment, reflected, wanted)
        relations = [
            TableEntry(
                self._stored_name(name),
                kinds[name],
                (comments[name]["text"] or "") if name in comments else None,
                None if kinds[name] is RelationType.TABLE else self._definition(reflected, name),
            )
            for name in wanted
        ]
        fields = [
            (self._stored_name(name), self._field(column))
            for name in columns
            for column in columns[name]
            # BigQuery's dialect lists each member of a record again, as a column.
            if not (self._is_bigquery and "." in column["name"])
        ]
        tables = [name for name in columns if kinds.get(name) is RelationType.TABLE]
        return table_infos(relations, fields, key_columns=self._key_columns(reflected, tables))

    def _key_columns(self, schema: str, names: Sequence[str]) -> Iterator[KeyColumn]:
        stored, default = self._stored_name, self._inspector.default_schema_name or schema
        primary = self._read_by_table(Inspector.get_multi_pk_constraint, schema, names)
        for table, key in primary.items():
            for column in (key or {}).get("constrained_columns") or ():
                yield KeyColumn(stored(table), None, stored(column))
        foreign = self._read_by_table(Inspector.get_multi_foreign_keys, schema, names)
        for table, keys in foreign.items():
            for number, key in enumerate(keys):
                target = map(stored, (key["referred_schema"] or default, key["referred_table"]))
                to_schema, to_table = target
                pairs = zip_longest(
                    key["constrained_columns"], key["referred_columns"], fillvalue=""
                )
                for own, other in pairs:
                    yield KeyColumn(
                        stored(table), number, stored(own), to_schema, to_table, stored(other)
                    )

    def _kinds(self, schema: str) -> dict[str, RelationType]:
        kinds = dict.fromkeys(self._inspect.get_table_names(schema), RelationType.TABLE)
        with suppress(NotImplementedError):
            kinds |= dict.fromkeys(self._inspect.get_view_names(schema), RelationType.VIEW)
        with suppress(NotImplementedError):
            stored = self._inspect.get_materialized_view_names(schema)
            kinds |= dict.fromkeys(stored, RelationType.MATERIALIZED_VIEW)
        return {name.removeprefix(self._prefix(schema)): kind for name, kind in kinds.items()}

    def _prefix(self, schema: str) -> str:
        """Return the prefix that BigQuery's dialect puts on listed names, and wants on a view's."""
        return f"{schema}." if self._is_bigquery else ""

    def _read_by_table(
        self, read: Callable[..., Any], schema: str, names: Sequence[str]
    ) -> dict[str, Any]:
        """Read something for many tables. A failing table is found by halving, and left out."""
        if not names:
            return {}
        found = self._try_read(
            lambda: read(self._inspect, schema, names, ObjectKind.ANY, ObjectScope.ANY)
        )
        if found is not None:
            return {name: value for (_, name), value in found.items()}
        if not (half := len(names) // 2):
            return {}
        first = self._read_by_table(read, schema, names[:half])
        return first | self._read_by_table(read, schema, names[half:])

    def _definition(self, schema: str, view: str) -> str | None:
        name = self._prefix(schema) + view
        return self._try_read(lambda: self._inspect.get_view_definition(name, schema))

    def _try_read(self, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except (NotImplementedError, InvalidRequestError):
            return None
        except DBAPIError as error:
            if error.connection_invalidated:
                raise
        self._session.rollback()
        # Not every dialect knows a lost connection, and an outage must not look like broken tables.
        inspect(self._session).get_schema_names()
        return None

    def _field(self, column: Mapping[str, Any]) -> Field:
        data_type = _trino_type(column["type"], self._session.dialect)
        comment = (column["comment"] or "") if "comment" in column else None
        return Field(self._stored_name(column["name"]), data_type, column.get("nullable"), comment)

    def _stored_name(self, name: str) -> str:
        """Undo SQLAlchemy's lower-casing of names that a database keeps in capitals."""
        dialect = self._session.dialect
        return str(dialect.denormalize_name(name) if dialect.requires_name_normalize else name)


def _trino_type(column_type: Any, dialect: Dialect) -> str | None:
    """Spell a reflected type as Trino does."""
    if wider := _WIDER.get((dialect.name, type(column_type).__name__.lower())):
        return wider
    for base, plain in _PLAIN.items():
        if isinstance(column_type, base):
            return plain
    match column_type:
        case types.NullType():
            return None
        case types.Numeric():
            precision, scale = column_type.precision, column_type.scale or 0
            return f"decimal({precision},{scale})" if precision else "decimal"
        case types.String():
            name = "char" if isinstance(column_type, types.CHAR | types.NCHAR) else "varchar"
            return f"{name}({column_type.length})" if column_type.length else name
        case types.DateTime() | types.Time():
            name = "time" if isinstance(column_type, types.Time) else "timestamp"
            digits = getattr(column_type, "precision", None)
            zone = " with time zone" if column_type.timezone else ""
            return f"{name}({6 if digits is None else digits}){zone}"
        case types.ARRAY():
            return f"array({_trino_type(column_type.item_type, dialect) or 'unknown'})"
    with suppress(CompileError):
        return str(column_type.compile(dialect)).lower()
    return type(column_type).__name__.lower()
