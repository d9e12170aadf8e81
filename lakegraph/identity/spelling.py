"""Reads a reported namespace and name into a platform, a host and the parts of a name."""

import re
from enum import Enum
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.model.paths import split_name

PLATFORMS = {
    **dict.fromkeys(["s3a", "s3n"], "s3"),
    **dict.fromkeys(["abfs", "abfss", "wasb", "wasbs"], "abs"),
    "gs": "gcs",
    "postgresql": "postgres",
    "sqlserver": "mssql",
    "awsathena": "athena",
    "thrift": "hive",
}
FILE_SYSTEMS = frozenset({"s3", "gcs", "abs", "hdfs", "dbfs", "file"})
MESSAGING = frozenset({"kafka", "pubsub", "pulsar", "kinesis"})
# Elsewhere, as in BigQuery and MySQL, two tables can differ by case alone.
FOLDS_CASE = frozenset(
    {"trino", "presto", "hive", "glue", "athena", "databricks", "delta-lake", "duckdb", "spark"}
    | {"postgres", "redshift", "snowflake", "oracle", "mssql", "db2", "teradata"}
)
# Records have fields, which can differ by case alone. A SQL column never does.
KEEPS_COLUMN_CASE = MESSAGING | {"mongodb", "elasticsearch", "dynamodb"}
DEFAULT_PORTS = {
    "postgres": 5432,
    "mysql": 3306,
    "mssql": 1433,
    "oracle": 1521,
    "redshift": 5439,
    "hive": 9083,
    "hdfs": 8020,
    "kafka": 9092,
    "trino": 443,
}

_GLUE = re.compile(r"(?:arn:)?aws:glue:(.*?)/*")
_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*))?(/.*)?", re.DOTALL)


class Address(NamedTuple):
    platform: str
    host: str = ""
    folder: tuple[str, ...] = ()

    def below(self, root: "Address") -> tuple[str, ...] | None:
        """The rest of this path, if it is at or under `root`."""
        is_inside = self[:2] == root[:2] and self.folder[: len(root.folder)] == root.folder
        return self.folder[len(root.folder) :] if is_inside else None

    @property
    def segments(self) -> tuple[str, ...]:
        return (self.host, *self.folder) if self.host else self.folder


class Form(Enum):
    TABLE = "table"
    PATH = "path"
    TOPIC = "topic"


class Spelling(NamedTuple):
    """For a path, the address is all of it and there are no parts."""

    form: Form
    address: Address
    parts: tuple[str, ...] = ()


def read_address(namespace: str) -> Address:
    namespace = namespace.strip().removeprefix("jdbc:") or namespace
    if glue := _GLUE.fullmatch(namespace):
        return Address("glue", glue[1])
    if namespace.startswith("/"):
        return Address("file", "", _segments(namespace))
    uri = _URI.fullmatch(namespace)
    scheme = (uri[1] if uri else namespace).lower()
    platform = PLATFORMS.get(scheme, scheme)
    if uri is None:
        is_known = platform in FILE_SYSTEMS | MESSAGING | FOLDS_CASE
        return Address(platform if is_known else namespace)
    host = (uri[2] or "").lower().removesuffix(f":{DEFAULT_PORTS.get(platform)}")
    if (platform, host) == ("file", "localhost"):
        host = ""
    return Address(platform, host, _segments(uri[3] or ""))


def read_name(namespace: str, name: str, *, is_table: bool) -> Spelling:
    address = read_address(namespace)
    if address.platform in FILE_SYSTEMS and not is_table:
        if "://" in name or name.startswith(f"{address.platform}:/"):
            return Spelling(Form.PATH, read_address(name))
        return Spelling(Form.PATH, address._replace(folder=address.folder + _segments(name)))
    if address.platform in MESSAGING:
        return Spelling(Form.TOPIC, address, (name,))
    if address.platform == "glue" and name.startswith("table/") and name != "table/":
        return Spelling(Form.TABLE, address, _segments(name)[1:] or (name,))
    try:
        return Spelling(Form.TABLE, address, split_name(name))
    except BadInput:
        return Spelling(Form.TABLE, address, (name,))


def _segments(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.split("/")))
