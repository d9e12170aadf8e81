"""Reads an external dataset's columns, and how lineage came by each. Nothing here checks a caller.

A source that expands `*`, or matches columns by name, takes the names from the engines' snapshot.
Such a name travels only along the links of that one analysis.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, literal_column, or_, select, true, union_all

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.platforms import column_fold
from lakegraph.store.column_facts import (
    HAS_RENAMES,
    JOB,
    ORIGIN,
    TARGET,
    renamed_links,
    select_facts,
)
from lakegraph.store.column_renames import read_column_histories
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, ReportedValue, latest_of
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.snapshot import fields_from_json
from lakegraph.store.tables import column_facts, edges, entities, entity_names, name_facts
from lakegraph.store.transaction import Revision

_C = column_facts.c

# The rest were named by a producer's event or by a person.
_IS_INFERRED = (_C.confidence == Confidence.PARSED) | (_C.part != "")

_F = name_facts.c
_IS_SCHEMA = or_(_F.attribute == Fact.COLUMNS, _F.attribute == Fact.SOME_COLUMNS)
_READ_SCHEMAS = (
    select(entities.c.id, _F.attribute, entities.c.platform, _F.value, _F.observed_at)
    .join_from(entities, entity_names)
    .outerjoin(name_facts, (_F.name_id == entity_names.c.name_id) & _IS_SCHEMA)
    .where(among(entities.c.id))
)
# A job's mappings outlast its output edge, which another job can retire.
_IS_STILL_WRITTEN = ~exists().where(
    edges.c.from_id == JOB.c.entity_id, edges.c.to_id == TARGET.c.entity_id, ~edges.c.is_current
)
# By whether past facts are wanted: the facts at either end of some datasets, each with that end.
_READ_MENTIONS = {
    with_past: union_all(
        *(
            select_facts(among(table.c.entity_id), _C.links, _IS_INFERRED.label("is_inferred"))
            .add_columns(literal_column(str(end)).label("end"), HAS_RENAMES)
            .where(true() if with_past else _C.is_current & (_IS_STILL_WRITTEN if end else true()))
            for end, table in enumerate((ORIGIN, TARGET))
        )
    )
    for with_past in (False, True)
}
_READ_INFERRED = select_facts(among(TARGET.c.entity_id) & _IS_INFERRED, _C.links, HAS_RENAMES)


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


class KnownColumns(NamedTuple):
    """The columns of a dataset that no engine lists."""

    # Its latest full schema or, with none, the columns that were documented.
    reported: Sequence[Field]
    # The uses of other columns. A dataset with a full schema has had those only in the past.
    mentions: Collection[Mention]


def read_known_columns(
    db: Connection, ids: Collection[int], *, with_past: bool = False
) -> dict[int, KnownColumns]:
    rows = db.execute(_READ_SCHEMAS, {"keys": ids}).all()
    folds = {row.id: column_fold(row.platform) for row in rows}
    latest = {}
    for id_, by_fact in grouped((row for row in rows if row.attribute), itemgetter(0, 1)).items():
        values = [ReportedValue(row.value, row.observed_at) for row in by_fact]
        latest[id_] = latest_of(values)
    histories = read_column_histories(db, {id_ for id_, _ in latest})
    schemas = {
        (id_, fact): histories[id_].follow_fields(fields, at) if id_ in histories else fields
        for (id_, fact), (stored, at) in latest.items()
        if (fields := fields_from_json(stored))
    }
    wanted = {id_ for id_ in folds if with_past or (id_, Fact.COLUMNS) not in schemas}
    mentions = _read_mentions(db, wanted, with_past=with_past) if wanted else {}

    def known(id_: int) -> KnownColumns:
        fields = schemas.get((id_, Fact.COLUMNS)) or schemas.get((id_, Fact.SOME_COLUMNS), ())
        if not (others := mentions.get(id_)):
            return KnownColumns(fields, ())
        reported = {folds[id_](field.name) for field in fields}
        return KnownColumns(fields, [m for m in others if folds[id_](m.name) not in reported])

    return {id_: known(id_) for id_ in ids}


def _read_mentions(db: Connection, ids: set[int], *, with_past: bool) -> dict[int, set[Mention]]:
    found: dict[int, set[Mention]] = {id_: set() for id_ in ids}
    rows = db.execute(_READ_MENTIONS[with_past], {"keys": ids}).all()
    renamed = renamed_links(db, rows)
    for row in rows:
        mentions, end = found[row.target if row.end else row.origin], row.end
        parsed_job = row.job if row.confidence == Confidence.PARSED else None
        is_inferred = row.is_inferred
        for link in renamed.get(row.id, row.links):
            if link[end]:
                origins = tuple(_possible_origins(row, link, end)) if is_inferred else ()
                mentions.add(Mention(link[end][0], origins, parsed_job))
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
    rows = db.execute(_READ_INFERRED, {"keys": targets}).all()
    renamed = renamed_links(db, rows)
    for row in rows:
        for column, to, _ in renamed.get(row.id, row.links):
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
# By a dataset's id.
KNOWN_COLUMNS = CachedQuery(
    Revision.ENTITIES,
    read_known_columns,
    lambda known: 300 + 250 * len(known.reported) + 400 * len(known.mentions),
)
