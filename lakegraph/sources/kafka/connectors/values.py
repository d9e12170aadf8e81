"""Models a record's fields inside a connector, and which source columns each field holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.sources.column_links import without_bad_names
from lakegraph.sources.records import ColumnLineage, ColumnLink, ColumnPath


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
        row = RecordField(members=self.slots)
        return self.holding(
            {"before": row, "after": row, "source": RecordField(), "op": RecordField()}
        )

    def unwrapped(self, *, with_deleted_rows: bool = False) -> "Value | None":
        """Return the row inside a Debezium envelope, or None if it has no known fields.

        As in Debezium, a value that is no envelope passes unchanged. MongoDB's row is only text.
        """
        if not self.is_envelope:
            return self
        row = {
            name: slot._replace(origins=slot.origins | self.at("before", name).origins)
            if with_deleted_rows
            else slot
            for name, slot in self.at("after").members.items()
        }
        return self.filtered_by("op").holding(row) if row else None

    def as_fields(self) -> tuple[Field, ...]:
        return tuple(
            Field(
                name,
                "array" if slot.is_collection else None,
                members=Value(slot.members).as_fields(),
            )
            for name, slot in self.slots.items()
        )

    def lineage(
        self, target: Sequence[Field] | None, confidence: Confidence, *, drops_others: bool = False
    ) -> ColumnLineage:
        """Build the column lineage from this value's origin to a target.

        A field that the target's known columns lack gets no link, though it may still be written.
        """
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
