"""Reads column lineage between entities as of one time, with no check of who is asking."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, NamedTuple

import orjson
from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    Text,
    cast,
    exists,
    or_,
    select,
)

from lakegraph.model.batches import grouped
from lakegraph.model.intervals import EPOCH, covers
from lakegraph.model.lineage import Confidence, RunState
from lakegraph.model.mappings import ColumnEdge, Hop, HopColumns
from lakegraph.store.column_renames import read_column_histories
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_facts, column_renames, entity_names, runs

_C = column_facts.c
ORIGIN, JOB, TARGET = (entity_names.alias(name) for name in ("origin", "job", "target"))
# How an indirect link ends in the JSON of `links`. Searching for it avoids parsing most links.
_HAS_INDIRECT_LINK = "true]"
# Links are shared, since the same few columns are copied from table to table.
_shared_link = lru_cache(maxsize=1 << 15)(ColumnEdge)
_RENAMED = entity_names.alias("renamed")
# Whether a column at either end of a fact was ever renamed.
HAS_RENAMES = or_(
    *(
        exists().where(
            _RENAMED.c.entity_id == end.c.entity_id, column_renames.c.name_id == _RENAMED.c.name_id
        )
        for end in (ORIGIN, TARGET)
    )
).label("has_renames")


def select_facts(
    where: ColumnElement[bool], *details: ColumnElement[Any], through_jobs: bool = False
) -> Select[Any]:
    """Select column facts. Each row starts with the entity ids of its origin, job and target."""
    return (
        select(*(end.c.entity_id.label(end.name) for end in (ORIGIN, JOB, TARGET)))
        .add_columns(_C.id, _C.job_id, _C.source, _C.part, _C.confidence, *details)
        .select_from(column_facts)
        .join(TARGET, TARGET.c.name_id == _C.to_id)
        .join(ORIGIN, ORIGIN.c.name_id == _C.from_id)
        .join(JOB, JOB.c.name_id == _C.job_id, isouter=not through_jobs)
        .where(where)
    )


class _FactQuery:
    """A query of the facts at one end of some hops, in two forms: of today, and of all times."""

    def __init__(self, end: FromClause, *details: ColumnElement[Any]) -> None:
        where = among(end.c.entity_id)
        query = select_facts(where, _C.to_id, _C.digest, *details, through_jobs=end is JOB)
        self._current, self._all = query.where(_C.is_current), query.add_columns(_C.intervals)

    def read(
        self, db: Connection, ids: Collection[int], at: datetime | None, with_parsed: bool = True
    ) -> Sequence[Any]:
        rows = db.execute(self._all if at else self._current, {"keys": ids}).all()
        holding = [row for row in rows if covers(row.intervals, at)] if at else rows
        current = _without_replaced(db, holding, at)
        return current if with_parsed else [row for row in current if not _is_parsed(row)]


_LINKS_INTO = _FactQuery(TARGET, cast(_C.links, Text).label("links"), _C.is_complete, HAS_RENAMES)
_EXPRESSIONS_INTO = _FactQuery(TARGET, _C.links, _C.expressions, HAS_RENAMES)
_HOPS_THROUGH = _FactQuery(JOB)
_HOPS_INTO = _FactQuery(TARGET, (cast(_C.links, Text) != "[]").label("has_links"))


def read_hop_columns(
    db: Connection, targets: Collection[int], at: datetime | None, *, with_parsed: bool = True
) -> dict[Hop, HopColumns]:
    """Read the column lineage into these targets, combining what every source reported."""
    rows = _LINKS_INTO.read(db, targets, at, with_parsed)
    by_hop = grouped(rows, lambda row: Hop(*row[:3]))
    with_filters = {_facet_key(row) for row in rows if _HAS_INDIRECT_LINK in row.links}
    renamed = {id_: orjson.dumps(it).decode() for id_, it in renamed_links(db, rows).items()}
    return {hop: _combine(facts, with_filters, renamed) for hop, facts in by_hop.items()}


class StatementLinks(NamedTuple):
    """The links of one hop as one file or one job's SQL gives them, each with any expression."""

    hop: Hop
    # The same for all the hops that the same SQL gives into one target.
    statement: tuple[object, ...]
    links: Sequence[tuple[tuple[str, ...], tuple[str, ...], str | None]]


def read_expressions(
    db: Connection, targets: Collection[int], at: datetime | None
) -> list[StatementLinks]:
    rows = _EXPRESSIONS_INTO.read(db, targets, at)
    renamed = renamed_links(db, rows)
    return [
        StatementLinks(
            Hop(*row[:3]),
            (row.job, row.target, row.source, row.part),
            [
                (tuple(column), tuple(to or ()), sql)
                for (column, to, _), sql in zip(
                    renamed.get(row.id, row.links), row.expressions or repeat(None), strict=False
                )
            ],
        )
        for row in rows
    ]


def renamed_links(db: Connection, facts: Iterable[Any]) -> dict[int, list[Any]]:
    """Read, by id, the links of the facts that have `HAS_RENAMES`, under today's column names."""
    if not (ends := {fact.id: (fact.origin, fact.target) for fact in facts if fact.has_renames}):
        return {}
    histories = read_column_histories(db, {end for pair in ends.values() for end in pair})

    def follow(entity_id: int, path: list[str] | None, intervals: list[Any]) -> Any:
        since = EPOCH + timedelta(microseconds=intervals[-1][0] if intervals else 0)
        return histories[entity_id].follow(path, since) if path and entity_id in histories else path

    rows = db.execute(select(_C.id, _C.links, _C.intervals).where(among(_C.id, ends)))
    return {
        id_: [
            [follow(ends[id_][0], column, held), follow(ends[id_][1], to, held), is_indirect]
            for column, to, is_indirect in links
        ]
        for id_, links, held in rows
    }


