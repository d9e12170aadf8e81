"""Reads the renames that are only likely, or only claimed, and that nobody has decided on."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.model.annotations import Attribute
from lakegraph.model.intervals import EPOCH
from lakegraph.model.paths import folded_path
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.annotations import read_annotations
from lakegraph.store.column_renames import Path, read_column_histories_by_urn
from lakegraph.store.column_types import among
from lakegraph.store.graph import former_urns, urns_of_names, vertices_by_any_urn
from lakegraph.store.snapshot import listed_among
from lakegraph.store.tables import column_renames, entities, entity_names, likely_renames, renames

_E = entities.c


class PossibleRename(NamedTuple):
    """Two datasets, or two columns, that may be one. A dataset's paths are empty."""

    urn: str
    new_urn: str
    old_path: Path = ()
    new_path: Path = ()


def read_likely_renames(
    db: Connection, workspace: str, into: Collection[str] | None = None
) -> set[PossibleRename]:
    """Read those into some datasets, or all. One's old table may not be known to be gone yet."""
    query = select(likely_renames)
    if into is not None:
        spellings = set[str]().union(*former_urns(db, workspace, into).values())
        query = query.where(among(likely_renames.c.new_urn, spellings))
    if not (rows := db.execute(query).all()):
        return set()
    urns = {urn for row in rows for urn in (row.urn, row.new_urn)}
    now = {urn: urn for urn in urns}
    now |= {urn: vertex.urn for urn, vertex in vertices_by_any_urn(db, workspace, urns).items()}
    histories = read_column_histories_by_urn(db, set(now.values()))
    rejections = read_annotations(db, workspace, Attribute.REJECTED_RENAMES, now.values())
    found = set()
    for row in rows:
        urn, new_urn, old, new = now[row.urn], now[row.new_urn], (*row.old_path,), (*row.new_path,)
        history = histories.get((workspace, new_urn))
        new = history.follow(new, row.found_at, is_edit=True) if history else new
        is_moved = urn == new_urn and (
            old == new or (history and history.follow(old, EPOCH) != old)
        )
        subject = AnnotationTarget(new_urn, folded_path(new) if urn == new_urn else "")
        is_rejected = any(each.observed_at > row.found_at for each in rejections.get(subject, ()))
        if not is_moved and not is_rejected:
            found.add(PossibleRename(urn, new_urn, old, new))
    return found


def read_possible_renames(
    db: Connection,
    workspace: str,
    into: Collection[str] | None = None,
    *,
    only_trusted: bool = False,
) -> set[PossibleRename]:
    """Read the renames that may have happened and moved nothing. Governed tags follow these."""
    likely = read_likely_renames(db, workspace, into)
    listed = listed_among(db, {each.urn for each in likely if each.urn != each.new_urn})
    of_gone = {each for each in likely if each.urn == each.new_urn or each.urn not in listed}
    return of_gone | _read_unfollowed(db, workspace, into, only_trusted)


def _read_unfollowed(
    db: Connection, workspace: str, into: Collection[str] | None, only_trusted: bool
) -> set[PossibleRename]:
    """Read the reported renames that do not hold, as when the old name is still in use."""
    r, c, n = renames.c, column_renames.c, entity_names.c
    target = select(_E.workspace, _E.urn).where(n.entity_id == _E.id)
    target = target if into is None else target.where(among(_E.urn, into))
    of_tables = target.add_columns(r.name_id).where(r.new_id == n.name_id).distinct()
    of_columns = target.add_columns(c.old_path, c.new_path).where(c.name_id == n.name_id)
    if only_trusted:
        of_tables, of_columns = of_tables.where(r.is_trusted), of_columns.where(c.is_trusted)
    pairs = [(old_id, urn) for its, urn, old_id in db.execute(of_tables) if its == workspace]
    origins = urns_of_names(db, {old_id for old_id, _ in pairs}) if pairs else {}
    return {PossibleRename(origins[old], urn) for old, urn in pairs if origins[old] != urn} | {
        PossibleRename(urn, urn, tuple(old), tuple(new))
        for its, urn, old, new in db.execute(of_columns.where(c.confirmed_at.is_(None)))
        if its == workspace
    }
