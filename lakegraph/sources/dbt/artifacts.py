"""Finds the files that dbt writes, and tells one kind from another."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.runtime.files import Files
from lakegraph.sources.loose import mapping, text

_SCHEMA_ADDRESS = re.compile(r"/([a-z_-]{1,40})/v(\d{1,4})(?:\.json|/|$)")
_KIND_NAMES = {"run-results": "run results", "sources": "source freshness results"}
_MANIFEST_PLACES = (
    "manifest.json",
    "manifest.json.gz",
    "target/manifest.json",
    "target/manifest.json.gz",
)


class Artifact(NamedTuple):
    version: int
    content: dict[str, Any]


def find_manifest(path: Path) -> Path:
    if not _exists(path) or not path.is_dir():
        return path
    for place in _MANIFEST_PLACES:
        if _exists(path / place):
            return path / place
    if _exists(path / "dbt_project.yml"):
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
    candidates = (
        manifest.with_name(name + suffix)
        for name in (matching, f"{kind}.json")
        for suffix in ("", ".gz")
        if kind in name
    )
    return next((file for file in candidates if file != manifest and _exists(file)), None)


def project_of(path: Path) -> list[Path]:
    """The project around a manifest or a target folder, and the files beside a manifest."""
    folders = [folder for folder in path.parents[:2] if _exists(folder / "dbt_project.yml")]
    beside = [] if not path.name else [find_beside(path, k) for k in ("catalog", "run_results")]
    return [*folders[:1], *filter(None, beside)]


def read_artifact(file: Path, kind: str, reader: Files) -> Artifact:
    content = mapping(_parse(reader.read_unicode(file)))
    address = text(mapping(content.get("metadata")).get("dbt_schema_version"))
    found = _SCHEMA_ADDRESS.search(address or "")
    if not found:
        raise BadInput(
            f"This is JSON, but not a dbt {kind}: `metadata.dbt_schema_version` does not name one."
        )
    if found[1] != kind:
        raise BadInput(f"This is dbt's {_KIND_NAMES.get(found[1], found[1])} file, not its {kind}.")
    if kind == "run-results":
        if not isinstance(content.get("results"), list):
            raise BadInput("The run results are damaged: `results` must be a JSON array.")
    elif not isinstance(content.get("nodes"), dict):
        raise BadInput(f"The {kind} is damaged: `nodes` must be a JSON object.")
    if not isinstance(content.get("sources") or {}, dict):
        raise BadInput(f"The {kind} is damaged: `sources` must be a JSON object.")
    return Artifact(int(found[2]), content)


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


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
