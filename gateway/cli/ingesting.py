"""The parts of `lakegraph ingest` that need no store: its settings, its upload and its summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gateway.cli.console import err, out
from lakegraph.model.errors import BadInput
from lakegraph.model.health import SyncReport, SyncState
from lakegraph.model.paths import split_name
from lakegraph.model.settings import parsed_value
from lakegraph.model.text import label, made_storable
from lakegraph.runtime.plugins import validate_section
from lakegraph.sources.contract import SourceSettings
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.sources.uploads import pack

STYLES = {SyncState.SUCCEEDED: "green", SyncState.HELD: "yellow", SyncState.FAILED: "red"}
UPLOAD_SECONDS = 3_600


def assigned_values(assignments: Sequence[str]) -> dict[str, Any]:
    """Read each `--set KEY=VALUE`."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, is_assigned, text = assignment.partition("=")
        if not is_assigned:
            raise BadInput(f"--set takes KEY=VALUE, not {assignment!r}.")
        *sections, key = split_name(key)
        table = values
        for section in sections:
            if not isinstance(table := table.setdefault(section, {}), dict):
                raise BadInput(f"--set {assignment!r}: `{section}` is not a section.")
        table[key] = parsed_value(text)
    return values


def source_settings(
    kind: str, path: Path, workspace: str, assigned: Mapping[str, Any]
) -> SourceSettings:
    values = {"kind": kind, "path": path, "workspace": workspace, **assigned}
    SOURCE_KINDS.load(kind)
    try:
        settings: SourceSettings = validate_section(SOURCE_KINDS, values, Path())
    except BadInput as error:
        raise BadInput(f"{error.message}\nA setting is given as --set KEY=VALUE.") from None
    return settings


def upload(
    url: str, name: str, sources: Sequence[SourceSettings], assigned: Mapping[str, Any]
) -> bool:
    from gateway.cli.remote import connected

    with connected(url, UPLOAD_SECONDS) as client:
        name = label(name, ["name"])
        reply = client.upload(sources[0].kind, name, pack(sources, assigned))
    return summarize(name, SyncReport(reply["counts"], reply["failures"], reply["warnings"]))


def summarize(name: str, report: SyncReport) -> bool:
    for line in (*report.failures, *report.warnings):
        err.print(made_storable(line))
    for catalog, tables in report.held.items():
        err.print(
            f"{catalog}: {tables} tables are no longer listed, which can be a fault. "
            f"If they are really gone: lakegraph sync {name} --accept-removals"
        )
    counts = report.counts | ({"problems": len(report.failures)} if report.failures else {})
    details = ", ".join(f"{what}: {amount:,}" for what, amount in counts.items())
    out.print(f"{name} {report.state.lower()}. {details.capitalize()}", style=STYLES[report.state])
    return report.state is SyncState.SUCCEEDED
