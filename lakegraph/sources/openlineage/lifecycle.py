"""Reads the `lifecycleStateChange` facet: drops, overwrites and renames."""

import re
from dataclasses import replace

from lakegraph.model.lineage import Lifecycle
from lakegraph.model.partitions import dataset_folder, shard_pattern
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.openlineage import facets
from lakegraph.sources.records import JobRecord, ReportedName

_FACET = "lifecycleStateChange"
_CHANGES = {"DROP": Lifecycle.DROPPED, "OVERWRITE": Lifecycle.OVERWRITTEN}
# In a job's SQL, or in the name that Spark gives it after its plan.
_OF_PARTITIONS = re.compile(
    r"\bpartition\s*\(|\breplace\s+where\b|overwrite_partitions|overwrite_by_expression", re.I
)


def lifecycle_of(dataset: Json, name: ReportedName) -> Lifecycle | None:
    """Read what happened to the dataset as a whole. A change to one partition is none of that."""
    if (change := facets.text(dataset, _FACET, _FACET)) is None:
        return None
    segments = tuple(filter(None, name.name.split("/")))
    is_shard = name.namespace == "bigquery" and shard_pattern(name.name) != name.name
    is_partition = is_shard or dataset_folder(segments) != segments
    if is_partition or "subset" in coerce.mapping(dataset.get("outputFacets")):
        return Lifecycle.KEPT
    return _CHANGES.get(change.upper(), Lifecycle.KEPT)


def previous_name(dataset: Json) -> ReportedName | None:
    is_rename = (facets.text(dataset, _FACET, _FACET) or "").upper() == "RENAME"
    previous = facets.facet(dataset, _FACET).get("previousIdentifier")
    return facets.optional_name(previous) if is_rename else None


def without_partial_overwrites(job: JobRecord, event: Json) -> JobRecord:
    """Keep an overwrite only where the job leaves none of the rows that other jobs wrote."""
    if not any(output.lifecycle is Lifecycle.OVERWRITTEN for output in job.outputs):
        return job
    settings = coerce.mapping(facets.facet(event.get("run"), "spark_properties").get("properties"))
    is_dynamic = str(settings.get("spark.sql.sources.partitionOverwriteMode")).lower() == "dynamic"
    is_of_partitions = is_dynamic or _OF_PARTITIONS.search(f"{job.name.name} {job.sql or ''}")
    inputs = {each.name for each in job.inputs}
    outputs = [
        replace(each, lifecycle=Lifecycle.KEPT)
        if each.lifecycle is Lifecycle.OVERWRITTEN and (is_of_partitions or each.name in inputs)
        else each
        for each in job.outputs
    ]
    return replace(job, outputs=outputs)
