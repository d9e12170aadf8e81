"""Writes the edges that no run made. Each holds from when it is reported until it is not."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, bindparam, select, union_all

from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.stored_forms import column_values, digest_of
from lakegraph.model.batches import grouped
from lakegraph.model.intervals import closed, covers, microseconds, opened
from lakegraph.model.lineage import EDGES_OF_JOBS, Confidence, LineageEdgeKind, strongest
from lakegraph.model.text import made_storable
from lakegraph.sources.records import ColumnLineage
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_facts, edge_facts, names
from lakegraph.store.transaction import Transaction, Values

# An unchanged source is read every few minutes, and must not rewrite every edge each time.
LAST_SEEN_RESOLUTION = timedelta(hours=1)
_KEY = ("from_id", "to_id", "kind", "part")
_PAIR = ("from_id", "to_id", "job_id", "part")
_key, _pair = attrgetter(*_KEY), attrgetter(*_PAIR)

# An edge's subject is the defined job that it leads from or through, or else its target.
_E, _C = edge_facts.c, column_facts.c
_SOURCE = bindparam("source", type_=Text)
_IS_OUTPUT = _E.kind == LineageEdgeKind.OUTPUT
_IS_DIRECT = (_E.source == _SOURCE) & (
    (_E.part != "") | ((_E.kind != LineageEdgeKind.INPUT) & ~_IS_OUTPUT)
)
_HAS_NO_RUN = (_C.source == _SOURCE) & ((_C.part != "") | _C.job_id.is_(None))
_EDGES = union_all(
    select(edge_facts).where(among(_E.to_id), _IS_DIRECT, ~_IS_OUTPUT),
    select(edge_facts).where(among(_E.from_id), _IS_DIRECT, _IS_OUTPUT),
)
_COLUMNS = union_all(
    # Adding 0 keeps the planner from the index of `job_id`, which has every hop that has no job.
    select(column_facts).where(among(_C.to_id), _HAS_NO_RUN, (_C.job_id + 0).is_(None)),
    select(column_facts).where(among(_C.job_id), _HAS_NO_RUN),
)
_IN_WORKSPACE = names.c.workspace == bindparam("workspace")
_ALL_EDGES = select(*_E["id", "from_id", "to_id", "kind", "part", "intervals", "last_seen_at"])
_ALL_EDGES = _ALL_EDGES.where(_IS_DIRECT, names.c.id == _E.to_id, _IN_WORKSPACE)
_ALL_COLUMNS = select(*_C["to_id", "job_id", "part", "intervals"])
_ALL_COLUMNS = _ALL_COLUMNS.where(_HAS_NO_RUN, names.c.id == _C.to_id, _IN_WORKSPACE)


class DeclaredEdge(NamedTuple):
    """An edge that a source or a user declares, between the ids of two names."""

    from_id: int
    to_id: int
    kind: LineageEdgeKind
    part: str
    confidence: Confidence
    columns: ColumnLineage | None = None
    definition: str = ""
    # Set for a hop through that job, which has column lineage and is no edge itself.
    job_id: int | None = None

    @property
    def subject(self) -> int:
        return self.job_id or (self.from_id if self.kind == LineageEdgeKind.OUTPUT else self.to_id)


class ReadScope(NamedTuple):
    """The part of a source's stored facts that one read of it replaces."""

    has_part: Callable[[str], bool]
    # The time that the snapshot shows, if the input tells.
    at: datetime | None = None
    # Nothing failed to be read, so what its parts do not report about a name is withdrawn.
    is_error_free: bool = False
    # It covers the whole source, and so also the names that belong to no part.
    is_everything: bool = False
    # When the read began. It may lack what was stored since, such as a written-back edit.
    began_at: datetime | None = None
    # When any of the source's edges last began or ended before the read, in microseconds.
    last_change: int = -1

    def has_missed(self, stored_at: datetime, now: datetime) -> bool:
        """Check whether a fact was stored after the read began, which may then lack it."""
        return self.began_at is not None and self.began_at < stored_at <= now


def edge_subjects(db: Connection, workspace: str, source: str, scope: ReadScope) -> set[int]:
    """Read the subjects of the source's current edges and column lineage within the scope."""
    given = {"workspace": workspace, "source": source}
    edges = _current(db.execute(_ALL_EDGES, given), scope.has_part)
    ids = {e.from_id if e.kind == LineageEdgeKind.OUTPUT else e.to_id for e in edges}
    hops = _current(db.execute(_ALL_COLUMNS, given), scope.has_part)
    return ids.union(hop.job_id or hop.to_id for hop in hops)


def last_change(db: Connection, workspace: str, source: str) -> int:
    given = {"workspace": workspace, "source": source}
    return max(_last_change(db.execute(query, given)) for query in (_ALL_EDGES, _ALL_COLUMNS))


def edges_seen_at(
    db: Connection, workspace: str, source: str, has_part: Callable[[str], bool], at: datetime
) -> list[Any]:
    """Read the current edges of these parts that the source had when it was read at that time."""
    edges = _current(db.execute(_ALL_EDGES, {"workspace": workspace, "source": source}), has_part)
    return [edge for edge in edges if at - edge.last_seen_at < LAST_SEEN_RESOLUTION]


def _current(rows: Iterable[Any], has_part: Callable[[str], bool]) -> Iterator[Any]:
    return (row for row in rows if covers(row.intervals, None) and has_part(row.part))


