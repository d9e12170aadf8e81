"""Lists a dataset's other names, and finds a dataset by one of them."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import Alias
from lakegraph.model.paths import folded_path, split_name
from lakegraph.store.column_types import among
from lakegraph.store.names import Name, NameKind
from lakegraph.store.tables import entities, entity_names, names

MAX_NAMESPACE_DEPTH = 16
_NAMED_ENTITIES = entities.join(entity_names).join(names, names.c.id == entity_names.c.name_id)


def read_aliases(db: Connection, workspace: str, urns: Iterable[str]) -> dict[str, list[Alias]]:
    reasons: dict[str, dict[str, str]] = {urn: {} for urn in urns}
    query = select(entities.c.urn, names, entity_names.c.reason).select_from(_NAMED_ENTITIES)
    query = query.where(among(entities.c.urn, reasons)).order_by(entity_names.c.reason)
    for row in db.execute(query):
        if row.workspace == workspace and row.reason:
            reasons[row.urn][alias_text(row.namespace, row.name)] = row.reason
    return {urn: [Alias(*pair) for pair in sorted(found.items())] for urn, found in reasons.items()}


def urns_matching(db: Connection, workspace: str, texts: Collection[str]) -> dict[str, set[str]]:
    """Return the datasets that each text could mean, including hidden ones."""
    spellings = {text: _spellings(text) for text in texts}
    query = select(entities, names.c.name.label("reported"))
    query = query.add_columns(*entity_names.c["spelling", "own_urn", "renamed_at"])
    query = query.select_from(_NAMED_ENTITIES)

    def ours(condition: ColumnElement[bool]) -> list[Any]:
        rows = db.execute(query.where(condition))
        return [row for row in rows if (row.workspace, row.kind) == (workspace, EntityKind.DATASET)]

    wanted = {spelling for each in spellings.values() for spelling in each}
    spelt = grouped(ours(among(entity_names.c.spelling, wanted)), lambda row: row.spelling)
    reported = grouped(ours(among(names.c.name, texts)), lambda row: row.reported)
    found = {}
    for text in texts:
        rows = [
            row
            for spelling, platform in spellings[text].items()
            for row in spelt.get(spelling, ())
            if platform in (None, row.platform.lower())
        ]
        rows += reported.get(text, ())
        # Not everyone may know a former name, so it is looked up by its own URN.
        found[text] = {row.own_urn if row.renamed_at else row.urn for row in rows}
    return found


def _spellings(text: str) -> dict[str, str | None]:
    """Return each spelling of a text, with the platform that a dataset must have to match it."""
    spellings: dict[str, str | None] = {text.lower(): None}
    with suppress(BadInput):
        parts = split_name(text)
        spellings |= {folded_path(parts[1:]): parts[0].lower(), folded_path(parts): None}
    return spellings


def alias_text(namespace: str, name: str) -> str:
    if name.startswith("/") and ":" not in namespace:
        return f"{namespace}:{name}"
    return f"{namespace.rstrip('/')}/{name.lstrip('/')}"


def as_reported(text: str) -> list[Name]:
    """Return each pair of namespace and name that would be shown as this alias."""
    slashes = [at for at, character in enumerate(text.rstrip("/")) if character == "/" and at]
    return [
        Name(kind, text[:at], text[at + 1 :])
        for at in slashes[:MAX_NAMESPACE_DEPTH]
        for kind in (NameKind.DATASET, NameKind.TABLE)
        if "//" not in text[at - 1 : at + 2]
    ]
