"""The entities, their edges and the search index, which can be rebuilt from the other layers."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, LargeBinary, UniqueConstraint

from lakegraph.store.column_types import Id, Instant, Json
from lakegraph.store.tables.base import (
    define_table,
    hash_index,
    optional,
    reference,
    required,
)

entities = define_table(
    "entities",
    required("workspace"),
    required("kind"),
    required("urn"),
    # Its best name, which edits are stored under.
    reference("name_id", "names"),
    required("platform"),
    required("name"),
    required("qualified_name"),
    # An engine decides who sees it, whether or not it matches a table.
    required("is_governed", Boolean),
    # False for a catalog object that has only been annotated.
    required("is_reported", Boolean),
    # The sources that listed it no longer do, and no edge keeps it. Past graphs still show it.
    required("is_removed", Boolean),
    # An `Absence`, if it was dropped or deleted and nothing has been reported of it since.
    optional("absence"),
    optional("catalog_name"),
    optional("schema_name"),
    optional("table_name"),
    Column("flow_id", Id, ForeignKey("entities.id", ondelete="SET NULL"), index=True),
    hash_index("urn"),
    Index(None, "workspace", "kind"),
)

entity_names = define_table(
    "entity_names",
    reference("name_id", "names"),
    reference("entity_id", "entities", index=True, cascade=True),
    # The URN that the name would have with no alias.
    required("own_urn"),
    optional("table_key"),
    optional("spelling"),
    optional("reason"),
    # For a former name: when its dataset took the name that it has now.
    optional("renamed_at", Instant),
    UniqueConstraint("name_id", "entity_id"),
    hash_index("own_urn"),
    hash_index("table_key"),
    hash_index("spelling"),
)

edges = define_table(
    "edges",
    reference("from_id", "entities", cascade=True),
    reference("to_id", "entities", index=True, cascade=True),
    required("kind"),
    required("is_current", Boolean),
    required("sources", Json),
    required("confidence"),
    required("last_seen_at", Instant),
    UniqueConstraint("from_id", "to_id", "kind"),
)

# The URNs that writes have queued for the search index.
search_backlog = define_table(
    "search_backlog", required("is_activity", Boolean), required("subjects", Json)
)

# The terms that each document is indexed under, so that a change writes only the difference.
search_entries = define_table(
    "search_entries",
    required("document", Id),
    required("workspace"),
    # Usage, writes and checks change often, and are indexed without reading any text.
    required("is_activity", Boolean),
    required("urn"),
    required("terms", Json),
    UniqueConstraint("document", "workspace", "is_activity"),
    hash_index("urn"),
)

search_parts = define_table(
    "search_parts",
    # The workspace and the part, a line each.
    required("name"),
    required("block", Integer),
    required("postings", LargeBinary),
    UniqueConstraint("name", "block"),
)
