"""DataLoaders for what admins are told of engines' bindings and of dependencies."""

from collections.abc import Sequence
from functools import partial

from lakegraph.model.connections import (
    BindingRecord,
    CatalogRegistration,
    EngineRecord,
    SecretVariable,
)
from lakegraph.model.errors import Outcome, attempt, outcome_of
from lakegraph.operations.health import DependencyDetails, DependencyHealth
from loaders.base import CallerLoader, batch_loader

DriftByBindingLoader = batch_loader(lambda services: services.connections.bindings.drift)


class VariablesByBindingLoader(CallerLoader[BindingRecord, list[SecretVariable]]):
    async def fetch(self, keys: list[BindingRecord]) -> Sequence[Outcome[list[SecretVariable]]]:
        service = self.services.connections.bindings
        return [await outcome_of(service.variables(self.caller, key)) for key in keys]


class UnboundCatalogsByEngineLoader(CallerLoader[EngineRecord, list[str]]):
    async def fetch(self, keys: list[EngineRecord]) -> Sequence[Outcome[list[str]]]:
        service = self.services.connections.engines
        return [await outcome_of(service.unbound_catalogs(self.caller, key)) for key in keys]


class TakesGrantsByRegistrationLoader(CallerLoader[CatalogRegistration, bool]):
    async def fetch(self, keys: list[CatalogRegistration]) -> Sequence[Outcome[bool]]:
        service = self.services.connections.registrations
        return [await outcome_of(service.takes_grants(self.caller, key)) for key in keys]


class DetailsByHealthLoader(CallerLoader[DependencyHealth, DependencyDetails]):
    async def fetch(self, keys: list[DependencyHealth]) -> Sequence[Outcome[DependencyDetails]]:
        return [attempt(partial(self.services.health.details, self.caller), key) for key in keys]
