"""A MySQL or MariaDB server."""
