"""Reads the lineage edges between URNs that an entity's aspects declare."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lakegraph.model.lineage import Confidence
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.datahub.entities import Entities, Entity, is_removed
from lakegraph.sources.datahub.urns import Urn, column_of, field_in
from lakegraph.sources.records import ColumnLineage, ColumnLink, ColumnPath

ML_TYPES = (
    *("mlModel", "mlModelGroup", "mlModelDeployment"),
    *("mlFeatureTable", "mlFeature", "mlPrimaryKey"),
)
_NODE_TYPES = ("dataset", "chart", "dashboard", *ML_TYPES)
# The lists in an asset's own aspect that name its upstream and its downstream entities.
_FED_BY = (
    *("inputs", "inputEdges", "charts", "chartEdges", "datasets", "datasetEdges", "dashboards"),
    *("sources", "mlFeatures", "mlPrimaryKeys"),
)
_FEEDS = ("groups", "deployments")
_UNREADABLE = "Some of its lineage names what is not a well-formed URN, and is left out."

# Column lineage by origin and target. The value is None where no columns are known.
Edges = dict[tuple[Urn, Urn], ColumnLineage | None]


class LineageReader:
    """Reads entities' lineage. As in DataHub, an edge to a soft-deleted entity is left out."""

    def __init__(self, entities: Entities, warn: Callable[[Entity, str], None]) -> None:
        self._entities = entities
        self._warn = warn
        # A model names its jobs but a job does not name its models, so the links are reversed here.
        self.trained_by: dict[Urn, list[Urn]] = defaultdict(list)
        self.used_by: dict[Urn, list[Urn]] = defaultdict(list)
        models = (e for e in entities.values() if e.urn.type in ML_TYPES and not e.is_removed)
        for model in models:
            for key, jobs in (("trainingJobs", self.trained_by), ("downstreamJobs", self.used_by)):
                for job in self._named(model, model.ingested, key, types=("dataJob",)):
                    jobs[job].append(model.urn)

    def of_dataset(self, dataset: Entity) -> Edges:
        aspect = dataset["upstreamLineage"]
        edges: Edges = {(u, dataset.urn): None for u in self._named(dataset, aspect, "upstreams")}
        return edges | self._fine_grained(dataset, aspect)

    def copied_by(self, dataset: Entity) -> set[str]:
        upstreams = coerce.mappings(dataset["upstreamLineage"].get("upstreams"))
        return {str(each.get("dataset")) for each in upstreams if each.get("type") == "COPY"}

    def of_asset(self, asset: Entity) -> Edges:
        origins = self._named(asset, asset.ingested, *_FED_BY)
        origins += self._named(asset, asset["mlModelTrainingData"], "trainingData")
        edges: Edges = {(origin, asset.urn): None for origin in origins}
        edges |= {(asset.urn, to): None for to in self._named(asset, asset.ingested, *_FEEDS)}
        # A dashboard repeats the fields of its charts, whose datasets reach it through them.
        has_charts = any(origin.type == "chart" for origin in origins)
        fields = coerce.mappings(asset["inputFields"].get("fields"))
        links: dict[Urn, set[ColumnLink]] = defaultdict(set)
        for dataset, column in self._fields(asset, [f.get("schemaFieldUrn") for f in fields]):
            if column and (not has_charts or (dataset, asset.urn) in edges):
                links[dataset].add(ColumnLink(column, None, is_indirect=True))
        return edges | {(each, asset.urn): _incomplete(links[each]) for each in links}

    def of_job(self, job: Entity) -> tuple[list[Urn], list[Urn], Edges]:
        """Return a job's inputs, its outputs, and the edges that its column lineage gives."""
        aspect = job["dataJobInputOutput"]
        inputs = self._named(job, aspect, "inputDatasets", "inputDatasetEdges")
        inputs += self.used_by.get(job.urn, ())
        outputs = self._named(job, aspect, "outputDatasets", "outputDatasetEdges")
        outputs += self.trained_by.get(job.urn, ())
        mapped = self._fine_grained(job, aspect)
        # An input that supplies no column may still filter any output.
        unmapped = set(inputs) - {origin for origin, _ in mapped}
        targets = {target for _, target in mapped}
        return inputs, outputs, mapped | {(o, to): None for o in unmapped for to in targets}

    def _fine_grained(self, holder: Entity, aspect: Json) -> Edges:
        links: dict[tuple[Urn, Urn], set[ColumnLink]] = defaultdict(set)
        parsed = set()
        for entry in coerce.mappings(self._listed(holder, aspect, "fineGrainedLineages")):
            origins = list(self._fields(holder, self._listed(holder, entry, "upstreams")))
            for target, to in self._fields(holder, self._listed(holder, entry, "downstreams")):
                for origin, column in origins:
                    found = [ColumnLink(column, to or None, is_indirect=not to)] if column else []
                    links[origin, target].update(found)
                    if entry.get("query") or entry.get("confidenceScore") not in (None, 1):
                        parsed.add((origin, target))
        return {pair: _incomplete(found, pair in parsed) for pair, found in links.items()}

    def _fields(self, holder: Entity, urns: list[Any]) -> Iterator[tuple[Urn, ColumnPath]]:
        """Yield the dataset and column that each URN names. A whole dataset has an empty path."""
        for text in urns:
            parent, path = field_in(text) or (Urn.parse(text), "")
            if parent is None or parent.type == "schemaField":
                self._warn(holder, _UNREADABLE)
            elif parent.type == "dataset" and not is_removed(self._entities, parent):
                yield parent, column_of(path)

    def _named(
        self, holder: Entity, aspect: Json, *keys: str, types: Sequence[str] = _NODE_TYPES
    ) -> list[Urn]:
        found = []
        for item in (item for key in keys for item in self._listed(holder, aspect, key)):
            edge = coerce.mapping(item)
            urn = Urn.parse(edge.get("destinationUrn") or edge.get("dataset") or item)
            if urn is None:
                self._warn(holder, _UNREADABLE)
            elif urn.type in types and not is_removed(self._entities, urn):
                found.append(urn)
        return found

    def _listed(self, holder: Entity, aspect: Json, key: str) -> list[Any]:
        if isinstance(value := aspect.get(key), list):
            return value
        if value is not None:
            self._warn(holder, f"Its {key} are not a list, and are left out.")
        return []


def _incomplete(links: set[ColumnLink], is_parsed: bool = False) -> ColumnLineage | None:
    """Build lineage that is incomplete, since DataHub omits columns that only filter or join."""
    confidence = Confidence.PARSED if is_parsed else Confidence.DECLARED
    return ColumnLineage(frozenset(links), False, confidence) if links else None
