"""Writes the snapshot: the stored copy of the engines' catalogs, schemas, tables and columns."""
