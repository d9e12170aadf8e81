"""Groups names into dataset entities, reading only the names that a change can affect."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select, union_all

from lakegraph.identity.entity_rows import EntityRows, Membership, read_presence
from lakegraph.identity.name_resolver import NameResolver, Rank, ResolvedName
from lakegraph.identity.parsing import NameForm, parse_name
from lakegraph.identity.renames import Rename, Renames, Successor, read_renames
from lakegraph.model.batches import grouped
from lakegraph.model.lineage import MANUAL_SOURCE
from lakegraph.store.column_types import among
from lakegraph.store.names import Name, NameKind, read_names
from lakegraph.store.tables import alias_claims, entity_names, names, separations
from lakegraph.store.transaction import Values

HOSTLESS = "It names no host, and only one host of its platform has a table of this name."
RENAMED = "The dataset had this name before it was renamed."
# Names that no source gave a dataset.
_UNREPORTED = (NameKind.URN, NameKind.MENTION)

_C, _N, _FORMER = alias_claims.c, entity_names.c, entity_names.alias().c
_CLAIM = select(_C.name_id, _C.alias_id, _C.source, _C.last_seen_at)
_CLAIMS = union_all(_CLAIM.where(among(_C.name_id)), _CLAIM.where(among(_C.alias_id)))
_SEPARATIONS = select(*separations.c["name_id", "other_id"]).where(among(separations.c.name_id))
_RELATIVE = select(_N.name_id, names.c.workspace).where(names.c.id == _N.name_id)
_RELATIVES = union_all(
    _RELATIVE.where(among(_FORMER.name_id), _N.entity_id == _FORMER.entity_id),
    _RELATIVE.where(among(_N.own_urn, parameter="urns")),
    _RELATIVE.where(among(_N.spelling, parameter="spellings")),
)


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


class _Pair(NamedTuple):
    better: ResolvedName
    worse: ResolvedName
    claim: AliasClaim


class _Groups:
    """The URNs that are one dataset."""

    def __init__(
        self, names: Collection[ResolvedName], separated: Iterable[Iterable[ResolvedName]]
    ):
        self.of = {name.urn: {name.urn} for name in names}
        # Why each URN was merged.
        self.reasons: dict[str, str] = {}
        # The URNs that joined through a rename, and when those that were given up were renamed.
        self.former: set[str] = set()
        self.renamed_at: dict[str, datetime] = {}
        # At most one URN of each set may be in a group: tables that engines list never merge.
        self._exclusive = [{name.urn for name in names if name.rank <= Rank.ENGINE_NAME}]
        self._exclusive += [{name.urn for name in pair} for pair in separated]

    def join(self, better: str, worse: str, reason: str) -> None:
        joined = self.of[better] | self.of[worse]
        if all(len(joined & urns) <= 1 for urns in self._exclusive):
            self.of |= dict.fromkeys(joined, joined)
            for urn in (worse, better):
                self.reasons.setdefault(urn, reason)

    def follow(self, successors: Mapping[str, Successor]) -> None:
        """Join each former name, with its whole group, to its successor."""
        self.former = {urn for old in successors for urn in self.of[old]}
        self.renamed_at = {urn: each.since for urn, each in successors.items()}
        for urn, successor in successors.items():
            joined = self.of[urn] | self.of[successor.urn]
            self.of |= dict.fromkeys(joined, joined)
        self.reasons |= dict.fromkeys(self.former, RENAMED)


def _merge(
    resolved: Mapping[int, ResolvedName],
    claims: Iterable[AliasClaim],
    separations: Iterable[tuple[int, int]],
) -> _Groups:
    """Group names: first by URN, then by alias claims, and last the names that have no host."""
    separated = [
        (resolved[a], resolved[b]) for a, b in separations if a in resolved and b in resolved
    ]
    groups = _Groups(resolved.values(), separated)
    for better, worse, claim in _claims_that_count(resolved, claims, separated):
        groups.join(better.urn, worse.urn, claim.reason)
    twins = grouped(resolved.values(), lambda name: name.hostless_urn or "")
    for hostless in sorted(twins.keys() & groups.of.keys()):
        hosted = {min(groups.of[name.urn]) for name in twins[hostless]}
        if len(hosted) == 1:
            groups.join(hosted.pop(), hostless, HOSTLESS)
    return groups


def _claims_that_count(
    resolved: Mapping[int, ResolvedName],
    claims: Iterable[AliasClaim],
    separated: Iterable[tuple[ResolvedName, ResolvedName]],
) -> list[_Pair]:
    """Return the claims that count, with an admin's first and then the latest."""
    withdrawn = {(alias.urn, table.table_key) for alias, table in separated}
    pairs = []
    for claim in claims:
        ends = resolved[claim.name_id], resolved[claim.alias_id]
        better, worse = sorted(ends, key=lambda name: (name.rank, name.urn))
        # A topic's symlink is a name inside one Flink job, which another job may use differently.
        if worse.rank is not Rank.TOPIC and better.urn != worse.urn:
            pairs.append(_Pair(better, worse, claim))
    pairs.sort(key=lambda p: (p.better.rank, p.better.urn, p.worse.urn, p.claim.source))
    pairs.sort(key=lambda p: (p.claim.source == MANUAL_SOURCE, p.claim.last_seen_at), reverse=True)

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


