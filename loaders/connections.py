"""DataLoaders for what engines report about their bindings."""

from collections.abc import Sequence

from lakegraph.model.connections import Binding, BindingDrift, Engine, SecretVariable
from lakegraph.model.errors import Outcome, outcome_of
from loaders.base import CallerLoader


class DriftByBindingLoader(CallerLoader[Binding, list[BindingDrift]]):
    async def fetch(self, keys: list[Binding]) -> Sequence[Outcome[list[BindingDrift]]]:
        return await self.services.bindings.drift(self.caller, keys)


class VariablesByBindingLoader(CallerLoader[Binding, list[SecretVariable]]):
    async def fetch(self, keys: list[Binding]) -> Sequence[Outcome[list[SecretVariable]]]:
        return [await outcome_of(self.services.bindings.variables(self.caller, k)) for k in keys]


class UnboundCatalogsByEngineLoader(CallerLoader[Engine, list[str]]):
    async def fetch(self, keys: list[Engine]) -> Sequence[Outcome[list[str]]]:
        service = self.services.engines
        return [await outcome_of(service.unbound_catalogs(self.caller, key)) for key in keys]
