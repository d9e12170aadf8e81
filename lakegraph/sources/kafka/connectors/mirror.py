"""Reads MirrorMaker 2 connectors, which copy topics between clusters."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from lakegraph.model.lineage import Confidence
from lakegraph.sources.databases import Database, apply_override
from lakegraph.sources.kafka.connectors.config import Config, Connector, Unresolved
from lakegraph.sources.kafka.connectors.regexes import plain_name
from lakegraph.sources.kafka.connectors.streams import Stream, Value
from lakegraph.sources.kafka.connectors.tracing import ConnectorTrace, produce
from lakegraph.sources.table_names import TableNamer

MIRROR_CLASS = "org.apache.kafka.connect.mirror.MirrorSourceConnector"
_INTERNAL = r".*[\-\.]internal, .*\.replica, __.*"
_DEDICATED = "lakegraph.dedicated"


def dedicated_mirrors(values: Mapping[str, str], file: Path) -> Iterator[Connector]:
    """Yield the connectors that MirrorMaker's own file defines when it runs without Connect."""
    config = Config(values)
    for key, is_enabled in values.items():
        source, arrow, target = key.removesuffix(".enabled").partition("->")
        if arrow and key.endswith(".enabled") and is_enabled.strip().lower() == "true":
            if f"{target}.bootstrap.servers" not in values:
                continue  # Such as `A->B.emit.heartbeats.enabled`.
            name = f"{source}->{target}"
            merged = {**values, **config.under(f"{name}.").values, "connector.class": MIRROR_CLASS}
            for side, alias in (("source", source), ("target", target)):
                merged[f"{side}.cluster.alias"] = alias
                servers = values.get(f"{alias}.bootstrap.servers", "")
                merged[f"{side}.cluster.bootstrap.servers"] = servers
            if connector := Connector.of(merged | {"name": name, _DEDICATED: "true"}, name, file):
                yield connector


def mirror(trace: ConnectorTrace) -> None:
    config, cluster = trace.config, trace.cluster
    source = _clusters(trace)
    prefix = _prefix(config)
    included = config.list("topics", default=".*")
    listed = set(filter(None, map(plain_name, included)))
    found = listed | cluster.topics_in(source.reported_namespace)
    if not trace.chain.routes:
        copies = cluster.topics_in(trace.brokers) if prefix else trace.connector.active_topics
        found |= {each.removeprefix(prefix) for each in copies if each.startswith(prefix)}
    excluded = config.list("topics.exclude", "topics.blacklist", default=_INTERNAL)
    topics = trace.matcher.matching(included, found) - trace.matcher.matching(excluded, found)
    if not topics <= listed:
        trace.confidence = Confidence.PARSED
    streams = []
    for topic in sorted(topics):
        origin = source.reported(topic)
        if origin and not (prefix and _has_been_at_target(config, topic)):
            stream = cluster.stream_from(origin)._replace(topic=prefix + topic)
            streams.append(stream._replace(value=stream.value or _of_copy(trace, stream)))
    if not streams:
        trace.warn("It selects no known topic.")
    produce(trace, streams)


def _clusters(trace: ConnectorTrace) -> TableNamer:
    """Set the target's brokers, and return the source's naming, which `connections` may set."""
    cluster = trace.cluster
    source = cluster.namespace_of(trace.config.known("source.cluster.bootstrap.servers"))
    target = cluster.namespace_of(trace.config.known("target.cluster.bootstrap.servers"))
    found = Database(TableNamer("kafka", source))
    stated = apply_override(cluster.connections, trace.connector.name, found) or found
    # Under Connect, MirrorMaker writes to the worker's own brokers, whatever its config calls them.
    if stated.naming.namespace == trace.brokers or trace.config.flag(_DEDICATED):
        if not target or target == stated.naming.namespace:
            raise Unresolved("The config does not settle which cluster it writes to.")
        trace.brokers = target
    return trace.database(found).naming


def _prefix(config: Config) -> str:
    policy = config.get("replication.policy.class", default="DefaultReplicationPolicy")
    if policy.endswith("IdentityReplicationPolicy"):
        return ""
    if not policy.endswith("DefaultReplicationPolicy"):
        raise Unresolved("A class of its own names its topics.")
    return config.values.get("source.cluster.alias", "source") + _separator(config)


def _has_been_at_target(config: Config, topic: str) -> bool:
    """Check whether a topic has ever been at the target cluster, and so is not copied back."""
    separator, target = _separator(config), config.get("target.cluster.alias", default="target")
    return bool(separator) and target in topic.split(separator)[:-1]


def _separator(config: Config) -> str:
    return config.values.get("replication.policy.separator", ".")


def _of_copy(trace: ConnectorTrace, stream: Stream) -> Value | None:
    """Return the fields of a topic's copy, which are the original's: the bytes are the same."""
    copy = trace.topic(stream.topic) if not trace.config.get("transforms") else None
    return copy and trace.cluster.stream_from(copy).value
