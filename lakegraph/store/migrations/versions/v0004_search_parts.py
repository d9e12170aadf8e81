"""The search index keeps its postings in parts of many terms. It is built again."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.drop_table("search_postings")
    op.create_table(
        "search_parts",
        sa.Column("id", ID),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("block", sa.Integer, nullable=False),
        sa.Column("postings", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_search_parts"),
        sa.UniqueConstraint("name", "block", name="uq_search_parts_name_block"),
        sqlite_autoincrement=True,
    )
    if op.get_bind().dialect.name == "postgresql":
        # Bitmaps hardly compress, and trying to takes longer than writing them.
        op.execute("ALTER TABLE search_parts ALTER postings SET STORAGE EXTERNAL")
    # Without it, the next start queues everything for the index.
    op.execute("DELETE FROM installation WHERE key = 'search_format'")
