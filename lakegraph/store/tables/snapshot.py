"""The snapshot: the stored copy of the engines' schemas, tables and columns."""

from sqlalchemy import Boolean, Index, Integer, UniqueConstraint

from lakegraph.store.column_types import Id, Json
from lakegraph.store.tables.base import (
    define_table,
    hash_index,
    optional,
    reference,
    required,
    snapshot_columns,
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
    *snapshot_columns(),
    UniqueConstraint("schema_id", "name"),
    Index(None, "folded_name"),
    Index(None, "table_key"),
    Index(None, "urn"),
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
