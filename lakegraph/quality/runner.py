"""Runs a table's rules in the background."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from lakegraph.access.access import Access
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import BadInput, LakegraphError, for_operator, unwrap
from lakegraph.model.quality import QualityRule, QualityRun, Verdict
from lakegraph.model.urn import Ref
from lakegraph.quality.background import BackgroundRuns, detached
from lakegraph.quality.evaluation import Evaluation, errored
from lakegraph.quality.results import ResultService
from lakegraph.quality.run_log import RunLog, RunPlan
from lakegraph.quality.service import QualityService
from lakegraph.quality.stored import AuthoredRule
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

log = logging.getLogger(__name__)

# Whom a rule runs as. It may raise.
RunsAs = Callable[[AuthoredRule], Caller]


@dataclass(eq=False)
class QualityRunner:
    _store: Store
    _access: Access
    _configs: QualityService
    _results: ResultService
    run_log: RunLog
    _background: BackgroundRuns

    async def request(self, caller: Caller, ref: Ref) -> QualityRun:
        """Start the rules that the caller sees, as the caller."""
        table = await self._access.authorize_change(caller, ref, Capability.EDIT_QUALITY)
        assert isinstance(table, Table)
        rules = unwrap((await self._configs.shown(caller, [table]))[table]).rules
        if not rules:
            raise BadInput("The table has no rules to run.", ["input", "ref"])
        plan = RunPlan(caller.workspace, table.urn, rules, caller.username)
        started = await self._store.write(self.run_log.begin, plan)
        who = detached(caller)
        try:
            run = await self._results.one(caller, table, started.token)
        finally:
            if started.is_new:
                self.start(started.run_id, plan, lambda _: who, who)
        assert run
        return run

    def start(
        self, run_id: int, plan: RunPlan, runs_as: RunsAs, asker: Caller | None = None
    ) -> asyncio.Task[None]:
        verdicts: dict[str, Verdict] = {}

        def end(tx: Transaction, error: LakegraphError | None) -> None:
            if error:
                _fail(verdicts, [each.rule for each in plan.rules], error)
            self.run_log.end(tx, run_id, verdicts)

        evaluate = partial(self._evaluate, plan, runs_as, asker, verdicts)
        return self._background.start(f"The quality run on {plan.urn}", evaluate, end)

    async def _evaluate(
        self, plan: RunPlan, runs_as: RunsAs, asker: Caller | None, verdicts: dict[str, Verdict]
    ) -> None:
        async def as_each_person() -> None:
            for who, theirs in by_person.items():
                rules = [each.rule for each in theirs]
                try:
                    await Evaluation(self._store, self._access, who, verdicts).run(plan.urn, rules)
                except LakegraphError as error:
                    log.warning("The quality run on %s: %s", plan.urn, for_operator(error))
                    _fail(verdicts, rules, error)

        by_person = grouped(plan.rules, runs_as)
        await self._background.within_limits(asker or next(iter(by_person)), as_each_person)


def _fail(
    verdicts: dict[str, Verdict], rules: Sequence[QualityRule], error: LakegraphError
) -> None:
    for rule in rules:
        verdicts.setdefault(rule.name, errored(error))
