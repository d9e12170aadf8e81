"""The parts of `access`, joined up for the services."""

from collections.abc import Collection, Iterable, Sequence

from lakegraph.access.capabilities import Capabilities, Switches
from lakegraph.access.datasets import TableFinder
from lakegraph.access.documents import DocumentVisibility
from lakegraph.access.dropped import DroppedVisibility, VisibilityHistory
from lakegraph.access.external_columns import ExternalColumns
from lakegraph.access.graph import GraphVisibility
from lakegraph.access.lookup import Lookup
from lakegraph.access.parsed_jobs import ParsedJobs
from lakegraph.access.paths import PathFinder
from lakegraph.access.places import PlaceVisibility
from lakegraph.access.posters import PosterConfinement
from lakegraph.access.reads import Reads
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.rules import RuleVisibility
from lakegraph.access.settings import PolicySettings
from lakegraph.access.sql_text import SqlText
from lakegraph.access.tree import Tree
from lakegraph.access.values import ValueVisibility
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.identity.name_resolver import Naming
from lakegraph.model.annotations import GovernedTags
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Dataset, Entity, ExternalDataset, Table
from lakegraph.model.errors import Outcome, attempt
from lakegraph.model.ref import Ref
from lakegraph.model.urn import UrnScheme
from lakegraph.store.store import Store
from lakegraph.topology.router import Router


class Access:
    def __init__(
        self,
        store: Store,
        router: Router,
        visibility_resolver: VisibilityResolver,
        naming: Naming,
        schemes: Iterable[UrnScheme],
        policy: PolicySettings,
        reads: Reads,
        history: VisibilityHistory,
        values: ValueVisibility,
    ) -> None:
        self.router = router
        self.reads = reads
        self.reserved = ReservedSchemas(policy.internal_schemas, router)
        self.tree = Tree(store, router, visibility_resolver, self.reserved)
        self.paths = PathFinder(store, self.tree, self.reserved)
        tables = TableFinder(store, self.tree, self.paths)
        self.posters = PosterConfinement(
            store, visibility_resolver, self.tree, self.reserved, policy.restricted_platforms
        )
        self.graph = GraphVisibility(
            store,
            visibility_resolver,
            tables,
            self.reserved,
            self.posters,
            policy.restricted_platforms,
        )
        self.parsed_jobs = ParsedJobs(store, naming, self.tree, self.posters)
        self.external_columns = ExternalColumns(store, self.tree, self.graph, self.parsed_jobs)
        self.tree.external = self.external_columns
        self.lookup = Lookup(
            store,
            schemes,
            router,
            naming,
            self.reserved,
            self.tree,
            self.paths,
            tables,
            self.graph,
        )
        self.capabilities = Capabilities(
            store, Switches(policy.previews != "off", router.policy_workspace)
        )
        self.governed_tags = GovernedTags(policy.governed_tags)
        self.sql = SqlText(store, router, self.tree, tables, self.graph, self.lookup)
        self.places = PlaceVisibility(store, self.tree, tables, self.graph)
        self.documents = DocumentVisibility(
            store, visibility_resolver, self.tree, self.graph, self.lookup, self.reserved
        )
        self.dropped_objects = DroppedVisibility(store, router, history, self.reserved)
        self.rules = RuleVisibility(store, self.tree, self.lookup, self.dropped_objects, history)
        self.values = values
        self._tables = tables

    async def to_change(self, caller: Caller, ref: Ref, capability: Capability) -> Entity:
        """What every mutation starts with."""
        entity = await self.lookup.require(caller, ref)
        await self.capabilities.require(caller, entity, capability)
        return entity

    async def columns(
        self, caller: Caller, datasets: Collection[Dataset]
    ) -> dict[Dataset, Outcome[list[Column]]]:
        """List the columns that the caller sees, of tables and external datasets alike."""
        tables = [each for each in datasets if isinstance(each, Table)]
        found: dict[Dataset, Outcome[list[Column]]] = dict(
            (await self.tree.columns(caller, tables)).items()
        )
        if external := [each for each in datasets if isinstance(each, ExternalDataset)]:
            found.update((await self.external_columns.listed(caller, external)).items())
        return found

    async def real(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[Entity | None]]:
        """Each entity itself or, for a foreign name, the real table if the caller sees that."""
        foreign = {e: e.real_path for e in entities if isinstance(e, Table) and e.is_foreign}
        if not foreign:
            return list(entities)
        found = await self._tables.find(caller, set(filter(None, foreign.values())))
        real: dict[Entity, Outcome[Entity | None]] = {
            name: attempt(_if_readable, found[path]) if path else None
            for name, path in foreign.items()
        }
        return [real.get(entity, entity) for entity in entities]


def _if_readable(table: Table | None) -> Table | None:
    return None if table is None or table.is_foreign else table
