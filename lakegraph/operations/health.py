"""The service that tells callers whether each dependency is up. Only admins get the details."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from lakegraph.access.capabilities import is_known_to, require_installation_admin
from lakegraph.cache.expiring import ExpiringCache
from lakegraph.governance.enforcers import Enforcers
from lakegraph.model.caller import Caller
from lakegraph.model.errors import LakegraphError, for_operator, unwrap
from lakegraph.model.health import ProbeResult
from lakegraph.model.limits import MIB
from lakegraph.runtime.deadline import deadline
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

# A dependency is probed about this often, however many people ask.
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
    def __init__(self, fixed: Sequence[Dependency], router: Router, enforcers: Enforcers) -> None:
        self._fixed = fixed
        self._router = router
        self._enforcers = enforcers
        self._recent = ExpiringCache[Dependency, DependencyHealth](KEPT_SECONDS, MIB)

    async def of_all(self, caller: Caller) -> list[DependencyHealth]:
        router = self._router
        kinds, others = list(DependencyKind), list(self._fixed)
        for name, enforcer in self._enforcers.by_name().items():
            if enforcer.engine.has_own_catalogs or is_known_to(router, enforcer.engine, caller):
                kind, ranger = DependencyKind.POLICY_ENGINE, enforcer.settings
                others.append(Dependency(kind, name, ranger.url, enforcer.probe, ranger.workspace))
        others.sort(key=lambda each: kinds.index(each.kind))
        wanted = [
            *(each for each in others if each.workspace in (None, caller.workspace)),
            *(_of_engine(each) for each in self._in_use() if is_known_to(router, each, caller)),
        ]
        found = await self._recent.get_many(wanted, _probe_all, lambda *_: True)
        return [unwrap(found[each]) for each in wanted]

    def details(self, caller: Caller, health: DependencyHealth) -> DependencyDetails:
        require_installation_admin(caller, self._router.loader.settings.workspace)
        return health.for_admins

    async def close(self) -> None:
        await self._recent.close()

    def _in_use(self) -> list[ConfiguredEngine]:
        """List the engines, and the connections without one that a snapshot is read from."""
        router = self._router
        read = [n for n, it in router.topology.connections.items() if it.catalogs and not it.engine]
        clients = filter(None, map(router.connections.get, read))
        return [*router.engines.values(), *(it for it in clients if it.connector.reads_metadata)]


def _of_engine(engine: ConfiguredEngine) -> Dependency:
    settings = dict(engine.config.settings)
    place = settings.get("url") or settings.get("path")
    return Dependency(DependencyKind.ENGINE, engine.name, place and str(place), engine.client.probe)


async def _probe_all(wanted: list[Dependency]) -> dict[Dependency, DependencyHealth]:
    return dict(zip(wanted, await asyncio.gather(*map(_probed, wanted)), strict=True))


async def _probed(dependency: Dependency) -> DependencyHealth:
    version = problem = None
    try:
        async with deadline(PROBE_SECONDS):
            version = (await dependency.probe()).version
    except TimeoutError:
        problem = f"It did not answer within {PROBE_SECONDS} s."
    except LakegraphError as error:
        problem = for_operator(error)
    details, now = DependencyDetails(dependency.endpoint, version, problem), datetime.now(UTC)
    return DependencyHealth(dependency.kind, dependency.name, problem is None, now, details)
