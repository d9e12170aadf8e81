"""The `dbt` source: finds the manifest, catalog and run results that dbt writes, and reads them."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput, LakegraphError
from lakegraph.model.settings import LocalPath
from lakegraph.model.text import made_storable
from lakegraph.runtime.files import Files, exists, is_folder
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.dbt.constraints import Constraints
from lakegraph.sources.dbt.datasets import catalog_columns, dataset_records, exposure_records
from lakegraph.sources.dbt.edges import ModelEdges
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Manifest
from lakegraph.sources.dbt.results import checks_records, tests_of
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.problems import error_problem, file_problem
from lakegraph.sources.records import Record, Snapshot
from lakegraph.sources.table_names import PLATFORM_PATTERN, Namespace, Platform, TableNamer
from lakegraph.sources.times import read_time

NEWEST_VERSION = 12
LONGEST_SHOWN_ID = 300

_SCHEMA_ADDRESS = re.compile(r"/([a-z_-]{1,40})/v(\d{1,4})(?:\.json|/|$)")
_KIND_NAMES = {"run-results": "run results", "sources": "source freshness results"}
_MANIFESTS = [f"{folder}manifest.json{end}" for folder in ("", "target/") for end in ("", ".gz")]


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
        naming = TableNamer(
            settings.platform or adapter_of(content["metadata"]), settings.namespace
        )
    except LakegraphError as error:
        yield Problem(str(file), error.message)
        return
    if version > NEWEST_VERSION:
        cause = f"is newer than v{NEWEST_VERSION}, and is read as if it were that."
        yield file_problem(file, f"Manifest v{version} {cause}", is_minor=True)

    catalog: dict[str, tuple[Field, ...]] = {}
    listed_at = None
    if catalog_file := settings.catalog or find_beside(file, "catalog"):
        try:
            _, listing = read_artifact(catalog_file, "catalog", reader)
            catalog, listed_at = catalog_columns(listing), _generated_at(listing["metadata"])
        except LakegraphError as error:
            yield error_problem(catalog_file, error)

    manifest, generated_at = Manifest(content, naming), _generated_at(content["metadata"])
    at = generated_at or datetime.now(UTC)
    # A model may have changed since an older catalog, so its own SQL tells its columns.
    is_stale = listed_at and generated_at and listed_at < generated_at
    models = manifest.of_type("model", "snapshot") if is_stale else ()
    changeable = {node.unique_id for node in models if node.compiled_sql}
    current = {id_: columns for id_, columns in catalog.items() if id_ not in changeable}
    edges = ModelEdges(manifest, current, naming, context)
    project, tests = project_part(content["metadata"]), tests_of(manifest)
    declared = grouped(tests, lambda test: test.table)
    for record in dataset_records(manifest, catalog, Constraints(manifest, naming), at):
        names = {test.name for test in declared.get(record.name, ())}
        yield replace(record, part=project, checks=names)
    if results_file := settings.run_results or find_beside(file, "run_results"):
        try:
            _, results = read_artifact(results_file, "run-results", reader)
            ran_at = _generated_at(results["metadata"]) or at
            yield from checks_records(tests, results, project, ran_at)
        except LakegraphError as error:
            yield error_problem(results_file, error)
    for found in (*edges.records(), *exposure_records(manifest, at)):
        yield replace(found, part=project)
    yield from _node_problems(file, manifest, edges)
    yield Snapshot(at=generated_at, covers=project)


def project_part(metadata: Json) -> str:
    """Return a project's part, from its id: a digest of its name, which every version has."""
    name = coerce.first_label(metadata.get("project_name"))
    digest = name and hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()
    return f"project {digest or coerce.first_label(metadata.get('project_id')) or 'unnamed'}"


def adapter_of(metadata: Json) -> str:
    adapter = (coerce.text(metadata.get("adapter_type")) or "").strip().lower()
    if not PLATFORM_PATTERN.fullmatch(adapter):
        raise BadInput("The manifest does not name its adapter. Set `platform`.")
    return adapter


