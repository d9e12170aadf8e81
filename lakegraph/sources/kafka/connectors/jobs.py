"""Turns Kafka Connect connectors into job records, with a reader for each supported class."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TypeAlias, TypeVar

from lakegraph.model.lineage import Confidence
from lakegraph.sources.coerce import only
from lakegraph.sources.contract import Problem
from lakegraph.sources.kafka.connectors import jdbc, sinks
from lakegraph.sources.kafka.connectors.config import Connector, Unresolved
from lakegraph.sources.kafka.connectors.debezium import debezium
from lakegraph.sources.kafka.connectors.jdbc import jdbc_source
from lakegraph.sources.kafka.connectors.mirror import MIRROR_CLASS, mirror
from lakegraph.sources.kafka.connectors.regexes import plain_name
from lakegraph.sources.kafka.connectors.streams import ANY, SinkTarget, Stream
from lakegraph.sources.kafka.connectors.tracing import PLATFORM, Cluster, ConnectorTrace
from lakegraph.sources.problems import part_of
from lakegraph.sources.records import FlowName, JobDefinition, JobName, ReportedName, Transfer

_UNKNOWN_CLASS = "Its class is not known, so only its topics are given."
_WITHOUT_ORIGIN = ("Datagen", "MirrorHeartbeat", "MirrorCheckpoint")
_OPAQUE_CONVERTERS = ("ByteArrayConverter", "StringConverter")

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
_S3 = partial(sinks.bucket_sink, "s3", "s3.bucket.name")
_GCS = partial(sinks.bucket_sink, "gs", "gcs.bucket.name")
_SNOWFLAKE_V4 = partial(sinks.snowflake_sink, is_v4=True)
_CLOUD_BIGQUERY = partial(sinks.bigquery_sink, is_cloud=True)

SOURCES: dict[str, Source] = {
    **{f"io.debezium.connector.{name}": partial(debezium, it) for name, it in _DEBEZIUM.items()},
    **{f"{name}CdcSourceV2": partial(debezium, it) for name, it in _CLOUD_CDC.items()},
    **{f"{name}CdcSource": partial(debezium, it, is_v1=True) for name, it in _CLOUD_CDC.items()},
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
    "io.confluent.connect.hdfs.HdfsSinkConnector": sinks.hdfs_sink,
    "io.confluent.connect.hdfs3.Hdfs3SinkConnector": sinks.hdfs_sink,
    "org.apache.iceberg.connect.IcebergSinkConnector": sinks.iceberg_sink,
    "io.tabular.iceberg.connect.IcebergSinkConnector": sinks.iceberg_sink,
    "io.confluent.connect.databricks.deltalake.DatabricksDeltaLakeSinkConnector": sinks.delta_sink,
    "com.snowflake.kafka.connector.SnowflakeSinkConnector": sinks.snowflake_sink,
    "com.snowflake.kafka.connector.SnowflakeStreamingSinkConnector": _SNOWFLAKE_V4,
    "com.wepay.kafka.connect.bigquery.BigQuerySinkConnector": sinks.bigquery_sink,
    "BigQuerySink": _CLOUD_BIGQUERY,
    "BigQueryStorageSink": _CLOUD_BIGQUERY,
    "io.confluent.connect.elasticsearch.ElasticsearchSinkConnector": sinks.elasticsearch_sink,
    "ElasticsearchSinkV2": sinks.elasticsearch_sink,
}


def jobs_of(
    connectors: Sequence[Connector], cluster: Cluster, at: datetime
) -> Iterator[JobDefinition | Problem]:
    """Yield each connector's job. Sources, then mirrors, go first: patterns match their topics."""
    traces = [ConnectorTrace(each, cluster) for each in connectors]
    traces.sort(key=lambda it: (is_sink(it.connector), reader_of(it.connector, SOURCES) is mirror))
    for trace in traces:
        cluster.named.update(trace.topics(trace.connector.active_topics))
        if is_sink(trace.connector):
            with trace.attempt():
                cluster.named.update(trace.topics(trace.config.list("topics")))
    for trace in traces:
        with trace.attempt():
            if is_sink(trace.connector):
                _consume(trace)
            else:
                (reader_of(trace.connector, SOURCES) or _unknown_source)(trace)
                cluster.named.update(trace.outputs, (target for _, target in trace.transfers))
        yield from _records(trace, at)


