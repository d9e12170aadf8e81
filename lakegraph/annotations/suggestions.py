"""Suggests owners for an entity, from what sources report. Only a user makes anyone an owner."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.annotations.curation import CurationService
from lakegraph.annotations.reading import AnnotationReader
from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.caller import Caller
from lakegraph.model.curation import OwnerSuggestion
from lakegraph.model.entities import Dataset, Entity
from lakegraph.model.errors import LakegraphError, Outcome, attempt, unwrap
from lakegraph.model.lineage import LineageDirection
from lakegraph.store.annotations import Annotation, members
from lakegraph.store.graph import Vertex, read_neighbours, vertices_by_urn
from lakegraph.store.store import Store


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
        writers = await self._store.read(_read_writing_jobs, caller.workspace, urns)
        jobs = await self._access.graph.reveal(caller, {v for vs in writers.values() for v in vs})
        with_jobs = [
            *entities,
            *(j for j in jobs.values() if j and not isinstance(j, LakegraphError)),
        ]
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
            excluded = {
                name for each in (*unwrap(owners[entity]), *rejections) for name in each.value
            }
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


def _read_writing_jobs(
    db: Connection, workspace: str, urns: Collection[str]
) -> Mapping[str, list[Vertex]]:
    by_id = {vertex.id: urn for urn, vertex in vertices_by_urn(db, workspace, urns).items()}
    found: dict[str, list[Vertex]] = {urn: [] for urn in by_id.values()}
    neighbours = read_neighbours(db, by_id, LineageDirection.UPSTREAM)
    for edge, far in sorted(neighbours, key=lambda pair: pair[1].urn):
        if far.is_job:
            found[by_id[edge.to_id]].append(far)
    return found
