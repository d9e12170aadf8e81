"""Maps each supported Kafka Connect connector class to the function that reads its config."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TypeAlias, TypeVar

from lakegraph.sources.kafka.connectors import jdbc, lakes, warehouses
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.connectors.debezium import debezium
from lakegraph.sources.kafka.connectors.jdbc_source import jdbc_source
from lakegraph.sources.kafka.connectors.mirror import MIRROR_CLASS, mirror
from lakegraph.sources.kafka.connectors.streams import SinkTarget, Stream
from lakegraph.sources.kafka.connectors.wiring import ConnectorTrace

T = TypeVar("T")
Source: TypeAlias = Callable[[ConnectorTrace], None]
Sink: TypeAlias = Callable[[ConnectorTrace, Stream], Iterable[SinkTarget]]

_DEBEZIUM = {
    "postgresql.PostgresConnector": "postgres",
    "mysql.MySqlConnector": "mysql",
    "mariadb.MariaDbConnector": "mysql",
    "sqlserver.SqlServerConnector": "mssql",
    "oracle.OracleConnector": "oracle",
    "db2.Db2Connector": "db2",
    "mongodb.MongoDbConnector": "mongodb",
}
# Confluent Cloud's classes have no package.
_CLOUD_CDC = {"Postgres": "postgres", "MySql": "mysql", "SqlServer": "mssql"}
_CLOUD_JDBC = {
    "Postgres": "postgres",
    "MySql": "mysql",
    "MicrosoftSqlServer": "mssql",
    "OracleDatabase": "oracle",
    "IbmDb2": "db2",
    "Redshift": "redshift",
}
_S3 = partial(lakes.bucket_sink, "s3", "s3.bucket.name")
_GCS = partial(lakes.bucket_sink, "gs", "gcs.bucket.name")
_CLOUD_BIGQUERY = partial(warehouses.bigquery_sink, is_cloud=True)

SOURCES: dict[str, Source] = {
    **{f"io.debezium.connector.{name}": partial(debezium, it) for name, it in _DEBEZIUM.items()},
    **{f"{name}CdcSourceV2": partial(debezium, it) for name, it in _CLOUD_CDC.items()},
    **{
        f"{name}CdcSource": partial(debezium, it, is_flat_by_default=True)
        for name, it in _CLOUD_CDC.items()
    },
    "MariaDbCdcSource": partial(debezium, "mysql"),
    "MongoDbCdcSource": partial(debezium, "mongodb"),
    "io.confluent.connect.jdbc.JdbcSourceConnector": partial(jdbc_source, None),
    **{f"{name}Source": partial(jdbc_source, it) for name, it in _CLOUD_JDBC.items()},
    MIRROR_CLASS: mirror,
}
SINKS: dict[str, Sink] = {
    "io.confluent.connect.jdbc.JdbcSinkConnector": partial(jdbc.confluent_sink, None),
    "io.debezium.connector.jdbc.JdbcSinkConnector": jdbc.debezium_sink,
    **{f"{name}Sink": partial(jdbc.confluent_sink, it) for name, it in _CLOUD_JDBC.items()},
    "io.confluent.connect.s3.S3SinkConnector": _S3,
    "S3_SINK": _S3,
    "io.confluent.connect.gcs.GcsSinkConnector": _GCS,
    "io.confluent.connect.hdfs.HdfsSinkConnector": lakes.hdfs_sink,
    "io.confluent.connect.hdfs3.Hdfs3SinkConnector": lakes.hdfs_sink,
    "org.apache.iceberg.connect.IcebergSinkConnector": lakes.iceberg_sink,
    "io.tabular.iceberg.connect.IcebergSinkConnector": lakes.iceberg_sink,
    "io.confluent.connect.databricks.deltalake.DatabricksDeltaLakeSinkConnector": lakes.delta_sink,
    "com.snowflake.kafka.connector.SnowflakeSinkConnector": warehouses.snowflake_sink,
    "com.snowflake.kafka.connector.SnowflakeStreamingSinkConnector": partial(
        warehouses.snowflake_sink, is_v4=True
    ),
    "com.wepay.kafka.connect.bigquery.BigQuerySinkConnector": warehouses.bigquery_sink,
    "BigQuerySink": _CLOUD_BIGQUERY,
    "BigQueryStorageSink": _CLOUD_BIGQUERY,
    "io.confluent.connect.elasticsearch.ElasticsearchSinkConnector": warehouses.elasticsearch_sink,
    "ElasticsearchSinkV2": warehouses.elasticsearch_sink,
}


def reader_of(connector: Connector, among: Mapping[str, T]) -> T | None:
    """Find the entry for a connector's class.

    Like Connect, this accepts a class without its package, and without `Connector`, if it is
    unique.
    """
    if (name := connector.class_name) in among:
        return among[name]
    found = {it for full, it in among.items() if full.endswith((f".{name}", f".{name}Connector"))}
    return found.pop() if len(found) == 1 else None


def is_sink(connector: Connector) -> bool:
    if connector.type in ("source", "sink"):
        return connector.type == "sink"
    name, config = connector.class_name.rpartition(".")[2].lower(), connector.config.values
    if "sink" in name or "source" in name or name.startswith("mirror"):
        return "sink" in name
    return not reader_of(connector, SOURCES) and ("topics" in config or "topics.regex" in config)
