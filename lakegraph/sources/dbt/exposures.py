"""Exposures, as the dashboards and ML assets that a project's tables feed."""

import re
from collections.abc import Iterator
from datetime import datetime

from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.model.text import made_storable
from lakegraph.sources.dbt import values
from lakegraph.sources.dbt.manifest import SEMANTIC_TYPES, Manifest, Node
from lakegraph.sources.records import AssetName, AssetRecord, EdgeRecord
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

# No @ before the path, since an address can hold a password.
_WEB_ADDRESS = re.compile(r"https?://[^\s/?#@]+(?:[/?#].*)?", re.IGNORECASE)


def exposure_records(manifest: Manifest, at: datetime) -> Iterator[AssetRecord | EdgeRecord]:
    for exposure in manifest.of_type("exposure"):
        asset = _asset(exposure, at)
        yield asset
        parents = manifest.upstream(exposure, through=SEMANTIC_TYPES).tables
        for origin in dict.fromkeys(parent.table.name for parent in parents if parent.table):
            yield EdgeRecord(origin, asset.name, LineageEdgeKind.FEEDS, Confidence.DECLARED)


def _asset(exposure: Node, at: datetime) -> AssetRecord:
    entry, unique_id = exposure.entry, made_storable(exposure.unique_id)
    subtype = values.first_label(entry.get("type"))
    kind = EntityKind.ML_ASSET if (subtype or "").lower() == "ml" else EntityKind.DASHBOARD
    title = values.text(entry.get("label")) or values.text(entry.get("name")) or unique_id
    url = (values.text(entry.get("url")) or "").strip()
    return AssetRecord(
        AssetName(kind, "dbt", unique_id),
        at,
        title=title.strip()[:MAX_NAME_CHARACTERS],
        subtype=subtype,
        url=url if _WEB_ADDRESS.fullmatch(url) else None,
        description=values.text(entry.get("description")),
        tags=values.tags(entry),
        owners=values.owners(entry.get("owner")),
    )
