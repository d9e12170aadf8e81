"""A dbt project, from the manifest and the catalog that dbt writes."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput, LakegraphError
from lakegraph.model.settings import LocalPath
from lakegraph.model.text import made_storable
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.dbt.artifacts import find_beside, find_manifest, project_of, read_artifact
from lakegraph.sources.dbt.columns import catalog_columns
from lakegraph.sources.dbt.datasets import dataset_records
from lakegraph.sources.dbt.edges import ModelEdges
from lakegraph.sources.dbt.exposures import exposure_records
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Manifest
from lakegraph.sources.dbt.results import checks_records, tests_of
from lakegraph.sources.dbt.uncompiled import UncompiledCode
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.records import EdgeRecord, Record, Snapshot
from lakegraph.sources.table_names import PLATFORM_PATTERN, Namespace, Naming, Platform
from lakegraph.sources.times import read_time

NEWEST_VERSION = 12
LONGEST_SHOWN_ID = 300


class DbtSettings(FileSettings):
    path: LocalPath
    catalog: LocalPath | None = None
    run_results: LocalPath | None = None
    platform: Platform | None = None
    namespace: Namespace | None = None

    def inputs(self) -> list[Path]:
        return [*super().inputs(), *project_of(self.path)]


def read(settings: DbtSettings, context: ReadContext) -> Iterator[Record | Problem]:
    file, reader = settings.path, settings.files(context.limits)
    try:
        file = find_manifest(settings.path)
        version, content = read_artifact(file, "manifest", reader)
        naming = Naming(settings.platform or _adapter(content["metadata"]), settings.namespace)
    except LakegraphError as error:
        yield Problem(str(file), error.message)
        return
    if version > NEWEST_VERSION:
        cause = (
            f"Manifest v{version} is newer than v{NEWEST_VERSION}, and is read as if it were that."
        )
        yield Problem(str(file), cause, part=str(file), is_minor=True)

    catalog: dict[str, tuple[Field, ...]] = {}
    listed_at = None
    if catalog_file := settings.catalog or find_beside(file, "catalog"):
        try:
            listing = read_artifact(catalog_file, "catalog", reader).content
            catalog, listed_at = catalog_columns(listing), _generated_at(listing["metadata"])
        except LakegraphError as error:
            yield Problem(str(catalog_file), error.message, part=str(catalog_file))

    manifest, generated_at = Manifest(content, naming), _generated_at(content["metadata"])
    at = generated_at or datetime.now(UTC)
    # A model may have changed since an older catalog, so its own SQL tells its columns.
    is_stale = listed_at and generated_at and listed_at < generated_at
    changeable = {
        node.unique_id
        for node in manifest.of_type("model", "snapshot")
        if is_stale and node.compiled_sql
    }
    current = {id_: columns for id_, columns in catalog.items() if id_ not in changeable}
    edges, uncompiled = (
        ModelEdges(manifest, current, naming, context),
        UncompiledCode(manifest, naming),
    )
    project = _project(content["metadata"])
    tests = tests_of(manifest)
    declared = grouped(tests, lambda test: test.table)
    for record in dataset_records(manifest, catalog, at):
        names = {test.name for test in declared.get(record.name, ())}
        yield replace(record, part=project, checks=names)
    if results_file := settings.run_results or find_beside(file, "run_results"):
        try:
            results = read_artifact(results_file, "run-results", reader).content
            yield from checks_records(
                tests, results, project, _generated_at(results["metadata"]) or at
            )
        except LakegraphError as error:
            yield Problem(str(results_file), error.message, part=str(results_file))
    for found in (*edges.records(), *uncompiled.statements()):
        qualified = uncompiled.qualified(found) if isinstance(found, EdgeRecord) else found
        yield replace(qualified, part=project)
    yield from (replace(record, part=project) for record in exposure_records(manifest, at))
    yield from _node_problems(file, manifest, edges)
    yield Snapshot(at=generated_at, covers=project)


def _project(metadata: dict[str, Any]) -> str:
    """Every version has the id, which is a digest of the project's name."""
    name = loose.first_label(metadata.get("project_name"))
    digest = name and hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()
    return f"project {digest or loose.first_label(metadata.get('project_id')) or 'unnamed'}"


def _adapter(metadata: dict[str, Any]) -> str:
    adapter = (loose.text(metadata.get("adapter_type")) or "").strip().lower()
    if not PLATFORM_PATTERN.fullmatch(adapter):
        raise BadInput("The manifest does not name its adapter. Set `platform`.")
    return adapter


def _generated_at(metadata: dict[str, Any]) -> datetime | None:
    try:
        return read_time(metadata.get("generated_at"))
    except BadInput:
        return None


def _node_problems(file: Path, manifest: Manifest, edges: ModelEdges) -> Iterator[Problem]:
    def warning(unique_id: str, cause: str) -> Problem:
        # No edge has this part, so the warning holds back no retirement.
        place, table = f"{file}, {_shown(unique_id)}", manifest.nodes[unique_id].table
        return Problem(place, cause, str(file), is_minor=True, about=[table.name] if table else [])

    for unique_id, cause in manifest.refused.items():
        yield Problem(f"{file}, {_shown(unique_id)}", cause)
    for unique_id, cause in edges.unparsed.items():
        yield warning(unique_id, f"{cause} Its edges have no columns.")
    for node in manifest.of_type(*BUILT_TYPES, "exposure"):
        if manifest.has_missing_parent(node):
            yield warning(node.unique_id, "It depends on a node that is disabled or missing.")


def _shown(unique_id: str) -> str:
    return made_storable(unique_id[:LONGEST_SHOWN_ID])


DBT = SourceKind(kind="dbt", settings=DbtSettings, read=read)
