"""Applies edits in bulk. All are checked first, and then written in short transactions."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.annotations.curation_edits import CurationEdits
from lakegraph.annotations.editor import Edit, Editor
from lakegraph.exchange.definition_plans import DefinitionPlan
from lakegraph.exchange.entity_plans import EntityPlanner, Step
from lakegraph.exchange.formats.reading import GivenFile, read_files
from lakegraph.exchange.locating import Locator
from lakegraph.exchange.promises import unkept_promises, withdrawals
from lakegraph.exchange.rows import joined_rows
from lakegraph.exchange.table_plans import TablePlanner, Write
from lakegraph.exchange.values import WorkspaceView, read_values
from lakegraph.lineage.edits import EdgeEditService
from lakegraph.model.batches import batched
from lakegraph.model.bulk_edits import (
    ApplyOptions,
    ApplyReport,
    EditProblem,
    EditSet,
    EntityEdit,
    FieldChange,
    Place,
)
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput, DependencyUnavailable, LakegraphError, outcome_of
from lakegraph.model.limits import Limits
from lakegraph.quality.service import QualityService
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.people import SeenPeople
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

# How many rows are looked up, and planned, before other requests get a turn.
ROWS_PER_BATCH = 500
# Another writer waits for one such transaction at most.
ROWS_PER_WRITE = 200


class _Located(NamedTuple):
    entity: Entity
    row: EntityEdit


@dataclass
class _RowPlan:
    """What one entity's row comes to."""

    entity: Entity
    place: Place
    steps: list[Step] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    errors: list[LakegraphError] = field(default_factory=list)

    @property
    def changes(self) -> list[FieldChange]:
        deltas = [*(step.deltas for step in self.steps), *(write.deltas for write in self.writes)]
        return [FieldChange(self.place, self.entity.qualified_name, *it) for it in chain(*deltas)]


