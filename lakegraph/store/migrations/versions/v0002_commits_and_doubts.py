"""The second format: commits, untraced statements, dropped columns, posters, folded query jobs."""

import re
import secrets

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
    taken = {(row.workspace, row.namespace, row.name) for row in rows}
    for row in rows:
        folded = (row.workspace, row.namespace, row.name.lower())
        if (
            folded not in taken
            and re.search(r"#[0-9a-f]{12}$", row.name)
            and re.match(rf"(jdbc:)?({FOLDS_CASE})(:|$)", row.namespace, re.IGNORECASE)
        ):
            taken.add(folded)
            db.execute(sa.update(names).where(names.c.id == row.id).values(name=folded[2]))
    # Without it, the next start derives the entities anew from the names.
    db.execute(sa.text("DELETE FROM installation WHERE key = 'naming'"))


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
