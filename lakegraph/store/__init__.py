"""The store: tables, transactions and migrations, written once for SQLite and PostgreSQL."""