def _consume(trace: ConnectorTrace) -> None:
    trace.inputs.update(topics := trace.topics(_subscription(trace)))
    if not (sink := reader_of(trace.connector, SINKS)):
        raise Unresolved(_UNKNOWN_CLASS)
    is_opaque = trace.config.values.get("value.converter", "").endswith(_OPAQUE_CONVERTERS)
    for topic in topics:
        stream = trace.cluster.stream_from(topic)
        with trace.attempt():
            for each in trace.chain.applied(stream._replace(value=None) if is_opaque else stream):
                for target in sink(trace, each):
                    trace.transfer(topic, target)


def _subscription(trace: ConnectorTrace) -> Sequence[str]:
    if listed := trace.config.list("topics"):
        return listed
    if not (regex := trace.config.get("topics.regex")):
        raise Unresolved("It has neither topics nor topics.regex.")
    trace.confidence = Confidence.PARSED
    found = trace.matcher.matching([regex], trace.cluster.topics_in(trace.brokers))
    if not (topics := sorted(found) or list(filter(None, [plain_name(regex)]))):
        raise Unresolved("Its topics.regex matches no known topic.")
    return topics


def _unknown_source(trace: ConnectorTrace) -> None:
    """Record an unknown source's topics: those that Connect reports, or else from usual keys."""
    connector = trace.connector
    if not any(each in connector.class_name for each in _WITHOUT_ORIGIN):
        trace.warn(_UNKNOWN_CLASS)
    topics = set(connector.active_topics)
    if not topics and "Mirror" not in connector.class_name:
        for name in trace.config.list("kafka.topic", "topic", "kafka.topics"):
            stream = Stream(ReportedName(PLATFORM, connector.name), name, None)
            topics |= {each.topic for each in trace.chain.applied(stream)}
    trace.outputs.update(trace.topics(t for t in topics if ANY not in t and "$" not in t))


def _records(trace: ConnectorTrace, at: datetime) -> Iterator[JobDefinition | Problem]:
    connector = trace.connector
    brokers = trace.cluster.namespace.rpartition("://")[2].lower().removesuffix(":9092")
    name = JobName(FlowName(PLATFORM, "connectors", brokers), connector.title)
    # A stray backslash in a properties file joins the next line, maybe a password, to this one.
    class_name = re.fullmatch(r"[\w.$]{1,500}", connector.class_name)
    yield JobDefinition(
        name,
        at,
        connector.title,
        inputs=trace.inputs,
        outputs=trace.outputs,
        transfers=[Transfer(*pair, columns) for pair, columns in trace.transfers.items()],
        confidence=trace.confidence,
        query=trace.query,
        untraced=trace.untraced,
        definition=_digest(trace),
        description=class_name[0] if class_name else None,
        part=part_of(connector.file) if connector.file else f"connector {connector.name}",
    )
    place = f"{connector.file or 'Kafka Connect'}, connector {connector.name}"
    yield from (Problem(place, cause, is_minor=True, about=[name]) for cause in trace.warnings)


def _digest(trace: ConnectorTrace) -> str:
    """Hash the column lineage, so that what is no longer known stops counting as complete."""
    links = ((pair, it and sorted(map(repr, it.links))) for pair, it in trace.transfers.items())
    return hashlib.sha256(repr(sorted(map(repr, links))).encode()).hexdigest()


def reader_of(connector: Connector, among: Mapping[str, T]) -> T | None:
    """Find a class's entry. As in Connect, a unique name needs no package and no `Connector`."""
    name = connector.class_name
    suffixes = (f".{name}", f".{name}Connector")
    return among.get(name) or only(it for full, it in among.items() if full.endswith(suffixes))


def is_sink(connector: Connector) -> bool:
    if connector.type in ("source", "sink"):
        return connector.type == "sink"
    name, config = connector.class_name.rpartition(".")[2].lower(), connector.config.values
    if "sink" in name or "source" in name or name.startswith("mirror"):
        return "sink" in name
    return not reader_of(connector, SOURCES) and ("topics" in config or "topics.regex" in config)
