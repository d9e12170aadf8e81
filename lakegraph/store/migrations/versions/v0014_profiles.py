"""Adds column profiles, and their schedules."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    texts = ("token", "trigger", "author", "ran_as", "status")
    op.create_table(
        "profiles",
        sa.Column("id", ID),
        sa.Column("name_id", ID, nullable=False),
        *(sa.Column(name, TEXT, nullable=False) for name in texts),
        sa.Column("message", TEXT),
        sa.Column("started_at", INSTANT, nullable=False),
        sa.Column("ended_at", INSTANT),
        sa.Column("deadline_at", INSTANT, nullable=False),
        sa.Column("row_count", ID),
        sa.Column("truncated", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("options", "columns")),
        sa.Column("statistics", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_profiles"),
        sa.ForeignKeyConstraint(["name_id"], ["names.id"], name="fk_profiles_name_id"),
        sa.UniqueConstraint("token", name="uq_profiles_token"),
        sa.Index("ix_profiles_name_id", "name_id"),
        sa.Index("ix_profiles_ended_at", "ended_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "profile_schedules",
        sa.Column("id", ID),
        sa.Column("name_id", ID, nullable=False),
        sa.Column("schedule", TEXT, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("options", "author")),
        sa.Column("saved_at", INSTANT, nullable=False),
        sa.Column("due_at", INSTANT),
        sa.PrimaryKeyConstraint("id", name="pk_profile_schedules"),
        sa.ForeignKeyConstraint(["name_id"], ["names.id"], name="fk_profile_schedules_name_id"),
        sa.UniqueConstraint("name_id", name="uq_profile_schedules_name_id"),
        sa.Index("ix_profile_schedules_due_at", "due_at"),
        sqlite_autoincrement=True,
    )
