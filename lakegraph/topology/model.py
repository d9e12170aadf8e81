"""The topology: every connection, engine, registered catalog and binding, at one revision."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from lakegraph.connectors.engine import Metastore
from lakegraph.model.connections import (
    BindingRecord,
    CatalogRegistration,
    ConnectionProfile,
    EngineRecord,
)
from lakegraph.model.errors import NotFound

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Topology:
    """An immutable view of the store's connections. A change makes a new one.

    It leaves out the catalogs that an engine of the config file lists as its own, since those come
    and go with the snapshot. Each mapping is keyed by name, and in name order.
    """

    revision: int = -1
    connections: Mapping[str, ConnectionProfile] = field(default_factory=dict)
    engines: Mapping[str, EngineRecord] = field(default_factory=dict)
    catalogs: Mapping[str, CatalogRegistration] = field(default_factory=dict)
    # Of connections and engines, with those that have left the config file.
    names_taken: frozenset[str] = frozenset()

    def bound(self, engine: str, name_in_engine: str) -> CatalogRegistration | None:
        """Return the registered catalog that a federated engine hosts under this name."""
        return self._bound.get((engine, name_in_engine.lower()))

    def metastores_in(self, engine: str) -> list[Metastore]:
        """Group the catalogs that an engine hosts by their metastore, with the engine's names."""
        hosted = {name: catalog.bound_as.get(engine) for name, catalog in self.catalogs.items()}
        groups = {tuple(filter(None, map(hosted.get, c.siblings))) for c in self.catalogs.values()}
        return [Metastore(catalogs=group) for group in sorted(groups) if group[1:]]

    # The lookups below are for mutations. They raise `NotFound` at the input field `at`.

    def connection(self, name: str, at: str) -> ConnectionProfile:
        return _named(self.connections, name, "connection", at)

    def engine(self, name: str, at: str = "engine") -> EngineRecord:
        return _named(self.engines, name, "engine", at)

    def catalog(self, name: str, at: str = "catalog") -> CatalogRegistration:
        return _named(self.catalogs, name, "registered catalog", at)

    def binding(self, catalog: str, engine: str) -> BindingRecord:
        bound = {each.engine.name: each for each in self.catalog(catalog).bindings}
        return _named(bound, engine, f"engine that {catalog} is bound to", "engine")

    @cached_property
    def _bound(self) -> Mapping[tuple[str, str], CatalogRegistration]:
        return {pair: each for each in self.catalogs.values() for pair in each.bound_as.items()}


def _named(known: Mapping[str, T], name: str, what: str, at: str) -> T:
    if name not in known:
        raise NotFound(f"No {what} has that name.", inputPath=["input", at])
    return known[name]
