"""Joins the rows that name one entity, so that it is edited once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from lakegraph.exchange.cells import joined, tidied
from lakegraph.model.bulk_edits import Certified, EntityEdit, QualityEdit
from lakegraph.model.errors import BadInput

_SINGLE_VALUED = ("description", "domain", "certification")
_KEYED = ("tags", "owners", "terms", "properties", "contracts", "upstreams")


def joined_rows(first: EntityEdit, second: EntityEdit) -> EntityEdit:
    """Return a row with the changes of both. Raises if they contradict each other."""

    def agreed(what: str, one: Any, other: Any) -> Any:
        if one is not None and other is not None and _compared(one) != _compared(other):
            raise BadInput(f"It is also named at {first.place}, with another value for {what}.")
        return other if one is None else one

    fields = {n: agreed(n, getattr(first, n), getattr(second, n)) for n in _SINGLE_VALUED}
    fields |= {n: _union(getattr(first, n), getattr(second, n), agreed) for n in _KEYED}
    fields["quality"] = first.quality or second.quality
    if (one := first.quality) and (other := second.quality):
        rules = _union({r.name: r for r in one.rules}, {r.name: r for r in other.rules}, agreed)
        enabled = agreed("enabled", one.enabled, other.enabled)
        schedule = agreed("schedule", one.schedule, other.schedule)
        fields["quality"] = QualityEdit([*rules.values()], enabled, schedule)
    return replace(first, **fields, is_imported=first.is_imported or second.is_imported)


def _union(
    one: Mapping[str, Any], other: Mapping[str, Any], agreed: Callable[[str, Any, Any], Any]
) -> dict[str, Any]:
    return {key: agreed(repr(key), one.get(key), other.get(key)) for key in {**one, **other}}


def _compared(value: Any) -> Any:
    """A sheet and a YAML file can spell one text, or one list of values, differently."""
    if isinstance(value, list):
        value = value[0] if len(value) == 1 else joined(value)
    if isinstance(value, Certified):
        value = value.note or ""
    return tidied(value) if isinstance(value, str) else value
