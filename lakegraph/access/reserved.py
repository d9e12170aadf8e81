"""Recognizes reserved schemas, by their names alone."""

from collections.abc import Iterable
from functools import lru_cache

from lakegraph.model.entities import SYSTEM_SCHEMAS
from lakegraph.model.paths import split_name
from lakegraph.store.graph import Vertex
from lakegraph.topology.model import Topology
from lakegraph.topology.router import Router


class ReservedSchemas:
    """The schemas that nobody is served: the engines' system schemas, and the internal ones."""

    def __init__(self, internal_schemas: Iterable[str], router: Router) -> None:
        self._router = router
        self._configured = {split_name(name.lower()) for name in internal_schemas}
        self._internal_in = lru_cache(maxsize=1)(self._find_internal)

    @property
    def internal(self) -> set[tuple[str, ...]]:
        """Each internal schema, as `(catalog, schema)`, or as `(schema,)` for every catalog."""
        return self._internal_in(self._router.topology)

    def is_internal(self, catalog: str, schema: str) -> bool:
        internal, schema = self.internal, schema.lower()
        return (schema,) in internal or (catalog.lower(), schema) in internal

    def is_reserved(self, catalog: str, schema: str) -> bool:
        return schema.lower() in SYSTEM_SCHEMAS or self.is_internal(catalog, schema)

    def contains(self, vertex: Vertex) -> bool:
        """Tell whether a vertex is in a reserved schema."""
        return self.is_reserved(vertex.catalog_name or "", vertex.schema_name or "")

    def _find_internal(self, topology: Topology) -> set[tuple[str, ...]]:
        named = set(self._configured)
        metastores = [set(catalog.siblings) for catalog in topology.catalogs.values()]
        for engine in self._router.engines.values():
            for catalog, schema in engine.client.addresses.storage_schemas:
                if in_tree := self._router.catalog_named(engine, catalog):
                    named.add((in_tree, schema))
        for engine in self._router.discovering:
            for metastore in engine.client.addresses.metastores:
                metastores.append({engine.catalog_name(c).lower() for c in metastore.catalogs})
        # Catalogs on one metastore show the same schema, so reserving it in one reserves it in all.
        return named | {
            (sibling, parts[1])
            for parts in named
            for siblings in metastores
            if len(parts) == 2 and parts[0] in siblings
            for sibling in siblings
        }
