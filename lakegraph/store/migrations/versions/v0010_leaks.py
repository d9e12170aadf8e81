"""Adds the leaks that stewards have accepted, and the roles and groups of users' tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    key = ("workspace", "username")
    op.create_table(
        "seen_memberships",
        sa.Column("id", ID),
        *(sa.Column(name, TEXT, nullable=False) for name in key),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("roles", "groups")),
        sa.PrimaryKeyConstraint("id", name="pk_seen_memberships"),
        sa.UniqueConstraint(*key, name="uq_seen_memberships_workspace_username"),
        sqlite_autoincrement=True,
    )
    texts = (*key, "origin", "copy", "flow", "reason", "actor")
    op.create_table(
        "accepted_leaks",
        sa.Column("id", ID),
        *(sa.Column(name, TEXT, nullable=False) for name in texts),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_accepted_leaks"),
        sa.Index("ix_accepted_leaks_workspace_username", *key),
        sqlite_autoincrement=True,
    )
