"""Turns one OpenLineage event into a record.

The fields that identify an event must be valid, or it is refused with the field named. Producers
stray from the specification in all other fields, so those are read if possible and otherwise
ignored.
"""

from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import Confidence, RunState
from lakegraph.model.text import is_storable
from lakegraph.sources import loose
from lakegraph.sources.openlineage import facets
from lakegraph.sources.openlineage.assertions import checks_of
from lakegraph.sources.openlineage.column_lineage import fed_by
from lakegraph.sources.openlineage.lineage_facet import upstreams_in, with_lineage_facets
from lakegraph.sources.openlineage.queries import as_query_job, is_trino_query
from lakegraph.sources.openlineage.upkeep import code_of, owners_of, schedule_of
from lakegraph.sources.records import (
    ChecksRecord,
    DatasetRecord,
    JobRecord,
    Query,
    Record,
    ReportedName,
    Symlink,
)
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS
from lakegraph.sources.times import MAX_CLOCK_SKEW
from lakegraph.sql.own_statements import is_own_statement

# This is Trino's own limit. Splitting a script has no deadline, so a longer one is not read.
MAX_QUERY_CHARACTERS = 1_000_000
MAX_RUN_ID_CHARACTERS = 250

STATES = {
    "START": RunState.RUNNING,
    "RUNNING": RunState.RUNNING,
    "COMPLETE": RunState.COMPLETED,
    "FAIL": RunState.FAILED,
    "ABORT": RunState.ABORTED,
    "OTHER": RunState.UNKNOWN,
}


def read_event(value: object) -> Record | None:
    """Read an event. Returns None for one of the gateway's own statements, such as a preview."""
    event = _object(value, "An event")
    if event.get("job") is not None:
        return _job_event(event)
    if event.get("dataset") is not None:
        return _dataset(event["dataset"], "dataset", _event_time(event))
    raise BadInput("This is not an OpenLineage event: it has neither `job` nor `dataset`.")


def _job_event(event: dict[str, Any]) -> JobRecord | None:
    name, at = _name(event["job"], "job"), _event_time(event)
    run = None if event.get("run") is None else _object(event["run"], "`run`")
    event_type = _event_type(event)
    parent = facets.facet(run, "parent") or facets.facet(run, "parentRun")
    confidence = Confidence.DECLARED if run is None else Confidence.OBSERVED
    sql = facets.text(event["job"], "sql", "query")
    dialect = facets.text(event["job"], "sql", "dialect")
    is_query, platform = is_trino_query(name.name, event), facets.platform(event)
    if is_query and sql and is_own_statement(sql, None):
        return None
    is_from_trino = is_query or platform == "trino"
    job = JobRecord(
        name,
        at,
        run_id=None if run is None else _text(run.get("runId"), "run.runId", MAX_RUN_ID_CHARACTERS),
        state=STATES[event_type],
        is_start=event_type == "START",
        inputs=[_dataset(*each, at) for each in _listed(event, "inputs")],
        outputs=[
            replace(
                _dataset(output, place, at),
                upstreams=None,
                fed_by=fed_by(output, _optional_name, confidence, is_from_trino=is_from_trino),
            )
            for output, place in _listed(event, "outputs")
        ],
        parent=_optional_name(parent.get("job")),
        root=_optional_name(loose.mapping(parent.get("root")).get("job")),
        platform=platform,
        description=facets.text(event["job"], "documentation", "description"),
        sql=sql,
        schedule=schedule_of(run),
        code=code_of(event["job"], run),
        owners=owners_of(event["job"]),
        query=Query(sql, dialect) if sql and len(sql) <= MAX_QUERY_CHARACTERS else None,
    )
    job = with_lineage_facets(job, event, _optional_name, confidence)
    if is_query:
        job = as_query_job(job)
    reporter, run_id = "/".join(job.name), job.run_id or at.isoformat()
    checks = [
        ChecksRecord(_name(dataset, place), at, reporter, run_id, found)
        for dataset, place in (*_listed(event, "inputs"), *_listed(event, "outputs"))
        if (found := checks_of(loose.mapping(dataset)))
    ]
    return replace(job, checks=checks) if checks else job


def _listed(event: dict[str, Any], key: str) -> list[tuple[object, str]]:
    listed = [] if event.get(key) is None else event[key]
    if not isinstance(listed, list):
        raise BadInput(f"`{key}` must be an array.")
    return [(dataset, f"{key}[{index}]") for index, dataset in enumerate(listed)]


def _dataset(dataset: Any, place: str, at: datetime) -> DatasetRecord:
    name = _name(dataset, place)
    if not dataset.get("facets"):
        return DatasetRecord(name, at)
    lifecycle = facets.text(dataset, "lifecycleStateChange", "lifecycleStateChange")
    identifiers = loose.mappings(facets.facet(dataset, "symlinks").get("identifiers"))
    return DatasetRecord(
        name,
        at,
        symlinks=[
            Symlink(target, is_table=str(identifier.get("type")).upper() == "TABLE")
            for identifier in identifiers
            if (target := _optional_name(identifier)) and target != name
        ],
        description=facets.text(dataset, "documentation", "description"),
        columns=facets.columns(facets.facet(dataset, "schema")),
        suggested_owners=owners_of(dataset),
        upstreams=upstreams_in(dataset, _optional_name),
        is_dropped=None if lifecycle is None else lifecycle.upper() == "DROP",
    )


def _event_type(event: dict[str, Any]) -> str:
    event_type = str(event.get("eventType") or "OTHER").strip().upper()
    if event_type not in STATES:
        raise BadInput(f"`eventType` must be one of {', '.join(STATES)}, not {event_type[:40]!r}.")
    return event_type


def _event_time(event: dict[str, Any]) -> datetime:
    text = _text(event.get("eventTime"), "eventTime", 64)
    try:
        at = datetime.fromisoformat(text.strip().upper())
        at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"`eventTime` must look like 2026-01-31T09:00:00Z, not {text!r}.") from None
    if at > datetime.now(UTC) + MAX_CLOCK_SKEW:
        raise BadInput(f"`eventTime` is more than a day in the future: {text}.")
    if at.year < 1970:
        raise BadInput(f"`eventTime` is before 1970: {text}.")
    return at


def _name(value: object, place: str) -> ReportedName:
    named = value if isinstance(value, dict) else _object(value, f"`{place}`")
    namespace, name = named.get("namespace"), named.get("name")
    check = _cached_name if type(namespace) is type(name) is str else _checked_name
    return check(namespace, name, place)


def _checked_name(namespace: object, name: object, place: str) -> ReportedName:
    return ReportedName(
        facets.without_credentials(_text(namespace, f"{place}.namespace")),
        _text(name, f"{place}.name"),
    )


# Column lineage names the same few datasets for every column.
_cached_name = lru_cache(maxsize=1024)(_checked_name)


def _optional_name(value: object) -> ReportedName | None:
    try:
        return _name(value, "")
    except BadInput:
        return None


def _object(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput(f"{place} must be a JSON object.")
    return value


def _text(value: object, place: str, max_characters: int = MAX_NAME_CHARACTERS) -> str:
    if value is None:
        raise BadInput(f"`{place}` is missing.")
    if not isinstance(value, str) or not value.strip():
        raise BadInput(f"`{place}` must be a string that is not blank.")
    if len(value) > max_characters:
        raise BadInput(f"`{place}` is longer than {max_characters:,} characters.")
    if not is_storable(value):
        raise BadInput(f"`{place}` holds a NUL character, or bytes that are not UTF-8.")
    return value
