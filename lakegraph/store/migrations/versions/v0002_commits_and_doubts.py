"""The second format: commits, untraced statements, dropped columns, posters, folded query jobs."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
FOLDS_CASE = (
    "trino|presto|hive|thrift|glue|athena|awsathena|databricks|delta-lake|duckdb|spark|postgres"
    "|postgresql|redshift|snowflake|oracle|mssql|sqlserver|db2|teradata"
)
# The tables that refer to a job's name: by which columns, and any unique key that has one of them.
JOB_ROWS = {
    "annotations": (["name_id"], None),
    "changes": (["name_id"], None),
    "known_urns": (["name_id"], ["urn"]),
    "name_facts": (["name_id"], ["attribute", "source"]),
    "job_parents": (["name_id", "parent_id"], ["name_id", "parent_id", "source", "is_root"]),
    "runs": (["job_id"], ["run_id", "source"]),
    "run_horizons": (["job_id"], ["source"]),
    "writes": (["job_id"], None),
    "edge_facts": (["from_id", "to_id"], ["from_id", "to_id", "kind", "source", "part"]),
    "column_facts": (["job_id"], None),
    "suppressions": (["from_id", "to_id"], ["from_id", "to_id"]),
}


def _create(name: str, *items: SchemaItem) -> sa.Table:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    return op.create_table(name, sa.Column("id", ID), key, *items, sqlite_autoincrement=True)


def upgrade() -> None:
    _log_commits()
    _keep_untraced_statements()
    _fold_query_jobs()
    _keep_dropped_columns()
    _create(
        "posters",
        sa.Column("person", TEXT, nullable=False),
        sa.UniqueConstraint("person", name="uq_posters_person"),
    )
    op.add_column("quality_results", sa.Column("was_restricted", sa.Boolean))


def _log_commits() -> None:
    commits = _create(
        "commits",
        sa.Column("token", ID, nullable=False),
        sa.Index("ix_commits_token", "token"),
    )
    token = secrets.randbits(63)
    op.bulk_insert(commits, [{"token": token}])
    revisions = sa.table("revisions", sa.column("name"), sa.column("value", ID))
    op.bulk_insert(revisions, [{"name": "commit", "value": token}])


def _keep_untraced_statements() -> None:
    _create(
        "untraced_statements",
        *(
            sa.Column(name, TEXT, nullable=False)
            for name in ("workspace", "source", "part", "place", "cause", "namespace", "tables")
        ),
        sa.Column(
            "within_id", ID, sa.ForeignKey("names.id", name="fk_untraced_statements_within_id")
        ),
        sa.Column("columns", sa.JSON),
        sa.Column("ran_at", sa.DateTime(timezone=True)),
        sa.Index("ix_untraced_statements_workspace_source", "workspace", "source"),
    )
    # Every view is then read again.
    op.execute("UPDATE workspace_values SET value = '0' WHERE key = 'views_revision'")


def _fold_query_jobs() -> None:
    """So that the next reading of a log finds the jobs that it made, and does not repeat them."""
    db = op.get_bind()
    names = sa.table("names", *map(sa.column, ("id", "workspace", "kind", "namespace", "name")))
    query = sa.select(names).where(names.c.kind == "job", names.c.name.contains("#"))
    rows = db.execute(query.order_by(names.c.id)).all()
    holders = {(row.workspace, row.namespace, row.name): row.id for row in rows}
    tables = sa.MetaData()
    for row in rows:
        if (
            row.name != row.name.lower()
            and re.search(r"#[0-9a-f]{12}$", row.name)
            and re.match(rf"(jdbc:)?({FOLDS_CASE})(:|$)", row.namespace, re.IGNORECASE)
        ):
            holder = holders.setdefault((row.workspace, row.namespace, row.name.lower()), row.id)
            if holder == row.id:
                db.execute(names.update().where(names.c.id == row.id).values(name=row.name.lower()))
            else:
                _merge_job(db, tables, row.id, holder)
    # Without it, the next start derives the entities anew from the names.
    db.execute(sa.text("DELETE FROM installation WHERE key = 'naming'"))


def _merge_job(db: sa.Connection, tables: sa.MetaData, old: int, new: int) -> None:
    """Move all that is stored under one name to another. A name with no facts is no entity."""
    for name, (columns, others) in JOB_ROWS.items():
        table = sa.Table(name, tables, autoload_with=db, resolve_fks=False)
        for column in columns:
            if others is not None:
                _merge_twins(db, table, column, others, old, new)
            db.execute(table.update().where(table.c[column] == old).values({column: new}))
    _join_edits(db, tables.tables["annotations"], new)


def _merge_twins(
    db: sa.Connection, table: sa.Table, column: str, key: Sequence[str], old: int, new: int
) -> None:
    """Make one row of each two that would break the table's unique key under one name."""
    rest = [each for each in key if each != column]
    one, other = table.alias("one"), table.alias("other")
    alike = sa.and_(*(one.c[each] == other.c[each] for each in rest))
    query = sa.select(one.c.id, other.c.id).join_from(one, other, alike)
    for ids in db.execute(query.where(one.c[column] == old, other.c[column] == new)).all():
        gone, kept = (db.execute(table.select().where(table.c.id == i)).one() for i in ids)
        if values := _combined(gone._asdict(), kept._asdict()):
            db.execute(table.update().where(table.c.id == kept.id).values(values))
        db.execute(table.delete().where(table.c.id == gone.id))
        if table.name == "runs":
            for each in ("writes", "drops"):
                db.execute(sa.text(f"DELETE FROM {each} WHERE run_row_id = :id"), {"id": gone.id})


