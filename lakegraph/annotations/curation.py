"""Reads an entity's business metadata, and suggests owners. Only a user makes anyone an owner."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from lakegraph.access.access import Access
from lakegraph.access.paths import Found
from lakegraph.annotations.service import AnnotationReader
from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.caller import Caller
from lakegraph.model.entities import (
    Column,
    Dataset,
    Entity,
    EntityKind,
    Schema,
    Table,
    dataset_or_self,
)
from lakegraph.model.errors import LakegraphError, Outcome, attempt, unwrap
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.vocabulary import (
    Confirmation,
    Deprecation,
    Domain,
    EffectiveOwner,
    GlossaryTerm,
    OwnerSuggestion,
    Property,
    PropertyDefinition,
)
from lakegraph.store.annotation_rows import Annotation
from lakegraph.store.annotations import (
    current_edit,
    members,
    nearest_domain,
    property_values,
    read_with_ancestors,
    vocabulary_of,
)
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import IDS_BY_URN, ids_in
from lakegraph.store.store import Store


class CurationService:
    def __init__(self, store: Store, access: Access, confirmation_days: int) -> None:
        self._store = store
        self._access = access
        self._reader = AnnotationReader(store, access)
        self._confirmed_for = timedelta(days=confirmation_days)

    async def terms(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[GlossaryTerm]]]:
        vocabulary = await vocabulary_of(self._store, caller.workspace)
        return await self._reader.read(
            caller,
            entities,
            Attribute.TERMS,
            lambda _, stored: vocabulary.of(GlossaryTerm, members(stored)),
        )

    async def domains(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[Domain | None]]:
        """Return each entity's own domain, or else that of its nearest ancestor."""
        vocabulary = await vocabulary_of(self._store, caller.workspace)
        real = await self._access.resolve_foreign(caller, entities)
        found = _found(real)
        chains = await read_with_ancestors(self._store, caller.workspace, Attribute.DOMAIN, found)

        def nearest(entity: Entity | None) -> Domain | None:
            return nearest_domain(vocabulary, chains[entity] if entity else ())

        return [attempt(nearest, each) for each in real]

    async def effective_owners(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[EffectiveOwner]]]:
        """List each entity's own owners and those that it inherits, nearest first."""
        real = await self._access.resolve_foreign(caller, entities)
        found = _found(real)
        levels = await self._access.capabilities.owners_by_level(caller, found)
        # A view that catalogs share inherits from its home, which the caller may not see.
        tables = (each for each in map(dataset_or_self, found) if isinstance(each, Table))
        shared = (table for table in tables if table.path != table.named_path)
        paths = list({table.named_path[:depth] for table in shared for depth in (1, 2)})
        seen = await self._access.paths.find(caller, [(None, p) for p in paths], recheck=False)
        homes = dict(zip(paths, seen, strict=True))

        def owners(entity: Entity | None) -> list[EffectiveOwner]:
            chain = zip(levels[entity], _ancestry(entity, homes), strict=True) if entity else ()
            return [
                EffectiveOwner(Owner.parse(name), level > 0, kind, unwrap(source))
                for level, (names, (kind, source)) in enumerate(chain)
                for name in names
            ]

        return [attempt(owners, each) for each in real]

    async def properties(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[Property]]]:
        vocabulary = await vocabulary_of(self._store, caller.workspace)

        def convert(_: object, stored: Sequence[Annotation]) -> list[Property]:
            values = property_values(stored)
            defined = vocabulary.of(PropertyDefinition, list(values))
            return [Property(each, values[each.key]) for each in defined]

        return await self._reader.read(caller, entities, Attribute.PROPERTIES, convert)

    async def confirmations(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[Confirmation | None]]:
        def convert(edit: Annotation | None) -> Confirmation | None:
            if edit is None:
                return None
            # It falls due at midnight, since the search index knows only the day.
            day = datetime.fromordinal(edit.observed_at.toordinal()).replace(tzinfo=UTC)
            return Confirmation(edit.value["actor"], edit.observed_at, day + self._confirmed_for)

        latest = await self._latest(caller, entities, Attribute.CONFIRMATION)
        return [attempt(convert, edit) for edit in latest]

    async def deprecations(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[Deprecation | None]]:
        latest = await self._latest(caller, entities, Attribute.DEPRECATION)
        urns = {e.value["replacement"] for e in latest if isinstance(e, Annotation)} - {None}
        found = await self._access.lookup.by_urns(caller, urns, recheck=False)

        def convert(edit: Annotation | None) -> Deprecation | None:
            if edit is None:
                return None
            details, replacement = edit.value, unwrap(found.get(edit.value["replacement"]))
            removal_at = details["removalAt"] and datetime.fromisoformat(details["removalAt"])
            return Deprecation(
                details["actor"], edit.observed_at, details["note"], removal_at, replacement
            )

        return [attempt(convert, edit) for edit in latest]

    async def _latest(
        self, caller: Caller, entities: Sequence[Entity], attribute: Attribute
    ) -> list[Outcome[Annotation | None]]:
        return await self._reader.read(
            caller, entities, attribute, lambda _, stored: current_edit(stored)
        )


