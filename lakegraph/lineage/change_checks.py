"""Works out what planned changes to tables and columns would break."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from lakegraph.access.access import Access
from lakegraph.access.locations import StatementLocation
from lakegraph.annotations.contracts import ContractService
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.lineage.change_risks import ChangeRisks, read_change_risks
from lakegraph.lineage.event_gaps import LastEvent, read_last_events
from lakegraph.lineage.impacts import ImpactService
from lakegraph.lineage.walker import Walker, WalkStart, count_walk
from lakegraph.lineage.walking.graph import Graph
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.contracts import ContractPromise
from lakegraph.model.entities import Column, Dataset, Entity, Table
from lakegraph.model.errors import BadInput, NotFound, input_at, unwrap
from lakegraph.model.impact import (
    RECENT,
    Breakage,
    ChangeCheck,
    ConsultedSource,
    PlannedChange,
    ProposedChange,
    TypeChange,
    UntracedUse,
)
from lakegraph.model.limits import Limits
from lakegraph.model.naming import pick_column
from lakegraph.platforms import dialect_of
from lakegraph.sql.type_changes import is_same_type, type_change


@dataclass(eq=False)
class ChangeCheckService:
    _access: Access
    _walker: Walker
    _impacts: ImpactService
    _contracts: ContractService
    _name_resolver: NameResolver
    _limits: Limits

    async def check(self, caller: Caller, proposed: ProposedChange) -> ChangeCheck | None:
        """Check one change. Returns None if its ref finds nothing."""
        entity = await self._access.lookup.one(caller, proposed.ref, ["ref"])
        return await self._check_entity(caller, entity, proposed, []) if entity else None

    async def check_all(
        self, caller: Caller, changes: Sequence[ProposedChange]
    ) -> list[ChangeCheck | None]:
        """Check several changes. One whose dataset or column is not found gives None."""
        self._limits.check("page_size", len(changes), "The number of changes")
        refs = list({ref: None for each in changes for ref in (each.ref, *each.adapted)})
        self._limits.check("lineage_nodes", len(refs), "The number of datasets")
        found = dict(zip(refs, await self._access.lookup.find(caller, refs), strict=True))
        checks: list[ChangeCheck | None] = []
        for index, proposed in enumerate(changes):
            with input_at("changes", index):
                entity, *others = (unwrap(found[r]) for r in (proposed.ref, *proposed.adapted))
                adapted = [each for each in others if isinstance(each, Dataset)]
                check = None
                with suppress(NotFound):
                    if entity:
                        check = await self._check_entity(caller, entity, proposed, adapted)
            checks.append(check)
        return checks

    async def _check_entity(
        self, caller: Caller, entity: Entity, proposed: ProposedChange, adapted: Sequence[Dataset]
    ) -> ChangeCheck:
        path = proposed.column
        if isinstance(entity, Column) and path is None:
            path, entity = entity.path, entity.dataset
        if not isinstance(entity, Dataset):
            raise BadInput("`ref` must name a dataset or, with no `column`, a column.", ["ref"])
        await self._access.capabilities.require(caller, entity, Capability.LINEAGE)
        start = (await self._walker.start(caller, entity, path))._replace(adapted=adapted)
        count_walk(caller, self._limits)
        return await self._walker.retry_on_merge(partial(self._check, caller, start, proposed))

    async def _check(
        self, caller: Caller, start: WalkStart, proposed: ProposedChange
    ) -> ChangeCheck:
        impacts, is_truncated = await self._impacts.all_downstream(caller, start)
        checked = await self._without_impacts(caller, start, proposed, is_truncated)
        entities = [impact.node.entity for impact in impacts if impact.node.entity]
        owners = await self._access.capabilities.nearest_owners(caller, entities)
        # Whether a reader copes with other types or values cannot be told from lineage.
        is_removal = proposed.change in (PlannedChange.DROP, PlannedChange.RENAME)
        verdicts: dict[bool, list[Breakage]] = {True: [], False: []}
        for each in impacts:
            node_owners = owners[each.node.entity] if each.node.entity else []
            breakage = Breakage(each.node, each.path, each.known_columns, node_owners)
            verdicts[each.certain and is_removal].append(breakage)
        if checked.type_change is TypeChange.WIDENING:
            return replace(checked, affected=verdicts[False])
        return replace(checked, breaks=verdicts[True], may_break=verdicts[False])

    async def _without_impacts(
        self, caller: Caller, start: WalkStart, proposed: ProposedChange, is_truncated: bool
    ) -> ChangeCheck:
        """Collect what is known of a change beside the graph's edges."""

        def read_risks(graph: Graph) -> ChangeRisks:
            return graph.read(read_change_risks, self._name_resolver, caller.workspace, start)

        risks = await self._walker.read_for_caller(caller, None, read_risks)
        risks.reasons.extend(await self._event_gaps(caller, start))
        untraced = await self._untraced(caller, start, risks.untraced[: self._limits.page_size])
        if untraced:
            where = f", first at {untraced[0].place}" if untraced[0].place else ""
            count = len(risks.untraced)
            risks.reasons.append(f"Statements that name it and gave no lineage: {count:,}{where}.")
        watching = risks.watching_sources
        consulted = sorted({*watching, *await self._walker.source_names(caller)})
        dataset, column = start.root, None
        assert isinstance(dataset, Dataset)
        if start.column and not start.is_unverified:
            columns = unwrap((await self._access.columns(caller, [dataset]))[dataset])
            column = pick_column(columns, start.column)
        retype = None
        if proposed.change is PlannedChange.RETYPE:
            old_type = proposed.old_type or (column.data_type if column else None)
            retype = type_change(old_type, proposed.new_type, dialect_of(dataset.platform))
        return ChangeCheck(
            dataset,
            column,
            retype,
            is_truncated,
            await self._walker.warnings(caller),
            risks.reasons,
            untraced,
            [ConsultedSource(name, name in watching) for name in consulted],
            await self._broken_contracts(caller, column if start.column else dataset, proposed),
        )

    async def _broken_contracts(
        self, caller: Caller, subject: Entity | None, proposed: ProposedChange
    ) -> list[ContractPromise]:
        """List the contracts that promise what is to go, or the type that is to change."""
        if subject is None or proposed.change is PlannedChange.LOGIC:
            return []
        promises = unwrap((await self._contracts.promises(caller, [subject]))[0])
        if proposed.change is not PlannedChange.RETYPE:
            return promises
        new_type, dialect = proposed.new_type, dialect_of(subject.platform)
        return [
            each
            for each in promises
            if each.data_type and not (new_type and is_same_type(each.data_type, new_type, dialect))
        ]

    async def _event_gaps(self, caller: Caller, start: WalkStart) -> list[str]:
        """Say so if the table's engine used to report its queries, and no longer does."""
        if not isinstance(table := start.root, Table):
            return []
        engine = self._access.router.route(caller.workspace, table.schema.catalog).engine

        def read(graph: Graph) -> LastEvent | None:
            return graph.read(read_last_events, engine).get(caller.workspace)

        last = await self._walker.read_for_caller(caller, None, read)
        if last and last.has_stopped and datetime.now(UTC) - last.at < RECENT:
            return [f"Its engine has reported no query since {last.at:%Y-%m-%d %H:%M} UTC."]
        return []

    async def _untraced(
        self, caller: Caller, start: WalkStart, rows: Sequence[Any]
    ) -> list[UntracedUse]:
        places = [StatementLocation(row.place, row.within_id) for row in rows]
        assert isinstance(start.root, Dataset)
        visible = await self._access.locations.visible(caller, places, start.root)
        uses = [
            UntracedUse(row.source, place.text if place in visible else None, row.cause)
            for row, place in zip(rows, places, strict=True)
        ]
        # Among the others, a withheld location would tell where its name sorts.
        withheld = [use for use in uses if use.place is None]
        return [use for use in uses if use.place] + sorted(withheld, key=astuple)
