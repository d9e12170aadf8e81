"""Column-level lineage from SQL: which columns a statement reads, and where it writes them."""
