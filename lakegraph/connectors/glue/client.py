"""Lists and describes a Data Catalog. It never opens a table's files."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.glue.settings import GlueSettings
from lakegraph.connectors.glue.tables import table_info
from lakegraph.model.errors import CredentialsRefused
from lakegraph.runtime.aws import aws_config, aws_session
from lakegraph.runtime.deadline import Call, run_by_deadline

T = TypeVar("T")
# More tables than this are picked out of the whole listing, which has a hundred to a page.
MAX_FETCHED_BY_NAME = 10
_MISSING = "EntityNotFoundException"
_BAD_CREDENTIALS = (
    *("UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException"),
    *("InvalidClientTokenId", "SignatureDoesNotMatch"),
)
REQUEST_SECONDS = 60
RENEWED_BEFORE = timedelta(minutes=5)


class GlueLogin:
    """Keeps a boto3 client that is logged in with the connection's key, machine or role."""

    def __init__(self, settings: GlueSettings) -> None:
        self._settings = settings
        self._session = aws_session(is_ambient=settings.use_ambient_credentials)
        # A session's clients can be shared between threads, but the session cannot.
        self._lock = threading.Lock()
        self._glue: Any = None
        self._renew_at: datetime | None = None

    def glue(self) -> Any:
        with self._lock:
            if self._glue is None or (self._renew_at and datetime.now(UTC) >= self._renew_at):
                self._glue = self._log_in()
            return self._glue

    def close(self) -> None:
        if self._glue:
            self._glue.close()

    def _log_in(self) -> Any:
        settings = self._settings
        keys = {
            f"aws_{name}": secret.get_secret_value()
            for name in ("access_key_id", "secret_access_key")
            if (secret := getattr(settings, name))
        }
        if not settings.role_arn:
            return self._client("glue", **keys)
        condition = {"ExternalId": settings.external_id} if settings.external_id else {}
        role = self._client("sts", **keys).assume_role(
            RoleArn=settings.role_arn, RoleSessionName="lakegraph", **condition
        )["Credentials"]
        self._renew_at = role["Expiration"] - RENEWED_BEFORE
        return self._client(
            "glue",
            aws_access_key_id=role["AccessKeyId"],
            aws_secret_access_key=role["SecretAccessKey"],
            aws_session_token=role["SessionToken"],
        )

    def _client(self, service: str, **keys: str) -> Any:
        settings = self._settings
        return self._session.client(
            service,
            endpoint_url=settings.url_of(service),
            region_name=settings.region,
            verify=settings.ca_file and str(settings.ca_file),
            config=aws_config(REQUEST_SECONDS),
            **keys,
        )


class GlueClient:
    def __init__(self, settings: GlueSettings, context: ConnectorContext) -> None:
        self._settings = settings
        self._context = context
        self._login = GlueLogin(settings)
        self._catalog = {"CatalogId": settings.catalog_id} if settings.catalog_id else {}

    def test(self, call: Call) -> str:
        self._run(call, lambda _: self._login.glue().get_databases(MaxResults=1, **self._catalog))
        return f"AWS Glue in {self._settings.region}"

    def schemas(self, call: Call) -> Sequence[str]:
        def schemas(call: Call) -> list[str]:
            return [each["Name"] for each in self._paginate(call, "get_databases", "DatabaseList")]

        return self._run(call, schemas)

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        tables = self._run(
            call, lambda call: self._list_tables(call, schema, AttributesToGet=["NAME"])
        )
        return [table["Name"] for table in tables]

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        def tables(call: Call) -> list[Any]:
            if names is None or len(names) > MAX_FETCHED_BY_NAME:
                return self._list_tables(call, schema)
            return [table for name in set(names) if (table := self._get_table(call, schema, name))]

        # Glue folds the case of a name that it is asked for, and so can return one table twice.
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

    def _paginate(self, call: Call, operation: str, key: str, **request: object) -> Iterator[Any]:
        count = 0
        pages = self._login.glue().get_paginator(operation).paginate(**request, **self._catalog)
        for page in pages:
            call.check()
            count += len(page[key])
            self._context.limits.check("objects", count, "A listing of the catalog")
            yield from page[key]

    def _list_tables(self, call: Call, schema: str, **request: object) -> list[Any]:
        with _unless_missing():
            return list(
                self._paginate(call, "get_tables", "TableList", DatabaseName=schema, **request)
            )
        return []

    def _get_table(self, call: Call, schema: str, name: str) -> Any:
        call.check()
        with _unless_missing():
            return self._login.glue().get_table(DatabaseName=schema, Name=name, **self._catalog)[
                "Table"
            ]


def _code_of(error: Exception) -> str | None:
    response = getattr(error, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else None


@contextmanager
def _unless_missing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if _code_of(error) != _MISSING:
            raise
