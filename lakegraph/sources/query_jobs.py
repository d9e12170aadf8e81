"""Names the jobs that represent SQL queries."""

import re


def query_job_name(target: str | None, fingerprint: str) -> str:
    """Return the job name that is shared by all queries which differ only in their literals."""
    return f"{target or 'query'}#{fingerprint}"


def is_query_job(name: str) -> bool:
    return re.search(r"#[0-9a-f]{12}$", name) is not None
