"""Reads an output's `columnLineage` facet."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lakegraph.model.lineage import Confidence
from lakegraph.sources import loose
from lakegraph.sources.openlineage import facets
from lakegraph.sources.records import ColumnLineage, ColumnLink, ColumnPath, ReportedName

NameOf = Callable[[object], ReportedName | None]


def fed_by(
    output: object, name_of: NameOf, confidence: Confidence, *, is_from_trino: bool
) -> Mapping[ReportedName, ColumnLineage]:
    """Return an output's column lineage, by input.

    If the facet mentions an input, it is assumed to list all the columns used from that input.
    """
    misplaced = loose.mapping(loose.mapping(output).get("outputFacets")).get("columnLineage")
    facet = facets.facet(output, "columnLineage") or loose.mapping(misplaced)
    links: defaultdict[ReportedName, list[ColumnLink]] = defaultdict(list)
    for field, to in _input_fields(facet):
        # Trino's listener lists every column that it scans under `dataset`, without saying how it
        # is used.
        if is_from_trino and to is None and not field.get("transformations"):
            continue
        if (origin := name_of(field)) and (column := column_path(field.get("field"))):
            links[origin].append(ColumnLink(column, to, to is None or is_indirect(field)))
    return {name: ColumnLineage(frozenset(its), True, confidence) for name, its in links.items()}


def _input_fields(facet: dict[str, Any]) -> Iterator[tuple[dict[str, Any], ColumnPath | None]]:
    """Yield each input field with the column that it feeds, or None for the whole output."""
    for field in loose.mappings(facet.get("dataset")):
        yield field, None
    for name, described in loose.mapping(facet.get("fields")).items():
        if to := column_path(name):
            for field in loose.mappings(loose.mapping(described).get("inputFields")):
                yield field, to


def is_indirect(field: dict[str, Any]) -> bool:
    if not (steps := field.get("transformations")):
        return False
    return {str(step.get("type")).upper() for step in loose.mappings(steps)} == {"INDIRECT"}


def column_path(name: object) -> ColumnPath:
    """Split a field's name into a path. Producers write nested fields with dots, and no quotes."""
    text = loose.text(name)
    if text is None or "." not in text:
        return (text,) if text else ()
    parts = tuple(text.split("."))
    return parts if all(parts) else (text,)
