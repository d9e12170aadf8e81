"""Annotations, the change log and quality. Like facts, they are stored under a name."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, UniqueConstraint

from lakegraph.store.column_types import Id, Instant, Json
from lakegraph.store.tables.base import define_table, hash_index, optional, reference, required

annotations = define_table(
    "annotations",
    reference("name_id", "names"),
    required("column_path"),
    required("attribute"),
    # The source is empty for a user's edit.
    required("source"),
    required("value", Json),
    required("observed_at", Instant),
    Index(None, "name_id", "attribute"),
)

changes = define_table(
    "changes",
    required("workspace"),
    # Null for a definition, and for what a sync saw.
    Column("name_id", Id, ForeignKey("names.id"), index=True),
    required("column_path"),
    required("urn"),
    required("action"),
    optional("actor"),
    required("at", Instant),
    # A cursor uses this instead of the id, whose gaps would count what the reader may not see.
    required("token"),
    optional("before", Json),
    optional("after", Json),
    UniqueConstraint("token"),
    hash_index("urn"),
)

# Every URN that a name has had, so that old URNs and ids keep resolving.
known_urns = define_table(
    "known_urns", reference("name_id", "names", index=True), required("urn"), hash_index("urn")
)

# A table's quality config is an annotation. This row tracks the work that it causes.
quality_configs = define_table(
    "quality_configs",
    reference("name_id", "names"),
    required("version", Id),
    Column("due_at", Instant, index=True),
    Column("is_exported", Boolean, nullable=False, index=True),
    UniqueConstraint("name_id"),
)

quality_runs = define_table(
    "quality_runs",
    reference("name_id", "names", index=True),
    required("token"),
    # Both are empty for a table's own rules. The second is a digest of the job or project.
    required("source"),
    required("reporter"),
    required("trigger"),
    optional("actor"),
    required("started_at", Instant),
    Column("ended_at", Instant, index=True),
    # A run that has not ended by this time was abandoned.
    optional("deadline_at", Instant),
    Column("is_exported", Boolean, nullable=False, index=True),
    UniqueConstraint("token", "name_id"),
)

quality_results = define_table(
    "quality_results",
    reference("run_id", "quality_runs", index=True, cascade=True),
    reference("name_id", "names"),
    # This is the same in each run, for as long as the rule is unchanged.
    required("key"),
    required("rule_name"),
    required("severity"),
    optional("author"),
    # What a caller must see to be shown the result. Each is [another table's name id or null,
    # column or null].
    required("needs", Json),
    required("status"),
    optional("failed_rows", Id),
    optional("message"),
    optional("detail"),
    optional("ran_as"),
    # True if that user had masks or row filters on what it read. Null if that was not recorded.
    optional("was_restricted", Boolean),
    required("observed_at", Instant),
    required("is_latest", Boolean),
    Index(None, "name_id", "is_latest"),
)
