"""Adds the expressions of column links."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("column_facts", sa.Column("expressions", sa.JSON))
    # Each view is parsed again, to get its expressions.
    op.execute("UPDATE workspace_values SET value = '0' WHERE key = 'views_revision'")
