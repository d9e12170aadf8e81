"""The settings for any SQLAlchemy dialect.

An unknown driver may paste them into a connection string, so each allows few characters.
"""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, ValidationInfo, field_validator, model_validator
from sqlalchemy import URL
from sqlalchemy.dialects.sqlite.base import SQLiteDialect
from sqlalchemy.exc import NoSuchModuleError

from lakegraph.connectors.contract import CONNECTORS, ConnectorSettings
from lakegraph.connectors.database.settings import Password
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Endpoint, Host, Port
from lakegraph.platforms import canonical_platform, snowflake_account

Word = Annotated[str, StringConstraints(pattern=r"^\w[\w.$@-]*$", max_length=256)]
# Only those that choose something inside the server. Drivers have hundreds more, and some of them
# name another host, a file, a program or a secret.
Option = Literal[
    "catalog", "http_path", "location", "role", "schema", "sslmode", "warehouse", "work_group"
]
OptionValue = Annotated[
    str, StringConstraints(pattern=r"^/?\w[\w.$-]*(/\w[\w.$-]*)*$", max_length=256)
]

_BUILT_IN_KINDS = {
    "postgres": "postgresql",
    "mssql": "sqlserver",
    "clickhousedb": "clickhouse",
    "datafusion": "flightsql",
}
_LOCAL = frozenset(
    {"access", "chdb", "duckdb", "excel", "firebird", "gsheets", "libsql", "shillelagh", "sqlite"}
)
# These take a data source's name from this machine, or a whole connection string.
_BRIDGES = ("odbc", "jdbc", "adbc", "jaydebeapi")
_SNOWFLAKE = ".snowflakecomputing."


def _platform(dialect: str) -> str:
    return canonical_platform(dialect.partition("+")[0])


def _installed(dialect: str) -> type:
    try:
        found = URL.create(dialect).get_dialect()
        found.import_dbapi()
    except NoSuchModuleError:
        raise ValueError("is not installed: add its package to the gateway's environment") from None
    except ImportError as error:
        raise ValueError(f"needs the module {error.name}, which is not installed") from None
    return found


class DialectSettings(ConnectorSettings):
    dialect: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*(\+[a-z0-9_]+)?$")] = Field(
        description="An installed dialect, such as `snowflake`, or `redshift+psycopg2`."
    )
    host: Host = Field(description="The server's whole name. For BigQuery, the project.")
    port: Port = Field(443, description="The server's port.")
    database: Word | None = Field(None, description="The database whose schemas are listed.")
    user: Word | None = Field(None, description="Who the gateway logs in as.")
    password: Password | None = Field(None, description="That user's password or token.")
    options: dict[Option, OptionValue] = Field(
        {}, description="The dialect's own URL parameters, such as `warehouse` or `sslmode`."
    )
    use_ambient_credentials: bool = Field(
        False,
        description="Lets the driver log in with what it finds on the gateway's machine. "
        "Needed without `user` and `password`.",
    )

    @field_validator("dialect")
    @classmethod
    def _is_remote_and_has_no_kind(cls, dialect: str) -> str:
        name = dialect.partition("+")[0]
        if (kind := _BUILT_IN_KINDS.get(name, name)) in CONNECTORS.names():
            raise ValueError(f"has a kind of its own: use {kind}")
        is_local = name in _LOCAL or any(bridge in dialect for bridge in _BRIDGES)
        if is_local or issubclass(_installed(dialect), SQLiteDialect):
            raise ValueError("can open files on the gateway's machine")
        return dialect

    @field_validator("host")
    @classmethod
    def _is_full_host_name(cls, host: str, given: ValidationInfo) -> str:
        if _platform(given.data.get("dialect", "")) == "snowflake" and _SNOWFLAKE not in host:
            raise ValueError("must be whole, such as acme-main.snowflakecomputing.com")
        return host

    @field_validator("database", "user", "password")
    @classmethod
    def _is_used(cls, value: object, given: ValidationInfo) -> object:
        # Its driver ignores a login, and would use the machine's own with nobody's consent.
        if value and _platform(given.data.get("dialect", "")) == "bigquery":
            raise ValueError("is not for BigQuery, which needs use_ambient_credentials")
        return value

    @model_validator(mode="after")
    def _has_credentials(self) -> Self:
        if not (self.use_ambient_credentials or (self.user and self.password)):
            raise ValueError("give user and password, or set use_ambient_credentials")
        return self

    def endpoints(self) -> Iterator[Endpoint]:
        if self.platform == "bigquery":
            return iter([Endpoint("dialect", "bigquery.googleapis.com", 443)])
        return super().endpoints()

    @property
    def platform(self) -> str:
        return _platform(self.dialect)

    @property
    def lineage_address(self) -> DatabaseAddress:
        match self.platform:
            case "bigquery":
                return DatabaseAddress("bigquery", self.host)
            case "snowflake":
                return DatabaseAddress(f"snowflake://{snowflake_account(self.host)}", self.database)
        authority = Endpoint("host", self.host, self.port)
        return DatabaseAddress(f"{self.platform}://{authority}", self.database)

    @property
    def address(self) -> URL:
        password = self.password.get_secret_value() if self.password else None
        query = {str(key): value for key, value in self.options.items()}
        if self.platform == "snowflake":
            # The dialect works it out only from a host that it completes itself.
            query["account"] = self.host.partition(".")[0]
        return URL.create(
            self.dialect, self.user, password, self.host, self.port, self.database, query
        )