def _generated_at(metadata: Json) -> datetime | None:
    with suppress(BadInput):
        return read_time(metadata.get("generated_at"))
    return None


def _node_problems(file: Path, manifest: Manifest, edges: ModelEdges) -> Iterator[Problem]:
    def warning(unique_id: str, cause: str) -> Problem:
        # No edge has this part, so the warning keeps nothing from being retired.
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


def holds_dbt(path: Path) -> bool:
    """Tell whether a path is meant as a dbt project, a target folder or a manifest."""
    if not is_folder(path):
        return path.name.lower().removesuffix(".gz").endswith(".json")
    return any(exists(path / name) for name in (*_MANIFESTS, "dbt_project.yml", "compiled"))


def find_manifest(path: Path) -> Path:
    if not is_folder(path):
        return path
    for place in _MANIFESTS:
        if exists(path / place):
            return path / place
    if exists(path / "dbt_project.yml"):
        raise BadInput(
            "This dbt project has no target/manifest.json. "
            "Run `dbt docs generate`, or name the folder that it writes to."
        )
    raise BadInput(
        "This folder is neither a dbt project nor a target folder: it holds no manifest.json. "
        "If the manifest has another name, name the file."
    )


def find_beside(manifest: Path, kind: str) -> Path | None:
    # The matching name comes first, since a folder can hold the files of several projects.
    matching = manifest.name.removesuffix(".gz").replace("manifest", kind)
    names = [name for name in (matching, f"{kind}.json") if kind in name]
    candidates = (manifest.with_name(name + suffix) for name in names for suffix in ("", ".gz"))
    return next((file for file in candidates if file != manifest and exists(file)), None)


def project_of(path: Path) -> list[Path]:
    """Return the project around a manifest or target folder, and the files beside a manifest."""
    folders = [folder for folder in path.parents[:2] if exists(folder / "dbt_project.yml")]
    beside = [] if not path.name else [find_beside(path, k) for k in ("catalog", "run_results")]
    return [*folders[:1], *filter(None, beside)]


def read_artifact(file: Path, kind: str, reader: Files) -> tuple[int, Json]:
    """Read one of dbt's files, and return the version of its schema with its content."""
    content = coerce.mapping(_parse(reader.read_unicode(file)))
    address = coerce.text(coerce.mapping(content.get("metadata")).get("dbt_schema_version"))
    found = _SCHEMA_ADDRESS.search(address or "")
    if not found:
        cause = "`metadata.dbt_schema_version` does not name one"
        raise BadInput(f"This is JSON, but not a dbt {kind}: {cause}.")
    if found[1] != kind:
        raise BadInput(f"This is dbt's {_KIND_NAMES.get(found[1], found[1])} file, not its {kind}.")
    if kind == "run-results":
        if not isinstance(content.get("results"), list):
            raise BadInput("The run results are damaged: `results` must be a JSON array.")
    elif not isinstance(content.get("nodes"), dict):
        raise BadInput(f"The {kind} is damaged: `nodes` must be a JSON object.")
    if not isinstance(content.get("sources") or {}, dict):
        raise BadInput(f"The {kind} is damaged: `sources` must be a JSON object.")
    return int(found[2]), content


def _parse(document: str) -> object:
    document = document.rstrip().removesuffix("\x1a")
    if not document:
        raise BadInput("The file is empty.")
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        where = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        if document.lstrip().startswith("{") and error.msg != "Extra data":
            raise BadInput(f"The JSON is cut short or damaged: {where}.") from None
        raise BadInput(f"This is not one JSON document: {where}.") from None
    except (ValueError, RecursionError):
        raise BadInput("The JSON is nested too deeply, or holds a number too long.") from None


DBT = SourceKind(kind="dbt", settings=DbtSettings, read=read, reads_only_files=lambda _: True)
