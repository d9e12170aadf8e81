"""Decides which log entries a caller sees, and how much of their `before` and `after`."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pyroaring import FrozenBitMap

from lakegraph.access.access import Access
from lakegraph.access.dropped import Absence
from lakegraph.access.partial import PartialList
from lakegraph.changes.cursors import BY_TOKEN
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.changes import ROLES_NEEDED, Change, ChangeAction
from lakegraph.model.entities import Entity, Table
from lakegraph.model.errors import (
    BrokenTable,
    DependencyUnavailable,
    LakegraphError,
    Outcome,
    outcome_of,
    split_errors,
    unwrap,
)
from lakegraph.model.urn import split_column
from lakegraph.quality.stored import StoredConfig

# An entry's `before` and `after`, or None where nothing that the caller sees changed.
States: TypeAlias = tuple[Any, Any] | None

_SYNC_ACTIONS = (ChangeAction.CREATED, ChangeAction.REMOVED, ChangeAction.COLUMNS_CHANGED)
# Such an entry may be only about hidden things, which cannot be checked once its table is gone.
_NEEDS_TABLE = (
    ChangeAction.COLUMNS_CHANGED,
    Attribute.QUALITY.action,
    ChangeAction.LINEAGE_CHANGED,
    ChangeAction.QUALITY_FAILED,
    ChangeAction.QUALITY_RECOVERED,
    ChangeAction.TAG_SUGGESTED,
)

_PROCESS_URNS = ("urn:li:dataJob:", "urn:li:dataFlow:")
# How many tables' columns one read of the log lists in advance.
PREFETCHED_TABLES = 500


class VisibleEntry(NamedTuple):
    """What a caller is shown of one entry."""

    row: Any
    change: Change | None
    # False if they may be shown more of it later, once something can be listed again.
    is_final: bool = True


# Narrows the `before` and `after` of entries, each given with the entity that the caller sees.
Narrower: TypeAlias = Callable[
    [Caller, Sequence[tuple[Any, Entity]]], Awaitable[Sequence[Outcome[States]]]
]
# Decides all that a caller is shown of entries whose URN is not an entity's.
Presenter: TypeAlias = Callable[
    [Caller, PartialList, Sequence[Any]], Awaitable[Sequence[VisibleEntry]]
]


class ChangeVisibility:
    """Shows an entry whole to those who see its entity, unless its action has another rule."""

    def __init__(self, access: Access) -> None:
        # Other domains add the rules for their own actions here.
        self.narrowers: dict[ChangeAction, Narrower] = {}
        self.presenters: dict[ChangeAction, Presenter] = {}
        self._access = access
        self._dropped = access.dropped_objects

    async def prefetch_listings(self, caller: Caller) -> bool:
        """List the caller's tables and some of their columns. Returns whether more are left.

        A caller is told of a drop only if the engine once listed that table or column for them.
        Without this, a client that reads nothing but the log would be told of none.
        """
        documents = self._access.documents
        listing = await documents.listed(caller)
        if not any(self._dropped.needs_history(caller, catalog) for catalog in listing.catalogs):
            return False
        if not (unopened := listing.tables - await self._dropped.opened_tables(caller)):
            return False
        batch = unopened[:PREFETCHED_TABLES]
        tables = await documents.tables(listing, batch)
        unlisted = [
            t
            for t in tables
            if not t.is_foreign and self._dropped.needs_history(caller, t.schema.catalog)
        ]
        _, failed = split_errors(await self._access.tree.shows_all_columns(caller, unlisted))
        # An engine that fails is asked again at the next read.
        later = [table.row_id for table, error in failed.items() if _is_outage(error)]
        self._dropped.record_opened(caller, batch - FrozenBitMap(later))
        return not later and len(unopened) > len(batch)

    async def outage(
        self, caller: Caller, partial_list: PartialList, entity: Entity | None
    ) -> bytes:
        """Warn of what the caller cannot list now, and describe it. Empty if there is nothing.

        This does not depend on the entries of the log.
        """
        missing: list[int] = []
        if entity is None:
            listing = await partial_list.whole_tree()
            partial_list.warn_of_columns(await self._access.documents.unreadable(caller, listing))
            missing = await self._dropped.missing_tables(caller, listing.tables)
        elif isinstance(entity, Table):
            await partial_list.columns([entity])
        if not (partial_list.warnings or missing):
            return b""
        return ascii((caller.permissions_key, partial_list.warnings, missing)).encode()

    async def narrow(
        self, caller: Caller, partial_list: PartialList, rows: Sequence[Any]
    ) -> list[VisibleEntry]:
        """Return what the caller is shown of each row, in order."""
        refused = {action for action, role in ROLES_NEEDED.items() if not caller.has(role)}
        entries = {row.id: VisibleEntry(row, None) for row in rows}
        allowed = (row for row in rows if row.action not in refused)
        for present, group in grouped(allowed, lambda r: self.presenters.get(r.action)).items():
            shown = await (present or self._of_entities)(caller, partial_list, group)
            entries.update((each.row.id, each) for each in shown)
        with_entity = [(row, c.entity) for row, c, _ in entries.values() if c and c.entity]
        by_narrower = grouped(with_entity, lambda pair: self.narrowers.get(pair[0].action))
        for narrow, pairs in by_narrower.items():
            outcomes = await narrow(caller, pairs) if narrow else ()
            states = partial_list.drop_failures(dict(enumerate(outcomes)))
            for index, (row, entity) in enumerate(pairs if narrow else ()):
                change = change_of(row, entity, states.get(index))
                entries[row.id] = VisibleEntry(row, change, is_final=index in states)
        return [entries[row.id] for row in rows]

    async def _of_entities(
        self, caller: Caller, partial_list: PartialList, rows: Sequence[Any]
    ) -> list[VisibleEntry]:
        of_entities = [row for row in rows if row.action != ChangeAction.DEFINITION_CHANGED]
        urns = {urn for row in of_entities for urn in (row.urn, *_mentioned(row))}
        wholes = {urn: split_column(urn)[0] for urn in urns}
        wanted = {*urns, *wholes.values()}
        outcomes = await self._access.lookup.by_urns(caller, wanted, recheck=False)
        found = partial_list.drop_failures(outcomes)
        missing = {
            urn for urn in wholes.values() if not isinstance(outcomes[urn], Table | LakegraphError)
        }
        absent = await self._dropped.tables(caller, missing)
        altered = (found.get(r.urn) for r in rows if r.action == ChangeAction.COLUMNS_CHANGED)
        # Fetch these in one batch, so that the loop below finds them cached.
        await self._access.tree.columns(caller, {t for t in altered if isinstance(t, Table)})
        # A job is seen through its tables, so it is hidden while one of them is missing.
        lacks_tables = False
        if any(urn.startswith(_PROCESS_URNS) and not found.get(urn) for urn in urns):
            listing = await self._access.documents.listed(caller)
            lacks_tables = bool(await self._dropped.missing_tables(caller, listing.tables))

        def may_return(urn: str) -> bool:
            if urn.startswith(_PROCESS_URNS):
                return lacks_tables
            return absent.get(wholes[urn]) in (Absence.UNLISTED, Absence.JUST_DROPPED)

        async def visible_entry(row: Any) -> VisibleEntry:
            action, entity = ChangeAction(row.action), found.get(row.urn)
            if action is ChangeAction.DEFINITION_CHANGED:
                return VisibleEntry(row, change_of(row, None, (row.before, row.after)))
            if action in _SYNC_ACTIONS and not isinstance(entity, Table):
                entity = None
            if action is ChangeAction.REMOVED and entity and entity.urn != row.urn:
                # The name is gone, and its table goes on under another.
                return VisibleEntry(row, change_of(row, None, (None, None)))
            if row.urn not in found:
                return VisibleEntry(row, None, is_final=False)
            if entity is None:
                is_gone = absent.get(row.urn) in (Absence.JUST_DROPPED, Absence.DROPPED)
                is_summarized = is_gone and action not in _NEEDS_TABLE
                summary = change_of(row, None, (None, None)) if is_summarized else None
                # An entry for a created or removed table has nothing more to show.
                is_whole = is_summarized and action in _SYNC_ACTIONS
                return VisibleEntry(row, summary, is_final=is_whole or not may_return(row.urn))
            if any(u not in found or absent.get(u) is Absence.UNLISTED for u in _mentioned(row)):
                return VisibleEntry(row, None, is_final=False)
            narrowed = await outcome_of(self._visible_states(caller, row, entity, found))
            if not (states := partial_list.drop_failures({row.id: narrowed})):
                return VisibleEntry(row, None, is_final=False)
            return VisibleEntry(row, change_of(row, entity, states[row.id]))

        return [await visible_entry(row) for row in rows]

    async def _visible_states(
        self, caller: Caller, row: Any, entity: Entity, found: Mapping[str, Entity | None]
    ) -> States:
        states = (row.before, row.after)
        match row.action:
            case ChangeAction.COLUMNS_CHANGED if isinstance(entity, Table):
                return await self._visible_columns(caller, entity, *states)
            case Attribute.QUALITY.action if isinstance(entity, Table):
                return await self._visible_rules(caller, entity, *states)
            case Attribute.QUALITY.action:
                return None
            case ChangeAction.LINEAGE_CHANGED | Attribute.DEPRECATION.action:
                hidden = {urn for urn in _mentioned(row) if not found.get(urn)}
                return _without_hidden(row.before, hidden), _without_hidden(row.after, hidden)
        return states

    async def _visible_columns(
        self, caller: Caller, table: Table, before: list[Any], after: list[Any]
    ) -> States:
        seen = {c.name: c.data_type for c in await self._access.tree.columns_of(caller, table)}
        hidden = await self._access.tree.hidden_column_names(caller, [table])
        dropped = {
            c["id"]: c["name"] for c in (*before, *after) if c["name"] not in {*seen, *hidden}
        }
        known = await self._dropped.columns(caller, table, dropped)

        def narrowed(columns: list[Any]) -> Iterator[dict[str, str | None]]:
            for column in columns:
                name, data_type = column["name"], column["dataType"]
                if name not in seen and column["id"] not in known:
                    continue
                is_past = data_type != seen.get(name)
                if not (is_past and self._dropped.hides_field(caller, table, data_type)):
                    yield {"name": name, "dataType": data_type}
                elif name in seen:
                    yield {"name": name, "dataType": None}

        states = list(narrowed(before)), list(narrowed(after))
        return states if any(states) else None

    async def _visible_rules(self, caller: Caller, table: Table, *stored: Any) -> States:
        configs = list(map(StoredConfig.from_json, stored))
        all_references = {rule.references for config in configs for rule in config.rules}
        seen = unwrap((await self._access.rules.visible(caller, {table: all_references}))[table])
        before, after = (
            vars(config) | {"rules": [r.definition for r in config.rules if r.references in seen]}
            for config in configs
        )
        looks_unchanged = before | {"version": after["version"]} == after
        return None if looks_unchanged and seen != all_references else (before, after)


def change_of(row: Any, entity: Entity | None, states: States) -> Change | None:
    if states is None:
        return None
    details = (row.at, row.actor, ChangeAction(row.action), row.urn)
    return Change(row.token, BY_TOKEN.cursor(row.token), *details, entity, *states)


def _is_outage(error: LakegraphError) -> bool:
    return isinstance(error, DependencyUnavailable) and not isinstance(error, BrokenTable)


def _mentioned(row: Any) -> Iterator[str]:
    """Yield the URNs of the other entities that an entry names."""
    for state in filter(None, (row.before, row.after)):
        if row.action == ChangeAction.LINEAGE_CHANGED:
            yield from [state["from"]] if isinstance(state, dict) else state
        elif row.action == Attribute.DEPRECATION.action and state["replacement"]:
            yield state["replacement"]


def _without_hidden(state: Any, hidden: set[str]) -> Any:
    """Replace the hidden URNs in a `before` or `after` with null."""
    if isinstance(state, list):
        # Last, since its place in the order would hint at its name.
        return [urn for urn in state if urn not in hidden] + [None for u in state if u in hidden]
    keys = {"from", "replacement"}.intersection(state or ())
    return state and state | {key: None for key in keys if state[key] in hidden}
