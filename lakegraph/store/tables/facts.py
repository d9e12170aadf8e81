"""The facts: what each source reported, under the name that it used."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, LargeBinary, UniqueConstraint

from lakegraph.store.column_types import Id, Instant, Json
from lakegraph.store.tables.base import define_table, hash_index, optional, reference, required

names = define_table(
    "names",
    required("workspace"),
    required("kind"),
    required("namespace"),
    required("name"),
    hash_index("name"),
)

name_facts = define_table(
    "name_facts",
    reference("name_id", "names"),
    required("source"),
    required("attribute"),
    required("value", Json),
    required("observed_at", Instant),
    UniqueConstraint("name_id", "attribute", "source"),
)

alias_claims = define_table(
    "alias_claims",
    reference("name_id", "names"),
    reference("alias_id", "names", index=True),
    required("source"),
    required("first_seen_at", Instant),
    required("last_seen_at", Instant),
    UniqueConstraint("name_id", "alias_id", "source"),
)

# Pairs of names that an admin keeps separate, whatever aliases sources claim.
separations = define_table(
    "separations",
    reference("name_id", "names"),
    reference("other_id", "names", index=True),
    UniqueConstraint("name_id", "other_id"),
)

# Statements that a dataset was renamed. `identity/renames.py` decides which of them hold.
renames = define_table(
    "renames",
    reference("name_id", "names"),
    reference("new_id", "names", index=True),
    required("source"),
    required("renamed_at", Instant),
    # False if it came from someone who can read, and so could learn something from its effect.
    required("is_trusted", Boolean),
    UniqueConstraint("name_id", "new_id", "source", "renamed_at"),
)

column_renames = define_table(
    "column_renames",
    reference("name_id", "names", index=True),
    required("source"),
    # Each is a column, then the members inside it.
    required("old_path", Json),
    required("new_path", Json),
    required("renamed_at", Instant),
    required("is_trusted", Boolean),
    # When the old column was known to be gone. Until then the rename moves nothing.
    Column("confirmed_at", Instant, index=True),
)

# The names of deleted entities. A row goes once something newer is reported under its name.
deletions = define_table(
    "deletions",
    reference("name_id", "names"),
    required("deleted_at", Instant),
    UniqueConstraint("name_id"),
)

job_parents = define_table(
    "job_parents",
    reference("name_id", "names"),
    reference("parent_id", "names", index=True),
    required("source"),
    required("is_root", Boolean),
    required("first_seen_at", Instant),
    required("last_seen_at", Instant),
    UniqueConstraint("name_id", "parent_id", "source", "is_root"),
)

# The first run that a parent's name was given with, which may be a run of another name.
parent_runs = define_table(
    "parent_runs",
    reference("name_id", "names"),
    required("source"),
    required("run_id"),
    Index(None, "run_id"),
)

runs = define_table(
    "runs",
    reference("job_id", "names"),
    required("source"),
    required("run_id"),
    # A job's declaration counts as a completed run for the graph, and is not listed as one.
    required("is_declaration", Boolean),
    required("state"),
    optional("started_at", Instant),
    optional("ended_at", Instant),
    required("first_event_at", Instant),
    required("last_event_at", Instant),
    required("inputs", Json),
    required("outputs", Json),
    required("lifecycle", Json),
    # Each output, with the digest of a column lineage that was reported for it.
    required("column_digests", Json),
    required("confidence"),
    # From then on the run says nothing about the job's inputs, and may be pruned.
    optional("superseded_at", Instant),
    # By the store's clock: when its last new event came, or pruning last had to keep it.
    required("aging_since", Instant),
    # By `RunDetail`: when the latest value was reported, in microseconds, and that value.
    optional("details", Json),
    UniqueConstraint("run_id", "job_id", "source"),
    Index(None, "first_event_at"),
    Index(None, "state", "first_event_at"),
    Index(None, "job_id", "superseded_at"),
    Index(None, "job_id", "first_event_at"),
)

# An index of the runs, which `lineage/writing/runs.py` explains. Times are in microseconds.
run_lanes = define_table(
    "run_lanes",
    required("run_row_id", Id),
    required("job_id", Id),
    required("lane", Id),
    required("source"),
    required("is_completed", Boolean),
    # When the run ended or, until it has, its last event.
    required("at", Id),
    required("first_at", Id),
    Index(None, "run_row_id"),
    Index("ix_run_lanes_order", "job_id", "lane", "source", "is_completed", "at", "first_at"),
)

# The watermark of each job and source: runs superseded by this time may have been pruned.
run_horizons = define_table(
    "run_horizons",
    reference("job_id", "names"),
    required("source"),
    required("at", Instant),
    UniqueConstraint("job_id", "source"),
)

# When each run wrote each output. Like a drop, it outlives its run.
writes = define_table(
    "writes",
    required("run_row_id", Id),
    reference("job_id", "names"),
    reference("name_id", "names"),
    required("source"),
    required("first_event_at", Instant),
    required("last_event_at", Instant),
    optional("completed_at", Instant),
    # True if it replaced the whole dataset.
    optional("is_overwrite", Boolean),
    UniqueConstraint("run_row_id", "name_id"),
    Index(None, "name_id", "first_event_at"),
)

drops = define_table(
    "drops",
    reference("name_id", "names"),
    required("source"),
    # The run that did it, if one did. It is no foreign key: a drop outlives its run.
    Column("run_row_id", Id, index=True),
    required("dropped_at", Instant),
    # True if the dataset was gone after it, and not just created anew.
    optional("is_final", Boolean),
    Index(None, "name_id", "dropped_at"),
)

edge_facts = define_table(
    "edge_facts",
    reference("from_id", "names"),
    reference("to_id", "names", index=True),
    required("kind"),
    required("source"),
    # The file or view that declares the edge, where a source has several. It is empty for the edges
    # of runs, and never for those of a defined job.
    required("part"),
    required("confidence"),
    # When it held, as [from, until] in microseconds of event time. An open one ends in null.
    required("intervals", Json),
    required("last_seen_at", Instant),
    optional("last_completed_at", Instant),
    optional("first_overwritten_at", Instant),
    UniqueConstraint("from_id", "to_id", "kind", "source", "part"),
)

# When a job's input held longer than its edge says, because no later run rewrote an output.
kept_inputs = define_table(
    "kept_inputs",
    reference("input_id", "names"),
    reference("job_id", "names"),
    reference("output_id", "names", index=True),
    required("source"),
    required("intervals", Json),
    UniqueConstraint("input_id", "job_id", "output_id", "source"),
)

# One row holds all the column links from one dataset to one target.
column_facts = define_table(
    "column_facts",
    reference("from_id", "names", index=True),
    reference("to_id", "names", index=True),
    Column("job_id", Id, ForeignKey("names.id"), index=True),
    required("source"),
    required("part"),
    # A digest of what a run reported for the output, or of the target's definition.
    required("digest"),
    # Each is [column, target column or null, is indirect].
    required("links", Json),
    required("is_complete", Boolean),
    required("confidence"),
    required("intervals", Json),
    required("is_current", Boolean),
    # For each link in turn: the SQL that makes its target, "" for a plain copy, or null if unknown.
    optional("expressions", Json),
)

suppressions = define_table(
    "suppressions",
    reference("from_id", "names"),
    reference("to_id", "names", index=True),
    required("intervals", Json),
    UniqueConstraint("from_id", "to_id"),
)

# What queries that differ only in their literals have in common. A row never changes.
query_shapes = define_table(
    "query_shapes",
    required("digest"),
    # The text without literals, and its dialect.
    optional("sql"),
    optional("dialect"),
    # Each is [name id, columns or null, whether the query names it].
    required("tables", Json),
    # Pairs of name ids.
    required("joins", Json),
    # The name ids of the tables that it fills.
    required("writes", Json),
    UniqueConstraint("digest"),
)

# For each table that was read: one query, or all those of one shape by one user in one day.
reads = define_table(
    "reads",
    reference("name_id", "names"),
    required("source"),
    # Digests of those queries' identity, and of their user's name.
    required("query"),
    optional("reader"),
    # When the last of them ran.
    required("at", Instant),
    Column("query_count", Id, nullable=False, server_default="1"),
    # Rows that 0.1.0 wrote lack these.
    optional("first_at", Instant),
    optional("reader_name"),
    Column("shape_id", Id, index=True),
    UniqueConstraint("query", "name_id", "source"),
    Index(None, "name_id", "at"),
)

# The ids of the queries in the daily totals, so that a repeat is not counted again.
counted_queries = define_table(
    "counted_queries",
    required("workspace"),
    # What some ids have in common, and a bitmap of the numbers that tell them apart.
    required("series"),
    required("numbers", LargeBinary),
    required("at", Instant),
    UniqueConstraint("series", "workspace"),
)

# For each UTC day, when a source first and last saw a query run in a system.
observed_days = define_table(
    "observed_days",
    required("workspace"),
    required("source"),
    required("namespace"),
    # As `date.toordinal` gives it.
    required("day", Id),
    required("first_at", Instant),
    required("last_at", Instant),
    Index(None, "workspace", "day"),
)

# Statements that name tables and give no edge. `checkChange` lists them.
untraced_statements = define_table(
    "untraced_statements",
    required("workspace"),
    required("source"),
    required("part"),
    required("place"),
    # The job or model that it is in.
    Column("within_id", Id, ForeignKey("names.id")),
    required("cause"),
    required("namespace"),
    # The digest of each name in it that could be a table's, with spaces between.
    required("tables"),
    # The columns that it uses of its one table, if those are known.
    optional("columns", Json),
    # For one from a query log.
    optional("ran_at", Instant),
    Index(None, "workspace", "source"),
)
