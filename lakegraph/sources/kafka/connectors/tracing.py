"""Collects what each connector reads and writes, and what one sync has learnt of the topics."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache, cached_property
from urllib.parse import quote

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database, apply_override
from lakegraph.sources.flows import combined
from lakegraph.sources.kafka.connectors.config import Connector, Unresolved
from lakegraph.sources.kafka.connectors.regexes import Matcher
from lakegraph.sources.kafka.connectors.streams import ANY, SinkTarget, Stream, Value
from lakegraph.sources.kafka.connectors.transforms import TransformChain
from lakegraph.sources.kafka.schemas.topics import TOPIC_NAME, Topic
from lakegraph.sources.kafka.servers import KafkaSettings
from lakegraph.sources.records import ColumnLineage, Mentions, Query, ReportedName
from lakegraph.sources.table_names import TableNamer

PLATFORM = "kafka-connect"
_UNKNOWN_TRANSFORM = (
    "A transform's class is not known. If it keeps the topic, add it to non_routing_transforms."
)


class Cluster:
    """The Kafka cluster during one sync, with the topics and schemas found so far."""

    def __init__(
        self,
        settings: KafkaSettings,
        context: ReadContext,
        schemas: Mapping[str, Topic],
        matcher: Matcher,
    ) -> None:
        self.namespace, self.connections = settings.namespace, settings.connections
        self.non_routing_transforms = settings.non_routing_transforms
        self.context, self.matcher = context, matcher
        self.tables_in = cache(context.tables_in)
        # The topics that this sync has found so far.
        self.named = {ReportedName(self.namespace, name) for name in schemas}
        # What source connectors send to each topic.
        self.written: dict[ReportedName, list[Stream]] = {}
        self._schemas = {ReportedName(self.namespace, name): it for name, it in schemas.items()}

    def namespace_of(self, bootstrap_servers: str | None) -> str | None:
        """Return these brokers' namespace: this cluster's own if one of them is its broker."""
        servers = (bootstrap_servers or "").replace(" ", "").split(",")
        hosts = (each.rpartition("://")[2].lower() for each in servers)
        found = [it for host in hosts if (it := Database.on_host("kafka", host).naming.namespace)]
        local = self.namespace.lower().removesuffix(":9092")
        is_local = any(each.removesuffix(":9092") == local for each in found)
        return self.namespace if is_local else next(iter(found), None)

    def topics_in(self, namespace: str) -> set[str]:
        """Return the topics found in this sync. A stored one may be deleted, and must not match."""
        return {each.name for each in self.named if each.namespace == namespace}

    def columns_of(self, name: ReportedName) -> Sequence[Field] | None:
        topic = self._schemas.get(name)
        return topic.fields if topic else self.context.columns_of(name)

    def stream_from(self, topic: ReportedName) -> Stream:
        """Return a topic's records. With no schema, it has the fields that its one writer sends."""
        schema, writers = self._schemas.get(topic), self.written.get(topic, [])
        value = Value.of(self.columns_of(topic), is_complete=not schema or schema.is_complete)
        if len(writers) != 1:
            return Stream(topic, topic.name, value)
        [sent] = writers
        value = value or Value.of(sent.value and sent.value.as_fields(), is_complete=False)
        return sent._replace(origin=topic, topic=topic.name, value=value)


