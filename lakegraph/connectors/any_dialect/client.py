"""No dialect says how to end a statement, so one that is given up is left to end by itself."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from lakegraph.connectors.any_dialect.reflection import Reflection
from lakegraph.connectors.any_dialect.settings import DialectSettings
from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.engine import TableInfo
from lakegraph.runtime.deadline import Call, run_by_deadline

T = TypeVar("T")


class DialectClient:
    def __init__(self, settings: DialectSettings, context: ConnectorContext) -> None:
        self._settings = settings

    def test(self, call: Call) -> str:
        version = self._run(call, lambda found: found.version())
        return f"{self._settings.platform} {version}".strip()

    def schemas(self, call: Call) -> Sequence[str]:
        return self._run(call, lambda found: sorted(found.schemas()))

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        return self._run(call, lambda found: found.tables(schema))

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        return self._run(call, lambda found: found.describe(schema, names))

    def close(self) -> None:
        """Nothing is kept between calls."""

    def _run(self, call: Call, work: Callable[[Reflection], T]) -> T:
        def run(own: Call) -> T:
            # Some dialects reach their server as soon as an engine is made.
            with create_engine(self._settings.address, poolclass=NullPool).connect() as session:
                return work(Reflection(session, own))

        try:
            return run_by_deadline(call, run)
        except DBAPIError as error:
            raise error.orig or error from None
