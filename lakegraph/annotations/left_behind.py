"""Lists the tables and columns that are gone and still have metadata, with likely successors."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.dropped import Absence
from lakegraph.access.partial import PartialList
from lakegraph.identity.known_columns import engine_columns
from lakegraph.model.batches import batched, grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity, EntityKind, Table, dataset_or_self, has_column
from lakegraph.model.errors import attempt
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest
from lakegraph.model.paths import column_path, qualified_name, split_name
from lakegraph.model.urn import DatasetUrn, Ref, column_urn
from lakegraph.store.annotation_rows import EDITED
from lakegraph.store.annotations import ENTITY_ANNOTATIONS
from lakegraph.store.column_renames import Path
from lakegraph.store.likely_renames import read_likely_renames
from lakegraph.store.snapshot import IS_LISTED, listed_among
from lakegraph.store.store import Store
from lakegraph.store.tables import annotations, entities, entity_names, relations

BATCH = 500

_E, _A = entities.c, annotations.c
_RELATION = select(relations.c.id).where(relations.c.urn == _E.urn)
# The engines' tables that users have edited, and that are gone or may have lost a column.
_EDITED = (
    select(_E.urn)
    .distinct()
    .where(entity_names.c.entity_id == _E.id, _A.name_id == entity_names.c.name_id)
    .where(_E.kind == EntityKind.DATASET, _A.source == EDITED, _RELATION.exists())
    .where((_A.column_path != "") | ~_RELATION.where(IS_LISTED).exists())
)


class Gone(NamedTuple):
    """A table or, with a path, one of its columns."""

    table_urn: str
    path: Path = ()

    @property
    def urn(self) -> str:
        return column_urn(self.table_urn, self.path) if self.path else self.table_urn


@dataclass(frozen=True)
class LeftBehind:
    """Something that is gone, as a caller is shown it."""

    urn: str
    kind: EntityKind
    qualified_name: str
    suggestions: Sequence[Entity]


BY_URN: Order[LeftBehind] = Order("left-behind metadata", lambda each: (each.urn,), (str,))


@dataclass(eq=False)
class LeftBehindService:
    _store: Store
    _access: Access
    _limits: Limits

    async def page(
        self, caller: Caller, ref: Ref | None, request: PageRequest
    ) -> CountedPage[LeftBehind] | None:
        """Page all of it or, with `ref`, what concerns one table. None if `ref` finds nothing."""
        (after,) = BY_URN.start(request, self._limits) or ("",)
        entity = await self._access.lookup.one(caller, ref, ["ref"]) if ref else None
        if ref and entity is None:
            return None
        urns = [dataset_or_self(entity).urn] if entity else None
        found = await self._store.read(_read_left_behind, caller.workspace, urns)
        following = sorted((gone for gone in found if gone.urn > str(after)), key=lambda g: g.urn)
        partial_list, shown = PartialList(self._access, caller), list[LeftBehind]()
        for batch in batched(following, request.first + 1):
            known = await self.known(caller, batch, partial_list)
            wanted = {urn for gone in known for urn in found[gone]}
            outcomes = await self._access.lookup.by_urns(caller, wanted, recheck=False)
            seen = partial_list.drop_failures(outcomes)
            shown += [_shown(g, list(filter(None, map(seen.get, found[g])))) for g in known]
            if len(shown) > request.first:
                break

        async def count() -> Count:
            return Count(
                len(await self.known(caller, list(found), partial_list)), partial_list.warnings
            )

        return CountedPage.counting(BY_URN.page(shown, request, None), partial_list.warnings, count)

    async def known(
        self, caller: Caller, wanted: Sequence[Gone], partial_list: PartialList
    ) -> list[Gone]:
        """Keep those that the caller may know of."""
        access = self._access
        absent = await access.dropped_objects.tables(
            caller, {g.table_urn for g in wanted if not g.path}
        )
        known = {Gone(urn) for urn, why in absent.items() if why is not Absence.UNLISTED}
        by_table = grouped_pairs(gone for gone in wanted if gone.path)
        outcomes = await access.lookup.by_urns(caller, by_table, recheck=False)
        for urn, table in partial_list.drop_failures(outcomes).items():
            if isinstance(table, Table):
                paths = await access.former_names.known_paths(caller, table.urn, by_table[urn])
                known.update(Gone(urn, tuple(path)) for path in paths)
        return [gone for gone in wanted if gone in known]


def _shown(gone: Gone, suggestions: Sequence[Entity]) -> LeftBehind:
    parsed = DatasetUrn.parse(gone.table_urn)
    table = qualified_name(parsed.parts[-3:]) if parsed else gone.table_urn
    if gone.path:
        name = f"{table}.{column_path(gone.path)}"
        return LeftBehind(gone.urn, EntityKind.COLUMN, name, suggestions)
    return LeftBehind(gone.urn, EntityKind.DATASET, table, suggestions)


def _read_left_behind(
    db: Connection, workspace: str, urns: Collection[str] | None
) -> dict[Gone, list[str]]:
    """Read what is gone, hidden or not, each with the URNs that it may have been renamed to."""
    likely = read_likely_renames(db, workspace, urns)
    # Another table's columns are not suggested until that table's own rename is accepted.
    pairs = [each for each in likely if each.urn == each.new_urn or not each.old_path]
    suggested = grouped_pairs(
        (
            Gone(each.urn, tuple(map(str.lower, each.old_path))),
            Gone(each.new_urn, each.new_path).urn,
        )
        for each in sorted(pairs)
    )
    edited = db.scalars(_EDITED.where(_E.workspace == workspace)).all() if urns is None else urns
    found: dict[Gone, list[str]] = {}
    for batch in batched({*edited, *(gone.table_urn for gone in suggested)}, BATCH):
        listed, columns = listed_among(db, batch), engine_columns(db, batch)
        candidates = [Gone(urn) for urn in batch if urn not in listed and urn not in (urns or ())]
        candidates += [gone for gone in suggested if gone.path and gone.table_urn in columns]
        candidates += _edited_columns(db, workspace, columns)
        found |= {
            gone: suggested.get(gone, [])
            for gone in candidates
            if not gone.path or not has_column(columns[gone.table_urn], gone.path)
        }
    return found


def _edited_columns(db: Connection, workspace: str, urns: Collection[str]) -> Iterator[Gone]:
    """Yield the columns of these tables that users have edited, whether or not they are gone."""
    for urn, by_kind in ENTITY_ANNOTATIONS.read(db, urns).items():
        for (its_workspace, _), by_path in by_kind.items():
            for text, stored in by_path.items() if its_workspace == workspace else ():
                path = attempt(split_name, text)
                if isinstance(path, tuple) and any(each.is_edit for each in stored):
                    yield Gone(urn, path)
