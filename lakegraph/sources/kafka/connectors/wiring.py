"""Gathers what one connector is found to read and write."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import quote

from lakegraph.model.lineage import Confidence
from lakegraph.sources.column_links import combined
from lakegraph.sources.databases import Database, resolved
from lakegraph.sources.kafka.connectors.cluster import Cluster
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.connectors.streams import SinkTarget
from lakegraph.sources.kafka.connectors.transforms import TransformChain
from lakegraph.sources.kafka.schemas.topics import TOPIC_NAME
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.records import ColumnLineage, Mentions, Query, ReportedName
from lakegraph.sources.table_names import Naming

PLATFORM = "kafka-connect"
_UNKNOWN_TRANSFORM = (
    "A transform's class is not known. If it keeps the topic, add it to non_routing_transforms."
)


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
        self.notes: dict[str, None] = {}
        overrides = (f"{side}.override.bootstrap.servers" for side in ("producer", "consumer"))
        self.brokers = cluster.namespace_of(self.config.known(*overrides)) or cluster.namespace

    @cached_property
    def chain(self) -> TransformChain:
        chain = TransformChain(self.config, self.matcher, self.cluster.non_routing_transforms)
        if not chain.is_known:
            self.confidence = Confidence.PARSED
            self.note(_UNKNOWN_TRANSFORM)
        return chain

    def note(self, cause: str) -> None:
        self.notes[cause] = None

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except Unresolved as error:
            self.note(str(error))

    def topic(self, name: str) -> ReportedName | None:
        if TOPIC_NAME.fullmatch(name):
            return ReportedName(self.brokers, name)
        self.note("It names a topic that Kafka does not allow.")
        return None

    def topics(self, names: Iterable[str]) -> list[ReportedName]:
        return list(filter(None, map(self.topic, dict.fromkeys(names))))

    def database(self, found: Database, *, needs_name: bool = False) -> Database:
        """Return the system at the connector's other end, with the `connections` setting applied.

        If it cannot be identified, it gets a namespace of its own and joins no other system.
        """
        connector, connections = self.connector, self.cluster.connections
        name = connector.title if connector.title in connections else connector.name
        settled = resolved(connections, name, found) or found
        stated = resolved(connections, name, None)
        if (stated or settled.naming.namespace) and (settled.database or not needs_name):
            return settled
        keys = "namespace and database" if needs_name and not settled.database else "namespace"
        self.note(f"The config does not settle what it connects to. Set its {keys} in connections.")
        own = f"{PLATFORM}://{quote(connector.title, safe='')}"
        return settled._replace(naming=Naming(settled.naming.platform, own))

    def transfer(self, origin: ReportedName, landing: SinkTarget) -> None:
        target, value, drops_others = landing
        if not target:
            raise Unresolved("A name is empty or too long.")
        fields = self.cluster.columns_of(target) if value else None
        columns = value and value.lineage(fields, self.confidence, drops_others=drops_others)
        if (origin, target) in self.transfers:
            columns = combined([columns, self.transfers[origin, target]])
        self.transfers[origin, target] = columns
