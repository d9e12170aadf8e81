"""Adds the users and groups that owners are checked against."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "seen_people",
        sa.Column("id", ID),
        *(sa.Column(name, TEXT, nullable=False) for name in ("workspace", "owner")),
        sa.PrimaryKeyConstraint("id", name="pk_seen_people"),
        sa.UniqueConstraint("workspace", "owner", name="uq_seen_people_workspace_owner"),
        sqlite_autoincrement=True,
    )
    key = ("workspace", "kind", "folded_name")
    op.create_table(
        "provisioned_people",
        sa.Column("id", ID),
        *(sa.Column(name, TEXT, nullable=False) for name in key),
        sa.Column("is_active", sa.Boolean, nullable=False),
        sa.Column("resource_id", TEXT),
        sa.Column("resource", sa.JSON),
        sa.PrimaryKeyConstraint("id", name="pk_provisioned_people"),
        sa.UniqueConstraint(*key, name="uq_provisioned_people_workspace_kind_folded_name"),
        sa.Index("ix_provisioned_people_resource_id", "resource_id"),
        sqlite_autoincrement=True,
    )
    # Whoever has changed something had a token.
    op.execute(
        "INSERT INTO seen_people (workspace, owner) "
        "SELECT DISTINCT workspace, 'USER:' || actor FROM changes WHERE actor IS NOT NULL"
    )
