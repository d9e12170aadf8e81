"""Adds the expressions of column links."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("column_facts", sa.Column("expressions", sa.JSON))
