"""As much of a SQLAlchemy dialect for python-tds as a pool and plain statements need."""

from typing import Any

from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect

NAME = "mssql+lakegraph"
# From this severity up, the server ends the session.
_FATAL = 20


class TdsDialect(DefaultDialect):
    name, driver = "mssql", "lakegraph"
    supports_statement_cache = True

    @classmethod
    def import_dbapi(cls) -> Any:
        import pytds

        return pytds

    def do_execute_no_params(self, cursor: Any, statement: str, context: Any = None) -> None:
        try:
            cursor.execute(statement)
        except OSError as error:
            # The driver lets a socket's errors through, and SQLAlchemy judges only the driver's.
            raise self.loaded_dbapi.InterfaceError(str(error)) from None

    def is_disconnect(self, e: Any, connection: Any, cursor: Any) -> bool:
        return not getattr(e, "number", 0) or e.severity >= _FATAL


registry.register(NAME.replace("+", "."), __name__, TdsDialect.__name__)
