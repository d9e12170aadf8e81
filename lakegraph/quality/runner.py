"""Runs a table's rules in the background, with a deadline of its own."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lakegraph.access.access import Access
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller, Work
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import BadInput, LakegraphError, for_operator, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.quality import QualityRule, QualityRun, Verdict
from lakegraph.model.urn import Ref
from lakegraph.quality.evaluation import Evaluation, errored
from lakegraph.quality.results import ResultService
from lakegraph.quality.run_log import RunLog, RunPlan
from lakegraph.quality.service import QualityService
from lakegraph.quality.stored import AuthoredRule
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.store.store import Store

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
    _limits: Limits

    def __post_init__(self) -> None:
        at_once = self._limits.concurrent_quality_runs
        self._limiter = ConcurrencyLimiter(at_once, at_once)
        self._running: set[asyncio.Task[None]] = set()

    async def request(self, caller: Caller, ref: Ref) -> QualityRun:
        """Start the rules that the caller sees, as the caller."""
        table = await self._access.authorize_change(caller, ref, Capability.EDIT_QUALITY)
        assert isinstance(table, Table)
        rules = unwrap((await self._configs.shown(caller, [table]))[table]).rules
        if not rules:
            raise BadInput("The table has no rules to run.", ["input", "ref"])
        plan = RunPlan(caller.workspace, table.urn, rules, caller.username)
        started = await self._store.write(self.run_log.begin, plan)
        # It outlives its request, and `cancelRequest` still ends it.
        who = replace(caller, work=caller.work and Work(caller.work.request_id))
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
        task = asyncio.create_task(self._run(run_id, plan, runs_as, asker))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _run(self, run_id: int, plan: RunPlan, runs_as: RunsAs, asker: Caller | None) -> None:
        verdicts: dict[str, Verdict] = {}
        try:
            await self._evaluate(plan, runs_as, asker, verdicts)
        except Exception as error:
            if not isinstance(error, LakegraphError):
                log.exception("The quality run on %s failed unexpectedly", plan.urn)
                error = LakegraphError("Something went wrong in the gateway.")
            _fail(verdicts, [each.rule for each in plan.rules], error)
        finally:
            try:
                await self._store.write(self.run_log.end, run_id, verdicts)
            except LakegraphError as error:
                log.warning("The quality run on %s is lost: %s", plan.urn, for_operator(error))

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
        caller, seconds = asker or next(iter(by_person)), self._limits.quality_seconds
        await self._access.reads.run_limited(caller, self._limiter, seconds, as_each_person)


def _fail(
    verdicts: dict[str, Verdict], rules: Sequence[QualityRule], error: LakegraphError
) -> None:
    for rule in rules:
        verdicts.setdefault(rule.name, errored(error))
