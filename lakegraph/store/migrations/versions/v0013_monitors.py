"""Adds monitors and incidents."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_with_name(
        "monitors",
        sa.Column("next_check_at", INSTANT, nullable=False),
        *(sa.Column(name, TEXT, nullable=False) for name in ("freshness", "volume")),
        *(sa.Column(name, INSTANT) for name in ("checked_at", "expected_at", "due_at")),
        *(sa.Column(name, sa.JSON) for name in ("last_write", "verdict", "history", "last_commit")),
        sa.UniqueConstraint("name_id", name="uq_monitors_name_id"),
        sa.Index("ix_monitors_next_check_at", "next_check_at"),
    )
    _create_with_name(
        "incidents",
        *(sa.Column(n, TEXT, nullable=False) for n in ("workspace", "token", "kind", "state")),
        sa.Column("opened_at", INSTANT, nullable=False),
        *(sa.Column(name, INSTANT) for name in ("closed_at", "acknowledged_at")),
        *(sa.Column(name, TEXT) for name in ("resolution", "acknowledged_by", "note")),
        sa.Column("run_row_id", ID),
        sa.Column("verdict", sa.JSON),
        sa.UniqueConstraint("token", name="uq_incidents_token"),
        sa.Index("ix_incidents_name_id", "name_id"),
        sa.Index("ix_incidents_workspace_state", "workspace", "state"),
    )
    _create_with_name(
        "incident_datasets",
        sa.Column("incident_id", ID, nullable=False),
        sa.Column("since", INSTANT, nullable=False),
        sa.Column("ended_at", INSTANT),
        sa.Column("resolution", TEXT),
        sa.ForeignKeyConstraint(
            ["incident_id"],
            ["incidents.id"],
            name="fk_incident_datasets_incident_id",
            ondelete="CASCADE",
        ),
        sa.UniqueConstraint(
            "incident_id", "name_id", name="uq_incident_datasets_incident_id_name_id"
        ),
        sa.Index("ix_incident_datasets_name_id", "name_id"),
    )


def _create_with_name(table: str, *items: Any) -> None:
    op.create_table(
        table,
        sa.Column("id", ID),
        sa.Column("name_id", ID, nullable=False),
        *items,
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sa.ForeignKeyConstraint(["name_id"], ["names.id"], name=f"fk_{table}_name_id"),
        sqlite_autoincrement=True,
    )
