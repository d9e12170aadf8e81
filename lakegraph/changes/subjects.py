"""Finds whom and what a log entry concerns: the owners, tags, domains and catalogs of its subject.

It goes by URN, so it also works for a table that was dropped. It checks no access, so it only
chooses among the entries that a caller is shown.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.model.annotations import Attribute
from lakegraph.model.changes import Change
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.paths import folded_path
from lakegraph.model.urn import CONTAINER_PREFIX, DatasetUrn, split_column
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.store.annotation_rows import Annotation, AnnotationTarget
from lakegraph.store.annotations import (
    ENTITY_ANNOTATIONS,
    EntityAnnotations,
    container_targets,
    members,
    nearest_domain,
)
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.graph_cache import cached_vertices, cached_vertices_by_urn
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs, schemas


class _Ancestry(NamedTuple):
    """An entity and what contains it, nearest first."""

    targets: Sequence[AnnotationTarget]
    catalog: str | None = None


@dataclass(slots=True)
class Subject:
    """What an entry is about, with what contains that and, for a job, the datasets it writes."""

    _workspace: str
    _ancestries: Sequence[_Ancestry]
    _annotations: Mapping[str, EntityAnnotations]

    @property
    def urns(self) -> set[str]:
        return {target.urn for each in self._ancestries for target in each.targets}

    @property
    def catalogs(self) -> set[str]:
        return {each.catalog for each in self._ancestries if each.catalog}

    def members(self, attribute: Attribute) -> set[str]:
        """Return the tags, or the owners as `KIND:name`, of all of them."""
        levels = (level for each in self._ancestries for level in self._levels(each, attribute))
        return {name for level in levels if level for name in members(level)}

    def domains(self, vocabulary: Vocabulary) -> set[str]:
        chains = (self._levels(each, Attribute.DOMAIN) for each in self._ancestries)
        return {domain.name for chain in chains if (domain := nearest_domain(vocabulary, chain))}

    def _levels(self, ancestry: _Ancestry, attribute: Attribute) -> list[Sequence[Annotation]]:
        key, stored = (self._workspace, attribute), self._annotations
        return [stored[urn].get(key, {}).get(path, ()) for urn, path in ancestry.targets]


def subject_urn(change: Change) -> str:
    return change.entity.urn if change.entity else change.urn


class SubjectReader:
    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._graph = access.graph

    async def read(self, workspace: str, urns: Collection[str]) -> dict[str, Subject]:
        """Read the subjects of entries with these URNs, through any merge or rename since."""
        split = {urn: _split(urn) for urn in urns}
        wholes = await self._ancestries(workspace, {whole for whole, _ in split.values()})

        def ancestries(whole: str, path: str) -> Sequence[_Ancestry]:
            if not path:
                return wholes[whole]
            targets, catalog = wholes[whole][0]
            return [_Ancestry([AnnotationTarget(targets[0].urn, path), *targets], catalog)]

        needed = {it.urn for group in wholes.values() for each in group for it in each.targets}
        annotations = await self._store.cached(ENTITY_ANNOTATIONS, needed)
        return {urn: Subject(workspace, ancestries(*split[urn]), annotations) for urn in urns}

    async def _ancestries(self, workspace: str, urns: set[str]) -> dict[str, list[_Ancestry]]:
        store = self._store
        vertices = await cached_vertices_by_urn(store, workspace, urns)
        if former := urns - vertices.keys():
            vertices |= await store.read(vertices_by_any_urn, workspace, former)
        jobs = [each for each in vertices.values() if each.is_job]
        outputs = await self._graph.neighbours([j.id for j in jobs], LineageDirection.DOWNSTREAM)
        flows = await cached_vertices(store, {job.flow_id for job in jobs if job.flow_id})
        hashed = [urn for urn in urns if urn.startswith(CONTAINER_PREFIX)]
        containers = await store.read(_read_containers, hashed) if hashed else {}

        def of(urn: str) -> Iterator[_Ancestry]:
            vertex = vertices.get(urn)
            if vertex and vertex.is_job:
                flow = [flows[vertex.flow_id]] if vertex.flow_id in flows else []
                yield _Ancestry([AnnotationTarget(each.urn) for each in (vertex, *flow)])
                yield from (_by_urn(it.urn) for it in outputs.get(vertex.id, ()) if not it.is_job)
            else:
                yield containers.get(urn) or _by_urn(vertex.urn if vertex else urn)

        return {urn: list(of(urn)) for urn in urns}


@lru_cache(maxsize=1 << 15)
def _split(urn: str) -> tuple[str, str]:
    whole, path = split_column(urn) if urn.startswith("urn:li:schemaField:") else (urn, ())
    return whole, folded_path(path) if path else ""


@lru_cache(maxsize=1 << 15)
def _by_urn(urn: str) -> _Ancestry:
    dataset = DatasetUrn.parse(urn)
    if not (dataset and dataset.scheme):
        return _Ancestry([AnnotationTarget(urn)])
    catalog, schema, _ = dataset.parts[-3:]
    containers = container_targets(dataset.scheme, catalog, schema)
    return _Ancestry([AnnotationTarget(urn), *containers], catalog)


def _read_containers(db: Connection, urns: Collection[str]) -> dict[str, _Ancestry]:
    of_catalogs = select(catalogs.c.name, catalogs.c.urn).where(among(catalogs.c.urn, urns))
    of_schemas = select(catalogs.c.name, schemas.c.urn, catalogs.c.urn).join_from(schemas, catalogs)
    rows = [*db.execute(of_catalogs), *db.execute(of_schemas.where(among(schemas.c.urn, urns)))]
    return {row[1]: _Ancestry(list(map(AnnotationTarget, row[1:])), row[0]) for row in rows}
