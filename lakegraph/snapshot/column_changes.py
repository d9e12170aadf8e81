"""Compares two descriptions of a table, to find the columns that were or may have been renamed."""

from collections.abc import Iterator, Mapping, Sequence

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.store.column_renames import Path


def renamed_by_id(
    before: Mapping[str, Sequence[str]], after: Mapping[str, Sequence[str]]
) -> list[tuple[Path, Path]]:
    """Find the columns and members whose own name has changed. Both map ids to paths."""
    pairs = ((tuple(before[id_]), tuple(after[id_])) for id_ in before.keys() & after.keys())
    return sorted((old, new) for old, new in pairs if old[-1].lower() != new[-1].lower())


def likely_renamed(
    before: Sequence[Field], after: Sequence[Field], within: Path = ()
) -> Iterator[tuple[Path, Path]]:
    """Pair each column that went with a new one of its type: at its position, or the only one."""
    old, new = ({field.name.lower(): field for field in side} for side in (before, after))
    for name in old.keys() & new.keys():
        yield from likely_renamed(old[name].members, new[name].members, (*within, new[name].name))
    went = [(at, field) for at, field in enumerate(before) if field.name.lower() not in new]
    came = [(at, field) for at, field in enumerate(after) if field.name.lower() not in old]
    by_type = grouped(came, lambda each: _type_of(each[1]))
    for position, field in went:
        alike = by_type.get(_type_of(field), [])
        for _, other in [each for each in alike if each[0] == position or len(alike) == 1]:
            yield (*within, field.name), (*within, other.name)


def are_alike(before: Sequence[Field], after: Sequence[Field]) -> bool:
    """Tell whether at least half of a table's columns are among those of another."""
    names = {field.name.lower() for field in after}
    return 2 * sum(field.name.lower() in names for field in before) >= len(before)


def types_of(fields: Sequence[Field]) -> tuple[object, ...]:
    """Return the columns' types, without the names of any members."""
    return tuple(map(_type_of, fields))


def _type_of(field: Field) -> object:
    return types_of(field.members) if field.members else field.data_type
