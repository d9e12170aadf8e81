"""Builds the records of a project's tables, with their columns, and of its exposures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.model.text import made_storable
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.dbt.constraints import Constraints
from lakegraph.sources.dbt.manifest import (
    BUILT_TYPES,
    SEMANTIC_TYPES,
    Catalog,
    Manifest,
    Node,
    config_of,
    meta_of,
    owners_in,
    tags_of,
    unquoted,
)
from lakegraph.sources.dbt.meta import whole_meta
from lakegraph.sources.records import (
    AssetName,
    AssetRecord,
    ColumnPath,
    DatasetRecord,
    EdgeRecord,
    ModelDetails,
)
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS
from lakegraph.sql.types import members_of

MAX_NESTING = 32

_Fields = tuple[Field, ...]
_Tags = dict[ColumnPath, Sequence[str]]


def dataset_records(
    manifest: Manifest, catalog: Catalog, constraints: Constraints, at: datetime
) -> Iterator[DatasetRecord]:
    """Yield a record for each table. The node that builds it wins over a source that names it."""
    ranked = (*manifest.of_type(*BUILT_TYPES), *manifest.of_type("source"))
    for name, nodes in grouped(ranked, lambda node: node.table and node.table.name).items():
        if not name:
            continue
        entries = [node.entry for node in nodes]
        listed = next((catalog[node.unique_id] for node in nodes if node.unique_id in catalog), ())
        columns, column_tags = documented_columns(entries, listed)
        yield DatasetRecord(
            name,
            at,
            description=coerce.first_text(entries, "description"),
            columns=columns,
            has_all_columns=bool(listed),
            tags=coerce.labels(*map(tags_of, entries)),
            column_tags=column_tags,
            owners=list(dict.fromkeys(each for node in nodes for each in _owners(node, manifest))),
            model=_model_details(nodes[0]) if nodes[0].resource_type in BUILT_TYPES else None,
            keys=constraints.keys_of(nodes[0]),
            meta=_meta(entries, listed),
        )


def _meta(entries: list[Json], listed: Sequence[Field]) -> dict[ColumnPath, dict[str, object]]:
    by_path = grouped_pairs([*(((), entry) for entry in entries), *_documented(entries, listed)])
    return {path: meta for path, about in by_path.items() if (meta := whole_meta(about))}


def _owners(node: Node, manifest: Manifest) -> list[Owner]:
    named = owners_in(meta_of(node.entry, "owner"))
    group = coerce.first_label(node.entry.get("group"), config_of(node.entry, "group"))
    owner_of_group = manifest.groups.get(group or "", {}).get("owner")
    return named + owners_in(owner_of_group, OwnerKind.GROUP)


def _model_details(node: Node) -> ModelDetails:
    entry = node.entry
    *folders, _ = re.split(r"[/\\]", coerce.text(entry.get("path")) or "")
    first_folder = folders[:1] if node.resource_type == "model" else []
    return ModelDetails(
        project=coerce.first_label(entry.get("package_name")) or "dbt",
        name=coerce.first_label(entry.get("name"), entry.get("alias")) or node.resource_type,
        materialization=coerce.first_label(config_of(entry, "materialized")),
        layer=coerce.first_label(meta_of(entry, "layer"), first_folder),
    )


class _Documented(NamedTuple):
    path: ColumnPath
    entry: Json


def catalog_columns(catalog: Json) -> dict[str, tuple[Field, ...]]:
    """Return each table's columns by its unique id. A table with no columns is left out."""
    tables = coerce.mapping(catalog.get("sources")) | coerce.mapping(catalog.get("nodes"))
    return {
        unique_id: fields
        for unique_id, table in tables.items()
        if (fields := _listed(coerce.mapping(coerce.mapping(table).get("columns"))))
    }


def documented_columns(entries: list[Json], listed: Sequence[Field]) -> tuple[_Fields, _Tags]:
    """Return the `listed` columns, or else the documented ones, with descriptions, and tags."""
    tags: _Tags = {}
    return _described(listed, _documented(entries, listed), (), tags), tags


def _documented(entries: list[Json], listed: Sequence[Field]) -> list[_Documented]:
    names = {field.name.lower() for field in listed}
    return [
        _Documented(_path(name, column, names), column)
        for entry in entries
        for name, column in _named(coerce.mapping(entry.get("columns"))).items()
    ]


