"""Reads the facets that describe one run: its error, its schedule, its tags and its counts."""

from contextlib import suppress
from datetime import datetime

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import Volume
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.openlineage import facets
from lakegraph.sources.openlineage.lineage_facets import column_path
from lakegraph.sources.records import ColumnPath
from lakegraph.sources.required import parsed_time

MAX_ERROR_CHARACTERS = 4_000
MOST_TAGS = 100
# Each facet that can count an input or an output, with its key for bytes. The first found is used.
INPUT_COUNTS = (("inputStatistics", "size"), ("dataQualityMetrics", "bytes"))
OUTPUT_COUNTS = (("outputStatistics", "size"), ("dataQualityMetrics", "bytes"))


def error_of(run: object) -> str | None:
    message = facets.text(run, "errorMessage", "message")
    if message and len(message) > MAX_ERROR_CHARACTERS:
        return message[: MAX_ERROR_CHARACTERS - 1] + "…"
    return message or None


def nominal_times(run: object) -> tuple[datetime, datetime | None] | None:
    if not (facet := facets.facet(run, "nominalTime")):
        return None
    start, end = (_time(facet.get(key)) for key in ("nominalStartTime", "nominalEndTime"))
    return (start, end) if start else None


def _time(value: object) -> datetime | None:
    with suppress(BadInput):
        return parsed_time(value, "")
    return None


def volume_of(dataset: Json, counts: tuple[tuple[str, str], ...]) -> Volume | None:
    for name, bytes_key in counts:
        for holder in ("inputFacets", "outputFacets", "facets"):
            if facet := coerce.mapping(coerce.mapping(dataset.get(holder)).get(name)):
                volume = Volume(*map(coerce.count, map(facet.get, ("rowCount", bytes_key))))
                if volume != Volume():
                    return volume
    return None


def tags_by_column(holder: object) -> dict[ColumnPath, list[str]]:
    """Read a `tags` facet. The tags of the holder itself are under the empty path.

    A tag is `key:value`, or its key alone if the value is empty or `true`.
    """
    found = []
    for tag in coerce.mappings(facets.facet(holder, "tags").get("tags")):
        key, value = coerce.text(tag.get("key")), tag.get("value")
        value = "" if value is None else str(value).strip()
        if key and value.lower() != "false":
            name = key if value.lower() in ("", "true") else f"{key}:{value}"
            found.append((column_path(tag.get("field")), name))
    return {path: coerce.labels(names)[:MOST_TAGS] for path, names in grouped_pairs(found).items()}
