"""Derives dataset entities from names, reading only the names that a change can affect."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, or_, select

from lakegraph.identity.entity_rows import (
    Membership,
    read_presence,
    save_entities,
    save_memberships,
)
from lakegraph.identity.merging import AliasClaim, Merge, merge
from lakegraph.identity.name_resolver import NameResolver, Rank, ResolvedName
from lakegraph.identity.parsing import NameForm, parse_name
from lakegraph.model.lineage import MANUAL_SOURCE
from lakegraph.store.column_types import among
from lakegraph.store.names import Name, NameKind, read_names
from lakegraph.store.tables import alias_claims, entity_names, names, separations
from lakegraph.store.transaction import Transaction, Values

# Names that no source gave a dataset.
_UNREPORTED = (NameKind.URN, NameKind.MENTION)


def derive_datasets(
    tx: Transaction, name_resolver: NameResolver, workspace: str, changed: Collection[int]
) -> tuple[set[int], set[int]]:
    """Derive again. Returns the names that moved to another entity, and the entities they left."""
    reported: dict[int, Name] = {}
    resolved_names: dict[int, ResolvedName] = {}
    claims: set[AliasClaim] = set()
    frontier = set(changed)
    while frontier:
        batch = read_names(tx.db, frontier)
        resolved = name_resolver.resolve(tx.db, batch)
        reported |= batch
        resolved_names |= resolved
        found = _claims_about(tx.db, frontier)
        claims.update(found)
        linked = {id_ for claim in found for id_ in claim[:2]}
        frontier = (linked | _relatives(tx.db, workspace, resolved)) - resolved_names.keys()

    rows, memberships = [], []
    separated = select(separations.c.name_id, separations.c.other_id)
    separated = separated.where(among(separations.c.name_id, resolved_names))
    presence = read_presence(tx.db, resolved_names)
    for merged in merge(
        resolved_names,
        claims,
        [*tx.db.execute(separated), *_other_tables(resolved_names, reported, claims)],
    ):
        best = min(merged.name_ids, key=lambda id_: _preference(resolved_names[id_], reported[id_]))
        is_removed = presence.is_removed(*merged.name_ids)
        rows.append({**_entity(best, merged, resolved_names, reported), "is_removed": is_removed})
        memberships += [
            _membership(id_, resolved_names[id_], resolved_names[best], merged, reported[id_])
            for id_ in merged.name_ids
        ]
    return save_memberships(tx, resolved_names, memberships, save_entities(tx, workspace, rows))


def _other_tables(
    resolved_names: Mapping[int, ResolvedName],
    reported: Mapping[int, Name],
    claims: Collection[AliasClaim],
) -> list[tuple[int, int]]:
    """Pair each listed table with the metastore's other names, which only an admin can merge.

    If the metastore had a table of that name, the two would stay apart. They must also stay apart
    if it has none, or a posted symlink would reveal which is the case. A lake's table may be known
    by its path alone, and then takes whatever name the metastore has for it.
    """
    unlisted = [
        i for i, p in resolved_names.items() if p.rank > Rank.ENGINE_NAME and p.unmatched_path
    ]
    if not unlisted or not claims:
        return []
    merged_by_hand = {i for claim in claims if claim.source == MANUAL_SOURCE for i in claim[:2]}
    exempt = {resolved_names[id_].urn for id_ in merged_by_hand.intersection(unlisted)}
    exempt.update(resolved_names[id_].urn for id_, name in reported.items() if _is_path(name))
    listed = [i for i, p in resolved_names.items() if p.rank is Rank.ENGINE_TABLE]
    return [
        (table, name)
        for table in listed
        for name in unlisted
        if exempt.isdisjoint((resolved_names[table].urn, resolved_names[name].urn))
    ]


def _is_path(name: Name) -> bool:
    return (
        name.kind == NameKind.DATASET
        and parse_name(*name[1:], is_table=False).form is NameForm.PATH
    )


def _claims_about(db: Connection, name_ids: Collection[int]) -> list[AliasClaim]:
    c = alias_claims.c
    query = select(c.name_id, c.alias_id, c.source, c.last_seen_at)
    query = query.where(or_(among(c.name_id, name_ids), among(c.alias_id, name_ids)))
    return [AliasClaim(*row) for row in db.execute(query)]


def _relatives(db: Connection, workspace: str, resolved: Mapping[int, ResolvedName]) -> set[int]:
    """Return the names that shared an entity with these until now, or may do so from now on."""
    c = entity_names.c
    former = select(c.entity_id).where(among(c.name_id, resolved))
    urns = {urn for p in resolved.values() for urn in (p.urn, p.hostless_urn) if urn}
    hostless = {
        p.qualified_name.lower() for p in resolved.values() if p.rank is Rank.HOSTLESS_TABLE
    }
    query = select(c.name_id, names.c.workspace).join(names)
    rows: Iterable[tuple[int, str]] = [
        *db.execute(query.where(c.entity_id.in_(former))),
        *db.execute(query.where(among(c.own_urn, urns))),
        *(db.execute(query.where(among(c.spelling, hostless))) if hostless else ()),
    ]
    return {name_id for name_id, its_workspace in rows if its_workspace == workspace}


def _preference(resolved_name: ResolvedName, name: Name) -> tuple[Rank, str, bool, Name]:
    return resolved_name.rank, resolved_name.urn, name.kind != NameKind.URN, name


def _entity(
    best: int,
    merged: Merge,
    resolved_names: Mapping[int, ResolvedName],
    reported: Mapping[int, Name],
) -> Values:
    resolved_name = resolved_names[best]
    return {
        "kind": resolved_name.kind,
        "urn": resolved_name.urn,
        "name_id": best,
        "platform": resolved_name.platform,
        "name": resolved_name.name,
        "qualified_name": resolved_name.qualified_name,
        "is_governed": any(resolved_names[id_].is_governed for id_ in merged.name_ids),
        "is_reported": any(reported[id_].kind not in _UNREPORTED for id_ in merged.name_ids),
        "catalog_name": resolved_name.catalog,
        "schema_name": resolved_name.schema,
        "table_name": resolved_name.name if resolved_name.schema else None,
    }


def _membership(
    id_: int, own: ResolvedName, best: ResolvedName, merged: Merge, name: Name
) -> Membership:
    if name.kind in _UNREPORTED:
        reason = None
    elif own.urn != best.urn:
        reason = merged.reasons[own.urn]
    elif own.rank is Rank.ENGINE_TABLE:
        reason = "The engine's configuration maps this name to the table."
    else:
        reason = "A source reported it under this name."
    return Membership(id_, best.urn, own.urn, own.table_key, own.qualified_name.lower(), reason)