def _named(columns: Json) -> dict[str, Json]:
    return {
        name: column
        for key, column in columns.items()
        if isinstance(column, dict)
        and (name := coerce.text(column.get("name")) or coerce.text(key))
        and len(name) <= MAX_NAME_CHARACTERS
    }


def _listed(columns: Json) -> tuple[Field, ...]:
    named = _named(columns)
    in_order = sorted(named, key=lambda name: _index(named[name]))
    # BigQuery lists each member of a struct as one more column, under a dotted name.
    by_parent = grouped(in_order, lambda name: _parent(name, named))

    def field(name: str, parent: str) -> Field:
        data_type = coerce.text(named[name].get("type"))
        members = tuple(field(member, name) for member in by_parent.get(name, ()))
        return Field(
            name.removeprefix(f"{parent}.") if parent else name,
            data_type,
            comment=coerce.text(named[name].get("comment")),
            members=members or members_of(data_type or ""),
        )

    return tuple(field(name, "") for name in by_parent.get("", ()))


def _index(column: Json) -> float:
    index = column.get("index")
    return index if isinstance(index, int | float) else float("inf")


def _parent(name: str, named: Mapping[str, object]) -> str:
    parent = name.rpartition(".")[0]
    return parent if parent in named and name.count(".") <= MAX_NESTING else ""


def _path(name: str, column: Json, listed_names: set[str]) -> ColumnPath:
    if name.lower() in listed_names:
        return (name,)
    if (bare := unquoted(name)) != name:
        return (bare,)
    parts = tuple(name.split(".", MAX_NESTING))
    return parts if all(parts) and not column.get("quote") else (name,)


def _described(
    listed: Sequence[Field], documented: list[_Documented], parent: ColumnPath, tags: _Tags
) -> _Fields:
    depth = len(parent)
    if not listed:
        spellings = grouped((each.path[depth] for each in documented), str.lower)
        listed = [Field(names[0], None) for names in spellings.values()]
    # Snowflake's catalog is in upper case, and its users document in lower case.
    by_spelling = {field.name.lower(): field.name for field in listed}
    by_spelling |= {field.name: field.name for field in listed}
    by_column = grouped(
        documented,
        lambda each: by_spelling.get(each.path[depth]) or by_spelling.get(each.path[depth].lower()),
    )

    def described(field: Field) -> Field:
        path, about = (*parent, field.name), by_column.get(field.name, ())
        entries = [each.entry for each in about if len(each.path) == len(path)]
        inner = [each for each in about if len(each.path) > len(path)]
        if labels := coerce.labels(*map(tags_of, entries)):
            tags[path] = labels
        return field._replace(
            data_type=field.data_type or coerce.first_text(entries, "data_type"),
            comment=coerce.first_text(entries, "description") or field.comment,
            members=_described(field.members, inner, path, tags) if inner else field.members,
        )

    return tuple(map(described, listed))


def exposure_records(manifest: Manifest, at: datetime) -> Iterator[AssetRecord | EdgeRecord]:
    for exposure in manifest.of_type("exposure"):
        asset = _asset(exposure, at)
        yield asset
        parents = manifest.upstream(exposure, through=SEMANTIC_TYPES).tables
        for origin in dict.fromkeys(parent.table.name for parent in parents if parent.table):
            yield EdgeRecord(origin, asset.name, LineageEdgeKind.FEEDS, Confidence.DECLARED)


def _asset(exposure: Node, at: datetime) -> AssetRecord:
    entry, unique_id = exposure.entry, made_storable(exposure.unique_id)
    subtype = coerce.first_label(entry.get("type"))
    kind = EntityKind.ML_ASSET if (subtype or "").lower() == "ml" else EntityKind.DASHBOARD
    return AssetRecord(
        AssetName(kind, "dbt", unique_id),
        at,
        title=coerce.title(entry.get("label"), entry.get("name"), unique_id) or "",
        subtype=subtype,
        url=coerce.link(entry.get("url")),
        description=coerce.text(entry.get("description")),
        tags=tags_of(entry),
        owners=owners_in(entry.get("owner")),
    )
