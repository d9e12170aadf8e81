"""What SQLAlchemy's inspector finds, whichever of its questions the dialect answers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Connection, Inspector, inspect
from sqlalchemy.engine import ObjectKind, ObjectScope
from sqlalchemy.exc import DBAPIError, InvalidRequestError

from lakegraph.connectors.any_dialect.types import spelt
from lakegraph.connectors.database.tables import Relation, table_infos
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.entities import Field, RelationType
from lakegraph.runtime.deadline import Call

T = TypeVar("T")
_SYSTEM_SCHEMAS = ("information_schema", "performance_schema", "sys", "system", "crdb_internal")


class Reflection:
    def __init__(self, session: Connection, call: Call) -> None:
        self._session = session
        self._call = call
        self._inspector = inspect(session)
        self._is_bigquery = session.dialect.name == "bigquery"

    @property
    def _ask(self) -> Inspector:
        """Raises once nobody is waiting, so that no further statement is sent."""
        self._call.check()
        return self._inspector

    def version(self) -> str:
        # A driver need not log in until it is asked something.
        self.schemas()
        return ".".join(map(str, self._session.dialect.server_version_info or ()))

    def schemas(self) -> Mapping[str, str]:
        """From the stored name to the inspector's."""
        return {
            self._stored(name): name
            for name in self._ask.get_schema_names()
            if name.lower() not in _SYSTEM_SCHEMAS and not name.startswith("pg_")
        }

    def tables(self, schema: str) -> list[str]:
        own = self.schemas().get(schema)
        return sorted(map(self._stored, self._kinds(own))) if own else []

    def describe(self, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        if (own := self.schemas().get(schema)) is None:
            return []
        kinds = self._kinds(own)
        wanted = sorted(name for name in kinds if names is None or self._stored(name) in names)
        columns = self._each(Inspector.get_multi_columns, own, wanted)
        comments = self._each(Inspector.get_multi_table_comment, own, wanted)
        relations = [
            Relation(
                self._stored(name),
                kinds[name],
                (comments[name]["text"] or "") if name in comments else None,
                None if kinds[name] is RelationType.TABLE else self._definition(own, name),
            )
            for name in wanted
        ]
        fields = [
            (self._stored(name), self._field(column))
            for name in columns
            for column in columns[name]
            # BigQuery's dialect lists each member of a record again, as a column.
            if not (self._is_bigquery and "." in column["name"])
        ]
        return table_infos(relations, fields)

    def _kinds(self, schema: str) -> dict[str, RelationType]:
        kinds = dict.fromkeys(self._ask.get_table_names(schema), RelationType.TABLE)
        with suppress(NotImplementedError):
            kinds |= dict.fromkeys(self._ask.get_view_names(schema), RelationType.VIEW)
        with suppress(NotImplementedError):
            stored = self._ask.get_materialized_view_names(schema)
            kinds |= dict.fromkeys(stored, RelationType.MATERIALIZED_VIEW)
        return {name.removeprefix(self._prefix(schema)): kind for name, kind in kinds.items()}

    def _prefix(self, schema: str) -> str:
        """BigQuery's dialect puts this before the names that it lists, and wants it on a view's."""
        return f"{schema}." if self._is_bigquery else ""

    def _each(self, read: Callable[..., Any], schema: str, names: Sequence[str]) -> dict[str, Any]:
        """By table. One that fails is found by halving, and left out."""
        if not names:
            return {}
        found = self._tried(lambda: read(self._ask, schema, names, ObjectKind.ANY, ObjectScope.ANY))
        if found is not None:
            return {name: value for (_, name), value in found.items()}
        if not (half := len(names) // 2):
            return {}
        return self._each(read, schema, names[:half]) | self._each(read, schema, names[half:])

    def _definition(self, schema: str, view: str) -> str | None:
        name = self._prefix(schema) + view
        return self._tried(lambda: self._ask.get_view_definition(name, schema))

    def _tried(self, read: Callable[[], T]) -> T | None:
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
        data_type = spelt(column["type"], self._session.dialect)
        comment = (column["comment"] or "") if "comment" in column else None
        return Field(self._stored(column["name"]), data_type, column.get("nullable"), comment)

    def _stored(self, name: str) -> str:
        """SQLAlchemy lowers the names of a database that keeps them in capitals."""
        dialect = self._session.dialect
        return str(dialect.denormalize_name(name) if dialect.requires_name_normalize else name)