class DirectEdges:
    def __init__(self, tx: Transaction, source: str, touched: ChangedNames) -> None:
        self._tx = tx
        self._source = source
        self._touched = touched
        # Whether it has retired an edge, or replaced some column lineage.
        self.has_ended_any = False

    def replace(
        self, declared: Sequence[DeclaredEdge], scope: ReadScope, subjects: Collection[int]
    ) -> int:
        """Make these the subjects' only edges within the scope. Returns how many were retired."""
        return self._write(declared, subjects, scope, lambda row: scope.has_part(row.part))

    def replace_into(
        self, targets: Collection[int], declared: Sequence[DeclaredEdge], at: datetime
    ) -> None:
        """Make these the source's only direct edges into the names `targets`."""
        self.replace(declared, ReadScope(lambda _: True, at), targets)

    def edit(
        self, added: Sequence[DeclaredEdge], targets: Collection[int], removed: Collection[int]
    ) -> None:
        """Add edges into the names `targets`, and retire those from the names `removed`."""
        self._write(added, targets, ReadScope(lambda _: True), lambda row: row.from_id in removed)

    def _write(
        self,
        declared: Sequence[DeclaredEdge],
        subjects: Collection[int],
        scope: ReadScope,
        may_retire: Callable[[Any], bool],
    ) -> int:
        known = {*subjects, *(each.subject for each in declared)} - self._touched.new
        given = {"keys": known, "source": self._source}
        stored, columns = (
            self._tx.db.execute(query, given).all() if known else () for query in (_EDGES, _COLUMNS)
        )
        changed_at = max(scope.last_change, _last_change([*stored, *columns]))
        seen_at = min(scope.at or self._tx.now, self._tx.now)
        # History only moves on: an older file that is loaded later takes effect when it is loaded.
        at = seen_at if microseconds(seen_at) > changed_at else self._tx.now

        rows = {_key(row): row for row in stored}
        wanted = grouped((each for each in declared if not each.job_id), _key)
        retired = [
            row
            for key, row in rows.items()
            if key not in wanted and covers(row.intervals, None) and may_retire(row)
        ]
        self._tx.update(edge_facts, {r.id: {"intervals": closed(r.intervals, at)} for r in retired})
        new_rows = [self._edge(group, rows.get(key), at, seen_at) for key, group in wanted.items()]
        old_rows = [rows[key] for key in wanted if key in rows]
        difference = self._tx.reconcile(edge_facts, _KEY, old_rows, new_rows)
        self._touched.edge_targets.update(row.to_id for row in retired)
        self._touched.edge_targets.update(row["to_id"] for row in difference.written)
        begun = [k for k in wanted if k not in rows or not covers(rows[k].intervals, None)]
        self._touched.edge_ends.update(end for k in (*begun, *map(_key, retired)) for end in k[:2])
        hops = [each for each in declared if each.kind not in EDGES_OF_JOBS]
        self.has_ended_any |= bool(retired)
        self._write_columns(hops, columns, may_retire, at)
        return len(retired)

    def _edge(
        self, group: Sequence[DeclaredEdge], row: Any, at: datetime, seen: datetime
    ) -> Values:
        intervals = row.intervals if row else []
        if not covers(intervals, None):
            intervals, seen = opened(intervals, at), at
        elif seen - row.last_seen_at < LAST_SEEN_RESOLUTION:
            seen = row.last_seen_at
        return dict(zip(_KEY, _key(group[0]), strict=True)) | {
            "source": self._source,
            "confidence": strongest(each.confidence for each in group),
            "intervals": intervals,
            "last_seen_at": seen,
        }

    def _write_columns(
        self,
        declared: Sequence[DeclaredEdge],
        stored: Sequence[Any],
        may_retire: Callable[[Any], bool],
        at: datetime,
    ) -> None:
        current = {_pair(row): row for row in stored if row.is_current}
        wanted = grouped(declared, _pair)
        ended = [row for pair, row in current.items() if pair not in wanted and may_retire(row)]
        begun = []
        for pair, group in wanted.items():
            row = current.get(pair)
            values = _columns(group, row)
            if row and all(row._mapping[name] == value for name, value in values.items()):
                continue
            ended += [row] if row else []
            key_values = {**dict(zip(_PAIR, pair, strict=True)), "source": self._source}
            begun.append({**key_values, **values, "intervals": opened([], at), "is_current": True})
        endings = {r.id: {"intervals": closed(r.intervals, at), "is_current": False} for r in ended}
        self.has_ended_any |= bool(ended)
        self._tx.update(column_facts, endings)
        self._tx.insert(column_facts, begun)


def _columns(group: Sequence[DeclaredEdge], row: Any) -> Values:
    """Combine the column lineage of one hop and part.

    Unknown lineage is stored too, so that another part's cannot pass for complete.
    """
    digest = digest_of(sorted({made_storable(each.definition) for each in group}))
    known = [c for each in group if (c := each.columns) and (c.links or c.is_complete)]
    if row and not known:
        # Missing information overwrites nothing, though the old may no longer be all there is.
        is_complete = row.is_complete and row.digest == digest
        kept = {"links": row.links, "is_complete": is_complete, "confidence": row.confidence}
        expressions = row.expressions if row.digest == digest else None
        return {**kept, "digest": digest, "expressions": expressions}
    lineage = ColumnLineage(
        frozenset().union(*(each.links for each in known)),
        len(known) == len(group) and all(each.is_complete for each in known),
        strongest(each.confidence for each in known or group),
        frozenset().union(*(each.expressions for each in known)),
    )
    return {**column_values(lineage), "digest": digest}


def _last_change(rows: Iterable[Any]) -> int:
    return max((end or start for row in rows for start, end in row.intervals), default=-1)
