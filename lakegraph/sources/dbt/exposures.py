"""Turns exposures into the dashboards and ML assets that a project's tables feed."""

from collections.abc import Iterator
from datetime import datetime

from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.model.text import made_storable
from lakegraph.sources import loose
from lakegraph.sources.dbt import values
from lakegraph.sources.dbt.manifest import SEMANTIC_TYPES, Manifest, Node
from lakegraph.sources.records import AssetName, AssetRecord, EdgeRecord


def exposure_records(manifest: Manifest, at: datetime) -> Iterator[AssetRecord | EdgeRecord]:
    for exposure in manifest.of_type("exposure"):
        asset = _asset(exposure, at)
        yield asset
        parents = manifest.upstream(exposure, through=SEMANTIC_TYPES).tables
        for origin in dict.fromkeys(parent.table.name for parent in parents if parent.table):
            yield EdgeRecord(origin, asset.name, LineageEdgeKind.FEEDS, Confidence.DECLARED)


def _asset(exposure: Node, at: datetime) -> AssetRecord:
    entry, unique_id = exposure.entry, made_storable(exposure.unique_id)
    subtype = loose.first_label(entry.get("type"))
    kind = EntityKind.ML_ASSET if (subtype or "").lower() == "ml" else EntityKind.DASHBOARD
    return AssetRecord(
        AssetName(kind, "dbt", unique_id),
        at,
        title=loose.title(entry.get("label"), entry.get("name"), unique_id) or "",
        subtype=subtype,
        url=loose.link(entry.get("url")),
        description=loose.text(entry.get("description")),
        tags=values.tags(entry),
        owners=values.owners(entry.get("owner")),
    )
