"""DataLoaders for what admins are told of engines' bindings and of dependencies."""

from collections.abc import Sequence
from functools import partial

from lakegraph.model.connections import BindingDrift, BindingRecord, EngineRecord, SecretVariable
from lakegraph.model.errors import Outcome, attempt, outcome_of
from lakegraph.operations.health import DependencyDetails, DependencyHealth
from loaders.base import CallerLoader


class DriftByBindingLoader(CallerLoader[BindingRecord, list[BindingDrift]]):
    async def fetch(self, keys: list[BindingRecord]) -> Sequence[Outcome[list[BindingDrift]]]:
        return await self.services.connections.bindings.drift(self.caller, keys)


class VariablesByBindingLoader(CallerLoader[BindingRecord, list[SecretVariable]]):
    async def fetch(self, keys: list[BindingRecord]) -> Sequence[Outcome[list[SecretVariable]]]:
        return [
            await outcome_of(self.services.connections.bindings.variables(self.caller, k))
            for k in keys
        ]


class UnboundCatalogsByEngineLoader(CallerLoader[EngineRecord, list[str]]):
    async def fetch(self, keys: list[EngineRecord]) -> Sequence[Outcome[list[str]]]:
        service = self.services.connections.engines
        return [await outcome_of(service.unbound_catalogs(self.caller, key)) for key in keys]


class DetailsByHealthLoader(CallerLoader[DependencyHealth, DependencyDetails]):
    async def fetch(self, keys: list[DependencyHealth]) -> Sequence[Outcome[DependencyDetails]]:
        return [attempt(partial(self.services.health.details, self.caller), key) for key in keys]
