"""The entry point to `access`, through which every service checks what a caller sees and may do."""

from collections.abc import Collection, Iterable, Sequence

from lakegraph.access.capabilities import Capabilities, Features, refusal
from lakegraph.access.commit_logs import CommitLogs
from lakegraph.access.documents import DocumentVisibility
from lakegraph.access.dropped import DroppedVisibility
from lakegraph.access.engine_listing import EngineLister
from lakegraph.access.external_columns import ExternalColumns
from lakegraph.access.former_names import FormerNames
from lakegraph.access.granted_columns import GrantedColumns
from lakegraph.access.graph import GraphVisibility
from lakegraph.access.incidents import IncidentVisibility
from lakegraph.access.locations import LocationVisibility
from lakegraph.access.lookup import Lookup
from lakegraph.access.outlines import OutlineVisibility
from lakegraph.access.parsed_jobs import ParsedJobs
from lakegraph.access.paths import PathFinder
from lakegraph.access.posters import PosterConfinement
from lakegraph.access.reads import Reads
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.rules import RuleVisibility
from lakegraph.access.runs import RunVisibility
from lakegraph.access.settings import PolicySettings
from lakegraph.access.sql_text import SqlText
from lakegraph.access.tree import Tree
from lakegraph.access.user_rights import UserRights
from lakegraph.access.values import ValueVisibility
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.access.visibility_cache import Visibility, VisibilityHistory, VisibilityKey
from lakegraph.cache.expiring import ExpiringCache
from lakegraph.cache.shared import SharedCache
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.model.annotations import GovernedTags
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Dataset, Entity, ExternalDataset, Table
from lakegraph.model.errors import Outcome, attempt
from lakegraph.model.limits import Limits
from lakegraph.model.urn import Ref, UrnScheme
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.store.store import Store
from lakegraph.topology.router import Router


class Access:
    """Holds one checker for each kind of thing, such as the tree, the graph and SQL text."""

    def __init__(
        self,
        store: Store,
        router: Router,
        writer: SnapshotWriter,
        name_resolver: NameResolver,
        schemes: Iterable[UrnScheme],
        cache: ExpiringCache[VisibilityKey, Visibility],
        shared: SharedCache | None,
        policy: PolicySettings,
        limits: Limits,
    ) -> None:
        self.router = router
        self.history = VisibilityHistory(store)
        lister = EngineLister(store, router, writer, self.history)
        visibility = VisibilityResolver(store, router, lister, cache, shared, limits)
        self.visibility = visibility

        # Catalogs, schemas, tables and their columns.
        self.reserved = reserved = ReservedSchemas(policy.internal_schemas, router)
        self.tree = tree = Tree(store, router, visibility, reserved)
        self.granted_columns = granted = GrantedColumns(store, router, tree)
        self.paths = PathFinder(store, tree, reserved)
        self.dropped_objects = DroppedVisibility(store, router, self.history, reserved)

        # What sources have reported.
        restricted = policy.restricted_platforms
        self.posters = PosterConfinement(store, visibility, tree, reserved, restricted)
        self.graph = graph = GraphVisibility(
            store, visibility, tree, self.paths, reserved, self.posters, restricted
        )
        self.parsed_jobs = ParsedJobs(store, name_resolver, tree, self.posters)
        self.external_columns = external = ExternalColumns(store, granted, graph, self.parsed_jobs)

        # What can name any of those.
        self.former_names = FormerNames(store, self.dropped_objects)
        self.lookup = Lookup(
            store,
            schemes,
            router,
            name_resolver,
            reserved,
            tree,
            self.paths,
            graph,
            external,
            self.former_names,
        )
        self.outlines = OutlineVisibility(store, visibility, graph, self.posters, reserved)
        self.documents = DocumentVisibility(store, visibility, tree, graph, reserved)
        self.locations = LocationVisibility(store, tree, self.paths, graph, external)
        self.rules = RuleVisibility(store, tree, self.lookup, self.dropped_objects, self.history)
        self.incidents = IncidentVisibility(graph, self.posters)
        self.sql = SqlText(store, router, tree, self.paths, graph, self.lookup)

        # What a caller may do, and read.
        features = Features(policy.previews != "off", router.policy_workspace)
        self.capabilities = Capabilities(store, features)
        self.governed_tags = GovernedTags(policy.governed_tags)
        self.reads = Reads(store, router, limits)
        self.values = ValueVisibility(store, router, policy.visibility_ttl_seconds, limits)
        self.commit_logs = CommitLogs(router, self.reads, limits)
        self.user_rights = UserRights(store, router, granted, limits)
        self.runs = RunVisibility(
            store, tree, graph, self.posters, self.sql, self.capabilities, self.values
        )

    async def authorize_change(self, caller: Caller, ref: Ref, capability: Capability) -> Entity:
        """Find the entity that a mutation is to change, and check that the caller may change it."""
        entity = await self.lookup.require(caller, ref)
        await self.capabilities.require(caller, entity, capability)
        return entity

    async def columns(
        self, caller: Caller, datasets: Collection[Dataset]
    ) -> dict[Dataset, Outcome[list[Column]]]:
        """List the columns that the caller sees, of tables and external datasets alike."""
        tables = [each for each in datasets if isinstance(each, Table)]
        found: dict[Dataset, Outcome[list[Column]]] = {}
        found.update((await self.tree.columns(caller, tables)).items())
        if external := [each for each in datasets if isinstance(each, ExternalDataset)]:
            found.update((await self.external_columns.columns(caller, external)).items())
        return found

    async def listable_columns(
        self, caller: Caller, datasets: Sequence[Dataset]
    ) -> dict[Dataset, Outcome[list[Column]]]:
        """Like `columns`, with a refusal for each dataset that lacks the `COLUMNS` capability."""
        refusals = {dataset: refusal(caller, dataset, Capability.COLUMNS) for dataset in datasets}
        listed = await self.columns(caller, [d for d in refusals if not refusals[d]])
        return {dataset: refused or listed[dataset] for dataset, refused in refusals.items()}

    async def resolve_foreign(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[Entity | None]]:
        """Replace each foreign table by the readable one behind it, or by None if hidden."""
        foreign = {e: e.real_path for e in entities if isinstance(e, Table) and e.is_foreign}
        if not foreign:
            return list(entities)
        found = await self.paths.find_tables(caller, set(filter(None, foreign.values())))
        real: dict[Entity, Outcome[Entity | None]] = {
            name: attempt(_if_readable, found[path]) if path else None
            for name, path in foreign.items()
        }
        return [real.get(entity, entity) for entity in entities]


def _if_readable(table: Table | None) -> Table | None:
    return None if table is None or table.is_foreign else table
