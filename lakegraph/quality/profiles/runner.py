"""Runs profiles in the background."""

import asyncio
from dataclasses import dataclass
from functools import partial

from lakegraph.access.access import Access
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import LakegraphError, NotFound, Unsupported, input_at, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.profiles import ProfileOptions, TableProfile
from lakegraph.model.quality import QualityTrigger
from lakegraph.model.urn import Ref
from lakegraph.quality.background import BackgroundRuns, detached
from lakegraph.quality.profiles.log import ProfileLog, ProfilePlan
from lakegraph.quality.profiles.measuring import Measurement, Profiler
from lakegraph.quality.profiles.options import checked_options
from lakegraph.quality.profiles.results import ProfileResults
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction


@dataclass(eq=False)
class ProfileRunner:
    """Starts a profile, and stores how it ends."""

    _store: Store
    _access: Access
    _profiler: Profiler
    _results: ProfileResults
    _background: BackgroundRuns
    log: ProfileLog
    _limits: Limits

    async def request(self, caller: Caller, ref: Ref, options: ProfileOptions) -> TableProfile:
        """Start a profile as the caller."""
        table = await self._access.authorize_change(caller, ref, Capability.EDIT_QUALITY)
        assert isinstance(table, Table)
        options, user = await self.checked(caller, table, options), caller.username
        plan = ProfilePlan(caller.workspace, table.urn, options, QualityTrigger.REQUEST, user, user)
        started = await self._store.write(self.log.begin, plan)
        try:
            (profile,) = await self._results.find(caller, [(table, started.token)])
        finally:
            if started.is_new:
                self.start(started.run_id, plan, detached(caller))
        if (found := unwrap(profile)) is None:
            raise NotFound("The table was dropped a moment ago.")
        return found

    async def checked(
        self, caller: Caller, table: Table, options: ProfileOptions
    ) -> ProfileOptions:
        """Check that the table can be profiled with the options of a mutation's input."""
        engine = self._access.reads.route(caller, table).engine
        if not engine.client.reader.syntax.can_profile:
            raise Unsupported(
                f"The engine {engine.name} cannot run profiles. Trino, PostgreSQL and a lake can."
            )
        columns = await self._access.tree.columns_of(caller, table)
        with input_at("input"):
            return checked_options(options, columns, self._limits)

    def start(self, profile_id: int, plan: ProfilePlan, who: Caller) -> asyncio.Task[None]:
        result: Measurement | None = None

        async def measure() -> None:
            nonlocal result
            result = await self._profiler.measure(who, plan.urn, plan.options)

        def end(tx: Transaction, error: LakegraphError | None) -> None:
            self.log.end(tx, profile_id, error.message if error else result)

        work = partial(self._background.within_limits, who, measure)
        return self._background.start(f"The profile of {plan.urn}", work, end)