def derive_datasets(
    saved: EntityRows, name_resolver: NameResolver, changed: Collection[int]
) -> tuple[set[int], set[int]]:
    """Derive again. Returns the names that moved to another entity, and the entities they left."""
    reported: dict[int, Name] = {}
    resolved: dict[int, ResolvedName] = {}
    claims: set[AliasClaim] = set()
    renames: set[Rename] = set()
    db, frontier = saved.db, set(changed)
    while frontier:
        batch = read_names(db, frontier)
        new = name_resolver.resolve(db, batch)
        reported |= batch
        resolved |= new
        found = list(map(AliasClaim._make, db.execute(_CLAIMS, {"keys": frontier})))
        claims.update(found)
        renames.update(read_renames(db, frontier))
        linked = {id_ for claim in found for id_ in claim[:2]}
        linked.update(id_ for rename in renames for id_ in rename[:2])
        frontier = (linked | _relatives(db, saved.workspace, new)) - resolved.keys()

    rows, memberships = [], []
    earlier = resolved.keys() - saved.new
    separated = db.execute(_SEPARATIONS, {"keys": earlier}).all() if earlier else ()
    presence = read_presence(db, resolved)
    apart = [*separated, *_other_tables(resolved, reported, claims)]
    groups = _merge(resolved, claims, apart)
    if renames:
        undone = {resolved[id_].urn for id_, other in separated if other in resolved}
        kept = [r for r in renames if resolved[r.name_id].urn not in undone]
        claimed_at = [(id_, claim.last_seen_at) for claim in claims for id_ in claim[:2]]
        groups.follow(Renames(db, resolved, groups.of, kept, claimed_at).successors())
    for ids in grouped(resolved, lambda id_: min(groups.of[resolved[id_].urn])).values():
        present = (id_ for id_ in ids if resolved[id_].urn not in groups.former)
        best = min(present, key=lambda id_: _preference(resolved[id_], reported[id_]))
        is_removed = presence.is_removed(*ids)
        rows.append({**_entity(best, ids, resolved, reported), "is_removed": is_removed})
        memberships += [
            _membership(id_, resolved[id_], resolved[best], groups, reported[id_]) for id_ in ids
        ]
    return saved.save_memberships(resolved, memberships, saved.save_entities(rows))


