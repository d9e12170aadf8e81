"""The connector for the AWS Glue Data Catalog. It never opens a table's files."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, SecretStr, StringConstraints, model_validator

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.glue.tables import table_info
from lakegraph.connectors.hosting import ENGINE_CREDENTIALS, CatalogProperties, TrinoCatalog
from lakegraph.connectors.metastores import (
    TRINO_CONNECTORS,
    HttpsSettings,
    Region,
    StorageSettings,
    add_metastore,
    add_storage,
)
from lakegraph.model.connections import DatabaseAddress, ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import CredentialsRefused
from lakegraph.model.reach import Endpoint
from lakegraph.model.settings import WebAddress
from lakegraph.runtime.aws import aws_config, aws_session
from lakegraph.runtime.deadline import Call, run_by_deadline

# By how a region's name starts. Any other partition needs `url`.
_DOMAINS = {"cn-": "amazonaws.com.cn", "eusc-": "amazonaws.eu", "": "amazonaws.com"}

CatalogId = Annotated[str, StringConstraints(pattern=r"^[0-9]{12}(:[A-Za-z0-9_./-]{1,242})?$")]
RoleArn = Annotated[str, StringConstraints(pattern=r"^arn:aws[a-z-]*:iam::[0-9]{12}:role/[!-~]+$")]
ExternalId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_+=,.@:/-]{2,1224}$")]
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


class GlueSettings(StorageSettings, HttpsSettings):
    region: Region = Field(description="The catalog's AWS region.")
    catalog_id: CatalogId | None = Field(
        None,
        description="The account that owns the catalog. Default: the caller's. "
        "Lineage events name it, so they find its tables only if this or role_arn is set.",
    )
    access_key_id: SecretStr | None = Field(None, description="The key of an IAM user.")
    secret_access_key: SecretStr | None = Field(None, description="The secret of access_key_id.")
    use_ambient_credentials: bool = Field(
        False, description="Acts as the gateway's own machine, in place of a key."
    )
    role_arn: RoleArn | None = Field(None, description="A role to assume.")
    external_id: ExternalId | None = Field(None, description="If the role's policy asks for one.")
    url: WebAddress | None = Field(None, description="Glue's address, if not the region's own.")
    sts_url: WebAddress | None = Field(
        None, description="Where the role is assumed, if not at the region's own STS."
    )

    @property
    def lineage_address(self) -> DatabaseAddress | None:
        account = self.catalog_id or (self.role_arn and self.role_arn.split(":")[4])
        return DatabaseAddress(f"arn:aws:glue:{self.region}:{account}") if account else None

    def url_of(self, service: str) -> str:
        """Return a service's URL. boto3 is always given it, so it calls only our `endpoints`."""
        domain = next(d for start, d in _DOMAINS.items() if self.region.startswith(start))
        given = self.url if service == "glue" else self.sts_url
        return given or f"https://{service}.{self.region}.{domain}"

    def endpoints(self) -> Iterator[Endpoint]:
        yield from super().endpoints()
        if not self.url:
            yield Endpoint.of_url("region", self.url_of("glue"))
        if self.role_arn and not self.sts_url:
            yield Endpoint.of_url("role_arn", self.url_of("sts"))

    @model_validator(mode="after")
    def _has_one_identity(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("access_key_id and secret_access_key go together")
        if bool(self.access_key_id) == self.use_ambient_credentials:
            raise ValueError("set either access_key_id or use_ambient_credentials")
        if (self.external_id or self.sts_url) and not self.role_arn:
            raise ValueError("external_id and sts_url need role_arn")
        self.require_https("url", "sts_url")
        return self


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
        list_names = partial(self._list_tables, schema=schema, AttributesToGet=["NAME"])
        return [table["Name"] for table in self._run(call, list_names)]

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
            tables = self._paginate(call, "get_tables", "TableList", DatabaseName=schema, **request)
            return list(tables)
        return []

    def _get_table(self, call: Call, schema: str, name: str) -> Any:
        call.check()
        with _unless_missing():
            reply = self._login.glue().get_table(DatabaseName=schema, Name=name, **self._catalog)
            return reply["Table"]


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


def _add_trino_properties(settings: GlueSettings, properties: CatalogProperties) -> None:
    if settings.use_ambient_credentials:
        properties.require_consent(
            ENGINE_CREDENTIALS,
            "use_ambient_credentials: Trino would act as its own machine, and not as the "
            "gateway's. Give the connection a key, or",
        )
    add_metastore(properties, for_iceberg="glue", for_others="glue")
    identity = {
        "aws-access-key": properties.secret("access_key_id"),
        "aws-secret-key": properties.secret("secret_access_key"),
        "iam-role": settings.role_arn,
        "external-id": settings.external_id,
        "sts.region": settings.role_arn and settings.region,
        "sts.endpoint": settings.sts_url,
    }
    location = {
        "region": settings.region,
        "endpoint-url": settings.url,
        "catalogid": settings.catalog_id,
    }
    properties.add(
        {f"hive.metastore.glue.{key}": value for key, value in (location | identity).items()}
    )
    if not settings.storage_access_key_id:
        properties.add({f"s3.{key}": value for key, value in identity.items()})
        if settings.role_arn and properties.is_at_least(483):
            properties.add({"s3.auth-type": "IAM_ROLE"})
    add_storage(settings, properties, settings.region)


GLUE = Connector(
    kind="glue",
    title="AWS Glue Data Catalog",
    platform="glue",
    settings=GlueSettings,
    role=ProviderRole.METADATA,
    connect=GlueClient,
    drivers=["boto3"],
    extra="glue",
    dialect="trino",
    table_formats=(TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.DELTA),
    trino=TrinoCatalog(TRINO_CONNECTORS, _add_trino_properties),
    tested_against=TestedAgainst.DOUBLE,
)
