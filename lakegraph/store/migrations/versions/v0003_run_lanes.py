"""Indexes each job's runs by lane, and gives the inputs that are kept for an output a table."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ROWS_PER_STEP = 5_000


def upgrade() -> None:
    _index_runs()
    _move_kept_inputs()
    op.drop_index("ix_drops_name_id", "drops")
    op.create_index("ix_drops_name_id_dropped_at", "drops", ["name_id", "dropped_at"])


def _create(name: str, *items: SchemaItem) -> sa.Table:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    return op.create_table(name, sa.Column("id", ID), key, *items, sqlite_autoincrement=True)


def _in_steps(name: str, *where: Any) -> Iterator[Any]:
    db = op.get_bind()
    table = sa.Table(name, sa.MetaData(), autoload_with=db, resolve_fks=False)
    query, last = table.select().where(*where).order_by(table.c.id).limit(ROWS_PER_STEP), 0
    while rows := db.execute(query.where(table.c.id > last)).all():
        yield rows
        last = rows[-1].id


def _index_runs() -> None:
    lanes = _create(
        "run_lanes",
        *(sa.Column(name, ID, nullable=False) for name in ("run_row_id", "job_id", "lane")),
        sa.Column("source", TEXT, nullable=False),
        sa.Column("is_completed", sa.Boolean, nullable=False),
        *(sa.Column(name, ID, nullable=False) for name in ("at", "first_at")),
        sa.Index("ix_run_lanes_run_row_id", "run_row_id"),
        sa.Index(
            "ix_run_lanes_order", "job_id", "lane", "source", "is_completed", "at", "first_at"
        ),
    )
    for runs in _in_steps("runs"):
        rows = [
            {
                "run_row_id": run.id,
                "job_id": run.job_id,
                "lane": lane,
                "source": run.source,
                "is_completed": run.state == "COMPLETED",
                "at": _microseconds(run.ended_at or run.last_event_at),
                "first_at": _microseconds(run.first_event_at),
            }
            for run in runs
            if run.inputs or run.outputs
            for lane in {0, *run.outputs, *(-output for output, _ in run.column_digests)}
        ]
        op.bulk_insert(lanes, rows)


def _microseconds(at: datetime) -> int:
    since = (at if at.tzinfo else at.replace(tzinfo=UTC)) - datetime(1970, 1, 1, tzinfo=UTC)
    return since // timedelta.resolution


def _move_kept_inputs() -> None:
    names = ("input_id", "job_id", "output_id")
    kept = _create(
        "kept_inputs",
        *(
            sa.Column(
                name, ID, sa.ForeignKey("names.id", name=f"fk_kept_inputs_{name}"), nullable=False
            )
            for name in names
        ),
        sa.Column("source", TEXT, nullable=False),
        sa.Column("intervals", sa.JSON, nullable=False),
        sa.UniqueConstraint(
            *names, "source", name="uq_kept_inputs_input_id_job_id_output_id_source"
        ),
        sa.Index("ix_kept_inputs_output_id", "output_id"),
    )
    for edges in _in_steps("edge_facts", sa.column("kept_for").is_not(None)):
        rows = [
            dict(zip(names, (edge.from_id, edge.to_id, output), strict=True))
            | {"source": edge.source, "intervals": intervals}
            for edge in edges
            for output, intervals in edge.kept_for or ()
        ]
        op.bulk_insert(kept, rows)
    op.drop_column("edge_facts", "kept_for")
