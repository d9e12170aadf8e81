"""Which names are one dataset, given the aliases that sources claimed. Order plays no part."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from lakegraph.identity.placement import Placement, Rank
from lakegraph.model.batches import grouped


class AliasClaim(NamedTuple):
    name_id: int
    alias_id: int
    source: str
    last_seen_at: datetime


class Merge(NamedTuple):
    name_ids: list[int]
    # The source whose claim brought each URN in.
    claimed_by: dict[str, str]


class _Pair(NamedTuple):
    better: Placement
    worse: Placement
    claim: AliasClaim


def merge(placements: Mapping[int, Placement], claims: Iterable[AliasClaim]) -> list[Merge]:
    """Names with one URN are one dataset, and claims join those, the latest first."""
    groups = {placement.urn: {placement.urn} for placement in placements.values()}
    engine_tables = {p.urn for p in placements.values() if p.rank <= Rank.ENGINE_NAME}
    claimed_by: dict[str, str] = {}
    for better, worse, claim in _standing(placements, claims):
        joined = groups[better.urn] | groups[worse.urn]
        # Tables that engines list separately never merge.
        if len(joined & engine_tables) <= 1:
            groups |= dict.fromkeys(joined, joined)
            for urn in (worse.urn, better.urn):
                claimed_by.setdefault(urn, claim.source)
    members = grouped(placements, lambda id_: min(groups[placements[id_].urn]))
    return [Merge(name_ids, claimed_by) for name_ids in members.values()]


def _standing(placements: Mapping[int, Placement], claims: Iterable[AliasClaim]) -> list[_Pair]:
    pairs = []
    for claim in claims:
        ends = placements[claim.name_id], placements[claim.alias_id]
        better, worse = sorted(ends, key=lambda placement: (placement.rank, placement.urn))
        # A topic's symlink is a name inside one Flink job, which another job may use differently.
        if worse.rank is not Rank.TOPIC and better.urn != worse.urn:
            pairs.append(_Pair(better, worse, claim))
    pairs.sort(
        key=lambda pair: (pair.better.rank, pair.better.urn, pair.worse.urn, pair.claim.source)
    )
    pairs.sort(key=lambda pair: pair.claim.last_seen_at, reverse=True)

    # A path belongs to the table that claimed it last, under any of that table's names.
    owners: dict[str, str | None] = {}
    return [
        pair
        for pair in pairs
        if pair.worse.rank is not Rank.PATH
        or pair.better.rank is Rank.PATH
        or owners.setdefault(pair.worse.urn, pair.better.table_key) == pair.better.table_key
    ]