def _found(outcomes: Iterable[Found]) -> list[Entity]:
    return [each for each in outcomes if each and not isinstance(each, LakegraphError)]


def _ancestry(
    entity: Entity, homes: Mapping[tuple[str, ...], Found]
) -> Iterator[tuple[EntityKind, Found]]:
    """Yield the entity and each of its ancestors, nearest first."""
    yield entity.kind, entity
    match entity:
        case Column():
            yield from _ancestry(entity.dataset, homes)
        case Table() if entity.path != entity.named_path:
            yield EntityKind.SCHEMA, homes[entity.named_path[:2]]
            yield EntityKind.CATALOG, homes[entity.named_path[:1]]
        case Table():
            yield from _ancestry(entity.schema, homes)
        case Schema():
            yield from _ancestry(entity.catalog, homes)


class SuggestionService:
    """Suggests owners: those that sources name, those of writing jobs, and domain stewards."""

    def __init__(self, store: Store, access: Access, curation: CurationService) -> None:
        self._store = store
        self._access = access
        self._curation = curation
        self._reader = AnnotationReader(store, access)

    async def owners(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[OwnerSuggestion]]]:
        urns = {entity.urn for entity in entities if isinstance(entity, Dataset)}
        writers = await self._writing_jobs(caller.workspace, urns)
        vertices = {vertex for each in writers.values() for vertex in each}
        jobs = await self._access.graph.visible_entities(caller, vertices)
        with_jobs = [*entities, *_found(jobs.values())]
        owners = await self._by_entity(caller, with_jobs, Attribute.OWNERS)
        suggested = await self._by_entity(caller, with_jobs, Attribute.SUGGESTED_OWNERS)
        domains = dict(zip(entities, await self._curation.domains(caller, entities), strict=True))

        def candidates(entity: Entity) -> Iterator[tuple[str, str]]:
            for each in unwrap(suggested[entity]):
                for name in members([each]):
                    yield name, f"The source {each.source} names them as its owner."
            for job in filter(None, (unwrap(jobs[v.id]) for v in writers.get(entity.urn, ()))):
                for name in members(unwrap(owners[job])) or members(unwrap(suggested[job])):
                    yield name, f"They own {job.qualified_name}, which writes it."
            if domain := unwrap(domains[entity]):
                for steward in domain.stewards:
                    yield str(steward), f"They are a steward of its domain, {domain.name}."

        def suggestions(entity: Entity) -> list[OwnerSuggestion]:
            # An owner who was removed is not suggested again, just like one who was rejected.
            rejections = (each for each in unwrap(suggested[entity]) if each.is_edit)
            excluded = {n for each in (*unwrap(owners[entity]), *rejections) for n in each.value}
            found: dict[str, str] = {}
            for name, reason in candidates(entity):
                found.setdefault(name, reason)
            return [OwnerSuggestion(Owner.parse(n), found[n]) for n in found if n not in excluded]

        return [attempt(suggestions, entity) for entity in entities]

    async def _by_entity(
        self, caller: Caller, entities: Sequence[Entity], attribute: Attribute
    ) -> dict[Entity, Outcome[Sequence[Annotation]]]:
        stored = await self._reader.stored(caller, entities, attribute)
        return dict(zip(entities, stored, strict=True))

    async def _writing_jobs(self, workspace: str, urns: Collection[str]) -> dict[str, list[Vertex]]:
        ids = ids_in(workspace, await self._store.cached(IDS_BY_URN, urns))
        upstream = await self._access.graph.neighbours(ids.values(), LineageDirection.UPSTREAM)
        return {
            urn: sorted((far for far in upstream.get(id_, ()) if far.is_job), key=lambda v: v.urn)
            for urn, id_ in ids.items()
        }
