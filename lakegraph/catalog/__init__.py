"""Browsing the tree of catalogs, schemas, tables and columns, reading tables, and syncing."""
