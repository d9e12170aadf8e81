"""The queries of the lineage graph as of one time, entity by entity, without reserved schemas."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from lakegraph.identity.edges import edges_into
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.mappings import Hop, HopColumns, HopKey
from lakegraph.store.column_facts import read_hop_columns, read_mapped_hops
from lakegraph.store.graph_cache import DOWN, UP, Adjacency, IsReserved, adjacency_of, read_edges
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.transaction import Revision


class JobPairing:
    """Which inputs of one job feed which of its outputs."""

    def __init__(self, mapped: Iterable[Hop]) -> None:
        pairs = [(each.origin, each.target) for each in mapped]
        self.size = len(pairs)
        self._beyond = {DOWN: _group_pairs(pairs), UP: _group_pairs(pair[::-1] for pair in pairs)}

    @property
    def separates_any(self) -> bool:
        """Whether some input may not feed some output. With one mapped output, all feed it."""
        return len(self._beyond[UP]) > 1

    def beyond(self, near: int, side: LineageDirection, ends: Collection[int]) -> Collection[int]:
        """Return the `ends` that `near` connects to through the job.

        A pair is left out only if column lineage covers both datasets, and does not link them.
        """
        if (mapped := self._beyond[side].get(near)) is None:
            return ends
        accounted_for = self._beyond[UP if side is DOWN else DOWN]
        return mapped.intersection(ends).union(set(ends).difference(accounted_for))


class GraphRecords:
    """The queries of edges and column lineage. With a time `at`, they must not be cached."""

    def __init__(
        self,
        is_reserved: IsReserved,
        current: Mapping[LineageDirection, CachedQuery[int, Adjacency]],
        at: datetime | None = None,
    ) -> None:
        self.is_reserved = is_reserved
        self.at = at
        self.adjacency = {
            side: replace(query, read=partial(self._past_adjacency, side, at)) if at else query
            for side, query in current.items()
        }
        # These two are keyed by whether they include what was parsed from SQL.
        self.pairings = {
            parsed: CachedQuery(Revision.ENTITIES, partial(self._pairings, parsed), _weigh_pairing)
            for parsed in (True, False)
        }
        self.columns = {
            parsed: CachedQuery(Revision.ENTITIES, partial(self._columns, parsed), _weigh_columns)
            for parsed in (True, False)
        }

    def _past_adjacency(
        self, side: LineageDirection, at: datetime, db: Connection, ids: Collection[int]
    ) -> Mapping[int, Adjacency]:
        stored = read_edges(db, side, ids, self.is_reserved, with_retired=True)
        wanted, then = {row[:3] for row in stored}, edges_into(db, {row[1] for row in stored}, at)
        return adjacency_of(side, ids, (e for e in then if e.is_current and e[:3] in wanted))

    def _pairings(
        self, with_parsed: bool, db: Connection, jobs: Collection[int]
    ) -> Mapping[int, JobPairing]:
        mapped = read_mapped_hops(db, jobs, self.at, with_parsed=with_parsed)
        return dict.fromkeys(jobs, _EVERY_PAIR) | {
            job: JobPairing(hops)
            for job, hops in grouped(mapped, lambda each: each.job).items()
            if job and len({hop.target for hop in hops}) > 1
        }

    def _columns(
        self, with_parsed: bool, db: Connection, targets: Collection[int]
    ) -> Mapping[int, Mapping[HopKey, HopColumns]]:
        found: dict[int, dict[HopKey, HopColumns]] = {target: {} for target in targets}
        stored = read_hop_columns(db, targets, self.at, with_parsed=with_parsed)
        for hop, known in stored.items():
            found[hop.target][hop] = known
        return found


def _group_pairs(pairs: Iterable[tuple[int, int]]) -> dict[int, frozenset[int]]:
    return {first: frozenset(seconds) for first, seconds in grouped_pairs(pairs).items()}


def _weigh_pairing(pairing: JobPairing) -> int:
    return 600 + 400 * pairing.size if pairing.size else 80


def _weigh_columns(known: Mapping[HopKey, HopColumns]) -> int:
    return 300 + sum(500 + each.size_bytes for each in known.values())


# Most jobs have one output, and share this.
_EVERY_PAIR = JobPairing(())
