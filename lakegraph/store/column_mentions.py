"""Reads which columns lineage names, and how it came by each name. Nothing here checks a caller.

A source that expands `*`, or matches columns by name, takes the names from the engines' snapshot.
Such a name travels only along the links of that one analysis.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection

from lakegraph.model.lineage import Confidence
from lakegraph.store.column_facts import ORIGIN, TARGET, select_facts
from lakegraph.store.column_types import among
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.tables import column_facts
from lakegraph.store.transaction import Revision

_C = column_facts.c

# The rest were named by a producer's event or by a person.
_IS_INFERRED = (_C.confidence == Confidence.PARSED) | (_C.part != "")


class InferredColumn(NamedTuple):
    """A top-level column, as one analysis knows it: that of a source's files, or of a job's SQL."""

    source: str
    # The id of the job's name, for the SQL of its runs.
    job_name_id: int | None
    entity_id: int
    # In lower case.
    name: str


class Mention(NamedTuple):
    """One use of a dataset's top-level column in lineage."""

    name: str
    # The columns that the name may have been taken from, itself among them. Empty if it was
    # reported.
    origins: tuple[InferredColumn, ...]
    # The job whose SQL was parsed for it.
    parsed_job: int | None


def read_mentions(
    db: Connection, ids: Collection[int], *, with_past: bool = False
) -> dict[int, set[Mention]]:
    found: dict[int, set[Mention]] = {id_: set() for id_ in ids}
    for end_index, end in enumerate((ORIGIN, TARGET)):
        where = among(end.c.entity_id, ids)
        query = select_facts(where, _C.links, _IS_INFERRED.label("is_inferred"))
        for row in db.execute(query if with_past else query.where(_C.is_current)):
            mentions = found[row.target if end_index else row.origin]
            parsed_job = row.job if row.confidence == Confidence.PARSED else None
            for link in row.links:
                if link[end_index]:
                    origins = _possible_origins(row, link, end_index) if row.is_inferred else ()
                    mentions.add(Mention(link[end_index][0], tuple(origins), parsed_job))
    return found


def _possible_origins(row: Any, link: Any, end_index: int) -> Iterator[InferredColumn]:
    yield _column(row, row.target if end_index else row.origin, link[end_index])
    # `MERGE ... UPDATE SET *` names the origin's columns after the target's.
    if end_index == 0 and link[1] and link[0][0].lower() == link[1][0].lower():
        yield _column(row, row.target, link[1])


InferredOrigins = Mapping[InferredColumn, Collection[InferredColumn]]


def _read_inferred_origins(
    db: Connection, targets: Collection[int]
) -> Mapping[int, InferredOrigins]:
    found: dict[int, dict[InferredColumn, set[InferredColumn]]] = {id_: {} for id_ in targets}
    query = select_facts(among(TARGET.c.entity_id, targets) & _IS_INFERRED, _C.links)
    for row in db.execute(query):
        for column, to, _ in row.links:
            if to:
                origins = found[row.target].setdefault(_column(row, row.target, to), set())
                origins.add(_column(row, row.origin, column))
    return found


def _column(row: Any, entity_id: int, path: list[str]) -> InferredColumn:
    return InferredColumn(row.source, None if row.part else row.job_id, entity_id, path[0].lower())


# By a dataset's id: the columns that inferred links have ever led into each of its columns.
INFERRED_ORIGINS = CachedQuery(
    Revision.ENTITIES,
    _read_inferred_origins,
    lambda by_column: 300 + sum(400 + 200 * len(origins) for origins in by_column.values()),
)
