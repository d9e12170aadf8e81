"""Monitors' results, and incidents. Like annotations, they are stored under names."""

from sqlalchemy import Column, Index, UniqueConstraint

from lakegraph.store.column_types import Id, Instant, Json
from lakegraph.store.tables.base import define_table, optional, reference, required

# A row for each name that a certification or a monitor's settings are stored under. Of a dataset's
# rows, only the first is checked.
monitors = define_table(
    "monitors",
    reference("name_id", "names"),
    Column("next_check_at", Instant, nullable=False, index=True),
    optional("checked_at", Instant),
    # Each is a `MonitorStatus` or, if that is unknown, a `MonitorGap`.
    required("freshness"),
    required("volume"),
    optional("expected_at", Instant),
    optional("due_at", Instant),
    optional("last_write", Json),
    optional("verdict", Json),
    # The writes that it learns from, which outlive pruned runs and a log that was cleaned up.
    optional("history", Json),
    # The version and time of the newest commit that was read. It is empty if the log had none.
    optional("last_commit", Json),
    UniqueConstraint("name_id"),
)

incidents = define_table(
    "incidents",
    required("workspace"),
    required("token"),
    # The cause.
    reference("name_id", "names", index=True),
    required("kind"),
    required("state"),
    required("opened_at", Instant),
    optional("closed_at", Instant),
    optional("resolution"),
    # The run that failed. It is no foreign key: an incident outlives its run.
    optional("run_row_id", Id),
    optional("verdict", Json),
    optional("acknowledged_by"),
    optional("acknowledged_at", Instant),
    optional("note"),
    UniqueConstraint("token"),
    Index(None, "workspace", "state"),
)

incident_datasets = define_table(
    "incident_datasets",
    reference("incident_id", "incidents", cascade=True),
    reference("name_id", "names", index=True),
    required("since", Instant),
    optional("ended_at", Instant),
    optional("resolution"),
    UniqueConstraint("incident_id", "name_id"),
)
