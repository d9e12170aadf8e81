"""Models the records inside a connector: their topic, their fields, and each field's origin."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.sources.flows import without_bad_names
from lakegraph.sources.kafka.connectors.config import Unresolved
from lakegraph.sources.records import ColumnLineage, ColumnLink, ColumnPath, ReportedName

# Stands for a part of a topic's name that depends on a record's content or time, or unknown code.
ANY = "\0"


class RecordField(NamedTuple):
    """One field of a record, with the source columns that it holds."""

    # This is empty for what the connector made: a constant, or a wrapper around other slots.
    origins: frozenset[ColumnPath] = frozenset()
    members: Mapping[str, "RecordField"] = {}
    # True for an array or map, whose members are those of its elements.
    is_collection: bool = False

    @property
    def all_origins(self) -> frozenset[ColumnPath]:
        return self.origins or frozenset().union(*(m.all_origins for m in self.members.values()))


class Value(NamedTuple):
    """The value of a Kafka record, as a tree of fields."""

    slots: Mapping[str, RecordField]
    is_complete: bool = True
    # The columns that decide which records are sent, or where.
    filters: frozenset[ColumnPath] = frozenset()
    # The columns copied to the key or a header, which are used even if the value then drops them.
    copied: frozenset[ColumnPath] = frozenset()

    @classmethod
    def of(cls, fields: Sequence[Field] | None, *, is_complete: bool = True) -> "Value | None":
        return cls(_slots(fields, ()), is_complete) if fields else None

    @property
    def is_envelope(self) -> bool:
        return "after" in self.slots and "op" in self.slots

    def holding(self, slots: Mapping[str, RecordField]) -> "Value":
        return self._replace(slots=slots)

    def keeping(self, names: Iterable[str]) -> "Value":
        kept = set(names)
        return self.holding({name: slot for name, slot in self.slots.items() if name in kept})

    def at(self, *path: str) -> RecordField:
        slot = RecordField(members=self.slots)
        for name in path:
            slot = slot.members.get(name, RecordField())
        return slot

    def filtered_by(self, *path: str) -> "Value":
        return self._replace(filters=self.filters | self.at(*path).all_origins)

    def in_envelope(self) -> "Value":
        row, constant = self.at(), RecordField()
        return self.holding({"before": row, "after": row, "source": constant, "op": constant})

    def unwrapped(self, *, with_deleted_rows: bool = False) -> "Value | None":
        """Return the row in a Debezium envelope, or None if it is unknown or, for MongoDB, text."""
        if not self.is_envelope:
            return self  # As in Debezium, any other value passes unchanged.
        row = dict(self.at("after").members)
        for name, slot in row.items() if with_deleted_rows else ():
            row[name] = slot._replace(origins=slot.origins | self.at("before", name).origins)
        return self.filtered_by("op").holding(row) if row else None

    def as_fields(self) -> tuple[Field, ...]:
        fields = []
        for name, slot in self.slots.items():
            data_type = "array" if slot.is_collection else None
            fields.append(Field(name, data_type, members=Value(slot.members).as_fields()))
        return tuple(fields)

    def lineage(
        self, target: Sequence[Field] | None, confidence: Confidence, *, drops_others: bool = False
    ) -> ColumnLineage:
        """Build the lineage to a target. A field that its known columns lack gets no link."""
        wanted = list(_links(self.slots, (), target))
        links = {ColumnLink(column, to, False) for column, to in wanted if to}
        unseen = self.copied - {link.column for link in links}
        links |= {ColumnLink(column, None, True) for column in self.filters | unseen}
        is_complete = self.is_complete and (drops_others or all(to for _, to in wanted))
        return without_bad_names(ColumnLineage(frozenset(links), is_complete, confidence))


def _slots(fields: Sequence[Field], above: ColumnPath) -> dict[str, RecordField]:
    return {
        each.name: RecordField(
            frozenset([(*above, each.name)]),
            _slots(each.members, (*above, each.name)),
            (each.data_type or "").lower().startswith(("array", "map")),
        )
        for each in fields
    }


def _links(
    slots: Mapping[str, RecordField], above: ColumnPath, target: Sequence[Field] | None
) -> Iterator[tuple[ColumnPath, ColumnPath | None]]:
    """Yield each source column with its target column, in the target's own spelling."""
    exact = {each.name: each for each in target or ()}
    folded = {name.lower(): each for name, each in exact.items()}
    for name, slot in slots.items():
        found = exact.get(name) or folded.get(name.lower()) if target else Field(name, None)
        if not found:
            yield from ((column, None) for column in slot.all_origins)
        elif slot.origins or (target and not found.members):
            yield from ((column, (*above, found.name)) for column in slot.all_origins)
        else:
            yield from _links(slot.members, (*above, found.name), found.members)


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
