"""The catalogs that admins have registered on connections, indexed by each of their names."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lakegraph.model.urn import UrnScheme


class Place(NamedTuple):
    """Where OpenLineage events locate a catalog's tables.

    They are named `database.schema.table` or, with no database, `schema.table`.
    """

    namespace: str
    database: str | None = None


class Registered(NamedTuple):
    name: str
    scheme: UrnScheme
    connection: str
    places: tuple[Place, ...]
    # Each engine that hosts the catalog, with the catalog's name there.
    bound_as: tuple[tuple[str, str], ...]


class Register:
    def __init__(
        self,
        catalogs: Sequence[Registered] = (),
        engine_namespaces: Mapping[str, str] | None = None,
    ) -> None:
        self.catalogs = {catalog.name: catalog for catalog in catalogs}
        # Maps a namespace to its engine, for the federated engines that are not in the config file.
        self.engine_namespaces = engine_namespaces or {}
        self._bound = {(engine, name): c for c in catalogs for engine, name in c.bound_as}

    def bound(self, engine: str, name_in_engine: str) -> Registered | None:
        return self._bound.get((engine, name_in_engine.lower()))

    def of_connection(self, connection: str) -> list[Registered]:
        return [each for each in self.catalogs.values() if each.connection == connection]

    def siblings(self, name: str) -> list[str]:
        """Return the catalogs on the same metastore, this one included.

        A federated engine's catalogs share nothing.
        """
        if not (catalog := self.catalogs.get(name)):
            return []
        alike = self.of_connection(catalog.connection) if catalog.places else [catalog]
        return [each.name for each in alike]
