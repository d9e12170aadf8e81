"""The tables of the whole installation: its bookkeeping, the topology and the snapshot."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, LargeBinary, UniqueConstraint

from lakegraph.store.column_types import Id, Instant, Json
from lakegraph.store.tables.base import (
    define_table,
    hash_index,
    optional,
    reference,
    required,
    snapshot_columns,
)

installation = define_table(
    "installation", required("key"), required("value"), UniqueConstraint("key")
)

revisions = define_table(
    "revisions", required("name"), required("value", Id), UniqueConstraint("name")
)

# A random token for each of the latest writes that advanced a revision. See `invalidation.py`.
commits = define_table("commits", required("token", Id), Index(None, "token"))

# The ids and URNs of the entities that each of the latest writes changed. Null means all of them.
touches = define_table(
    "touches",
    required("revision", Id),
    optional("entity_keys", Json),
    UniqueConstraint("revision"),
)

leases = define_table(
    "leases",
    required("name"),
    required("holder"),
    required("expires_at", Instant),
    UniqueConstraint("name"),
)

cancellations = define_table(
    "cancellations",
    # A digest of the caller and the request's id.
    required("key"),
    required("at", Instant),
    UniqueConstraint("key"),
)

syncs = define_table(
    "syncs",
    # Empty for an engine.
    required("workspace"),
    required("subject"),
    required("name"),
    required("state"),
    required("finished_at", Instant),
    optional("succeeded_at", Instant),
    required("held_catalogs", Json),
    # What the sync refused or could not resolve, each with the names that its text holds.
    required("remarks", Json),
    # Where a source that reads only changes left off.
    optional("checkpoint", Json),
    UniqueConstraint("workspace", "subject", "name"),
)

connections = define_table(
    "connections",
    required("name"),
    required("kind"),
    required("origin"),
    # The settings without the secrets, which are encrypted together in `sealed`. All three are
    # empty for a connection in the config file.
    required("settings", Json),
    required("secret_keys", Json),
    optional("sealed"),
    # Where lineage producers find it. It is kept here so that names resolve without the encryption
    # key or the provider.
    required("places", Json),
    required("version", Integer),
    UniqueConstraint("name"),
)

engines = define_table(
    "engines",
    required("name"),
    reference("connection_id", "connections"),
    UniqueConstraint("name"),
    UniqueConstraint("connection_id"),
)

catalogs = define_table(
    "catalogs",
    required("name"),
    required("urn"),
    required("platform"),
    required("env"),
    optional("platform_instance"),
    *snapshot_columns(),
    # When a sync last went through it. What appears after the first sync counts as a change.
    optional("synced_at", Instant),
    # These three are null for an engine's own catalog, and for one that was deleted.
    Column("connection_id", Id, ForeignKey("connections.id")),
    optional("table_format"),
    # Who sees what through a direct engine that cannot act as the caller.
    optional("grants", Json),
    UniqueConstraint("name"),
)

bindings = define_table(
    "bindings",
    reference("catalog_id", "catalogs"),
    reference("engine_id", "engines"),
    required("name_in_engine"),
    optional("connector"),
    required("mode"),
    # Stored before the engine is changed, so that nothing is ever made there without a record.
    required("is_ready", Boolean),
    required("reads_rows", Boolean),
    # For a managed binding: the admin's own properties, and a digest of all that the engine was
    # sent.
    optional("properties", Json),
    optional("digest"),
    UniqueConstraint("catalog_id", "engine_id"),
)

targets = define_table(
    "targets",
    required("workspace"),
    reference("catalog_id", "catalogs"),
    reference("binding_id", "bindings"),
    optional("schema_name"),
    required("is_default", Boolean),
    UniqueConstraint("workspace", "catalog_id"),
)

# The tables and columns that engines have listed for each caller. See `visibility_history.py`.
sightings = define_table(
    "sightings",
    required("viewer"),
    required("level"),
    required("seen", LargeBinary),
    required("missed", LargeBinary),
    Column("missed_at", Instant, index=True),
    UniqueConstraint("viewer", "level"),
)

# Each governed tag that a policy engine has, or should have, as it was last compared.
tag_syncs = define_table(
    "tag_syncs",
    required("engine"),
    # A dotted name in lower case, by the engine's own name for the catalog.
    required("resource"),
    required("tag"),
    # Null for a tag that was never confirmed here, and so is not the gateway's to remove.
    optional("is_wanted", Boolean),
    required("since", Instant),
    required("state"),
    optional("problem"),
    optional("applied_at", Instant),
    optional("drift"),
    optional("drifted_at", Instant),
    hash_index("resource"),
)


schemas = define_table(
    "schemas",
    reference("catalog_id", "catalogs"),
    required("name"),
    required("urn"),
    *snapshot_columns(),
    UniqueConstraint("catalog_id", "name"),
    hash_index("urn"),
)

relations = define_table(
    "relations",
    reference("schema_id", "schemas"),
    required("name"),
    required("folded_name"),
    # The lower-cased `schema.table`, which every way of naming a table has in common.
    required("table_key"),
    required("urn"),
    optional("home"),
    optional("relation_type"),
    optional("table_format"),
    required("readability"),
    optional("comment"),
    optional("view_definition"),
    optional("digest"),
    # The version that the service identity described, if its engine has such. See `TableInfo`.
    optional("version"),
    # See `ObjectIds`.
    optional("object_id"),
    optional("column_ids", Json),
    # A digest of its columns' types, by which a table is found under another name.
    optional("types_digest"),
    # See `DeclaredKeys`.
    optional("declared_keys", Json),
    *snapshot_columns(),
    UniqueConstraint("schema_id", "name"),
    Index(None, "folded_name"),
    Index(None, "table_key"),
    Index(None, "urn"),
    Index(None, "object_id"),
    Index(None, "types_digest"),
)

columns = define_table(
    "columns",
    reference("relation_id", "relations"),
    required("name"),
    required("position", Integer),
    optional("data_type"),
    optional("is_nullable", Boolean),
    optional("comment"),
    optional("members", Json),
    required("seen_by_service", Boolean),
    UniqueConstraint("relation_id", "name"),
)

# The columns that tables no longer have. `sightings` refers to each by its old id.
dropped_columns = define_table(
    "dropped_columns",
    required("urn"),
    required("column_id", Id),
    required("name"),
    optional("data_type"),
    hash_index("urn"),
)

# Tables and columns that look like another one under a new name, with nothing to prove it.
likely_renames = define_table(
    "likely_renames",
    required("urn"),
    required("new_urn"),
    # Both are empty for a table.
    required("old_path", Json),
    required("new_path", Json),
    required("found_at", Instant),
    hash_index("urn"),
    hash_index("new_urn"),
)
