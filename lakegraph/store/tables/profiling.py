"""Column profiles, and their schedules."""

from sqlalchemy import Boolean, Column, UniqueConstraint

from lakegraph.store.column_types import Id, Instant, Json
from lakegraph.store.tables.base import define_table, optional, reference, required

profiles = define_table(
    "profiles",
    reference("name_id", "names", index=True),
    required("token"),
    required("trigger"),
    # Who asked for it, or saved its schedule.
    required("author"),
    required("ran_as"),
    required("status"),
    optional("message"),
    required("started_at", Instant),
    Column("ended_at", Instant, index=True),
    # A profile that has not ended by this time was abandoned.
    required("deadline_at", Instant),
    optional("row_count", Id),
    required("truncated", Boolean),
    required("options", Json),
    # Each is [the column's parts, whether it was read with no mask and no row filter].
    required("columns", Json),
    # One object for each of `columns`.
    required("statistics", Json),
    UniqueConstraint("token"),
)

profile_schedules = define_table(
    "profile_schedules",
    reference("name_id", "names"),
    required("schedule"),
    required("options", Json),
    # The user who saved it, with their roles and groups.
    required("author", Json),
    required("saved_at", Instant),
    Column("due_at", Instant, index=True),
    UniqueConstraint("name_id"),
)
