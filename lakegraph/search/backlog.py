"""Reads the backlog: the entities that writes have queued for the search index."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from lakegraph.store.tables import revisions, search_backlog
from lakegraph.store.transaction import Revision

# A row can have hundreds of subjects, so few are read at first, and more only if they were small.
FIRST_ROWS = 8

_B = search_backlog.c
_READ_ROWS = (
    select(revisions.c.value, select(func.max(search_backlog.alias().c.id)).scalar_subquery())
    .add_columns(_B.id, _B.is_activity, _B.subjects)
    .outerjoin_from(revisions, search_backlog, _B.id > bindparam("after"))
    .where(revisions.c.name == Revision.SEARCH)
    .order_by(_B.id)
    .limit(bindparam("count"))
)


class Backlog(NamedTuple):
    """Some rows of the backlog, oldest first."""

    rows: Sequence[Any]
    # The id of the last row in the whole backlog, or 0 if it is empty.
    last: int
    # It advances whenever rows are indexed and removed.
    revision: int

    @property
    def subjects(self) -> int:
        return sum(len(row.subjects) for row in self.rows)

    def reaches(self, id_: int) -> bool:
        """Tell whether no row up to this id is left after these."""
        return not self.rows or self.rows[-1].id >= min(id_, self.last)

    def urns(self, *, is_activity: bool) -> set[str]:
        return {urn for row in self.rows if row.is_activity == is_activity for urn in row.subjects}


def read_backlog(db: Connection, after: int, most_subjects: int, most_rows: int) -> Backlog:
    """Read the rows after an id, and stop at the row that reaches either limit."""
    rows: list[Any] = []
    subjects, count = 0, FIRST_ROWS
    while True:
        read = db.execute(_READ_ROWS, {"after": after, "count": count}).all()
        revision, last = read[0][0], read[0][1] or 0
        for row in (each for each in read if each.id):
            rows.append(row)
            after, subjects = row.id, subjects + len(row.subjects)
            if subjects >= most_subjects or len(rows) >= most_rows:
                return Backlog(rows, last, revision)
        if after >= last:
            return Backlog(rows, last, revision)
        count *= FIRST_ROWS
