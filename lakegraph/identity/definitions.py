"""Derives the entities that tools define: jobs, flows and assets. None of them ever merges."""

from collections.abc import Collection

from sqlalchemy import Connection, or_, select

from lakegraph.identity.entity_rows import EntityRows, Membership, read_presence, ungoverned_entity
from lakegraph.model.entities import ASSET_TYPES, EntityKind
from lakegraph.model.urn import asset_urn, ml_asset_urn
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, NameKind, read_facts, read_names
from lakegraph.store.tables import entity_names, job_parents, names
from lakegraph.store.transaction import Values

# Flows come first, since jobs refer to them.
DEFINED_KINDS = {
    NameKind.DEFINED_FLOW: EntityKind.DATA_FLOW,
    NameKind.DEFINED_JOB: EntityKind.DATA_JOB,
}
# A stored name's kind is its entity kind in lower case.
ASSET_KINDS = {kind.lower(): type_ for kind, type_ in ASSET_TYPES.items()}


def derive_definitions(saved: EntityRows, changed: Collection[int]) -> set[int]:
    """Derive again. Returns the names that are new to the graph."""
    p = job_parents.c
    related = or_(among(p.name_id, changed), among(p.parent_id, changed))
    flow_of = dict(saved.db.execute(select(p.name_id, p.parent_id).where(related)).all())
    defined = read_facts(saved.db, {*changed, *flow_of, *flow_of.values()}, Fact.DEFINITION)
    named, presence = read_names(saved.db, defined), read_presence(saved.db, defined)
    ids = _known_by_events(saved.db, saved.workspace, [name.name for name in named.values()])

    def row(id_: int, kind: EntityKind) -> Values:
        _, platform, urn = named[id_]
        title, qualified = (defined[id_].value[key] for key in ("title", "qualified_name"))
        flow, is_removed = named.get(flow_of.get(id_, 0)), presence.is_removed(id_)
        values = ungoverned_entity(kind, urn, id_, platform, title, qualified, is_removed)
        return {**values, "flow_id": flow and ids[flow.name]}

    for name_kind, kind in DEFINED_KINDS.items():
        new = [i for i, name in named.items() if name.kind == name_kind and name.name not in ids]
        ids |= saved.save_entities([row(id_, kind) for id_ in new])
    memberships = [Membership(id_, name.name, name.name) for id_, name in named.items()]
    return saved.save_memberships(named, memberships, ids)[0]


def defined_in(db: Connection, entity_ids: Collection[int]) -> set[int]:
    query = select(names.c.id).join(entity_names).where(among(entity_names.c.entity_id, entity_ids))
    return set(db.scalars(query.where(among(names.c.kind, DEFINED_KINDS))))


def _known_by_events(db: Connection, workspace: str, urns: Collection[str]) -> dict[str, int]:
    """Find the entities that run events already give these URNs. A definition joins those."""
    n = entity_names.c
    query = select(n.own_urn, n.entity_id, names.c.workspace, names.c.kind).join(names)
    rows = db.execute(query.where(among(n.own_urn, urns)))
    return {row.own_urn: row.entity_id for row in rows if row[2:] == (workspace, NameKind.JOB)}


def derive_assets(saved: EntityRows, changed: Collection[int]) -> set[int]:
    """Update the entities of these changed names. Returns the names that are new to the graph."""
    described = read_facts(saved.db, changed, Fact.ASSET)
    presence = read_presence(saved.db, changed)
    rows: list[Values] = []
    for id_, (name_kind, platform, name) in read_names(saved.db, changed).items():
        type_ = ASSET_KINDS[name_kind]
        if type_.kind is EntityKind.ML_ASSET:
            urn_type, _, platform = platform.partition(":")
            urn = ml_asset_urn(urn_type, platform, name)
        else:
            urn = asset_urn(type_.urn_type, platform, name)
        details = described[id_].value if id_ in described else {}
        title, is_removed = details.get("title", name), presence.is_removed(id_)
        rows.append(ungoverned_entity(type_.kind, urn, id_, platform, title, name, is_removed))
    memberships = [Membership(row["name_id"], row["urn"], row["urn"]) for row in rows]
    return saved.save_memberships(changed, memberships, saved.save_entities(rows))[0]