@dataclass(eq=False)
class ApplyService:
    _store: Store
    _access: Access
    _editor: Editor
    _curation: CurationEdits
    _edges: EdgeEditService
    _quality: QualityService
    _people: SeenPeople
    _limits: Limits

    async def apply_files(
        self, caller: Caller, files: Sequence[GivenFile], within: str | None, options: ApplyOptions
    ) -> ApplyReport:
        """Apply files together. `within` is put before the names that they give."""
        edits = await asyncio.to_thread(read_files, files, within, self._limits)
        await self._store.catch_up()
        return await self.apply(caller, edits, options)

    async def apply(self, caller: Caller, edits: EditSet, options: ApplyOptions) -> ApplyReport:
        self._limits.check("apply_rows", len(edits.entities), "The number of rows")
        report = ApplyReport(False, [], [*edits.problems], [*edits.notes], 0)
        locator = Locator(self._access, caller)
        located = await self._locate(locator, edits.entities, report)
        given = caller, self._limits, edits.definitions, [row for _, row in located], options
        definitions = await self._store.read(DefinitionPlan, *given)
        report.problems += definitions.problems
        report.notes += definitions.notes
        plans = await self._plan(caller, locator, located, definitions, options, report)
        report.is_applied = not options.dry_run and (options.partial or not report.problems)

        def define(tx: Transaction) -> None:
            DefinitionPlan(tx.db, *given).editor.write(tx)

        if report.is_applied and definitions.changes:
            await self._store.write(define)
        if report.is_applied:
            plans = await self._write(caller, plans, report)
        report.changes = [*definitions.changes, *(it for plan in plans for it in plan.changes)]
        report.problems.sort(key=lambda each: (each.place.file or "", each.place.line))
        return report

    async def _locate(
        self, locator: Locator, rows: Sequence[EntityEdit], report: ApplyReport
    ) -> list[_Located]:
        located: dict[AnnotationTarget, _Located] = {}
        for batch in batched(rows, ROWS_PER_BATCH):
            found = await locator.find([row.target for row in batch])
            for row, entity in zip(batch, found, strict=True):
                if isinstance(entity, LakegraphError):
                    report.problems.append(EditProblem.of(row.place, entity))
                    continue
                subject = AnnotationTarget.of(entity)
                try:
                    whole = joined_rows(located[subject].row, row) if subject in located else row
                except BadInput as error:
                    report.problems.append(EditProblem.of(row.place, error))
                else:
                    located[subject] = _Located(entity, whole)
            await asyncio.sleep(0)
        return list(located.values())

    async def _plan(
        self,
        caller: Caller,
        locator: Locator,
        located: Sequence[_Located],
        definitions: DefinitionPlan,
        options: ApplyOptions,
        report: ApplyReport,
    ) -> list[_RowPlan]:
        """Return the plans that change something, and report the rows that are refused."""
        authority = self._editor.write_back_source(caller.workspace)
        workspace = WorkspaceView(caller.workspace, definitions.vocabulary, authority)
        planner = EntityPlanner(
            caller,
            options,
            definitions,
            await self._people.of(caller.workspace),
            self._access.governed_tags,
            authority,
            await self._curation.shared_properties(caller),
            self._limits,
        )
        tables = TablePlanner(caller, options, locator, self._edges, self._quality, report.notes)
        report.notes += unkept_promises(located)
        rows = await withdrawals(self._store, self._access, caller, workspace, located)
        good = []
        for batch in batched(rows, ROWS_PER_BATCH):
            entities = [entity for entity, _ in batch]
            values = await read_values(self._store, workspace, entities)
            plans = [_RowPlan(entity, row.place) for entity, row in batch]
            for plan, (_, row), current in zip(plans, batch, values, strict=True):
                for step in planner.steps(row, current):
                    if isinstance(step, LakegraphError):
                        plan.errors.append(step)
                    else:
                        plan.steps.append(step)
                await self._plan_writes(tables, row, plan)
            await self._authorize(caller, plans)
            for plan in plans:
                problems = (EditProblem.of(plan.place, error) for error in plan.errors)
                report.problems += dict.fromkeys(problems)
                report.unchanged_count += not (plan.errors or plan.steps or plan.writes)
            good += [plan for plan in plans if (plan.steps or plan.writes) and not plan.errors]
            await asyncio.sleep(0)
        if planner.kept_count:
            report.notes.append(
                "A list only adds, so the tags, owners and terms that it leaves out are kept. "
                f"Lists that leave some out: {planner.kept_count:,}."
            )
        return good

    async def _plan_writes(self, tables: TablePlanner, row: EntityEdit, plan: _RowPlan) -> None:
        for is_given, planned in ((row.upstreams, tables.upstreams), (row.quality, tables.quality)):
            if is_given:
                writes = await outcome_of(planned(row, plan.entity))
                if isinstance(writes, LakegraphError):
                    plan.errors.append(writes)
                else:
                    plan.writes += writes

    async def _authorize(self, caller: Caller, plans: Sequence[_RowPlan]) -> None:
        needs = [(plan, need) for plan in plans for step in plan.steps for need in step.needs]
        checks = [(plan.entity, need) for plan, need in needs]
        refusals = await self._access.capabilities.refusals(caller, checks)
        for (plan, _), refusal in zip(needs, refusals, strict=True):
            # One refusal of a row tells its author enough.
            if refusal and all(error.code is not refusal.code for error in plan.errors):
                plan.errors.append(refusal)

    async def _write(
        self, caller: Caller, plans: Sequence[_RowPlan], report: ApplyReport
    ) -> list[_RowPlan]:
        """Return the plans that were written. An outage ends it, and is reported at its row."""
        written: list[_RowPlan] = []
        for batch in batched(plans, ROWS_PER_WRITE):
            try:
                written += await self._write_batch(caller, batch, report)
            except DependencyUnavailable as error:
                advice = "Rows from here on may not be applied. It is safe to apply them all again."
                report.problems.append(
                    EditProblem(batch[0].place, f"{error.message} {advice}", error.code)
                )
                break
        return written

    async def _write_batch(
        self, caller: Caller, plans: Sequence[_RowPlan], report: ApplyReport
    ) -> list[_RowPlan]:
        # These come first, since they are authorized again, and a row can remove its own author.
        for plan in plans:
            for write in plan.writes:
                if isinstance(outcome := await outcome_of(write.run()), LakegraphError):
                    plan.errors.append(outcome)
        edits: dict[Entity, Sequence[Edit]] = {
            plan.entity: [step.edit for step in plan.steps]
            for plan in plans
            if plan.steps and not plan.errors
        }
        failed = await self._editor.apply_all(caller, edits) if edits else {}
        for plan in plans:
            plan.errors += filter(None, [failed.get(plan.entity)])
            report.problems += (EditProblem.of(plan.place, error) for error in plan.errors)
        return [plan for plan in plans if not plan.errors]
