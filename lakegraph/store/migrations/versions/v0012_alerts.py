"""Adds logged states, inboxes and channels' positions, and deliveries that belong to no notice."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0012"
down_revision = "0011"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _create(
        "logged_states",
        *_required(workspace=TEXT, kind=TEXT, subject=TEXT, value=sa.JSON()),
        sa.Index("ix_logged_states_subject", "subject", postgresql_using="hash"),
    )
    _create(
        "follows",
        *_required(person=TEXT, name_id=ID, since_id=ID),
        sa.ForeignKeyConstraint(["name_id"], ["names.id"], name="fk_follows_name_id"),
        sa.UniqueConstraint("person", "name_id", name="uq_follows_person_name_id"),
    )
    _create(
        "read_marks",
        *_required(person=TEXT, through_id=ID, exceptions=sa.JSON()),
        sa.UniqueConstraint("person", name="uq_read_marks_person"),
    )
    _create(
        "channel_positions",
        *_required(channel=TEXT, workspace=TEXT, last_id=ID, waiting_ids=sa.JSON()),
        sa.UniqueConstraint("channel", "workspace", name="uq_channel_positions_channel_workspace"),
    )
    with op.batch_alter_table("deliveries", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("notice_id", existing_type=ID, nullable=True)
        table.alter_column("owner", existing_type=TEXT, nullable=True)
        table.add_column(sa.Column("workspace", TEXT))
        table.add_column(sa.Column("queued_at", sa.DateTime(timezone=True)))


def _required(**types: Any) -> list[SchemaItem]:
    return [sa.Column(name, type_, nullable=False) for name, type_ in types.items()]


def _create(name: str, *items: SchemaItem) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    op.create_table(name, sa.Column("id", ID), key, *items, sqlite_autoincrement=True)
