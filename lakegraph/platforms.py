"""The platforms that datasets live on: their aliases, ports, case rules and SQL dialects.

A platform that is not listed still works. It keeps the case of its names and gets generic SQL.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto


class Storage(Enum):
    """What a platform's datasets are, which decides how their names are read."""

    TABLES = auto()
    FILES = auto()
    TOPICS = auto()
    DOCUMENTS = auto()


@dataclass(frozen=True)
class Platform:
    """One platform. `name` is the one in URNs."""

    name: str
    storage: Storage = Storage.TABLES
    # Other URL schemes and names for it. A dataset is the same under any of them.
    aliases: tuple[str, ...] = ()
    # Left out of a dataset's identity.
    default_port: int | None = None
    # Whether two table names that differ only by case are one table.
    folds_case: bool = False
    # The parts of a table's full name, for a server whose URL can end in a database.
    name_parts: int | None = None
    # Where a name with no schema is, unless the login was given another.
    default_schema: str | None = None
    # sqlglot's name for its SQL.
    dialect: str | None = None
    # Words in the names that ETL tools and drivers give it, in lower case and without spaces.
    product_words: tuple[str, ...] = ()


# `platform_mentioned_in` takes the first match, so MySqlClient is not SQL Server's SqlClient.
PLATFORMS = (
    Platform(
        "mysql",
        # Either's driver reaches both servers, so no address tells them apart.
        aliases=("mariadb",),
        default_port=3306,
        name_parts=2,
        dialect="mysql",
        product_words=("mysql", "mariadb"),
    ),
    Platform(
        "postgres",
        aliases=("postgresql",),
        default_port=5432,
        folds_case=True,
        name_parts=3,
        default_schema="public",
        dialect="postgres",
        product_words=("postgres", "npgsql", "pgnp", "alloydb", "lakebase"),
    ),
    Platform(
        "oracle",
        default_port=1521,
        folds_case=True,
        name_parts=3,
        dialect="oracle",
        product_words=("oracle", "oraoledb", "msdaora"),
    ),
    Platform(
        "mssql",
        aliases=("sqlserver", "jtds"),
        default_port=1433,
        folds_case=True,
        name_parts=3,
        default_schema="dbo",
        dialect="tsql",
        product_words=(
            *("sqlserver", "azuresql", "synapse", "fabricwarehouse"),
            *("sqloledb", "sqlncli", "msoledbsql", "sqlnativeclient", "sqlclient"),
        ),
    ),
    Platform("db2", folds_case=True, product_words=("db2", "ibmda")),
    Platform(
        "teradata", folds_case=True, dialect="teradata", product_words=("teradata", "tdoledb")
    ),
    Platform("snowflake", folds_case=True, dialect="snowflake", product_words=("snowflake",)),
    Platform(
        "redshift",
        default_port=5439,
        folds_case=True,
        name_parts=3,
        default_schema="public",
        dialect="redshift",
        product_words=("redshift",),
    ),
    Platform("bigquery", dialect="bigquery", product_words=("bigquery",)),
    Platform("databricks", folds_case=True, dialect="databricks", product_words=("databricks",)),
    Platform(
        "hive",
        aliases=("thrift", "hive2"),
        default_port=9083,
        folds_case=True,
        dialect="hive",
        product_words=("hive",),
    ),
    Platform("hana", product_words=("saphana",)),
    Platform(
        "clickhouse",
        aliases=("clickhousedb", "ch"),
        default_port=8123,
        name_parts=2,
        dialect="clickhouse",
    ),
    Platform("trino", default_port=443, folds_case=True, dialect="trino"),
    Platform("presto", folds_case=True, dialect="presto"),
    Platform("athena", aliases=("awsathena",), folds_case=True, dialect="athena"),
    Platform("duckdb", folds_case=True, dialect="duckdb"),
    *(Platform(name, folds_case=True, dialect="spark") for name in ("spark", "glue", "delta-lake")),
    Platform("s3", Storage.FILES, aliases=("s3a", "s3n")),
    Platform("gcs", Storage.FILES, aliases=("gs",)),
    Platform("abs", Storage.FILES, aliases=("abfs", "abfss", "wasb", "wasbs")),
    Platform("hdfs", Storage.FILES, default_port=8020),
    *(Platform(name, Storage.FILES) for name in ("dbfs", "file")),
    Platform("kafka", Storage.TOPICS, default_port=9092),
    *(Platform(name, Storage.TOPICS) for name in ("pubsub", "pulsar", "kinesis")),
    *(Platform(name, Storage.DOCUMENTS) for name in ("mongodb", "elasticsearch", "dynamodb")),
    # Of the rest, only the dialect is known. Each is a platform of its own in a URN.
    *(
        Platform(name, dialect=dialect)
        for dialect, names in {
            "databricks": ["unitycatalog"],
            "duckdb": ["motherduck"],
            "hive": ["impala"],
            "mysql": ["tidb", "singlestore"],
            "postgres": ["greenplum", "cockroachdb", "timescaledb", "alloydb", "vertica"],
            "presto": ["prestodb"],
            "spark": ["sparksql", "delta", "awsglue", "iceberg", "hudi"],
            "trino": ["starburst"],
            "tsql": ["tsql", "synapse", "azuresql"],
        }.items()
        for name in names
    ),
    *(
        Platform(name, dialect=name)
        for name in (
            *("doris", "dremio", "drill", "druid", "exasol", "fabric"),
            *("materialize", "risingwave", "sqlite", "starrocks"),
        )
    ),
)

