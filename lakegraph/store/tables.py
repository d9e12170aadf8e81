"""The store's tables, layer by layer. docs/architecture.md says how the layers relate."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
)
from sqlalchemy.schema import SchemaItem

from lakegraph.store.column_types import Id, Instant, Json, SortedText

# The `workspace` value of a row that belongs to the whole installation.
EVERY_WORKSPACE = ""

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _table(name: str, *items: SchemaItem) -> Table:
    # Without AUTOINCREMENT SQLite reuses an id, and a cached visibility would show the newcomer.
    return Table(
        name, metadata, Column("id", Id, primary_key=True), *items, sqlite_autoincrement=True
    )


def _required(name: str, type_: Any = SortedText) -> Column[Any]:
    return Column(name, type_, nullable=False)


def _optional(name: str, type_: Any = SortedText) -> Column[Any]:
    return Column(name, type_)


def _link(name: str, table: str, *, index: bool = False, cascade: bool = False) -> Column[Any]:
    key = ForeignKey(f"{table}.id", ondelete="CASCADE" if cascade else None)
    return Column(name, Id, key, nullable=False, index=index)


def _lookup(column: str) -> Index:
    # A PostgreSQL B-tree refuses values over about 2,700 bytes, and reported names can be longer.
    return Index(None, column, postgresql_using="hash")


def _snapshot_columns() -> list[Column[Any]]:
    return [
        # The snapshot revision at which the row, or the list of its children, last changed.
        _required("revision", Id),
        # False for what was listed only for callers: its absence from a sync then proves nothing.
        _required("seen_by_service", Boolean),
        _optional("removed_at", Instant),
    ]


# The installation

installation = _table("installation", _required("key"), _required("value"), UniqueConstraint("key"))

revisions = _table("revisions", _required("name"), _required("value", Id), UniqueConstraint("name"))

# A random token for each of the latest writes that advanced a revision. See `store/commits.py`.
commits = _table("commits", _required("token", Id), Index(None, "token"))

leases = _table(
    "leases",
    _required("name"),
    _required("holder"),
    _required("expires_at", Instant),
    UniqueConstraint("name"),
)

cancellations = _table(
    "cancellations",
    # A digest of the caller and the request's id.
    _required("key"),
    _required("at", Instant),
    UniqueConstraint("key"),
)

syncs = _table(
    "syncs",
    # Empty for an engine.
    _required("workspace"),
    _required("subject"),
    _required("name"),
    _required("state"),
    _required("finished_at", Instant),
    _optional("succeeded_at", Instant),
    _required("held_catalogs", Json),
    # What the sync refused or could not resolve, each with the names that its text holds.
    _required("remarks", Json),
    # Where a source that reads only changes left off.
    _optional("checkpoint", Json),
    UniqueConstraint("workspace", "subject", "name"),
)

connections = _table(
    "connections",
    _required("name"),
    _required("kind"),
    _required("origin"),
    # The settings without the secrets, which are encrypted together in `sealed`. All three are
    # empty for a connection in the config file.
    _required("settings", Json),
    _required("secret_keys", Json),
    _optional("sealed"),
    # Where lineage producers find it. It is kept here so that names resolve without the encryption
    # key or the provider.
    _required("places", Json),
    _required("version", Integer),
    UniqueConstraint("name"),
)

engines = _table(
    "engines",
    _required("name"),
    _link("connection_id", "connections"),
    UniqueConstraint("name"),
    UniqueConstraint("connection_id"),
)

catalogs = _table(
    "catalogs",
    _required("name"),
    _required("urn"),
    _required("platform"),
    _required("env"),
    _optional("platform_instance"),
    *_snapshot_columns(),
    # When a sync last went through it. What appears after the first sync counts as a change.
    _optional("synced_at", Instant),
    # These three are null for an engine's own catalog, and for one that was deleted.
    Column("connection_id", Id, ForeignKey("connections.id")),
    _optional("table_format"),
    # Who sees what through a direct engine that cannot act as the caller.
    _optional("grants", Json),
    UniqueConstraint("name"),
)

bindings = _table(
    "bindings",
    _link("catalog_id", "catalogs"),
    _link("engine_id", "engines"),
    _required("name_in_engine"),
    _optional("connector"),
    _required("mode"),
    # Stored before the engine is changed, so that nothing is ever made there without a record.
    _required("is_ready", Boolean),
    _required("reads_rows", Boolean),
    # For a managed binding: the admin's own properties, and a digest of all that the engine was
    # sent.
    _optional("properties", Json),
    _optional("digest"),
    UniqueConstraint("catalog_id", "engine_id"),
)

targets = _table(
    "targets",
    _required("workspace"),
    _link("catalog_id", "catalogs"),
    _link("binding_id", "bindings"),
    _optional("schema_name"),
    _required("is_default", Boolean),
    UniqueConstraint("workspace", "catalog_id"),
)

# A workspace's configuration

sources = _table(
    "sources",
    _required("workspace"),
    _required("name"),
    _required("kind"),
    _required("origin"),
    _required("settings", Json),
    UniqueConstraint("workspace", "name"),
)

workspace_values = _table(
    "workspace_values",
    _required("workspace"),
    _required("key"),
    _required("value"),
    UniqueConstraint("workspace", "key"),
)

# The users who have posted lineage, or have saved a source that reads a server.
posters = _table("posters", _required("person"), UniqueConstraint("person"))

audit_entries = _table(
    "audit_entries",
    _required("workspace"),
    _required("action"),
    _required("actor"),
    _required("at", Instant),
    _optional("before", Json),
    _optional("after", Json),
    Index(None, "workspace", "id"),
)

# The snapshot

schemas = _table(
    "schemas",
    _link("catalog_id", "catalogs"),
    _required("name"),
    _required("urn"),
    *_snapshot_columns(),
    UniqueConstraint("catalog_id", "name"),
    _lookup("urn"),
)

relations = _table(
    "relations",
    _link("schema_id", "schemas"),
    _required("name"),
    _required("folded_name"),
    # The lower-cased `schema.table`, which every way of naming a table has in common.
    _required("table_key"),
    _required("urn"),
    _optional("home"),
    _optional("relation_type"),
    _optional("table_format"),
    _required("readability"),
    _optional("comment"),
    _optional("view_definition"),
    _optional("digest"),
    *_snapshot_columns(),
    UniqueConstraint("schema_id", "name"),
    Index(None, "folded_name"),
    Index(None, "table_key"),
    Index(None, "urn"),
)

columns = _table(
    "columns",
    _link("relation_id", "relations"),
    _required("name"),
    _required("position", Integer),
    _optional("data_type"),
    _optional("is_nullable", Boolean),
    _optional("comment"),
    _optional("members", Json),
    _required("seen_by_service", Boolean),
    UniqueConstraint("relation_id", "name"),
)

# The columns that tables no longer have. `sightings` refers to each by its old id.
dropped_columns = _table(
    "dropped_columns",
    _required("urn"),
    _required("column_id", Id),
    _required("name"),
    _optional("data_type"),
    _lookup("urn"),
)

# Facts: what each source reported, under the name that it used

names = _table(
    "names",
    _required("workspace"),
    _required("kind"),
    _required("namespace"),
    _required("name"),
    _lookup("name"),
)

name_facts = _table(
    "name_facts",
    _link("name_id", "names"),
    _required("source"),
    _required("attribute"),
    _required("value", Json),
    _required("observed_at", Instant),
    UniqueConstraint("name_id", "attribute", "source"),
)

alias_claims = _table(
    "alias_claims",
    _link("name_id", "names"),
    _link("alias_id", "names", index=True),
    _required("source"),
    _required("first_seen_at", Instant),
    _required("last_seen_at", Instant),
    UniqueConstraint("name_id", "alias_id", "source"),
)

# Pairs of names that an admin keeps separate, whatever aliases sources claim.
separations = _table(
    "separations",
    _link("name_id", "names"),
    _link("other_id", "names", index=True),
    UniqueConstraint("name_id", "other_id"),
)

job_parents = _table(
    "job_parents",
    _link("name_id", "names"),
    _link("parent_id", "names", index=True),
    _required("source"),
    _required("is_root", Boolean),
    _required("first_seen_at", Instant),
    _required("last_seen_at", Instant),
    UniqueConstraint("name_id", "parent_id", "source", "is_root"),
)

runs = _table(
    "runs",
    _link("job_id", "names"),
    _required("source"),
    _required("run_id"),
    # A job's declaration counts as a completed run for the graph, and is not listed as one.
    _required("is_declaration", Boolean),
    _required("state"),
    _optional("started_at", Instant),
    _optional("ended_at", Instant),
    _required("first_event_at", Instant),
    _required("last_event_at", Instant),
    _required("inputs", Json),
    _required("outputs", Json),
    _required("lifecycle", Json),
    # Each output, with the digest of a column lineage that was reported for it.
    _required("column_digests", Json),
    _required("confidence"),
    # From then on the run says nothing about the job's inputs, and may be pruned.
    _optional("superseded_at", Instant),
    # By the store's clock: when its last new event came, or pruning last had to keep it.
    _required("aging_since", Instant),
    UniqueConstraint("run_id", "job_id", "source"),
    Index(None, "job_id", "superseded_at"),
    Index(None, "job_id", "first_event_at"),
)

# For each job and source: runs that were superseded by this time may have been pruned.
run_horizons = _table(
    "run_horizons",
    _link("job_id", "names"),
    _required("source"),
    _required("at", Instant),
    UniqueConstraint("job_id", "source"),
)

# When each run wrote each output. Like a drop, it outlives its run.
writes = _table(
    "writes",
    _required("run_row_id", Id),
    _link("job_id", "names"),
    _link("name_id", "names"),
    _required("source"),
    _required("first_event_at", Instant),
    _required("last_event_at", Instant),
    _optional("completed_at", Instant),
    UniqueConstraint("run_row_id", "name_id"),
    Index(None, "name_id", "first_event_at"),
)

drops = _table(
    "drops",
    _link("name_id", "names", index=True),
    _required("source"),
    # The run that did it, if one did. It is no foreign key: a drop outlives its run.
    Column("run_row_id", Id, index=True),
    _required("dropped_at", Instant),
)

edge_facts = _table(
    "edge_facts",
    _link("from_id", "names"),
    _link("to_id", "names", index=True),
    _required("kind"),
    _required("source"),
    # The file or view that declares the edge, where a source has several. It is empty for the edges
    # of runs, and never for those of a defined job.
    _required("part"),
    _required("confidence"),
    # When it held, as [from, until] in microseconds of event time. An open one ends in null.
    _required("intervals", Json),
    # For an input: each output because of which the edge held longer, with those intervals.
    _optional("kept_for", Json),
    _required("last_seen_at", Instant),
    _optional("last_completed_at", Instant),
    UniqueConstraint("from_id", "to_id", "kind", "source", "part"),
)

# One row holds all the column links from one dataset to one target.
column_facts = _table(
    "column_facts",
    _link("from_id", "names", index=True),
    _link("to_id", "names", index=True),
    Column("job_id", Id, ForeignKey("names.id"), index=True),
    _required("source"),
    _required("part"),
    # A digest of what a run reported for the output, or of the target's definition.
    _required("digest"),
    # Each is [column, target column or null, is indirect].
    _required("links", Json),
    _required("is_complete", Boolean),
    _required("confidence"),
    _required("intervals", Json),
    _required("is_current", Boolean),
)

suppressions = _table(
    "suppressions",
    _link("from_id", "names"),
    _link("to_id", "names", index=True),
    _required("intervals", Json),
    UniqueConstraint("from_id", "to_id"),
)

reads = _table(
    "reads",
    _link("name_id", "names"),
    _required("source"),
    # The query and its reader are digests, since they are only ever counted.
    _required("query"),
    _optional("reader"),
    _required("at", Instant),
    UniqueConstraint("query", "name_id", "source"),
    Index(None, "name_id", "at"),
)

# Statements that name tables and give no edge. `checkChange` lists them.
untraced_statements = _table(
    "untraced_statements",
    _required("workspace"),
    _required("source"),
    _required("part"),
    _required("place"),
    # The job or model that it is in.
    Column("within_id", Id, ForeignKey("names.id")),
    _required("cause"),
    _required("namespace"),
    # The digest of each name in it that could be a table's, with spaces between.
    _required("tables"),
    # The columns that it uses of its one table, if those are known.
    _optional("columns", Json),
    # For one from a query log.
    _optional("ran_at", Instant),
    Index(None, "workspace", "source"),
)

# Annotations

annotations = _table(
    "annotations",
    _link("name_id", "names"),
    _required("column_path"),
    _required("attribute"),
    # The source is empty for a user's edit.
    _required("source"),
    _required("value", Json),
    _required("observed_at", Instant),
    Index(None, "name_id", "attribute"),
)

changes = _table(
    "changes",
    _required("workspace"),
    # Null for a definition, and for what a sync saw.
    Column("name_id", Id, ForeignKey("names.id"), index=True),
    _required("column_path"),
    _required("urn"),
    _required("action"),
    _optional("actor"),
    _required("at", Instant),
    # A cursor uses this instead of the id, whose gaps would count what the reader may not see.
    _required("token"),
    _optional("before", Json),
    _optional("after", Json),
    UniqueConstraint("token"),
    _lookup("urn"),
)

definitions = _table(
    "definitions",
    _required("workspace"),
    _required("kind"),
    _required("key"),
    _required("details", Json),
    # The source that defined it, or empty once a user has saved it.
    _required("source"),
    # Entities keep referring to a removed definition, and show it again if its name is saved anew.
    _required("is_removed", Boolean),
    UniqueConstraint("workspace", "key"),
)

contacts = _table(
    "contacts",
    _required("workspace"),
    _required("owner"),
    _required("ways", Json),
    UniqueConstraint("workspace", "owner"),
)

recent_views = _table(
    "recent_views",
    _required("person"),
    # Each is [URN, instant], the latest first.
    _required("views", Json),
    UniqueConstraint("person"),
)

sightings = _table(
    "sightings",
    _required("viewer"),
    _required("level"),
    _required("seen", LargeBinary),
    _required("missed", LargeBinary),
    Column("missed_at", Instant, index=True),
    UniqueConstraint("viewer", "level"),
)

notices = _table(
    "notices",
    _required("token"),
    _required("sender"),
    _required("sent_at", Instant),
    _required("restricted_count", Integer),
    _required("unowned_count", Integer),
    _required("truncated", Boolean),
    UniqueConstraint("token"),
)

deliveries = _table(
    "deliveries",
    _link("notice_id", "notices", index=True, cascade=True),
    _required("token"),
    _required("webhook"),
    _required("owner"),
    _required("body"),
    _required("state"),
    _required("attempts", Integer),
    Column("due_at", Instant, index=True),
    _optional("problem"),
)

# Governance

access_requests = _table(
    "access_requests",
    _required("token"),
    _required("workspace"),
    _required("person"),
    _required("requester"),
    _required("asked_for"),
    # The reference is resolved only when someone reads the request, and as that reader. It is null
    # for a node that is no table.
    _optional("ref", Json),
    _required("reason"),
    _required("requested_at", Instant),
    _required("state"),
    _optional("decided_by"),
    _optional("decided_at", Instant),
    _optional("note"),
    _optional("problem"),
    UniqueConstraint("token"),
    Index(None, "person"),
    Index(None, "workspace", "state"),
)

# Each governed tag that a policy engine has, or should have, as it was last compared.
tag_syncs = _table(
    "tag_syncs",
    _required("engine"),
    # A dotted name in lower case, by the engine's own name for the catalog.
    _required("resource"),
    _required("tag"),
    # Null for a tag that was never confirmed here, and so is not the gateway's to remove.
    _optional("is_wanted", Boolean),
    _required("since", Instant),
    _required("state"),
    _optional("problem"),
    _optional("applied_at", Instant),
    _optional("drift"),
    _optional("drifted_at", Instant),
    _lookup("resource"),
)

# Every URN that a name has had, so that old URNs and ids keep resolving.
known_urns = _table(
    "known_urns", _link("name_id", "names", index=True), _required("urn"), _lookup("urn")
)

# Quality. A table's config is an annotation, and has a row here for the work that it causes.

quality_configs = _table(
    "quality_configs",
    _link("name_id", "names"),
    _required("version", Id),
    Column("due_at", Instant, index=True),
    Column("is_exported", Boolean, nullable=False, index=True),
    UniqueConstraint("name_id"),
)

quality_runs = _table(
    "quality_runs",
    _link("name_id", "names", index=True),
    _required("token"),
    # Both are empty for a table's own rules. The second is a digest of the job or project.
    _required("source"),
    _required("reporter"),
    _required("trigger"),
    _optional("actor"),
    _required("started_at", Instant),
    Column("ended_at", Instant, index=True),
    # A run that has not ended by this time was abandoned.
    _optional("deadline_at", Instant),
    Column("is_exported", Boolean, nullable=False, index=True),
    UniqueConstraint("token", "name_id"),
)

quality_results = _table(
    "quality_results",
    _link("run_id", "quality_runs", index=True, cascade=True),
    _link("name_id", "names"),
    # This is the same in each run, for as long as the rule is unchanged.
    _required("key"),
    _required("rule_name"),
    _required("severity"),
    _optional("author"),
    # What a caller must see to be shown the result. Each is [another table's name id or null,
    # column or null].
    _required("needs", Json),
    _required("status"),
    _optional("failed_rows", Id),
    _optional("message"),
    _optional("detail"),
    _optional("ran_as"),
    # True if that user had masks or row filters on what it read. Null if that was not recorded.
    _optional("was_restricted", Boolean),
    _required("observed_at", Instant),
    _required("is_latest", Boolean),
    Index(None, "name_id", "is_latest"),
)

# Derived: rebuilt from the layers above at any time

entities = _table(
    "entities",
    _required("workspace"),
    _required("kind"),
    _required("urn"),
    # Its best name, which edits are stored under.
    _link("name_id", "names"),
    _required("platform"),
    _required("name"),
    _required("qualified_name"),
    # An engine decides who sees it, whether or not it matches a table.
    _required("is_governed", Boolean),
    # False for a catalog object that has only been annotated.
    _required("is_reported", Boolean),
    # The sources that listed it no longer do, and no edge keeps it. Past graphs still show it.
    _required("is_removed", Boolean),
    _optional("catalog_name"),
    _optional("schema_name"),
    _optional("table_name"),
    Column("flow_id", Id, ForeignKey("entities.id", ondelete="SET NULL"), index=True),
    _lookup("urn"),
    Index(None, "workspace", "kind"),
)

entity_names = _table(
    "entity_names",
    _link("name_id", "names"),
    _link("entity_id", "entities", index=True, cascade=True),
    # The URN that the name would have with no alias.
    _required("own_urn"),
    _optional("table_key"),
    _optional("spelling"),
    _optional("reason"),
    UniqueConstraint("name_id", "entity_id"),
    _lookup("own_urn"),
    _lookup("table_key"),
    _lookup("spelling"),
)

# The ids and URNs of the entities that each of the latest writes changed. Null means all of them.
touches = _table(
    "touches",
    _required("revision", Id),
    _optional("entity_keys", Json),
    UniqueConstraint("revision"),
)

edges = _table(
    "edges",
    _link("from_id", "entities", cascade=True),
    _link("to_id", "entities", index=True, cascade=True),
    _required("kind"),
    _required("is_current", Boolean),
    _required("sources", Json),
    _required("confidence"),
    _required("last_seen_at", Instant),
    UniqueConstraint("from_id", "to_id", "kind"),
)

# The URNs and name ids that writes have queued for the search index.
search_backlog = _table(
    "search_backlog", _required("is_activity", Boolean), _required("subjects", Json)
)

# The terms that each document is indexed under, so that a change writes only the difference.
search_entries = _table(
    "search_entries",
    _required("document", Id),
    _required("workspace"),
    # Usage, writes and checks change often, and are indexed without reading any text.
    _required("is_activity", Boolean),
    _required("urn"),
    _required("terms", Json),
    UniqueConstraint("document", "workspace", "is_activity"),
    _lookup("urn"),
)

search_postings = _table(
    "search_postings",
    _required("workspace"),
    _required("term"),
    _required("block", Integer),
    _required("documents", LargeBinary),
    UniqueConstraint("workspace", "term", "block"),
)
