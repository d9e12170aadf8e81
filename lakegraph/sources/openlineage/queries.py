"""Groups the events of Trino's listener, which names a job after each query, into stable jobs."""

import re
from dataclasses import replace
from typing import Any

from lakegraph.model.paths import folded_path
from lakegraph.sources.openlineage import facets
from lakegraph.sources.query_jobs import query_job_name
from lakegraph.sources.records import JobRecord
from lakegraph.sql.fingerprints import fingerprint, without_literals
from lakegraph.sql.lineage.extractor import no_columns
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.skimming import salvage_lineage

MAX_TARGET_CHARACTERS = 1_000
_QUERY_ID = re.compile(r"\d{8}_\d{6}_\d{5}_[a-z0-9]{5}")
_CREATES = re.compile(r"(?:\s|--.*|/\*(?s:.*?)\*/)*+create\b", re.IGNORECASE)


def is_trino_query(job_name: str, event: dict[str, Any]) -> bool:
    """Check whether Trino's listener sent the event."""
    is_query = facets.text(event["job"], "jobType", "jobType") == "QUERY"
    return bool(_QUERY_ID.fullmatch(job_name)) or (is_query and facets.platform(event) == "trino")


def as_query_job(job: JobRecord) -> JobRecord:
    """Rename a Trino query's job after its target and fingerprint, and redact its SQL.

    The name comes from the SQL alone, since a query's START event has no datasets.
    """
    # The listener's schemas have only the columns that the query names.
    job = replace(
        job,
        inputs=[replace(each, has_all_columns=False) for each in job.inputs],
        outputs=[
            replace(each, has_all_columns=bool(_CREATES.match(job.sql or "")))
            for each in job.outputs
        ],
    )
    if not job.sql:
        return job
    if not job.query:
        return replace(job, sql=None)
    # The target is found without parsing: a parse that timed out even once would create a second
    # job.
    skimmed = salvage_lineage(job.sql, "trino", Namespace((), no_columns), problem="")
    targets = [flow.target for flow in skimmed.flows]
    target = folded_path(targets[0])[:MAX_TARGET_CHARACTERS] if targets and targets[0] else None
    name = query_job_name(target, fingerprint(job.sql, "trino"))
    return replace(job, name=job.name._replace(name=name), sql=without_literals(job.sql, "trino"))
