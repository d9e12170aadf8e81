"""Whether each dependency answers, for callers. Where it is and what it said are for admins."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from lakegraph.access.capabilities import require_installation_admin
from lakegraph.cache.expiring import ExpiringCache
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.engines.routes import Engines
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import LakegraphError, for_operator, unwrap
from lakegraph.model.findings import ProbeResult
from lakegraph.model.limits import MIB
from lakegraph.runtime.deadline import deadline

# However many ask, a dependency is probed about this often.
KEPT_SECONDS = 5
PROBE_SECONDS = 5


class DependencyKind(StrEnum):
    STORE = "STORE"
    CACHE = "CACHE"
    ISSUER = "ISSUER"
    ENGINE = "ENGINE"
    POLICY_ENGINE = "POLICY_ENGINE"
    WRITE_BACK = "WRITE_BACK"


class Dependency(NamedTuple):
    kind: DependencyKind
    name: str
    # With no secret in it.
    endpoint: str | None
    probe: Callable[[], Awaitable[ProbeResult]]
    # The one workspace that it serves, if it is not all.
    workspace: str | None = None


class DependencyDetails(NamedTuple):
    endpoint: str | None
    version: str | None
    problem: str | None


@dataclass(frozen=True)
class DependencyHealth:
    kind: DependencyKind
    name: str
    is_up: bool
    checked_at: datetime
    for_admins: DependencyDetails

    size_bytes = 1_000
    asked_at = 0


class HealthService:
    def __init__(
        self, fixed: Sequence[Dependency], engines: Engines, managing_workspace: str
    ) -> None:
        self._fixed = fixed
        self._engines = engines
        self._managing_workspace = managing_workspace
        self._recent = ExpiringCache[Dependency, DependencyHealth](KEPT_SECONDS, MIB)

    async def of_all(self, caller: Caller) -> list[DependencyHealth]:
        """An engine that was added over the API may be named after a catalog that is hidden."""
        manages = caller.has(Role.PLATFORM_ADMIN) and caller.workspace == self._managing_workspace
        engines = self._all_engines() if manages else self._engines.in_file.values()
        wanted = [
            *(each for each in self._fixed if each.workspace in (None, caller.workspace)),
            *(_of_engine(each) for each in engines if each.is_granted_to(caller.workspace)),
        ]
        found = await self._recent.get_many(wanted, _probe_all, lambda *_: True)
        return [unwrap(found[each]) for each in wanted]

    def details(self, caller: Caller, health: DependencyHealth) -> DependencyDetails:
        require_installation_admin(caller, self._managing_workspace)
        return health.for_admins

    async def close(self) -> None:
        await self._recent.close()

    def _all_engines(self) -> list[ConfiguredEngine]:
        """With the connections that have no engine, and that a catalog's snapshot is read from."""
        added = self._engines.added
        read = {catalog.connection for catalog in added.register.catalogs.values()}
        read -= {engine.connection for engine in added.engines.values()}
        return [*self._engines.values(), *(e for name, e in added.readers.items() if name in read)]


def _of_engine(engine: ConfiguredEngine) -> Dependency:
    settings = dict(engine.settings)
    endpoint = settings.get("url") or settings.get("path")
    return Dependency(
        DependencyKind.ENGINE, engine.name, endpoint and str(endpoint), engine.client.probe
    )


async def _probe_all(some: list[Dependency]) -> dict[Dependency, DependencyHealth]:
    return dict(zip(some, await asyncio.gather(*map(_probed, some)), strict=True))


async def _probed(dependency: Dependency) -> DependencyHealth:
    version = problem = None
    try:
        async with deadline(PROBE_SECONDS):
            version = (await dependency.probe()).version
    except TimeoutError:
        problem = f"It did not answer within {PROBE_SECONDS} s."
    except LakegraphError as error:
        problem = for_operator(error)
    details = DependencyDetails(dependency.endpoint, version, problem)
    return DependencyHealth(
        dependency.kind, dependency.name, problem is None, datetime.now(UTC), details
    )
