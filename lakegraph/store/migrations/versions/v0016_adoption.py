"""Adds the visits and searches that are counted, and the searches that people send to stewards."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("id", ID),
        *(sa.Column(name, TEXT, nullable=False) for name in ("workspace", "kind")),
        sa.Column("day", INSTANT, nullable=False),
        sa.Column("token", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_activity"),
        sa.UniqueConstraint(
            "workspace", "kind", "day", "token", name="uq_activity_workspace_kind_day_token"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reported_searches",
        sa.Column("id", ID),
        *(sa.Column(name, TEXT, nullable=False) for name in ("workspace", "person", "text")),
        sa.Column("day", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_reported_searches"),
        sa.Index("ix_reported_searches_person", "person"),
        sqlite_autoincrement=True,
    )
