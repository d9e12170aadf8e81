"""Turns Kafka Connect connectors into job records."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from lakegraph.model.lineage import Confidence
from lakegraph.sources.contract import Problem
from lakegraph.sources.kafka.connectors.classes import SINKS, SOURCES, is_sink, reader_of
from lakegraph.sources.kafka.connectors.cluster import Cluster
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.connectors.mirror import mirror
from lakegraph.sources.kafka.connectors.streams import ANY, Stream
from lakegraph.sources.kafka.connectors.wiring import PLATFORM, ConnectorTrace
from lakegraph.sources.kafka.regexes.syntax import plain_name
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.problems import part_of
from lakegraph.sources.records import FlowName, JobDefinition, JobName, ReportedName, Transfer

_UNKNOWN_CLASS = "Its class is not known, so only its topics are given."
_WITHOUT_ORIGIN = ("Datagen", "MirrorHeartbeat", "MirrorCheckpoint")
_OPAQUE_CONVERTERS = ("ByteArrayConverter", "StringConverter")


def jobs_of(
    connectors: Sequence[Connector], cluster: Cluster, at: datetime
) -> Iterator[JobDefinition | Problem]:
    """Yield each connector's job and warnings.

    Sources are read first, then mirrors, so that a pattern can match the topics that they write.
    """
    wirings = [ConnectorTrace(each, cluster) for each in connectors]
    wirings.sort(key=lambda it: (is_sink(it.connector), reader_of(it.connector, SOURCES) is mirror))
    for wiring in wirings:
        cluster.named.update(wiring.topics(wiring.connector.active_topics))
        if is_sink(wiring.connector):
            with wiring.attempt():
                cluster.named.update(wiring.topics(wiring.config.list("topics")))
    for wiring in wirings:
        with wiring.attempt():
            if is_sink(wiring.connector):
                _consume(wiring)
            else:
                (reader_of(wiring.connector, SOURCES) or _unknown_source)(wiring)
                cluster.named.update(wiring.outputs, (target for _, target in wiring.transfers))
        yield from _records(wiring, at)


def _consume(wiring: ConnectorTrace) -> None:
    wiring.inputs.update(topics := wiring.topics(_subscription(wiring)))
    if not (sink := reader_of(wiring.connector, SINKS)):
        raise Unresolved(_UNKNOWN_CLASS)
    is_opaque = wiring.config.values.get("value.converter", "").endswith(_OPAQUE_CONVERTERS)
    for topic in topics:
        stream = wiring.cluster.stream_from(topic)
        with wiring.attempt():
            for each in wiring.chain.applied(stream._replace(value=None) if is_opaque else stream):
                for landing in sink(wiring, each):
                    wiring.transfer(topic, landing)


def _subscription(wiring: ConnectorTrace) -> Sequence[str]:
    if listed := wiring.config.list("topics"):
        return listed
    if not (regex := wiring.config.get("topics.regex")):
        raise Unresolved("It has neither topics nor topics.regex.")
    wiring.confidence = Confidence.PARSED
    found = wiring.matcher.matching([regex], wiring.cluster.topics_in(wiring.brokers))
    if not (topics := sorted(found) or list(filter(None, [plain_name(regex)]))):
        raise Unresolved("Its topics.regex matches no known topic.")
    return topics


def _unknown_source(wiring: ConnectorTrace) -> None:
    """Record the topics of a source connector whose class is unknown.

    The topics that Connect reports are preferred, since a class may read its keys in its own way.
    """
    connector = wiring.connector
    if not any(each in connector.class_name for each in _WITHOUT_ORIGIN):
        wiring.note(_UNKNOWN_CLASS)
    topics = set(connector.active_topics)
    if not topics and "Mirror" not in connector.class_name:
        for name in wiring.config.list("kafka.topic", "topic", "kafka.topics"):
            stream = Stream(ReportedName(PLATFORM, connector.name), name, None)
            topics |= {each.topic for each in wiring.chain.applied(stream)}
    wiring.outputs.update(wiring.topics(t for t in topics if ANY not in t and "$" not in t))


def _records(wiring: ConnectorTrace, at: datetime) -> Iterator[JobDefinition | Problem]:
    connector = wiring.connector
    brokers = wiring.cluster.namespace.rpartition("://")[2].lower().removesuffix(":9092")
    name = JobName(FlowName(PLATFORM, "connectors", brokers), connector.title)
    # A stray backslash in a properties file joins the next line, maybe a password, to this one.
    class_name = re.fullmatch(r"[\w.$]{1,500}", connector.class_name)
    yield JobDefinition(
        name,
        at,
        connector.title,
        inputs=wiring.inputs,
        outputs=wiring.outputs,
        transfers=[Transfer(*ends, columns) for ends, columns in wiring.transfers.items()],
        confidence=wiring.confidence,
        query=wiring.query,
        untraced=wiring.untraced,
        definition=_digest(wiring),
        description=class_name[0] if class_name else None,
        part=part_of(connector.file) if connector.file else f"connector {connector.name}",
    )
    place = f"{connector.file or 'Kafka Connect'}, connector {connector.name}"
    yield from (Problem(place, cause, is_minor=True, about=[name]) for cause in wiring.notes)


def _digest(wiring: ConnectorTrace) -> str:
    """Hash the connector's column lineage, as the job's definition.

    The hash changes with the lineage, so that what is no longer known stops counting as complete.
    """
    summary = sorted(
        repr((ends, columns and sorted(map(repr, columns.links))))
        for ends, columns in wiring.transfers.items()
    )
    return hashlib.sha256(repr(summary).encode()).hexdigest()
