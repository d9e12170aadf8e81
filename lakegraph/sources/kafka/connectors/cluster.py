"""The state that the connectors of one sync share: the brokers, and what is known of topics."""

from collections.abc import Mapping, Sequence
from functools import cache

from lakegraph.model.entities import Field
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.kafka.connectors.streams import Stream
from lakegraph.sources.kafka.connectors.values import Value
from lakegraph.sources.kafka.regexes.matcher import Matcher
from lakegraph.sources.kafka.schemas.topics import Topic
from lakegraph.sources.kafka.settings import KafkaSettings
from lakegraph.sources.records import ReportedName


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
        ours = self.namespace.lower().removesuffix(":9092")
        is_ours = any(each.removesuffix(":9092") == ours for each in found)
        return self.namespace if is_ours else next(iter(found), None)

    def topics_in(self, namespace: str) -> set[str]:
        """Return the topics that this sync has found in a namespace.

        Stored topics are not used, because a deleted one would go on matching patterns.
        """
        return {each.name for each in self.named if each.namespace == namespace}

    def columns_of(self, name: ReportedName) -> Sequence[Field] | None:
        topic = self._schemas.get(name)
        return topic.fields if topic else self.context.columns_of(name)

    def stream_from(self, topic: ReportedName) -> Stream:
        """Return the stream of a topic's records.

        With no schema, a topic has at least the fields that its only writer sends.
        """
        schema, writers = self._schemas.get(topic), self.written.get(topic, [])
        value = Value.of(self.columns_of(topic), is_complete=not schema or schema.is_whole)
        if len(writers) != 1:
            return Stream(topic, topic.name, value)
        [sent] = writers
        value = value or Value.of(sent.value and sent.value.as_fields(), is_complete=False)
        return sent._replace(origin=topic, topic=topic.name, value=value)
