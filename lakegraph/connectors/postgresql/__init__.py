"""One database of a PostgreSQL server."""
