"""The DataLoader for the details of a dependency's health, which only admins may see."""

from collections.abc import Sequence
from functools import partial

from lakegraph.model.errors import Outcome, attempt
from lakegraph.operations.health import DependencyDetails, DependencyHealth
from loaders.base import CallerLoader


class DetailsByHealthLoader(CallerLoader[DependencyHealth, DependencyDetails]):
    async def fetch(self, keys: list[DependencyHealth]) -> Sequence[Outcome[DependencyDetails]]:
        return [attempt(partial(self.services.health.details, self.caller), key) for key in keys]
