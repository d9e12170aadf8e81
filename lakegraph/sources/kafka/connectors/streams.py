"""Models the records of one table or topic, at some point inside a connector."""

from collections.abc import Mapping
from typing import NamedTuple

from lakegraph.sources.kafka.connectors.values import Value
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.records import ReportedName

# A wildcard in a topic's name, for a part that depends on a record's content or time, or on unknown
# code.
ANY = "\0"


class Stream(NamedTuple):
    """The records from one origin, with their current topic and fields."""

    origin: ReportedName
    topic: str
    # The fields of the records, or None if they are unknown.
    value: Value | None
    # The fields that have one known value in every record.
    constants: Mapping[str, str] = {}
    # The `db`, `schema` and `table` that Debezium's envelope names.
    source: Mapping[str, str] = {}

    @property
    def settled_topic(self) -> str:
        if ANY in self.topic:
            raise Unresolved("It names its target by the topic, which its transforms leave open.")
        return self.topic

    def filled(self, template: str) -> str:
        has_topic = "${topic}" in template
        return template.replace("${topic}", self.settled_topic) if has_topic else template


class SinkTarget(NamedTuple):
    """Where a sink puts a stream."""

    target: ReportedName | None
    value: Value | None
    # True if fields that the target has no column for are dropped, and not added to it.
    drops_others: bool = False
