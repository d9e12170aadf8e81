"""The connector for any other database that an installed SQLAlchemy dialect can reflect."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from lakegraph.connectors.any_dialect.reflection import Reflection
from lakegraph.connectors.any_dialect.settings import DialectSettings
from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.connections import ProviderRole
from lakegraph.runtime.deadline import Call, run_by_deadline

T = TypeVar("T")


class DialectClient:
    """Logs in for each call. An abandoned statement runs on, since no dialect can cancel one."""

    def __init__(self, settings: DialectSettings, context: ConnectorContext) -> None:
        self._settings = settings

    def test(self, call: Call) -> str:
        version = self._run(call, lambda reflection: reflection.version())
        return f"{self._settings.platform} {version}".strip()

    def schemas(self, call: Call) -> Sequence[str]:
        return self._run(call, lambda reflection: sorted(reflection.schemas()))

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        return self._run(call, lambda reflection: reflection.tables(schema))

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        return self._run(call, lambda reflection: reflection.describe(schema, names))

    def close(self) -> None:
        """Nothing is kept between calls."""

    def _run(self, call: Call, work: Callable[[Reflection], T]) -> T:
        def run(inner: Call) -> T:
            # Some dialects reach their server as soon as an engine is made.
            with create_engine(self._settings.address, poolclass=NullPool).connect() as session:
                return work(Reflection(session, inner))

        try:
            return run_by_deadline(call, run)
        except DBAPIError as error:
            raise error.orig or error from None


SQLALCHEMY = Connector(
    kind="sqlalchemy",
    title="Another database, through SQLAlchemy",
    platform=lambda settings: settings.platform,
    settings=DialectSettings,
    role=ProviderRole.METADATA,
    connect=DialectClient,
    tested_against=TestedAgainst.DOUBLE,
)
