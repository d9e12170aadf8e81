"""The service that shows stored profiles to a caller."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Table
from lakegraph.model.errors import Outcome, attempt, outcome_of, unwrap
from lakegraph.model.intervals import microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.naming import pick_column
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.model.profiles import ColumnProfile, ProfileStatus, Statistics, TableProfile
from lakegraph.model.quality import QualityTrigger
from lakegraph.quality.profiles.classified import ClassifiedColumns
from lakegraph.quality.profiles.statistics import from_json
from lakegraph.store.column_renames import read_column_histories_by_urn
from lakegraph.store.column_types import among
from lakegraph.store.quality import of_tables
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, entity_names, profiles

PROFILES: Order[TableProfile] = Order(
    "profiles", lambda profile: (-microseconds(profile.started_at), profile.id), (int, str)
)
# A stored profile, with today's parts of each of its columns and whether it was read unchanged.
_Stored = tuple[Any, list[tuple[Sequence[str], bool]]]


@dataclass(eq=False)
class ProfileResults:
    """Shows a profile to the user that it ran as, and to those whom the engine treats alike."""

    _store: Store
    _access: Access
    _classified: ClassifiedColumns
    _limits: Limits

    async def pages(
        self, caller: Caller, keys: Sequence[tuple[Table, PageRequest]]
    ) -> list[Outcome[Page[TableProfile]]]:
        shown = await self._shown(caller, {table for table, _ in keys})

        def page(key: tuple[Table, PageRequest]) -> Page[TableProfile]:
            return PROFILES.slice(unwrap(shown[key[0]]), key[1], self._limits)

        return [attempt(page, key) for key in keys]

    async def find(
        self, caller: Caller, keys: Sequence[tuple[Table, str | None]]
    ) -> list[Outcome[TableProfile | None]]:
        """Find each table's profile with that id or, with None, its latest completed one."""
        shown = await self._shown(caller, {table for table, _ in keys})

        def one(key: tuple[Table, str | None]) -> TableProfile | None:
            history = unwrap(shown[key[0]])
            if key[1] is None:
                return next((p for p in history if p.status is ProfileStatus.COMPLETED), None)
            return next((profile for profile in history if profile.id == key[1]), None)

        return [attempt(one, key) for key in keys]

    async def one(self, caller: Caller, token: str) -> TableProfile | None:
        """Find a profile of whichever table."""
        urns = await self._store.read(_read_table_urns, caller.workspace, token)
        for found in (await self._access.lookup.by_urns(caller, urns, recheck=False)).values():
            if isinstance(table := unwrap(found), Table):
                return unwrap((await self.find(caller, [(table, token)]))[0])
        return None

    async def columns(
        self, caller: Caller, wanted: Sequence[TableProfile]
    ) -> list[Outcome[list[ColumnProfile]]]:
        """Read the statistics of profiles. A column that was classified since loses its values."""
        stored = await self._store.read(_read_statistics, [each.id for each in wanted])
        classified = {}
        for table, its in grouped((p for p in wanted if p.shown), lambda p: p.table).items():
            columns = [column for profile in its for _, column in profile.shown]
            classified[table] = await outcome_of(self._classified.among(caller, table, columns))

        def of_column(profile: TableProfile, position: int, column: Column) -> ColumnProfile:
            found = from_json(stored[profile.id][position])
            if column in unwrap(classified[profile.table]):
                found = found.without_values()
            values = {each.name: getattr(found, each.name) for each in fields(Statistics)}
            return ColumnProfile(**values, column=column, profile=profile)

        def of(profile: TableProfile) -> list[ColumnProfile]:
            return [of_column(profile, *each) for each in profile.shown if profile.id in stored]

        return [attempt(of, profile) for profile in wanted]

    async def latest_of_columns(
        self, caller: Caller, columns: Sequence[Column]
    ) -> list[Outcome[ColumnProfile | None]]:
        """Find each column's statistics in the latest profile that has it."""
        tables = {column.dataset for column in columns if isinstance(column.dataset, Table)}
        shown = await self._shown(caller, tables)
        latest = {
            (table, column.parts): profile
            for table, history in shown.items()
            if isinstance(history, list)
            for profile in reversed(history)
            for _, column in profile.shown
        }
        wanted = list(dict.fromkeys(latest.values()))
        read = dict(zip(wanted, await self.columns(caller, wanted), strict=True))

        def of(column: Column) -> ColumnProfile | None:
            if not isinstance(table := column.dataset, Table) or not unwrap(shown[table]):
                return None
            profile = latest.get((table, column.parts))
            found = unwrap(read[profile]) if profile else []
            return next((each for each in found if each.column.parts == column.parts), None)

        return [attempt(of, column) for column in columns]

    async def _shown(
        self, caller: Caller, tables: Collection[Table]
    ) -> Mapping[Table, Outcome[list[TableProfile]]]:
        """List the profiles that the caller is shown, newest first."""
        refusals = {table: refusal(caller, table, Capability.READ_QUALITY) for table in tables}
        urns = {table.urn for table in tables if not refusals[table]}
        stored = await self._store.read(_read, caller.workspace, urns)
        listed = await self._access.tree.columns(caller, [t for t in tables if t.urn in stored])
        # Of other people's profiles, only the columns that they read unchanged can be shown.
        shared = {
            (table, column.parts[0]): None
            for table, visible in listed.items()
            if isinstance(visible, list)
            for row, columns in stored[table.urn]
            if row.ran_as != caller.username
            for parts, was_unmasked in columns
            if was_unmasked and (column := pick_column(visible, parts))
        }
        answers = await self._access.values.are_unmasked(caller, [[each] for each in shared])
        is_unmasked = dict(zip(shared, answers, strict=True))

        def narrowed(table: Table, row: Any, columns: Any) -> TableProfile | None:
            is_own, visible = row.ran_as == caller.username, unwrap(listed[table])
            shown = [
                (position, column)
                for position, (parts, was_unmasked) in enumerate(columns)
                if (column := pick_column(visible, parts))
                if is_own or (was_unmasked and unwrap(is_unmasked[table, column.parts[0]]))
            ]
            # Its author learns that one failed, since that tells nothing of the table's values.
            is_unfinished = row.status != ProfileStatus.COMPLETED
            is_shown = is_own or shown or (is_unfinished and row.author == caller.username)
            return _profile(table, row, shown) if is_shown else None

        def of(table: Table) -> list[TableProfile]:
            found = (narrowed(table, *each) for each in stored.get(table.urn, ()))
            return sorted(filter(None, found), key=PROFILES.key)

        return {table: refusals[table] or attempt(of, table) for table in tables}


