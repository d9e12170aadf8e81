"""Derives charts, dashboards and ML assets. Each has one name, so none ever merges."""

from collections.abc import Collection

from lakegraph.identity.entity_rows import (
    Membership,
    read_presence,
    save_entities,
    save_memberships,
)
from lakegraph.model.entities import ASSET_TYPES, EntityKind
from lakegraph.model.urn import asset_urn, ml_asset_urn
from lakegraph.store.names import Fact, read_facts, read_names
from lakegraph.store.transaction import Transaction, Values

# A stored name's kind is its entity kind in lower case.
ASSET_KINDS = {kind.lower(): type_ for kind, type_ in ASSET_TYPES.items()}


def derive_assets(tx: Transaction, workspace: str, changed: Collection[int]) -> set[int]:
    """Update the entities of these changed names. Returns the names that are new to the graph."""
    described = read_facts(tx.db, changed, Fact.ASSET)
    presence = read_presence(tx.db, changed)
    rows: list[Values] = []
    for id_, (name_kind, platform, name) in read_names(tx.db, changed).items():
        type_ = ASSET_KINDS[name_kind]
        if type_.kind is EntityKind.ML_ASSET:
            urn_type, _, platform = platform.partition(":")
            urn = ml_asset_urn(urn_type, platform, name)
        else:
            urn = asset_urn(type_.urn_type, platform, name)
        details = described[id_].value if id_ in described else {}
        rows.append(
            {
                "kind": type_.kind,
                "urn": urn,
                "name_id": id_,
                "platform": platform,
                "name": details.get("title", name),
                "qualified_name": name,
                "is_governed": False,
                "is_reported": True,
                "is_removed": presence.is_removed(id_),
            }
        )
    memberships = [Membership(row["name_id"], row["urn"], row["urn"]) for row in rows]
    return save_memberships(tx, changed, memberships, save_entities(tx, workspace, rows))[0]
