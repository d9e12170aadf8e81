"""Builds dataset records for the tables behind models, seeds, snapshots and sources."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.entities import Field
from lakegraph.sources import loose
from lakegraph.sources.dbt import values
from lakegraph.sources.dbt.columns import documented_columns
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Manifest, Node
from lakegraph.sources.records import DatasetRecord, ModelDetails, ReportedName


def dataset_records(
    manifest: Manifest, catalog: Mapping[str, Sequence[Field]], at: datetime
) -> Iterator[DatasetRecord]:
    """Yield one record for each table.

    The node that builds a table takes precedence over a source that names it.
    """
    nodes_by_table: dict[ReportedName, list[Node]] = {}
    for node in (*manifest.of_type(*BUILT_TYPES), *manifest.of_type("source")):
        if node.table:
            nodes_by_table.setdefault(node.table.name, []).append(node)
    for name, nodes in nodes_by_table.items():
        entries = [node.entry for node in nodes]
        listed = next((catalog[node.unique_id] for node in nodes if node.unique_id in catalog), ())
        columns = documented_columns(entries, listed)
        yield DatasetRecord(
            name,
            at,
            description=values.first_text(entries, "description"),
            columns=columns.fields,
            has_all_columns=bool(listed),
            tags=loose.labels(*map(values.tags, entries)),
            column_tags=columns.tags,
            owners=list(dict.fromkeys(each for node in nodes for each in _owners(node, manifest))),
            model=_model_details(nodes[0]) if nodes[0].resource_type in BUILT_TYPES else None,
        )


def _owners(node: Node, manifest: Manifest) -> list[Owner]:
    named = values.owners(values.meta(node.entry, "owner"))
    group = loose.first_label(node.entry.get("group"), values.config(node.entry, "group"))
    owner_of_group = manifest.groups.get(group or "", {}).get("owner")
    return named + values.owners(owner_of_group, OwnerKind.GROUP)


def _model_details(node: Node) -> ModelDetails:
    entry = node.entry
    return ModelDetails(
        project=loose.first_label(entry.get("package_name")) or "dbt",
        name=loose.first_label(entry.get("name"), entry.get("alias")) or node.resource_type,
        materialization=loose.first_label(values.config(entry, "materialized")),
        layer=loose.first_label(values.meta(entry, "layer"), _first_folder(node)),
    )


def _first_folder(node: Node) -> str | None:
    *folders, _ = re.split(r"[/\\]", loose.text(node.entry.get("path")) or "")
    return folders[0] if folders and node.resource_type == "model" else None
