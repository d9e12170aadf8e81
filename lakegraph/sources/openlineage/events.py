"""Turns one OpenLineage event into a record.

The fields that identify an event must be valid, or it is refused with the field named. Producers
stray from the specification in all other fields, so those are ignored if they cannot be read.
"""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import Confidence, RunState
from lakegraph.model.paths import folded_path
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.openlineage import facets, lifecycle, run_facets
from lakegraph.sources.openlineage.dbt_relations import without_dbt_relations
from lakegraph.sources.openlineage.lineage_facets import fed_by, upstreams_in, with_lineage_facets
from lakegraph.sources.openlineage.run_facets import INPUT_COUNTS, OUTPUT_COUNTS
from lakegraph.sources.records import (
    ChecksRecord,
    DatasetRecord,
    JobRecord,
    Query,
    Record,
    query_job_name,
)
from lakegraph.sources.required import required_object, required_text, required_time
from lakegraph.sql.fingerprints import fingerprint, without_literals
from lakegraph.sql.lineage.namespace import Namespace, no_columns
from lakegraph.sql.lineage.skimming import salvage_lineage
from lakegraph.sql.syntax import is_own_statement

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

MAX_TARGET_CHARACTERS = 1_000
_QUERY_ID = re.compile(r"\d{8}_\d{6}_\d{5}_[a-z0-9]{5}")
_CREATES = re.compile(r"(?:\s|--.*|/\*(?s:.*?)\*/)*+create\b", re.IGNORECASE)


def read_event(value: object) -> Record | None:
    """Read an event. Returns None for one of the gateway's own statements, such as a preview."""
    event = required_object(value, "An event")
    if event.get("job") is not None:
        return _job_event(event)
    if event.get("dataset") is not None:
        return _dataset(event["dataset"], "dataset", _event_time(event))
    raise BadInput("This is not an OpenLineage event: it has neither `job` nor `dataset`.")


def _job_event(event: Json) -> JobRecord | None:
    name, at = facets.required_name(event["job"], "job"), _event_time(event)
    run = None if event.get("run") is None else required_object(event["run"], "`run`")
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
        run_id=None if run is None else _run_id(run),
        state=STATES[event_type],
        is_start=event_type == "START",
        inputs=[_dataset(*each, at, INPUT_COUNTS) for each in _listed(event, "inputs")],
        outputs=[
            replace(
                _dataset(output, place, at, OUTPUT_COUNTS),
                upstreams=None,
                fed_by=fed_by(output, confidence, is_from_trino=is_from_trino),
            )
            for output, place in _listed(event, "outputs")
        ],
        parent=facets.optional_name(parent.get("job")),
        root=facets.optional_name(coerce.mapping(parent.get("root")).get("job")),
        platform=platform,
        description=facets.text(event["job"], "documentation", "description"),
        sql=sql,
        schedule=facets.schedule_of(run),
        code=facets.code_of(event["job"], run),
        owners=facets.owners_of(event["job"]),
        query=Query(sql, dialect) if sql and len(sql) <= MAX_QUERY_CHARACTERS else None,
        tags=run_facets.tags_by_column(event["job"]).get((), ()),
        parent_run_id=_parent_run_id(parent),
        root_run_id=_parent_run_id(coerce.mapping(parent.get("root"))),
        error=run_facets.error_of(run),
        nominal_times=run_facets.nominal_times(run),
        run_tags=run_facets.tags_by_column(run).get((), ()),
    )
    job = lifecycle.without_partial_overwrites(with_lineage_facets(job, event, confidence), event)
    job = without_dbt_relations(as_query_job(job) if is_query else job)
    reporter, run_id = "/".join(job.name), job.run_id or at.isoformat()
    checks = [
        ChecksRecord(facets.required_name(dataset, place), at, reporter, run_id, found)
        for dataset, place in (*_listed(event, "inputs"), *_listed(event, "outputs"))
        if (found := facets.checks_of(coerce.mapping(dataset)))
    ]
    return replace(job, checks=checks) if checks else job


def _listed(event: Json, key: str) -> list[tuple[object, str]]:
    listed = [] if event.get(key) is None else event[key]
    if not isinstance(listed, list):
        raise BadInput(f"`{key}` must be an array.")
    return [(dataset, f"{key}[{index}]") for index, dataset in enumerate(listed)]


def _dataset(
    dataset: Any, place: str, at: datetime, counts: tuple[tuple[str, str], ...] = ()
) -> DatasetRecord:
    name, volume = facets.required_name(dataset, place), run_facets.volume_of(dataset, counts)
    if not dataset.get("facets"):
        return DatasetRecord(name, at, volume=volume)
    tags = run_facets.tags_by_column(dataset)
    return DatasetRecord(
        name,
        at,
        symlinks=facets.symlinks_of(dataset, name),
        description=facets.text(dataset, "documentation", "description"),
        columns=facets.columns(facets.facet(dataset, "schema")),
        suggested_owners=facets.owners_of(dataset),
        upstreams=upstreams_in(dataset),
        lifecycle=lifecycle.lifecycle_of(dataset, name),
        renamed_from=lifecycle.previous_name(dataset),
        volume=volume,
        tags=tags.get((), ()),
        column_tags={path: names for path, names in tags.items() if path},
    )


def _parent_run_id(parent: Json) -> str | None:
    run_id = coerce.text(coerce.mapping(parent.get("run")).get("runId"))
    return run_id if run_id and len(run_id) <= MAX_RUN_ID_CHARACTERS else None


def _run_id(run: Json) -> str:
    return required_text(run.get("runId"), "run.runId", MAX_RUN_ID_CHARACTERS)


def _event_type(event: Json) -> str:
    event_type = str(event.get("eventType") or "OTHER").strip().upper()
    if event_type not in STATES:
        raise BadInput(f"`eventType` must be one of {', '.join(STATES)}, not {event_type[:40]!r}.")
    return event_type


def _event_time(event: Json) -> datetime:
    return required_time(event.get("eventTime"), "eventTime")


def is_trino_query(job_name: str, event: Json) -> bool:
    """Check whether Trino's listener sent the event."""
    is_query = facets.text(event["job"], "jobType", "jobType") == "QUERY"
    return bool(_QUERY_ID.fullmatch(job_name)) or (is_query and facets.platform(event) == "trino")


def as_query_job(job: JobRecord) -> JobRecord:
    """Redact a Trino query's SQL, and name its job from that: a START event has no datasets."""
    # The listener's schemas have only the columns that the query names.
    creates = bool(_CREATES.match(job.sql or ""))
    inputs = [replace(each, has_all_columns=False) for each in job.inputs]
    outputs = [replace(each, has_all_columns=creates) for each in job.outputs]
    # An error's message can quote the literals.
    job = replace(job, inputs=inputs, outputs=outputs, error=None)
    if not job.sql:
        return job
    if not job.query:
        return replace(job, sql=None)
    # The target is found without parsing, since one parse that timed out would make a second job.
    skimmed = salvage_lineage(job.sql, "trino", Namespace((), no_columns), problem="")
    targets = [flow.target for flow in skimmed.flows]
    target = folded_path(targets[0])[:MAX_TARGET_CHARACTERS] if targets and targets[0] else None
    name = query_job_name(target, fingerprint(job.sql, "trino"))
    return replace(job, name=job.name._replace(name=name), sql=without_literals(job.sql, "trino"))
