"""Reads what a commit did, from the fields that Delta's and Iceberg's writers record."""

import re
from collections.abc import Mapping
from typing import Any

from lakegraph.model.table_data import CommitDetails

_DELTA_WRITES = re.compile(
    r"WRITE|STREAMING UPDATE|MERGE|UPDATE|COPY INTO|RESTORE|CLONE|CONVERT|.* AS SELECT"
)
_DELTA_DELETIONS = ("DELETE", "TRUNCATE")
# Spark's names for the rows that an operation wrote, and those of `deltalake`. The first that a
# commit has are added up.
_DELTA_METRICS = (
    ("numTargetRowsInserted", "numTargetRowsUpdated"),
    ("num_target_rows_inserted", "num_target_rows_updated"),
    ("numOutputRows",),
    ("num_added_rows",),
)
# The fields of a snapshot's summary that are used.
ICEBERG_FIELDS = ("trino_query_id", "added-records", "total-records", "total-position-deletes")
_COUNT = re.compile(r"[0-9]{1,18}")
_QUERY_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


def delta_details(operation: str | None, query_id: object, metrics: Any) -> CommitDetails | None:
    """Return None for a commit that changes no rows, such as OPTIMIZE or ADD COLUMNS."""
    if operation in _DELTA_DELETIONS:
        return CommitDetails(_query_id(query_id), is_deletion=True)
    if operation and not _DELTA_WRITES.fullmatch(operation):
        return None
    given = metrics if isinstance(metrics, dict) else {}
    names = next((names for names in _DELTA_METRICS if names[0] in given), ())
    counts = [count for name in names if (count := _count(given.get(name))) is not None]
    return CommitDetails(_query_id(query_id), sum(counts) if counts else None)


def iceberg_details(operation: str | None, summary: Mapping[str, Any]) -> CommitDetails | None:
    """Return None for a snapshot that only rewrites files."""
    if operation == "replace":
        return None
    added, total = _count(summary.get("added-records")), _count(summary.get("total-records"))
    is_deletion = operation == "delete" or (operation == "overwrite" and not added)
    if total is not None:
        # A summary leaves out a count of zero, and its total includes rows that delete files hide.
        added = added or 0
        total = max(0, total - (_count(summary.get("total-position-deletes")) or 0))
    query_id = _query_id(summary.get("trino_query_id"))
    return CommitDetails(query_id, None if is_deletion else added, total, is_deletion)


def _count(value: object) -> int | None:
    return int(str(value)) if _COUNT.fullmatch(str(value)) else None


def _query_id(value: object) -> str | None:
    return value if isinstance(value, str) and _QUERY_ID.fullmatch(value) else None