def _other_tables(
    resolved: Mapping[int, ResolvedName],
    reported: Mapping[int, Name],
    claims: Collection[AliasClaim],
) -> list[tuple[int, int]]:
    """Pair each listed table with the metastore's other names, which only an admin can merge.

    If the metastore had a table of that name, the two would stay apart. They must also stay apart
    if it has none, or a posted symlink would reveal which is the case. A lake's table may be known
    by its path alone, and then takes whatever name the metastore has for it.
    """
    unlisted = [i for i, p in resolved.items() if p.rank > Rank.ENGINE_NAME and p.unmatched_path]
    if not unlisted or not claims:
        return []
    merged_by_hand = {i for claim in claims if claim.source == MANUAL_SOURCE for i in claim[:2]}
    exempt = {resolved[id_].urn for id_ in merged_by_hand.intersection(unlisted)}
    exempt.update(resolved[id_].urn for id_, name in reported.items() if _is_path(name))
    listed = [i for i, p in resolved.items() if p.rank is Rank.ENGINE_TABLE]
    return [
        (table, name)
        for table in listed
        for name in unlisted
        if exempt.isdisjoint((resolved[table].urn, resolved[name].urn))
    ]


def _is_path(name: Name) -> bool:
    is_dataset = name.kind == NameKind.DATASET
    return is_dataset and parse_name(*name[1:], is_table=False).form is NameForm.PATH


def _relatives(db: Connection, workspace: str, resolved: Mapping[int, ResolvedName]) -> set[int]:
    """Return the names that shared an entity with these until now, or may do so from now on."""
    urns = {urn for p in resolved.values() for urn in (p.urn, p.hostless_urn) if urn}
    hostless = {
        p.qualified_name.lower() for p in resolved.values() if p.rank is Rank.HOSTLESS_TABLE
    }
    rows = db.execute(_RELATIVES, {"keys": resolved, "urns": urns, "spellings": hostless})
    return {name_id for name_id, row_workspace in rows if row_workspace == workspace}


def _preference(meaning: ResolvedName, name: Name) -> tuple[Rank, bool, str, bool, Name]:
    # Athena only borrows the names of Glue's tables.
    is_borrowed = meaning.platform == "athena"
    return meaning.rank, is_borrowed, meaning.urn, name.kind != NameKind.URN, name


def _is_reported(meaning: ResolvedName, name: Name) -> bool:
    # Flink gives its own table's name for a topic, as a symlink in the broker's namespace.
    is_flink_table = name.kind == NameKind.TABLE and meaning.rank is Rank.TOPIC
    return name.kind not in _UNREPORTED and not is_flink_table


def _entity(
    best: int,
    ids: Collection[int],
    resolved: Mapping[int, ResolvedName],
    reported: Mapping[int, Name],
) -> Values:
    name = _with_sole_shard(resolved[best], [reported[id_] for id_ in ids])
    return {
        "kind": name.kind,
        "urn": name.urn,
        "name_id": best,
        "platform": name.platform,
        "name": name.name,
        "qualified_name": name.qualified_name,
        "is_governed": any(resolved[id_].is_governed for id_ in ids),
        "is_reported": any(_is_reported(resolved[id_], reported[id_]) for id_ in ids),
        "catalog_name": name.catalog,
        "schema_name": name.schema,
        "table_name": name.name if name.schema else None,
    }


def _with_sole_shard(meaning: ResolvedName, names: Iterable[Name]) -> ResolvedName:
    """Show `events_*` as `events_20260301` while that is its only name. It may be a backup."""
    if meaning.platform != "bigquery" or not meaning.name.endswith("_*"):
        return meaning
    shard, *others = {each.name.rpartition(".")[2].partition("$")[0] for each in names}
    if others or not shard.startswith(meaning.name[:-1]):
        return meaning
    qualifier = meaning.qualified_name.removesuffix(meaning.name)
    return replace(meaning, name=shard, qualified_name=qualifier + shard)


def _membership(
    id_: int, this: ResolvedName, best: ResolvedName, groups: _Groups, name: Name
) -> Membership:
    # An alias with no reason is never shown, and an engine may have hidden a former name.
    if name.kind in _UNREPORTED or (this.is_governed and this.urn in groups.former):
        reason = None
    elif this.urn != best.urn:
        reason = groups.reasons[this.urn]
    elif this.rank is Rank.ENGINE_TABLE:
        reason = "The engine's configuration maps this name to the table."
    else:
        reason = "A source reported it under this name."
    spelling, renamed_at = this.qualified_name.lower(), groups.renamed_at.get(this.urn)
    return Membership(id_, best.urn, this.urn, this.table_key, spelling, reason, renamed_at)
