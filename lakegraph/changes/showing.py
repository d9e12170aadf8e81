"""Which entries of the log a caller is shown, and how much of their `before` and `after`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pyroaring import FrozenBitMap

from lakegraph.access.access import Access
from lakegraph.access.dropped import Absence
from lakegraph.access.partial import PartialList
from lakegraph.changes.cursors import BY_TOKEN
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller, Role
from lakegraph.model.changes import Change, ChangeAction
from lakegraph.model.entities import Entity, Table
from lakegraph.model.errors import (
    BrokenTable,
    DependencyUnavailable,
    LakegraphError,
    outcome_of,
    split_errors,
    unwrap,
)
from lakegraph.model.urn import split_column
from lakegraph.quality.stored import StoredConfig

# Before and after. None where nothing that the caller sees has changed.
States: TypeAlias = tuple[Any, Any] | None

_SEEN_BY_SYNC = (ChangeAction.CREATED, ChangeAction.REMOVED, ChangeAction.COLUMNS_CHANGED)
# These can be about nothing but hidden things, which can no longer be told once a table is gone.
_IN_PARTS = (
    ChangeAction.COLUMNS_CHANGED,
    Attribute.QUALITY.action,
    ChangeAction.LINEAGE_CHANGED,
)

# Who may use what is for those who manage that.
_OF_ACCESS = (ChangeAction.ACCESS_GRANTED, ChangeAction.ACCESS_REVOKED)
_PROCESS_URNS = ("urn:li:dataJob:", "urn:li:dataFlow:")
# How many tables' columns one reading of the log lists in advance.
LOOK_AHEAD_TABLES = 500


class Verdict(NamedTuple):
    """What a caller is shown of one entry."""

    row: Any
    change: Change | None
    # False if they may be shown more of it later, once something can be listed again.
    is_final: bool = True


class ChangeVisibility:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def look_ahead(self, caller: Caller) -> bool:
        """List the caller's tables and some of their columns. Returns whether more are left.

        Only who was listed a table or column is told when it goes, and a reader of nothing but
        the log would never be listed any.
        """
        documents, dropped_objects = self._access.documents, self._access.dropped_objects
        listing = await documents.listed(caller)
        if not (unopened := listing.tables - await dropped_objects.opened_tables(caller)):
            return False
        batch = unopened[:LOOK_AHEAD_TABLES]
        tables = await documents.tables(listing, batch)
        asked = [t for t in tables if not t.is_foreign and dropped_objects.needs_history(caller, t)]
        _, failed = split_errors(await self._access.tree.shows_all_columns(caller, asked))
        # An engine that fails is asked again at the next reading.
        later = [table.row_id for table, error in failed.items() if _is_outage(error)]
        dropped_objects.note_opened(caller, batch - FrozenBitMap(later))
        return not later and len(unopened) > len(batch)

    async def outage(
        self, caller: Caller, partial_list: PartialList, about: Entity | None
    ) -> bytes:
        """Warn of what the caller cannot list now, and describe it. Empty if there is nothing.

        This does not depend on the entries of the log.
        """
        missing: list[int] = []
        if about is None:
            listing = await partial_list.everything()
            partial_list.lacks_columns(await self._access.documents.unreadable(caller, listing))
            missing = await self._access.dropped_objects.missing_tables(caller, listing.tables)
        elif isinstance(about, Table):
            await partial_list.columns([about])
        warnings = partial_list.warnings
        return ascii((caller.standing, warnings, missing)).encode() if warnings or missing else b""

    async def verdicts(
        self, caller: Caller, partial_list: PartialList, rows: Sequence[Any]
    ) -> list[Verdict]:
        of_entities = [row for row in rows if row.action != ChangeAction.DEFINITION_CHANGED]
        urns = {urn for row in of_entities for urn in (row.urn, *_mentioned(row))}
        wholes = {urn: split_column(urn)[0] for urn in urns}
        outcomes = await self._access.lookup.by_urns(
            caller, {*urns, *wholes.values()}, recheck=False
        )
        found = partial_list.answered(outcomes)
        unfound = {
            urn for urn in wholes.values() if not isinstance(outcomes[urn], Table | LakegraphError)
        }
        absent = await self._access.dropped_objects.tables(caller, unfound)
        altered = (found.get(r.urn) for r in rows if r.action == ChangeAction.COLUMNS_CHANGED)
        # Asked about together, and answered from the cache below.
        await self._access.tree.columns(caller, {t for t in altered if isinstance(t, Table)})
        # A job is seen through its tables, so it is hidden while one of them is missing.
        lacks_tables = False
        if any(urn.startswith(_PROCESS_URNS) and not found.get(urn) for urn in urns):
            listing = await self._access.documents.listed(caller)
            lacks_tables = bool(
                await self._access.dropped_objects.missing_tables(caller, listing.tables)
            )

        def may_return(urn: str) -> bool:
            if urn.startswith(_PROCESS_URNS):
                return lacks_tables
            return absent.get(wholes[urn]) in (Absence.UNLISTED, Absence.JUST_DROPPED)

        async def verdict(row: Any) -> Verdict:
            action, entity = ChangeAction(row.action), found.get(row.urn)
            if action is ChangeAction.DEFINITION_CHANGED:
                return Verdict(row, _change(row, None, (row.before, row.after)))
            if action in _OF_ACCESS and not caller.has(Role.PLATFORM_ADMIN):
                return Verdict(row, None)
            if action in _SEEN_BY_SYNC and not isinstance(entity, Table):
                entity = None
            if row.urn not in found:
                return Verdict(row, None, is_final=False)
            if entity is None:
                is_gone = absent.get(row.urn) in (Absence.JUST_DROPPED, Absence.DROPPED)
                outline = (
                    _change(row, None, (None, None))
                    if is_gone and action not in _IN_PARTS
                    else None
                )
                # The entry of a table's coming or going has nothing more to show.
                is_whole = outline is not None and action in _SEEN_BY_SYNC
                return Verdict(row, outline, is_final=is_whole or not may_return(row.urn))
            if any(u not in found or absent.get(u) is Absence.UNLISTED for u in _mentioned(row)):
                return Verdict(row, None, is_final=False)
            narrowed = await outcome_of(self._narrowed(caller, row, entity, found))
            if not (states := partial_list.answered({row.id: narrowed})):
                return Verdict(row, None, is_final=False)
            return Verdict(row, _change(row, entity, states[row.id]))

        return [await verdict(row) for row in rows]

    async def _narrowed(
        self, caller: Caller, row: Any, entity: Entity, found: Mapping[str, Entity | None]
    ) -> States:
        states = (row.before, row.after)
        match row.action:
            case ChangeAction.COLUMNS_CHANGED if isinstance(entity, Table):
                return await self._columns(caller, entity, *states)
            case Attribute.QUALITY.action if isinstance(entity, Table):
                return await self._rules(caller, entity, *states)
            case Attribute.QUALITY.action:
                return None
            case ChangeAction.LINEAGE_CHANGED | Attribute.DEPRECATION.action:
                hidden = {urn for urn in _mentioned(row) if not found.get(urn)}
                return _blanked(row.before, hidden), _blanked(row.after, hidden)
        return states

    async def _columns(
        self, caller: Caller, table: Table, before: list[Any], after: list[Any]
    ) -> States:
        seen = {c.name: c.data_type for c in await self._access.tree.columns_of(caller, table)}
        hidden = await self._access.tree.hidden_column_names(caller, [table])
        dropped = {
            c["id"]: c["name"] for c in (*before, *after) if c["name"] not in {*seen, *hidden}
        }
        known = await self._access.dropped_objects.columns(caller, table, dropped)

        def narrowed(columns: list[Any]) -> Iterator[dict[str, str | None]]:
            for column in columns:
                name, data_type = column["name"], column["dataType"]
                if name not in seen and column["id"] not in known:
                    continue
                is_past = data_type != seen.get(name)
                if not (
                    is_past and self._access.dropped_objects.hides_field(caller, table, data_type)
                ):
                    yield {"name": name, "dataType": data_type}
                elif name in seen:
                    yield {"name": name, "dataType": None}

        states = list(narrowed(before)), list(narrowed(after))
        return states if any(states) else None

    async def _rules(self, caller: Caller, table: Table, *stored: Any) -> States:
        configs = list(map(StoredConfig.from_json, stored))
        claims = {rule.claim for config in configs for rule in config.rules}
        seen = unwrap((await self._access.rules.shown(caller, {table: claims}))[table])
        before, after = (
            vars(config) | {"rules": [r.definition for r in config.rules if r.claim in seen]}
            for config in configs
        )
        is_about_hidden_rules = seen != claims and before | {"version": after["version"]} == after
        return None if is_about_hidden_rules else (before, after)


def _change(row: Any, entity: Entity | None, states: States) -> Change | None:
    if states is None:
        return None
    said = (row.at, row.actor, ChangeAction(row.action), row.urn)
    return Change(row.token, BY_TOKEN.cursor(row.token), *said, entity, *states)


def _is_outage(error: LakegraphError) -> bool:
    return isinstance(error, DependencyUnavailable) and not isinstance(error, BrokenTable)


def _mentioned(row: Any) -> Iterator[str]:
    """The URNs of other entities that it holds."""
    for state in filter(None, (row.before, row.after)):
        if row.action == ChangeAction.LINEAGE_CHANGED:
            yield from [state["from"]] if isinstance(state, dict) else state
        elif row.action == Attribute.DEPRECATION.action and state["replacement"]:
            yield state["replacement"]


def _blanked(state: Any, hidden: set[str]) -> Any:
    if isinstance(state, list):
        # Last, since its place in the order would hint at its name.
        return [urn for urn in state if urn not in hidden] + [None for u in state if u in hidden]
    keys = {"from", "replacement"}.intersection(state or ())
    return state and state | {key: None for key in keys if state[key] in hidden}
