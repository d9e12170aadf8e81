"""The log of commits, by which a process notices that its store was restored.

Revisions alone cannot tell: after a restore they count up through the same numbers again. So each
write that advances one also logs a random token. A process whose last token is not in the log has
cached a history that the store no longer has.
"""

import secrets
from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select, update

from lakegraph.store.column_types import among
from lakegraph.store.tables import commits, revisions

# The row of `revisions` that holds the latest token, so that one read gives it with the others.
LATEST_COMMIT = "commit"
# A process that falls further behind than this empties its caches, as after a restore.
KEPT_COMMITS = 10_000
_PRUNED_TOGETHER = 1_000


def log_commit(db: Connection) -> None:
    token = secrets.randbits(63)
    db.execute(update(revisions).where(revisions.c.name == LATEST_COMMIT).values(value=token))
    id_ = db.execute(insert(commits).returning(commits.c.id), {"token": token}).scalar_one()
    if id_ % _PRUNED_TOGETHER == 0:
        db.execute(delete(commits).where(commits.c.id <= id_ - KEPT_COMMITS))


def logged_commits(db: Connection, tokens: Collection[int]) -> set[int]:
    """Return those of `tokens` that are in this store's history."""
    return set(db.scalars(select(commits.c.token).where(among(commits.c.token, tokens))))