# Views of the table, by a platform's `name`, for code that tests many datasets.
FILE_SYSTEMS = frozenset(each.name for each in PLATFORMS if each.storage is Storage.FILES)
MESSAGING = frozenset(each.name for each in PLATFORMS if each.storage is Storage.TOPICS)
FOLDS_CASE = frozenset(each.name for each in PLATFORMS if each.folds_case)
# A record's fields can differ by case alone. A SQL table's columns never do.
KEEPS_COLUMN_CASE = MESSAGING | {e.name for e in PLATFORMS if e.storage is Storage.DOCUMENTS}
DEFAULT_PORTS = {each.name: each.default_port for each in PLATFORMS if each.default_port}
DEFAULT_SCHEMAS = {each.name: each.default_schema for each in PLATFORMS if each.default_schema}
NAME_PARTS = {each.name: each.name_parts for each in PLATFORMS if each.name_parts}


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


_NAMES_BY_ALIAS = {alias: each.name for each in PLATFORMS for alias in each.aliases}
_DIALECTS = {
    _letters_and_digits(name): each.dialect
    for each in PLATFORMS
    for name in (each.name, *each.aliases)
}


def canonical_platform(word: str) -> str:
    """Return the name of the platform that a lower-case scheme or alias stands for."""
    return _NAMES_BY_ALIAS.get(word, word)


def dialect_of(platform: str) -> str | None:
    """Return sqlglot's dialect for a platform or a dbt adapter, or None for generic SQL."""
    return _DIALECTS.get(_letters_and_digits(platform))


def platform_mentioned_in(product: str) -> str | None:
    """Find the platform in the name of a driver or a kind of connection, such as `SQLNCLI11`."""
    text = _letters_and_digits(product)
    matches = (each for each in PLATFORMS if any(word in text for word in each.product_words))
    return next((each.name for each in matches), None)


def column_fold(platform: str) -> Callable[[str], str]:
    """Return what makes two spellings of one column's name equal on this platform."""
    return str if platform in KEEPS_COLUMN_CASE else str.lower


_AFTER_AN_ACCOUNT = re.compile(r"(?:\.privatelink)?(?:\.snowflakecomputing\.\w+)?(?::\d+)?$", re.I)


def snowflake_account(host: str) -> str:
    """Return the account in a Snowflake host. Tables are named by it, whatever the address."""
    return _AFTER_AN_ACCOUNT.sub("", host)
