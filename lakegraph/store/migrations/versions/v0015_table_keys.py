"""Gives each table the primary and foreign keys that its engine describes."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("relations", sa.Column("declared_keys", sa.JSON))
