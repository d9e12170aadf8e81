"""The second format: a log of commits, and what `checkChange` needs to know of each source."""

import secrets

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _create(name: str, *items: SchemaItem) -> sa.Table:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    return op.create_table(name, sa.Column("id", ID), key, *items, sqlite_autoincrement=True)


def upgrade() -> None:
    commits = _create(
        "commits",
        sa.Column("token", ID, nullable=False),
        sa.Index("ix_commits_token", "token"),
    )
    token = secrets.randbits(63)
    op.bulk_insert(commits, [{"token": token}])
    revisions = sa.table("revisions", sa.column("name"), sa.column("value", ID))
    op.bulk_insert(revisions, [{"name": "commit", "value": token}])