class ConnectorTrace:
    """Collects one connector's inputs, outputs, column lineage and warnings."""

    def __init__(self, connector: Connector, cluster: Cluster) -> None:
        self.connector, self.config = connector, connector.config
        self.cluster, self.matcher = cluster, cluster.matcher
        self.inputs: set[ReportedName] = set()
        self.outputs: set[ReportedName] = set()
        self.transfers: dict[tuple[ReportedName, ReportedName], ColumnLineage | None] = {}
        # This becomes PARSED once something has been inferred, and not simply read from the config.
        self.confidence = Confidence.DECLARED
        self.query: Query | None = None
        self.untraced: list[Mentions] = []
        self.warnings: dict[str, None] = {}
        overrides = (f"{side}.override.bootstrap.servers" for side in ("producer", "consumer"))
        self.brokers = cluster.namespace_of(self.config.known(*overrides)) or cluster.namespace

    @cached_property
    def chain(self) -> TransformChain:
        chain = TransformChain(self.config, self.matcher, self.cluster.non_routing_transforms)
        if not chain.is_known:
            self.confidence = Confidence.PARSED
            self.warn(_UNKNOWN_TRANSFORM)
        return chain

    def warn(self, cause: str) -> None:
        self.warnings[cause] = None

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except Unresolved as error:
            self.warn(str(error))

    def topic(self, name: str) -> ReportedName | None:
        if TOPIC_NAME.fullmatch(name):
            return ReportedName(self.brokers, name)
        self.warn("It names a topic that Kafka does not allow.")
        return None

    def topics(self, names: Iterable[str]) -> list[ReportedName]:
        return list(filter(None, map(self.topic, dict.fromkeys(names))))

    def database(self, found: Database, *, needs_name: bool = False) -> Database:
        """Apply `connections` to a system. One that stays unknown gets a namespace of its own."""
        connector, connections = self.connector, self.cluster.connections
        name = connector.title if connector.title in connections else connector.name
        settled = apply_override(connections, name, found) or found
        stated = apply_override(connections, name, None)
        if (stated or settled.naming.namespace) and (settled.database or not needs_name):
            return settled
        keys = "namespace and database" if needs_name and not settled.database else "namespace"
        self.warn(f"The config does not settle what it connects to. Set its {keys} in connections.")
        namespace = f"{PLATFORM}://{quote(connector.title, safe='')}"
        return settled._replace(naming=TableNamer(settled.naming.platform, namespace))

    def transfer(self, origin: ReportedName, sink: SinkTarget) -> None:
        target, value, drops_others = sink
        if not target:
            raise Unresolved("A name is empty or too long.")
        fields = self.cluster.columns_of(target) if value else None
        columns = value and value.lineage(fields, self.confidence, drops_others=drops_others)
        if (origin, target) in self.transfers:
            columns = combined([columns, self.transfers[origin, target]])
        self.transfers[origin, target] = columns


def row_of(trace: ConnectorTrace, table: ReportedName, topic: str) -> Value | None:
    """Return a table's known columns, and any others that its topic's schema shows."""
    fields = {each.name.lower(): each for each in trace.cluster.columns_of(table) or ()}
    if trace.chain.keeps_names:
        routed = [each.topic for each in trace.chain.applied(Stream(table, topic, None))]
        if len(routed) == 1 and ANY not in routed[0] and (name := trace.topic(routed[0])):
            fields = {each.name.lower(): each for each in _columns_in(trace, name)} | fields
    return Value.of([each._replace(members=()) for each in fields.values()])


def produce(
    trace: ConnectorTrace, streams: Iterable[Stream], internal_topics: Collection[str] = ()
) -> None:
    """Send streams through the transforms to topics. `internal_topics` hold no table's rows."""
    unsettled = []
    for stream in streams:
        trace.inputs.add(stream.origin)
        with trace.attempt():
            for each in trace.chain.applied(stream):
                if ANY in each.topic:
                    unsettled.append(each)
                else:
                    _send(trace, each)
    explained = {*internal_topics, *(target.name for _, target in trace.transfers)}
    others = sorted(trace.connector.active_topics - explained)
    if not trace.inputs:
        trace.outputs.update(trace.topics(others))
    elif _match_active_topics(trace, unsettled, others):
        trace.warn("It has written to topics that none of its known tables leads to.")


def _match_active_topics(
    trace: ConnectorTrace, streams: list[Stream], active: list[str]
) -> list[str]:
    """Match streams whose topic is partly unknown to active topics. Returns those left over."""
    left, settled = [], set()
    for topic in active:
        fitting = [each for each in streams if _fits(topic, each.topic)]
        if len({each.origin for each in fitting}) > 1:
            trace.warn("Only a record's content tells which of several tables feeds a topic.")
            trace.confidence = Confidence.PARSED
            fitting = [each._replace(value=None) for each in fitting]
        for each in fitting:
            _send(trace, each._replace(topic=topic))
            settled.add(each.origin)
        if not fitting:
            left.append(topic)
    if any(each.origin not in settled for each in streams):
        trace.warn("The config does not settle its topics, and Connect reports none that fits.")
    return left


def _fits(topic: str, template: str) -> bool:
    return fnmatchcase(topic, template.replace("[", "[[]").replace(ANY, "?*"))


def _send(trace: ConnectorTrace, stream: Stream) -> None:
    if topic := trace.topic(stream.topic):
        trace.transfer(stream.origin, SinkTarget(topic, stream.value))
        trace.cluster.written.setdefault(topic, []).append(stream)


def _columns_in(trace: ConnectorTrace, topic: ReportedName) -> list[Field]:
    fields = {each.name: each for each in trace.cluster.columns_of(topic) or ()}
    if fields.keys() >= {"before", "after", "op"}:
        return list(fields["after"].members)
    return [each for name, each in fields.items() if not name.startswith("__")]
