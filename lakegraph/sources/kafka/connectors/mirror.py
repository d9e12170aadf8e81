"""Reads MirrorMaker 2 connectors, which copy topics between clusters."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from lakegraph.model.lineage import Confidence
from lakegraph.sources.databases import Database, resolved
from lakegraph.sources.kafka.connectors.config import Config, Connector
from lakegraph.sources.kafka.connectors.producing import produce
from lakegraph.sources.kafka.connectors.streams import Stream
from lakegraph.sources.kafka.connectors.values import Value
from lakegraph.sources.kafka.connectors.wiring import ConnectorTrace
from lakegraph.sources.kafka.regexes.syntax import plain_name
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.table_names import Naming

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
            its = {**values, **config.under(f"{name}.").values, "connector.class": MIRROR_CLASS}
            for side, alias in (("source", source), ("target", target)):
                its[f"{side}.cluster.alias"] = alias
                its[f"{side}.cluster.bootstrap.servers"] = values.get(
                    f"{alias}.bootstrap.servers", ""
                )
            if connector := Connector.of(its | {"name": name, _DEDICATED: "true"}, name, file):
                yield connector


def mirror(wiring: ConnectorTrace) -> None:
    config, cluster = wiring.config, wiring.cluster
    source = _clusters(wiring)
    prefix = _prefix(config)
    included = config.list("topics", default=".*")
    listed = set(filter(None, map(plain_name, included)))
    found = listed | cluster.topics_in(source.reported_namespace)
    if not wiring.chain.routes:
        copies = cluster.topics_in(wiring.brokers) if prefix else wiring.connector.active_topics
        found |= {each.removeprefix(prefix) for each in copies if each.startswith(prefix)}
    excluded = config.list("topics.exclude", "topics.blacklist", default=_INTERNAL)
    topics = wiring.matcher.matching(included, found) - wiring.matcher.matching(excluded, found)
    if not topics <= listed:
        wiring.confidence = Confidence.PARSED
    streams = []
    for topic in sorted(topics):
        origin = source.reported(topic)
        if origin and not (prefix and _has_been_at_target(config, topic)):
            stream = cluster.stream_from(origin)._replace(topic=prefix + topic)
            streams.append(stream._replace(value=stream.value or _of_copy(wiring, stream)))
    if not streams:
        wiring.note("It selects no known topic.")
    produce(wiring, streams)


def _clusters(wiring: ConnectorTrace) -> Naming:
    """Set the target's brokers, and return the source's naming, which `connections` may set."""
    cluster = wiring.cluster
    source = cluster.namespace_of(wiring.config.known("source.cluster.bootstrap.servers"))
    target = cluster.namespace_of(wiring.config.known("target.cluster.bootstrap.servers"))
    found = Database(Naming("kafka", source))
    stated = resolved(cluster.connections, wiring.connector.name, found) or found
    # Under Connect, MirrorMaker writes to the worker's own brokers, whatever its config calls them.
    if stated.naming.namespace == wiring.brokers or wiring.config.flag(_DEDICATED):
        if not target or target == stated.naming.namespace:
            raise Unresolved("The config does not settle which cluster it writes to.")
        wiring.brokers = target
    return wiring.database(found).naming


def _prefix(config: Config) -> str:
    policy = config.get("replication.policy.class", default="DefaultReplicationPolicy")
    if policy.endswith("IdentityReplicationPolicy"):
        return ""
    if not policy.endswith("DefaultReplicationPolicy"):
        raise Unresolved("A class of its own names its topics.")
    return config.values.get("source.cluster.alias", "source") + _separator(config)


def _has_been_at_target(config: Config, topic: str) -> bool:
    """Check whether a topic came from the target cluster.

    MirrorMaker does not copy such a topic back, however many clusters it has passed since.
    """
    separator, target = _separator(config), config.get("target.cluster.alias", default="target")
    return bool(separator) and target in topic.split(separator)[:-1]


def _separator(config: Config) -> str:
    return config.values.get("replication.policy.separator", ".")


def _of_copy(wiring: ConnectorTrace, stream: Stream) -> Value | None:
    """Return the fields of a topic's copy, which are the original's: the bytes are the same."""
    copy = wiring.topic(stream.topic) if not wiring.config.get("transforms") else None
    return copy and wiring.cluster.stream_from(copy).value
