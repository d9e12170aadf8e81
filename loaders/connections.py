"""DataLoaders for what engines report about their bindings."""

from collections.abc import Sequence

from lakegraph.model.connections import BindingDrift, BindingRecord, EngineRecord, SecretVariable
from lakegraph.model.errors import Outcome, outcome_of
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
