"""The tree of catalogs, schemas, tables and columns, and the snapshot behind it."""
