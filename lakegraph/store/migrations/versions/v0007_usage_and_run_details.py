"""Adds query shapes, daily totals of reads, the days that were observed, and runs' details."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("runs", sa.Column("details", sa.JSON))
    op.create_index("ix_runs_first_event_at", "runs", ["first_event_at"])
    op.create_index("ix_runs_state_first_event_at", "runs", ["state", "first_event_at"])
    op.add_column("reads", sa.Column("query_count", ID, nullable=False, server_default="1"))
    op.add_column("reads", sa.Column("first_at", INSTANT))
    op.add_column("reads", sa.Column("reader_name", TEXT))
    op.add_column("reads", sa.Column("shape_id", ID))
    op.create_index("ix_reads_shape_id", "reads", ["shape_id"])
    _create(
        "query_shapes",
        *_required(TEXT, "digest"),
        sa.Column("sql", TEXT),
        sa.Column("dialect", TEXT),
        *_required(sa.JSON, "tables", "joins", "writes"),
        sa.UniqueConstraint("digest", name="uq_query_shapes_digest"),
    )
    _create(
        "counted_queries",
        *_required(TEXT, "workspace", "series"),
        *_required(sa.LargeBinary, "numbers"),
        *_required(INSTANT, "at"),
        sa.UniqueConstraint("series", "workspace", name="uq_counted_queries_series_workspace"),
    )
    days = _create(
        "observed_days",
        *_required(TEXT, "workspace", "source", "namespace"),
        *_required(ID, "day"),
        *_required(INSTANT, "first_at", "last_at"),
        sa.Index("ix_observed_days_workspace_day", "workspace", "day"),
    )
    op.bulk_insert(days, _days_of_reads())


def _create(name: str, *items: SchemaItem) -> sa.Table:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    return op.create_table(name, sa.Column("id", ID), key, *items, sqlite_autoincrement=True)


def _required(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names]


def _days_of_reads() -> list[dict[str, Any]]:
    db = op.get_bind()
    reads = sa.table("reads", sa.column("name_id"), sa.column("source"), sa.column("at", INSTANT)).c
    names = sa.table("names", sa.column("id"), sa.column("workspace"), sa.column("namespace")).c
    in_utc = (
        reads.at if db.dialect.name == "sqlite" else sa.func.timezone(sa.text("'UTC'"), reads.at)
    )
    system = (names.workspace, reads.source, names.namespace)
    query = sa.select(*system, sa.func.min(reads.at), sa.func.max(reads.at))
    query = query.where(names.id == reads.name_id).group_by(*system, sa.func.date(in_utc))
    return [
        {"workspace": workspace, "source": source, "namespace": namespace}
        | {"day": _utc(first).toordinal(), "first_at": first, "last_at": last}
        for workspace, source, namespace, first, last in db.execute(query)
    ]


def _utc(at: datetime) -> datetime:
    return at.astimezone(UTC) if at.tzinfo else at
