"""Adds renames, deletions and overwrites, and the ids that engines give their tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True)
NEW_COLUMNS: list[tuple[str, str, Any]] = [
    ("entities", "absence", TEXT),
    ("entity_names", "renamed_at", INSTANT),
    ("writes", "is_overwrite", sa.Boolean),
    ("drops", "is_final", sa.Boolean),
    ("edge_facts", "first_overwritten_at", INSTANT),
    ("relations", "object_id", TEXT),
    ("relations", "column_ids", sa.JSON),
    ("relations", "types_digest", TEXT),
]


def upgrade() -> None:
    for table, name, type_ in NEW_COLUMNS:
        op.add_column(table, sa.Column(name, type_))
    for name in ("object_id", "types_digest"):
        op.create_index(f"ix_relations_{name}", "relations", [name])
    # Only a run's drop is known to be no part of a CREATE OR REPLACE.
    op.execute("UPDATE drops SET is_final = (run_row_id IS NOT NULL)")
    # The next sync then describes every table, and so learns its ids.
    op.execute("UPDATE relations SET version = NULL, digest = NULL")
    _create(
        "renames",
        *_name_ids("renames", "name_id", "new_id"),
        *_required(TEXT, "source"),
        *_required(INSTANT, "renamed_at"),
        *_required(sa.Boolean, "is_trusted"),
        sa.UniqueConstraint(
            *("name_id", "new_id", "source", "renamed_at"),
            name="uq_renames_name_id_new_id_source_renamed_at",
        ),
        sa.Index("ix_renames_new_id", "new_id"),
    )
    _create(
        "column_renames",
        *_name_ids("column_renames", "name_id"),
        *_required(TEXT, "source"),
        *_required(sa.JSON, "old_path", "new_path"),
        *_required(INSTANT, "renamed_at"),
        *_required(sa.Boolean, "is_trusted"),
        sa.Column("confirmed_at", INSTANT),
        *(sa.Index(f"ix_column_renames_{name}", name) for name in ("name_id", "confirmed_at")),
    )
    _create(
        "deletions",
        *_name_ids("deletions", "name_id"),
        *_required(INSTANT, "deleted_at"),
        sa.UniqueConstraint("name_id", name="uq_deletions_name_id"),
    )
    _create(
        "parent_runs",
        *_name_ids("parent_runs", "name_id"),
        *_required(TEXT, "source", "run_id"),
        sa.Index("ix_parent_runs_run_id", "run_id"),
    )
    _create(
        "likely_renames",
        *_required(TEXT, "urn", "new_urn"),
        *_required(sa.JSON, "old_path", "new_path"),
        *_required(INSTANT, "found_at"),
        sa.Index("ix_likely_renames_urn", "urn", postgresql_using="hash"),
        sa.Index("ix_likely_renames_new_urn", "new_urn", postgresql_using="hash"),
    )


def _create(name: str, *items: SchemaItem) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    op.create_table(name, sa.Column("id", ID), key, *items, sqlite_autoincrement=True)


def _required(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names]


def _name_ids(table: str, *names: str) -> list[sa.Column[Any]]:
    return [
        sa.Column(name, ID, sa.ForeignKey("names.id", name=f"fk_{table}_{name}"), nullable=False)
        for name in names
    ]
