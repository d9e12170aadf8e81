"""Lists and describes a Data Catalog. It never opens a table's files."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.glue.login import Login
from lakegraph.connectors.glue.settings import GlueSettings
from lakegraph.connectors.glue.tables import table_info
from lakegraph.model.errors import CredentialsRefused
from lakegraph.runtime.deadline import Call, run_by_deadline

T = TypeVar("T")
# More than these are picked out of the whole listing, which has a hundred to a page.
ASKED_FOR_BY_NAME = 10
_MISSING = "EntityNotFoundException"
_BAD_CREDENTIALS = (
    *("UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException"),
    *("InvalidClientTokenId", "SignatureDoesNotMatch"),
)


class GlueClient:
    def __init__(self, settings: GlueSettings, context: ConnectorContext) -> None:
        self._settings = settings
        self._context = context
        self._login = Login(settings)
        self._catalog = {"CatalogId": settings.catalog_id} if settings.catalog_id else {}

    def test(self, call: Call) -> str:
        self._run(call, lambda _: self._login.glue().get_databases(MaxResults=1, **self._catalog))
        return f"AWS Glue in {self._settings.region}"

    def schemas(self, call: Call) -> Sequence[str]:
        def schemas(call: Call) -> list[str]:
            return [each["Name"] for each in self._listed(call, "get_databases", "DatabaseList")]

        return self._run(call, schemas)

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        tables = self._run(call, lambda call: self._all(call, schema, AttributesToGet=["NAME"]))
        return [table["Name"] for table in tables]

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        def tables(call: Call) -> list[Any]:
            if names is None or len(names) > ASKED_FOR_BY_NAME:
                return self._all(call, schema)
            return [table for name in set(names) if (table := self._one(call, schema, name))]

        # Glue folds the case of a name that it is asked for, and so can answer one twice.
        found = {table["Name"]: table for table in self._run(call, tables)}
        wanted = found.keys() if names is None else found.keys() & names
        return [table_info(found[name]) for name in sorted(wanted)]

    def close(self) -> None:
        self._login.close()

    def _run(self, call: Call, work: Callable[[Call], T]) -> T:
        try:
            return run_by_deadline(call, work)
        except Exception as error:
            if (code := _code_of(error)) in _BAD_CREDENTIALS:
                raise CredentialsRefused(self._context.name, cause=code) from None
            raise

    def _listed(self, call: Call, operation: str, key: str, **request: object) -> Iterator[Any]:
        count = 0
        pages = self._login.glue().get_paginator(operation).paginate(**request, **self._catalog)
        for page in pages:
            call.check()
            count += len(page[key])
            self._context.limits.check("objects", count, "A listing of the catalog")
            yield from page[key]

    def _all(self, call: Call, schema: str, **request: object) -> list[Any]:
        return _unless_missing(
            lambda: list(
                self._listed(call, "get_tables", "TableList", DatabaseName=schema, **request)
            ),
            [],
        )

    def _one(self, call: Call, schema: str, name: str) -> Any:
        call.check()
        request = {"DatabaseName": schema, "Name": name, **self._catalog}
        return _unless_missing(lambda: self._login.glue().get_table(**request)["Table"], None)


def _code_of(error: Exception) -> str | None:
    response = getattr(error, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else None


def _unless_missing(ask: Callable[[], T], otherwise: T) -> T:
    try:
        return ask()
    except Exception as error:
        if _code_of(error) == _MISSING:
            return otherwise
        raise
