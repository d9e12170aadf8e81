"""Run by Alembic, inside the transaction that `runner.upgrade` holds."""

from alembic import context

from lakegraph.store.migrations.runner import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
