"""The steps that all source connectors share: streams go through the transforms to topics."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.sources.kafka.connectors.streams import ANY, SinkTarget, Stream
from lakegraph.sources.kafka.connectors.values import Value
from lakegraph.sources.kafka.connectors.wiring import ConnectorTrace
from lakegraph.sources.records import ReportedName


def row_of(wiring: ConnectorTrace, table: ReportedName, topic: str) -> Value | None:
    """Return a table's known columns, and any others that its topic's schema shows."""
    fields = {each.name.lower(): each for each in wiring.cluster.columns_of(table) or ()}
    if wiring.chain.keeps_names:
        routed = [each.topic for each in wiring.chain.applied(Stream(table, topic, None))]
        if len(routed) == 1 and ANY not in routed[0] and (name := wiring.topic(routed[0])):
            fields = {each.name.lower(): each for each in _columns_in(wiring, name)} | fields
    return Value.of([each._replace(members=()) for each in fields.values()])


def produce(
    wiring: ConnectorTrace, streams: Iterable[Stream], own_topics: Collection[str] = ()
) -> None:
    """Send streams through the connector's transforms, and record the topics that they reach.

    `own_topics` are those that the connector writes about itself, such as heartbeats.
    """
    unsettled = []
    for stream in streams:
        wiring.inputs.add(stream.origin)
        with wiring.attempt():
            for each in wiring.chain.applied(stream):
                if ANY in each.topic:
                    unsettled.append(each)
                else:
                    _send(wiring, each)
    explained = {*own_topics, *(target.name for _, target in wiring.transfers)}
    others = sorted(wiring.connector.active_topics - explained)
    if not wiring.inputs:
        wiring.outputs.update(wiring.topics(others))
    elif _match_active_topics(wiring, unsettled, others):
        wiring.note("It has written to topics that none of its known tables leads to.")


def _match_active_topics(
    wiring: ConnectorTrace, streams: list[Stream], active: list[str]
) -> list[str]:
    """Match streams whose topic is partly unknown to active topics.

    Returns the topics left over.
    """
    left, settled = [], set()
    for topic in active:
        fitting = [each for each in streams if _fits(topic, each.topic)]
        if len({each.origin for each in fitting}) > 1:
            wiring.note("Only a record's content tells which of several tables feeds a topic.")
            wiring.confidence = Confidence.PARSED
            fitting = [each._replace(value=None) for each in fitting]
        for each in fitting:
            _send(wiring, each._replace(topic=topic))
            settled.add(each.origin)
        if not fitting:
            left.append(topic)
    if any(each.origin not in settled for each in streams):
        wiring.note("The config does not settle its topics, and Connect reports none that fits.")
    return left


def _fits(topic: str, template: str) -> bool:
    return fnmatchcase(topic, template.replace("[", "[[]").replace(ANY, "?*"))


def _send(wiring: ConnectorTrace, stream: Stream) -> None:
    if topic := wiring.topic(stream.topic):
        wiring.transfer(stream.origin, SinkTarget(topic, stream.value))
        wiring.cluster.written.setdefault(topic, []).append(stream)


def _columns_in(wiring: ConnectorTrace, topic: ReportedName) -> list[Field]:
    fields = {each.name: each for each in wiring.cluster.columns_of(topic) or ()}
    if fields.keys() >= {"before", "after", "op"}:
        return list(fields["after"].members)
    return [each for name, each in fields.items() if not name.startswith("__")]
