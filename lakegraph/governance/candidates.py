"""Keeps track of the few tables that can have a tag or a suggestion, so that no list scans all.

It looks at hidden columns and lineage too, and may keep a table that no longer has any. So it only
chooses what to classify, and must never be shown.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from pyroaring import FrozenBitMap
from sqlalchemy import Connection, select

from lakegraph.governance.copies import top_name
from lakegraph.governance.detection import detect_by_name, has_personal_name
from lakegraph.model.annotations import Attribute, GovernedTags
from lakegraph.model.batches import batched
from lakegraph.model.entities import EntityKind
from lakegraph.model.paths import split_name
from lakegraph.store.column_facts import ORIGIN, read_hop_columns, select_facts
from lakegraph.store.column_renames import read_column_histories
from lakegraph.store.column_types import among
from lakegraph.store.mirrors import Touched
from lakegraph.store.names import Fact
from lakegraph.store.snapshot import IS_LISTED, fields_from_json
from lakegraph.store.tables import (
    annotations,
    columns,
    entities,
    entity_names,
    name_facts,
    relations,
)

# Datasets are read this many at a time, which bounds the memory that a build takes.
BATCH = 1_000
_VERSIONS = count()
_E, _A, _F, _R, _C = entities.c, annotations.c, name_facts.c, relations.c, columns.c
_ENTITIES = select(_E.id, _E.urn, _E.workspace)
_TABLES = select(_R.id, _R.urn).where(among(_R.urn), IS_LISTED)
_COLUMNS = select(_C.relation_id, _C.name, _C.data_type, _C.members, _C.seen_by_service)
_COLUMNS = _COLUMNS.where(among(_C.relation_id))
_OF_ENTITIES = select(entity_names.c.entity_id).where(among(entity_names.c.entity_id))
_REPORTED_COLUMNS = _OF_ENTITIES.add_columns(_F.value).where(
    _F.name_id == entity_names.c.name_id, among(_F.attribute, [Fact.COLUMNS, Fact.SOME_COLUMNS])
)
_TAGGED_COLUMNS = _OF_ENTITIES.add_columns(_A.column_path, _A.attribute, _A.observed_at, _A.value)
_TAGGED_COLUMNS = _TAGGED_COLUMNS.where(
    _A.name_id == entity_names.c.name_id,
    _A.column_path != "",
    among(_A.attribute, [Attribute.TAGS, Attribute.REJECTED_TAGS, Attribute.SAMPLED]),
)
_HOPS_FROM = select_facts(among(ORIGIN.c.entity_id))


class Candidate(NamedTuple):
    urn: str
    table_id: int
    # It changes whenever anything does that its columns' tags or suggestions come from.
    version: int


@dataclass(frozen=True, eq=False)
class Candidates:
    in_urn_order: Sequence[Candidate]
    with_rejections: Sequence[Candidate]
    table_ids: FrozenBitMap
    # See `ColumnClassifier.of`.
    names: frozenset[str]


class CandidateFinder:
    """A mirror of one workspace's flagged columns.

    A column is flagged if it has a governed tag or a personal name, or is copied from one that is.
    """

    def __init__(self, db: Connection, workspace: str, governed: GovernedTags) -> None:
        self._governed = governed
        self._workspace = workspace
        # All of these go by a dataset's URN, and by a column's `top_name`.
        self._flagged: dict[str, set[str]] = {}
        self._names: set[str] = set()
        self._with_rejections: set[str] = set()
        # Until a sync has been through a table, only its engine knows its columns.
        self._undescribed: set[str] = set()
        self._table_ids: dict[str, list[int]] = {}
        # From a dataset or a job, to the datasets that it brings a flagged column to.
        self._onward = defaultdict[str, set[str]](set)
        self._first_version = next(_VERSIONS)
        self._versions: dict[str, int] = {}
        self._candidates: Candidates | None = None
        in_workspace = (_E.workspace == workspace) & (_E.kind == EntityKind.DATASET)
        reported = db.scalars(select(_E.urn).where(in_workspace))
        self._read(db, {*reported, *db.scalars(select(_R.urn).where(IS_LISTED))})

    def candidates(self) -> Candidates:
        if self._candidates is None:
            version = self._versions.get
            found = [
                Candidate(urn, id_, version(urn, self._first_version))
                for urn in sorted(self._undescribed.union(self._flagged))
                for id_ in self._table_ids.get(urn, ())
            ]
            ids = FrozenBitMap(each.table_id for each in found)
            rejecting = [each for each in found if each.urn in self._with_rejections]
            self._candidates = Candidates(found, rejecting, ids, frozenset(self._names))
        return self._candidates

    def flagged_columns(self) -> dict[str, frozenset[str]] | None:
        """Return the flagged columns of the synced tables, or None before any sync."""
        described = self._table_ids.keys() - self._undescribed
        flagged = {urn: frozenset(its) for urn, its in self._flagged.items() if urn in described}
        return flagged if described else None

    def follow(self, db: Connection, touched: Touched) -> bool:
        urns = touched.urns.union(self._urns_of(db, touched.ids).values())
        changed, version = urns | self._read(db, urns), next(_VERSIONS)
        waiting = list(changed)
        while waiting:
            waiting += (further := self._onward.get(waiting.pop(), set()) - changed)
            changed |= further
        if changed := {urn for urn in changed if urn in self._flagged or urn in self._undescribed}:
            self._versions |= dict.fromkeys(changed, version)
        if changed or touched.table_ids:
            self._candidates = None
        return True

    def _read(self, db: Connection, urns: Collection[str]) -> set[str]:
        """Read these datasets again, and follow what they bring. Returns all that gained flags."""
        grown, waiting = set[str](), set[int]()
        for batch in batched(urns, BATCH):
            rows = db.execute(_ENTITIES.where(among(_E.urn, batch)))
            ids = {id_: urn for id_, urn, workspace in rows if workspace == self._workspace}
            grown.update(self._read_tables(db, batch), self._read_reported(db, ids))
            waiting.update(ids)
        fresh = {id_ for id_, urn in self._urns_of(db, waiting).items() if urn in grown}
        while waiting := waiting | {row.target for row in db.execute(_HOPS_FROM, {"keys": fresh})}:
            gained = dict(
                it for ids in batched(waiting, BATCH) for it in self._read_copies(db, ids)
            )
            grown.update(gained.values())
            waiting, fresh = set(), set(gained)
        return grown

    def _read_tables(self, db: Connection, urns: Collection[str]) -> Iterator[str]:
        urn_of, described = dict(db.execute(_TABLES, {"keys": urns}).all()), set()
        for id_, name, data_type, members, is_synced in db.execute(_COLUMNS, {"keys": urn_of}):
            if is_synced:
                described.add(urn_of[id_])
            is_named = members and any(map(has_personal_name, fields_from_json(members)))
            if (is_named or detect_by_name(name, data_type)) and self._flag(urn_of[id_], name):
                yield urn_of[id_]
        for urn in urns:
            self._table_ids.pop(urn, None)
        for id_, urn in urn_of.items():
            self._table_ids.setdefault(urn, []).append(id_)
        self._undescribed.difference_update(urns)
        self._undescribed.update(undescribed := set(urn_of.values()) - described)
        yield from undescribed

    def _read_reported(self, db: Connection, urn_of: dict[int, str]) -> Iterator[str]:
        for id_, stored in db.execute(_REPORTED_COLUMNS, {"keys": urn_of}):
            for field in filter(has_personal_name, fields_from_json(stored)):
                if self._flag(urn_of[id_], field.name):
                    yield urn_of[id_]
        histories = read_column_histories(db, urn_of)
        for id_, stored, attribute, at, value in db.execute(_TAGGED_COLUMNS, {"keys": urn_of}):
            if attribute == Attribute.TAGS and not self._governed.among(value):
                continue
            history = histories.get(id_)
            path = history.follow_text(stored, at)[0] if history else stored
            if attribute == Attribute.REJECTED_TAGS:
                self._with_rejections.add(urn_of[id_])
            if self._flag(urn_of[id_], split_name(path)[0]):
                yield urn_of[id_]

    def _read_copies(self, db: Connection, targets: Collection[int]) -> Iterator[tuple[int, str]]:
        """Read the lineage into some datasets, and yield each id and URN that gains a flag."""
        hops = read_hop_columns(db, targets, None)
        urns = self._urns_of(db, {id_ for hop in hops for id_ in hop if id_})
        for (origin, job, target), known in hops.items():
            flagged, is_undescribed = (
                self._flagged.get(urns[origin], ()),
                urns[origin] in self._undescribed,
            )
            for link in known.links:
                # Lineage may be all that names an external dataset's column.
                for id_, path in ((origin, link.column), (target, link.to)):
                    if path and _may_be_named(path) and self._flag(urns[id_], path[0]):
                        yield id_, urns[id_]
                if not link.to or link.is_indirect:
                    continue
                if (name := top_name(link.column[0])) in flagged or is_undescribed:
                    self._names.add(name)
                    for through in filter(None, (origin, job)):
                        self._onward[urns[through]].add(urns[target])
                    if self._flag(urns[target], link.to[0]):
                        yield target, urns[target]

    def _flag(self, urn: str, column: str) -> bool:
        """Flag a column, and return whether that is new."""
        flagged, name = self._flagged.setdefault(urn, set()), top_name(column)
        is_new = name not in flagged
        flagged.add(name)
        self._names.add(name)
        return is_new

    def _urns_of(self, db: Connection, ids: Iterable[int]) -> dict[int, str]:
        rows = db.execute(_ENTITIES.where(among(_E.id, ids)))
        return {id_: urn for id_, urn, workspace in rows if workspace == self._workspace}


@lru_cache(maxsize=1 << 15)
def _may_be_named(path: tuple[str, ...]) -> bool:
    names = {name for part in path for name in (part, *part.split("."))}
    return any(detect_by_name(name, None) for name in names)