def read_mapped_hops(
    db: Connection, jobs: Collection[int], at: datetime | None, *, with_parsed: bool = True
) -> set[Hop]:
    """Read which inputs each output of these jobs is reported to be made from."""
    return {Hop(*row[:3]) for row in _HOPS_THROUGH.read(db, jobs, at, with_parsed)}


def read_hops_with_links(db: Connection, targets: Collection[int]) -> dict[Hop, bool]:
    """Read the hops that have links, each with whether all of those were parsed."""
    rows = _HOPS_INTO.read(db, targets, None)
    by_hop = grouped((row for row in rows if row.has_links), lambda row: Hop(*row[:3]))
    return {hop: all(map(_is_parsed, facts)) for hop, facts in by_hop.items()}


def _is_parsed(fact: Any) -> bool:
    return bool(fact.confidence == Confidence.PARSED)


def _facet_key(fact: Any) -> tuple[object, ...]:
    """Return a key that is the same for the facts of all the inputs that one facet names."""
    return fact.job_id, fact.to_id, fact.source, fact.digest


def _is_silent_on_filters(fact: Any, with_filters: Collection[tuple[object, ...]]) -> bool:
    """Check whether a fact comes from a facet with no indirect link at all.

    Many producers map only the columns whose values flow, and no facet says whether it does.
    """
    is_of_a_facet = fact.job_id and not fact.part and not _is_parsed(fact)
    return bool(is_of_a_facet) and _facet_key(fact) not in with_filters


def _combine(
    facts: Sequence[Any], with_filters: Collection[tuple[object, ...]], renamed: Mapping[int, str]
) -> HopColumns:
    stored = [(renamed.get(fact.id, fact.links), fact.confidence) for fact in facts]
    # Once read and indexed, links take somewhat more than their text.
    size_bytes = sum(len(text) for text, _ in stored) * 3 // 2
    is_complete = facts[0].is_complete if len(facts) == 1 else _is_complete(facts)
    complete = (fact for fact in facts if fact.is_complete)
    lacks_filters = all(_is_silent_on_filters(fact, with_filters) for fact in complete)
    return HopColumns(partial(_links, stored), size_bytes, is_complete, lacks_filters=lacks_filters)


def _links(stored: Iterable[tuple[str, str]]) -> set[ColumnEdge]:
    return {
        _shared_link(tuple(column), to and tuple(to), is_indirect, confidence)
        for text, confidence in stored
        for column, to, is_indirect in orjson.loads(text)
    }


def _is_complete(facts: Sequence[Any]) -> bool:
    # A source that only declares the edge defers to one with complete lineage. But SQL that was not
    # fully understood may be a different flow from the one that the complete source knows.
    by_source = grouped(facts, lambda fact: fact.source).values()
    partial_facts = [fact for each in by_source if not _has_every_part(each) for fact in each]
    has_unclear_sql = any(map(_is_parsed, partial_facts))
    return len(partial_facts) < len(facts) and not has_unclear_sql


def _has_every_part(facts: Iterable[Any]) -> bool:
    parts = grouped(facts, lambda fact: fact.part).values()
    return all(any(fact.is_complete for fact in of_part) for of_part in parts)


def _without_replaced(db: Connection, facts: Sequence[Any], at: datetime | None) -> Sequence[Any]:
    """Drop the facts that a later run replaced under another of the output's names.

    The writer replaces column lineage name by name, since it cannot know which names will merge.
    `facts` must be all that hold at that time for each of their jobs and targets.
    """
    reported = (fact for fact in facts if fact.job_id and not fact.part)
    of_runs = grouped(reported, lambda fact: (fact.job_id, fact.source, fact.target))
    names = {key: {fact.to_id for fact in group} for key, group in of_runs.items() if group[1:]}
    if not (renamed := {key: ids for key, ids in names.items() if len(ids) > 1}):
        return facts
    live_runs = _unsuperseded_runs(db, {job for job, _, _ in renamed}, at)
    current = {
        key: _current_digests(live_runs.get(key[:2], ()), ids, at) for key, ids in renamed.items()
    }
    return [
        fact
        for fact in facts
        if (digests := current.get((fact.job_id, fact.source, fact.target))) is None
        or (fact.to_id, fact.digest) in digests
    ]


def _unsuperseded_runs(
    db: Connection, jobs: set[int], at: datetime | None
) -> dict[tuple[int, str], list[Any]]:
    """Read the runs not superseded at that time, by job and source, the latest first."""
    r = runs.c
    is_live: ColumnElement[bool] = r.superseded_at.is_(None)
    if at is not None:
        is_live = (r.first_event_at <= at) & (is_live | (r.superseded_at > at))
    query = select(runs).where(among(r.job_id, jobs), is_live)
    rows = sorted(db.execute(query), key=lambda run: (_run_time(run), run.run_id), reverse=True)
    return grouped(rows, lambda run: (run.job_id, run.source))


def _current_digests(
    latest_first: Sequence[Any], names: set[int], at: datetime | None
) -> set[tuple[int, str]]:
    """Return the digests of the last completed run that mapped any name, and of those after it."""
    current = set()
    for run in latest_first:
        mapped = {(name, digest) for name, digest in run.column_digests if name in names}
        current |= mapped
        if mapped and run.state == RunState.COMPLETED and (at is None or _run_time(run) <= at):
            break
    return current


def _run_time(run: Any) -> datetime:
    ended: datetime = run.ended_at or run.last_event_at
    return ended