def _combined(gone: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
    """Return the values that the kept row needs in order to speak for both."""
    values: dict[str, Any] = {}
    if "observed_at" in kept and gone["observed_at"] > kept["observed_at"]:
        values["value"] = gone["value"]
    for name in kept.keys() & {"at", "observed_at", "last_seen_at", "last_completed_at"}:
        values[name] = max(filter(None, (gone[name], kept[name])), default=None)
    if "intervals" in kept:
        values["intervals"] = _united([*gone["intervals"], *kept["intervals"]])
    return values


def _united(intervals: list[list[Any]]) -> list[list[Any]]:
    """An interval that is still open ends in None."""
    united: list[list[Any]] = []
    for start, end in sorted(intervals, key=lambda interval: interval[0]):
        if not united or (united[-1][1] is not None and united[-1][1] < start):
            united.append([start, end])
        elif united[-1][1] is not None:
            united[-1][1] = None if end is None else max(end, united[-1][1])
    return united


def _join_edits(db: sa.Connection, annotations: sa.Table, name_id: int) -> None:
    """The latest edit hides earlier ones, so it takes in their descriptions and their members."""
    a = annotations.c
    query = annotations.select().where(a.name_id == name_id, a.source == "")
    edits = db.execute(query.order_by(a.observed_at, a.id)).all()
    for attribute in ("description", "tags", "owners", "terms"):
        rows = [row for row in edits if row.attribute == attribute]
        if len(rows) < 2:
            continue
        value: Any
        if attribute == "description":
            value = "\n\n".join(dict.fromkeys(row.value for row in rows if row.value))
        else:
            items = {item for row in rows for item in row.value}
            value = {item: any(row.value.get(item) for row in rows) for item in sorted(items)}
        db.execute(annotations.update().where(a.id == rows[-1].id).values(value=value))
        db.execute(annotations.delete().where(a.id.in_([row.id for row in rows[:-1]])))


def _keep_dropped_columns() -> None:
    """Those that were dropped earlier are known from the change log."""
    dropped_columns = _create(
        "dropped_columns",
        sa.Column("urn", TEXT, nullable=False),
        sa.Column("column_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("data_type", TEXT),
        sa.Index("ix_dropped_columns_urn", "urn", postgresql_using="hash"),
    )
    changes = sa.table(
        "changes",
        *map(sa.column, ("urn", "action")),
        *(sa.column(name, sa.JSON) for name in ("before", "after")),
    )
    entries = op.get_bind().execute(sa.select(changes).where(changes.c.action == "COLUMNS_CHANGED"))
    rows = [
        {"urn": entry.urn, "column_id": it["id"], "name": it["name"], "data_type": it["dataType"]}
        for entry in entries
        for it in entry.before or ()
        if it["id"] not in {retyped["id"] for retyped in entry.after or ()}
    ]
    op.bulk_insert(dropped_columns, rows)
