"""Passes through the relations that dbt builds a model in, and those that it moves it aside to."""

from dataclasses import replace

from lakegraph.model.lineage import Lifecycle
from lakegraph.sources.records import DatasetRecord, JobRecord
from lakegraph.sql.lineage.namespace import DBT_RELATION


def without_dbt_relations(job: JobRecord) -> JobRecord:
    """Count a write to `orders__dbt_tmp` as one to `orders`, and leave out all else about it."""
    names = [(d.name, d.renamed_from) for d in (*job.inputs, *job.outputs)]
    if not any(name and DBT_RELATION.fullmatch(name.name) for pair in names for name in pair):
        return job
    inputs = [each for each in job.inputs if not DBT_RELATION.fullmatch(each.name.name)]
    return replace(job, inputs=inputs, outputs=list(filter(None, map(_as_model, job.outputs))))


def _as_model(output: DatasetRecord) -> DatasetRecord | None:
    fed_by = {
        name: it for name, it in output.fed_by.items() if not DBT_RELATION.fullmatch(name.name)
    }
    if not (relation := DBT_RELATION.fullmatch(output.name.name)):
        is_swap = output.renamed_from and DBT_RELATION.fullmatch(output.renamed_from.name)
        return replace(output, fed_by=fed_by, renamed_from=None if is_swap else output.renamed_from)
    if output.lifecycle is Lifecycle.DROPPED or output.renamed_from:
        return None
    return DatasetRecord(output.name._replace(name=relation[1]), output.at, fed_by=fed_by)
