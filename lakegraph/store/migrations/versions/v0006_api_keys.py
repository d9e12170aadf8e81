"""Adds API keys."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    texts = ("workspace", "name", "owner", "issuer", "digest", "created_by")
    op.create_table(
        "api_keys",
        sa.Column("id", ID),
        *(sa.Column(name, TEXT, nullable=False) for name in texts),
        sa.Column("engine_user", TEXT),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("groups", sa.JSON, nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("expires_at", INSTANT),
        sa.Column("last_used_at", INSTANT),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
        sa.UniqueConstraint("workspace", "owner", "name", name="uq_api_keys_workspace_owner_name"),
        sqlite_autoincrement=True,
    )
