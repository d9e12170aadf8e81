"""The DataHub entity types that the source reads, and the aspects that it needs of each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from lakegraph.sources import coerce
from lakegraph.sources.datahub.urns import Urn

MAX_NESTING = 20
_AVRO_TYPES = frozenset({"string", "boolean", "int", "long", "float", "double", "array", "map"})
_ANNOTATIONS = ("globalTags", "ownership", "structuredProperties")


class EntityType(NamedTuple):
    # The aspects that hold the entity's description: one from ingestion, one from users' edits.
    ingested: str
    editable: str = ""
    others: tuple[str, ...] = _ANNOTATIONS

    @property
    def aspects(self) -> list[str]:
        return list(filter(None, ("status", self.ingested, self.editable, *self.others)))


_OF_DATASETS = ("schemaMetadata", "editableSchemaMetadata", "upstreamLineage", "siblings")
_OF_REPORTS = (*_ANNOTATIONS, "inputFields", "subTypes")
TYPES = {
    "structuredProperty": EntityType("propertyDefinition", others=()),
    "tag": EntityType("tagProperties", others=()),
    "container": EntityType("containerProperties", "editableContainerProperties"),
    "dataset": EntityType(
        "datasetProperties",
        "editableDatasetProperties",
        (*_ANNOTATIONS, *_OF_DATASETS, "dataPlatformInstance"),
    ),
    "dataFlow": EntityType("dataFlowInfo", "editableDataFlowProperties"),
    "dataJob": EntityType(
        "dataJobInfo",
        "editableDataJobProperties",
        (*_ANNOTATIONS, "dataJobInputOutput", "dataTransformLogic"),
    ),
    "chart": EntityType("chartInfo", "editableChartProperties", _OF_REPORTS),
    "dashboard": EntityType("dashboardInfo", "editableDashboardProperties", _OF_REPORTS),
    "mlModel": EntityType(
        "mlModelProperties", "editableMlModelProperties", (*_ANNOTATIONS, "mlModelTrainingData")
    ),
    "mlModelGroup": EntityType("mlModelGroupProperties", "editableMlModelGroupProperties"),
    "mlModelDeployment": EntityType(
        "mlModelDeploymentProperties", others=("globalTags", "ownership")
    ),
    "mlFeatureTable": EntityType("mlFeatureTableProperties", "editableMlFeatureTableProperties"),
    "mlFeature": EntityType("mlFeatureProperties", "editableMlFeatureProperties"),
    "mlPrimaryKey": EntityType("mlPrimaryKeyProperties", "editableMlPrimaryKeyProperties"),
}

# The aspects of a column's `schemaField` entity. Its description and tags are on its dataset.
FIELD_ASPECTS = ("ownership", "structuredProperties")


@dataclass(slots=True)
class Entity:
    urn: Urn
    part: str
    aspects: dict[str, dict[str, Any]] = field(default_factory=dict)
    # A dataset's `schemaField` entities, by field path. Each carries the dataset's URN.
    fields: dict[str, "Entity"] = field(default_factory=dict)

    def __getitem__(self, aspect: str) -> dict[str, Any]:
        return self.aspects.get(aspect, {})

    def put(self, aspect: str, value: Mapping[str, Any]) -> None:
        # A schema's raw text is large, and not needed.
        kept = {key: each for key, each in value.items() if key != "platformSchema"}
        self.aspects[aspect] = coerce.mapping(without_unions(kept))

    @property
    def ingested(self) -> dict[str, Any]:
        return self[TYPES[self.urn.type].ingested]

    @property
    def editable(self) -> dict[str, Any]:
        return self[TYPES[self.urn.type].editable]

    @property
    def is_removed(self) -> bool:
        return self["status"].get("removed") is True


# Entities, keyed by the text of their URNs.
Entities: TypeAlias = Mapping[str, Entity]


def is_removed(entities: Entities, urn: Urn) -> bool:
    """Check whether an entity is soft-deleted. One that DataHub only refers to is not."""
    return urn.text in entities and entities[urn.text].is_removed


def without_unions(value: Any, depth: int = 0) -> Any:
    """Unwrap union values, which Avro's JSON and GMS's wrap in their type: `{"string": "a"}`."""
    if not isinstance(value, dict | list):
        return value
    if depth > MAX_NESTING:
        return None
    if isinstance(value, list):
        return [without_unions(item, depth + 1) for item in value]
    if len(value) == 1:
        ((key, inner),) = value.items()
        if key in _AVRO_TYPES or key.startswith("com.linkedin."):
            return without_unions(inner, depth + 1)
    return {key: without_unions(item, depth + 1) for key, item in value.items()}
