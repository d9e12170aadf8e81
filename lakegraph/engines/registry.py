"""The installed kinds of engine, and the engines that are configured."""

from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from lakegraph.engines.contract import Engine, EngineKind, EngineSettings
from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.urn import UrnScheme
from lakegraph.runtime.deadline import deadline
from lakegraph.runtime.plugins import Registry

T = TypeVar("T")

ENGINE_KINDS: Registry[EngineKind] = Registry("lakegraph.engines")


@dataclass(frozen=True, eq=False)
class ConfiguredEngine:
    name: str
    kind: EngineKind
    settings: EngineSettings
    client: Engine
    # None for one of the config file. Any other serves only the catalogs that are bound to it.
    connection: str | None = None

    @classmethod
    def connect(cls, name: str, settings: EngineSettings) -> "ConfiguredEngine":
        kind = ENGINE_KINDS.load(settings.kind)
        return cls(name, kind, settings, kind.connect(name, settings))

    @property
    def scheme(self) -> UrnScheme:
        return UrnScheme(self.kind.platform, self.settings.env, self.settings.platform_instance)

    def catalog_name(self, name_in_engine: str) -> str:
        return self.settings.catalog_prefix + name_in_engine

    def served(self, names_in_engine: Iterable[str]) -> list[str]:
        excluded = {name.lower() for name in self.settings.exclude_catalogs}
        return [name for name in names_in_engine if name.lower() not in excluded]

    def is_granted_to(self, workspace: str) -> bool:
        return self.settings.workspaces is None or workspace in self.settings.workspaces

    async def within(self, seconds: float, question: Awaitable[T]) -> T:
        try:
            async with deadline(seconds):
                return await question
        except TimeoutError:
            message = f"The engine {self.name} did not answer within {seconds:g} s."
            raise DependencyUnavailable(self.name, message) from None
