"""Decides which renames hold, and so which names are the former names of a dataset.

A former name joins the dataset with all that is stored under it. A name that is taken again is no
former name: it keeps what people wrote about it, as when a new build is swapped in.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select, union, union_all

from lakegraph.identity.name_resolver import Rank, ResolvedName
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.intervals import EPOCH
from lakegraph.model.lineage import MANUAL_SOURCE, SNAPSHOT_SOURCE, LineageEdgeKind
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import listed_among
from lakegraph.store.tables import columns, dropped_columns, edge_facts, relations, renames

_R = renames.c
_RENAME = select(_R.name_id, _R.new_id, _R.source, _R.renamed_at, _R.is_trusted)
_RENAMES = union_all(_RENAME.where(among(_R.name_id)), _RENAME.where(among(_R.new_id)))


class Rename(NamedTuple):
    """A statement that the dataset of one name took another."""

    name_id: int
    new_id: int
    source: str
    renamed_at: datetime
    is_trusted: bool = True


class Successor(NamedTuple):
    """What a former name's dataset is called now, and since when."""

    urn: str
    since: datetime


class _Step(NamedTuple):
    """A rename, by where it leads. The greatest is the latest."""

    at: datetime
    # False for what a source has only claimed.
    is_verified: bool
    is_trusted: bool
    urn: str


def read_renames(db: Connection, name_ids: Collection[int]) -> list[Rename]:
    return list(map(Rename._make, db.execute(_RENAMES, {"keys": name_ids})))


class Renames:
    """The renames among some names. `groups` has, by URN, the URNs that are already one dataset."""

    def __init__(
        self,
        db: Connection,
        resolved: Mapping[int, ResolvedName],
        groups: Mapping[str, Collection[str]],
        given: Iterable[Rename],
        claimed_at: Iterable[tuple[int, datetime]],
    ) -> None:
        self._db = db
        self._by_urn = {name.urn: name for name in sorted(resolved.values(), key=lambda n: -n.rank)}
        self._groups = groups
        steps = []
        for name_id, new_id, source, at, is_trusted in sorted(
            given, key=lambda rename: rename.renamed_at
        ):
            old, new = resolved[name_id].urn, resolved[new_id].urn
            if old != new:
                is_verified = source in (MANUAL_SOURCE, SNAPSHOT_SOURCE)
                steps.append((old, _Step(at, is_verified, is_trusted, new)))
        between = [(self._key(old), step) for old, step in steps if step.urn not in groups[old]]
        # By a group's least URN: the renames from it, and when its name was last given or written.
        self._steps = grouped_pairs(between)
        self._given_at = {self._key(step.urn): step.at for _, step in between}
        self._named = {old for old, _ in steps}
        renamed = {i: n.urn for i, n in resolved.items() if self._is_renamed(n.urn)}
        used = sorted(
            (at, i) for i, at in (*claimed_at, *_last_writes(db, renamed)) if i in renamed
        )
        self._written_at = {self._key(renamed[id_]): at for at, id_ in used}
        self._listed = set(map(self._key, listed_among(db, self._by_urn)))

    def successors(self) -> dict[str, Successor]:
        """Return each former name's successor, by URN."""
        found: dict[str, Successor] = {}
        for key, steps in self._steps.items():
            if not self._is_taken(key, max(steps).at) and (successor := self._follow(key)):
                found |= dict.fromkeys(filter(self._is_renamed, self._groups[key]), successor)
        return found

    def _follow(self, origin: str) -> Successor | None:
        is_verified = is_trusted = True
        for step, is_last in self._chain(origin):
            is_verified &= step.is_verified
            is_trusted &= step.is_trusted
            if is_last and (is_verified or self._is_plausible(origin, step.urn, is_trusted)):
                return Successor(step.urn, step.at)
        return None

    def _chain(self, origin: str) -> Iterator[tuple[_Step, bool]]:
        """Yield each rename in turn, and whether the dataset can have kept that name."""
        step, passed = max(self._steps[origin]), {origin}
        while (key := self._key(step.urn)) not in passed:
            passed.add(key)
            onward = max(self._steps.get(key, ()), default=None)
            yield step, onward is None or self._is_taken(key, onward.at)
            if onward is None or onward.at < step.at:
                return
            step = onward

    def _is_taken(self, key: str, since: datetime) -> bool:
        """Tell whether the name is in use again. For a governed name, writes prove nothing."""
        is_written = self._written_at.get(key, EPOCH) > since and not self._is_governed(key)
        return key in self._listed or self._given_at.get(key, EPOCH) >= since or is_written

    def _is_plausible(self, old_urn: str, new_urn: str, is_trusted: bool) -> bool:
        """Check a claimed rename of a governed name against the snapshot's columns.

        Otherwise an invented event could bring a hidden table's metadata into view. A table that
        the snapshot never had has none, but to follow its name shows that no hidden table has it.
        """
        if not self._is_governed(old_urn):
            return True
        old, new = (_column_names(self._db, self._groups[urn]) for urn in (old_urn, new_urn))
        return 2 * len(old & new) >= len(old) if old else is_trusted and self._is_governed(new_urn)

    def _is_governed(self, urn: str) -> bool:
        return any(self._by_urn[each].is_governed for each in self._groups[urn])

    def _is_renamed(self, urn: str) -> bool:
        # A table's folder can go on being written under the table's new name.
        is_folder = self._by_urn[urn].rank is Rank.PATH and urn not in self._named
        return self._key(urn) in self._steps and not is_folder

    def _key(self, urn: str) -> str:
        return min(self._groups[urn])


def _last_writes(db: Connection, name_ids: Collection[int]) -> Iterable[tuple[int, datetime]]:
    e = edge_facts.c
    query = select(e.to_id, func.max(e.last_seen_at)).where(among(e.to_id, name_ids))
    query = query.where(e.kind == LineageEdgeKind.OUTPUT, e.part == "")
    return db.execute(query.group_by(e.to_id))


def _column_names(db: Connection, urns: Collection[str]) -> set[str]:
    """Read the names of all the columns that these tables have, or have had."""
    present = select(columns.c.name).join(relations).where(among(relations.c.urn, urns))
    dropped = select(dropped_columns.c.name).where(among(dropped_columns.c.urn, urns))
    return {name.lower() for name in db.scalars(union(present, dropped))}
