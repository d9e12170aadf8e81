"""Translates DataHub's entities into records."""

from collections.abc import Collection, Iterator
from datetime import datetime

from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.platforms import dialect_of
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem
from lakegraph.sources.datahub.annotations import AnnotationReader, Columns
from lakegraph.sources.datahub.entities import Entities, Entity
from lakegraph.sources.datahub.lineage import ML_TYPES, Edges, LineageReader
from lakegraph.sources.datahub.names import DatasetNames, Siblings
from lakegraph.sources.datahub.urns import Urn
from lakegraph.sources.problems import PROBLEMS_SHOWN, tally
from lakegraph.sources.records import (
    AnyName,
    AssetName,
    AssetRecord,
    ContainerName,
    ContainerRecord,
    DatasetRecord,
    EdgeRecord,
    FlowDefinition,
    FlowName,
    JobDefinition,
    JobName,
    NodeName,
    Query,
    Record,
    Symlink,
    Transfer,
)

_ASSET_KINDS = {
    "chart": EntityKind.CHART,
    "dashboard": EntityKind.DASHBOARD,
    **dict.fromkeys(ML_TYPES, EntityKind.ML_ASSET),
}


class Translation:
    """The records and warnings for one set of entities."""

    def __init__(self, entities: Entities, names: DatasetNames, at: datetime) -> None:
        self._entities = entities
        self._names = names
        self._at = at
        self._warnings: dict[tuple[Urn, str], None] = {}
        self._reader = AnnotationReader(entities, self._warn)
        self._lineage = LineageReader(entities, self._warn)
        self._siblings = Siblings(entities, names)

    def _warn(self, entity: Entity, cause: str) -> None:
        self._warnings[entity.urn, cause] = None

    @property
    def entangled(self) -> set[str]:
        """The URNs whose records need more than the entities that they name, and so a full read."""
        by_job = (*self._lineage.trained_by.items(), *self._lineage.used_by.items())
        urns = self._siblings.ambiguous.union(*((job, *models) for job, models in by_job))
        return {urn.text for urn in urns}

    def records(self, urns: Collection[str]) -> Iterator[Record | Problem]:
        """Yield the records of these entities. The others are only looked up."""
        present = (self._entities[urn] for urn in urns if urn in self._entities)
        records = [
            r for entity in present if not entity.is_removed for r in self._records_of(entity)
        ]
        yield from self._reader.definitions.values()
        yield from records
        yield from self._problems()

    def _records_of(self, entity: Entity) -> Iterator[Record]:
        type_, info = entity.urn.type, entity.ingested
        if type_ == "dataset":
            yield self._dataset(entity)
            yield from self._edges(entity, self._lineage.of_dataset(entity))
        elif type_ in _ASSET_KINDS:
            yield self._asset(entity)
            yield from self._edges(entity, self._lineage.of_asset(entity))
        elif type_ == "dataJob":
            yield self._job(entity)
        elif type_ == "dataFlow":
            name, annotations = FlowName(*entity.urn.parts), self._reader.on(entity)
            title = coerce.title(info.get("name")) or name.id
            yield FlowDefinition(name, self._at, title, **annotations, part=entity.part)
        elif type_ == "container" and (container := self._container_name(entity)):
            yield ContainerRecord(container, self._at, **self._reader.on(entity), part=entity.part)

    def _dataset(self, dataset: Entity) -> DatasetRecord:
        if dataset.urn in self._siblings.unlike or dataset.urn in self._siblings.ambiguous:
            self._warn(dataset, "A sibling may be another table, so the two are not merged.")
        columns = Columns(dataset)
        tagged = ((path, self._reader.tags(*aspects)) for path, aspects in columns.tag_aspects())
        fields = columns.entities().items()
        siblings = map(self._names.of, self._siblings.of(dataset.urn))
        return DatasetRecord(
            self._names.of(dataset.urn),
            self._at,
            symlinks=[Symlink(name, is_table=False) for name in siblings],
            columns=columns.fields,
            has_all_columns=columns.is_complete,
            column_tags={path: tags for path, tags in tagged if tags},
            column_owners={path: self._reader.owners(*each) for path, each in fields},
            column_properties={path: self._reader.properties(*each) for path, each in fields},
            **self._reader.on(dataset),
            is_listed=True,
            part=dataset.part,
        )

    def _asset(self, asset: Entity) -> AssetRecord:
        name, info = self._asset_name(asset.urn), asset.ingested
        links = (coerce.link(info.get(key)) for key in ("externalUrl", "chartUrl", "dashboardUrl"))
        return AssetRecord(
            name,
            self._at,
            coerce.title(info.get("title"), info.get("name")) or name.id,
            subtype=coerce.first_label(asset["subTypes"].get("typeNames"), name.urn_type),
            url=next(filter(None, links), None),
            **self._reader.on(asset),
            part=asset.part,
        )

    def _job(self, job: Entity) -> JobDefinition:
        inputs, outputs, edges = self._lineage.of_job(job)
        name, node = _job_name(job.urn), self._node
        return JobDefinition(
            name,
            self._at,
            coerce.title(job.ingested.get("name")) or name.id,
            inputs=list(dict.fromkeys(map(node, inputs))),
            outputs=list(dict.fromkeys(map(node, outputs))),
            transfers=[Transfer(node(a), node(b), edges[a, b]) for a, b in sorted(edges)],
            query=_query(job, [*outputs, *inputs]),
            **self._reader.on(job),
            part=job.part,
        )

    def _edges(self, holder: Entity, edges: Edges) -> Iterator[EdgeRecord]:
        copied = self._lineage.copied_by(holder)
        for (origin, target), columns in edges.items():
            if origin == target or self._siblings.are_one(origin, target):
                continue
            kind = LineageEdgeKind.REPLICATES if origin.text in copied else LineageEdgeKind.DERIVES
            yield EdgeRecord(
                self._node(origin),
                self._node(target),
                kind if target.type == "dataset" else LineageEdgeKind.FEEDS,
                Confidence.DECLARED,
                columns,
                part=holder.part,
            )

    def _node(self, urn: Urn) -> NodeName:
        return self._names.of(urn) if urn.type == "dataset" else self._asset_name(urn)

    def _asset_name(self, urn: Urn) -> AssetName:
        platform, id_, *env = urn.parts
        platform = self._names.platform_in(platform, *env) if env else platform
        urn_type = None if urn.type in ("chart", "dashboard", "mlModel") else urn.type
        return AssetName(_ASSET_KINDS[urn.type], platform, id_, urn_type)

    def _container_name(self, container: Entity) -> ContainerName | None:
        kind = self._names.kind_of_container(container.ingested)
        return ContainerName(kind, container.urn.text) if kind else None

    def _problems(self) -> Iterator[Problem]:
        for platform, alike in grouped(self._names.unplaced, lambda each: each.platform).items():
            keys = ", ".join(f"{platform}/{each.instance}" for each in alike[:PROBLEMS_SHOWN])
            cause = f"To join other sources' datasets, these need a key in `namespaces`: {keys}."
            yield Problem("Platform instances", cause, is_minor=True)
        for urn, cause in list(self._warnings)[:PROBLEMS_SHOWN]:
            name = self._any_name(urn)
            yield Problem(urn.text, cause, is_minor=True, about=[name] if name else [])
        if len(self._warnings) > PROBLEMS_SHOWN:
            yield Problem("Warnings about entities", tally(len(self._warnings)), is_minor=True)

    def _any_name(self, urn: Urn) -> AnyName | None:
        if urn.type == "container":
            return self._container_name(self._entities[urn.text])
        if urn.type == "dataFlow":
            return FlowName(*urn.parts)
        return _job_name(urn) if urn.type == "dataJob" else self._node(urn)


def _job_name(urn: Urn) -> JobName:
    return JobName(FlowName(*urn.parts[:3]), urn.parts[3])


def _query(job: Entity, datasets: list[Urn]) -> Query | None:
    transforms = coerce.mappings(job["dataTransformLogic"].get("transforms"))
    statements = (coerce.mapping(each.get("queryStatement")) for each in transforms)
    texts = [coerce.text(s.get("value")) for s in statements if s.get("language", "SQL") == "SQL"]
    text = "\n;\n".join(filter(None, texts))
    return Query(text, dialect_of(datasets[0].parts[0]) if datasets else None) if text else None
