"""Groups names into datasets by the aliases that were claimed, in any order of arrival."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from lakegraph.identity.name_resolver import Rank, ResolvedName
from lakegraph.model.batches import grouped
from lakegraph.model.lineage import MANUAL_SOURCE

HOSTLESS = "It names no host, and only one host of its platform has a table of this name."


class AliasClaim(NamedTuple):
    """A source's or an admin's statement that two names are one dataset."""

    name_id: int
    alias_id: int
    source: str
    last_seen_at: datetime

    @property
    def reason(self) -> str:
        if self.source == MANUAL_SOURCE:
            return "An admin merged the two."
        return f"The source {self.source} reported a symlink between the two."


class Merge(NamedTuple):
    """The names of one dataset."""

    name_ids: list[int]
    # Why each URN was merged.
    reasons: dict[str, str]


class _Pair(NamedTuple):
    better: ResolvedName
    worse: ResolvedName
    claim: AliasClaim


class _Groups:
    def __init__(
        self, resolved_names: Collection[ResolvedName], separated: Iterable[Iterable[ResolvedName]]
    ):
        self.of = {resolved_name.urn: {resolved_name.urn} for resolved_name in resolved_names}
        self.reasons: dict[str, str] = {}
        # At most one URN of each set may be in a group: tables that engines list never merge.
        self._exclusive = [{p.urn for p in resolved_names if p.rank <= Rank.ENGINE_NAME}]
        self._exclusive += [{resolved_name.urn for resolved_name in pair} for pair in separated]

    def join(self, better: str, worse: str, reason: str) -> None:
        joined = self.of[better] | self.of[worse]
        if all(len(joined & urns) <= 1 for urns in self._exclusive):
            self.of |= dict.fromkeys(joined, joined)
            for urn in (worse, better):
                self.reasons.setdefault(urn, reason)


def merge(
    resolved_names: Mapping[int, ResolvedName],
    claims: Iterable[AliasClaim],
    separations: Iterable[tuple[int, int]],
) -> list[Merge]:
    """Group names: first by URN, then by alias claims, and last the names that have no host."""
    separated = [
        (resolved_names[name_id], resolved_names[other_id])
        for name_id, other_id in separations
        if name_id in resolved_names and other_id in resolved_names
    ]
    groups = _Groups(resolved_names.values(), separated)
    for better, worse, claim in _claims_that_count(resolved_names, claims, separated):
        groups.join(better.urn, worse.urn, claim.reason)
    twins = grouped(resolved_names.values(), lambda resolved_name: resolved_name.hostless_urn or "")
    for hostless in sorted(twins.keys() & groups.of.keys()):
        hosted = {min(groups.of[resolved_name.urn]) for resolved_name in twins[hostless]}
        if len(hosted) == 1:
            groups.join(hosted.pop(), hostless, HOSTLESS)
    members = grouped(resolved_names, lambda id_: min(groups.of[resolved_names[id_].urn]))
    return [Merge(name_ids, groups.reasons) for name_ids in members.values()]


def _claims_that_count(
    resolved_names: Mapping[int, ResolvedName],
    claims: Iterable[AliasClaim],
    separated: Iterable[tuple[ResolvedName, ResolvedName]],
) -> list[_Pair]:
    """Return the claims that count, with an admin's first and then the latest."""
    withdrawn = {(alias.urn, table.table_key) for alias, table in separated}
    pairs = []
    for claim in claims:
        ends = resolved_names[claim.name_id], resolved_names[claim.alias_id]
        better, worse = sorted(
            ends, key=lambda resolved_name: (resolved_name.rank, resolved_name.urn)
        )
        # A topic's symlink is a name inside one Flink job, which another job may use differently.
        if worse.rank is not Rank.TOPIC and better.urn != worse.urn:
            pairs.append(_Pair(better, worse, claim))
    pairs.sort(
        key=lambda pair: (pair.better.rank, pair.better.urn, pair.worse.urn, pair.claim.source)
    )
    pairs.sort(
        key=lambda pair: (pair.claim.source == MANUAL_SOURCE, pair.claim.last_seen_at), reverse=True
    )

    # A path belongs to the table that claimed it last, under any of that table's names.
    owners: dict[str, str | None] = {}
    return [
        pair
        for pair in pairs
        if pair.worse.rank is not Rank.PATH
        or pair.better.rank is Rank.PATH
        or (
            (pair.worse.urn, pair.better.table_key) not in withdrawn
            and owners.setdefault(pair.worse.urn, pair.better.table_key) == pair.better.table_key
        )
    ]