def _profile(table: Table, row: Any, shown: Sequence[tuple[int, Column]]) -> TableProfile:
    return TableProfile(
        table=table,
        id=row.token,
        status=ProfileStatus(row.status),
        trigger=QualityTrigger(row.trigger),
        ran_as=row.ran_as,
        started_at=row.started_at,
        ended_at=row.ended_at,
        message=row.message,
        row_count=row.row_count,
        sample_percent=row.options["sample_percent"],
        truncated=row.truncated,
        first_rows=row.options["first_rows"],
        shown=shown,
    )


def _read(db: Connection, workspace: str, urns: Collection[str]) -> dict[str, list[_Stored]]:
    headings = [column for column in profiles.c if column is not profiles.c.statistics]
    rows = db.execute(of_tables(profiles, workspace, urns).add_columns(*headings)).all()
    histories = read_column_histories_by_urn(db, {row.urn for row in rows})

    def renamed(row: Any, parts: Sequence[str]) -> Sequence[str]:
        history = histories.get((workspace, row.urn))
        return history.follow(parts, row.started_at) if history else parts

    found = ((row, [(renamed(row, parts), flag) for parts, flag in row.columns]) for row in rows)
    return grouped(found, lambda each: each[0].urn)


def _read_table_urns(db: Connection, workspace: str, token: str) -> Sequence[str]:
    query = select(entities.c.urn).join(entity_names).where(entities.c.workspace == workspace)
    query = query.join(profiles, profiles.c.name_id == entity_names.c.name_id)
    return db.scalars(query.where(profiles.c.token == token)).all()


def _read_statistics(db: Connection, tokens: Collection[str]) -> dict[str, Any]:
    query = select(profiles.c.token, profiles.c.statistics).where(among(profiles.c.token, tokens))
    return {row.token: row.statistics for row in db.execute(query)}
