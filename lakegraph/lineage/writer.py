"""The one writer: merges any source's records into the facts, and brings the graph up to date."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from lakegraph.identity.derivation import Derivation, Touched
from lakegraph.lineage.run_writer import RunEvent, write_runs
from lakegraph.lineage.runs import EPOCH
from lakegraph.lineage.statements import (
    Key,
    write_alias_claims,
    write_drops,
    write_latest,
    write_parents,
)
from lakegraph.model.annotations import Attribute
from lakegraph.model.entities import Field
from lakegraph.model.paths import folded_path
from lakegraph.sources.records import DatasetRecord, JobRecord, Record, ReportedName, Symlink
from lakegraph.store.names import Fact, Name, NameKind, Statement, ensure_names
from lakegraph.store.snapshot import fields_to_json
from lakegraph.store.tables import annotations, name_facts
from lakegraph.store.transaction import Revision, Transaction


def write_records(
    tx: Transaction, derivation: Derivation, workspace: str, source: str, records: Sequence[Record]
) -> None:
    jobs = [record for record in records if isinstance(record, JobRecord)]
    alone = [record for record in records if isinstance(record, DatasetRecord)]
    datasets = [*alone, *(dataset for job in jobs for dataset in (*job.inputs, *job.outputs))]
    dataset_names = {_dataset(d) for d in datasets} | {
        _alias(s) for d in datasets for s in d.symlinks
    }
    job_names = {_job(name) for job in jobs for name in (job.name, job.parent, job.root) if name}
    ids, new = ensure_names(tx, workspace, dataset_names | job_names)
    touched = Touched(datasets=new.intersection(ids[name] for name in dataset_names))

    claims = (((ids[_dataset(d)], ids[_alias(s)]), d.at) for d in datasets for s in d.symlinks)
    touched.datasets |= write_alias_claims(tx, source, claims)
    touched.jobs |= write_parents(tx, source, _parents(jobs, ids))
    facts = write_latest(
        tx, name_facts, ("name_id", "attribute"), source, _facts(jobs, datasets, ids)
    )
    touched.jobs |= {
        f["name_id"] for f in facts if f["attribute"] in (Fact.PLATFORM, Fact.CHILD_PLATFORM)
    }
    key = ("name_id", "column_path", "attribute")
    if write_latest(tx, annotations, key, source, _descriptions(jobs, datasets, ids)) or facts:
        tx.advance(Revision.ANNOTATIONS)
    dropped = ((ids[_dataset(dataset)], dataset.at) for dataset in alone if dataset.is_dropped)
    touched.edge_targets |= write_drops(tx, source, dropped)
    if jobs:
        write_runs(tx, source, [_run_event(job, ids) for job in jobs], touched)
    derivation.update(tx, workspace, touched)


def _dataset(dataset: DatasetRecord) -> Name:
    return Name(NameKind.DATASET, *dataset.name)


def _alias(symlink: Symlink) -> Name:
    return Name(NameKind.TABLE if symlink.is_table else NameKind.DATASET, *symlink.target)


def _job(name: ReportedName) -> Name:
    return Name(NameKind.JOB, *name)


def _run_event(job: JobRecord, ids: Mapping[Name, int]) -> RunEvent:
    inputs, outputs = ([ids[_dataset(d)] for d in side] for side in (job.inputs, job.outputs))
    return RunEvent(job, ids[_job(job.name)], inputs, outputs)


def _parents(jobs: Iterable[JobRecord], ids: Mapping[Name, int]) -> Iterator[tuple[Key, datetime]]:
    for job in jobs:
        for child in (job.name, job.parent if job.root else None):
            top = job.root or job.parent
            if child and top and child != top:
                yield (ids[_job(child)], ids[_job(top)], job.root is not None), job.at


def _facts(
    jobs: Iterable[JobRecord], datasets: Iterable[DatasetRecord], ids: Mapping[Name, int]
) -> Iterator[tuple[Key, Statement]]:
    for job in jobs:
        id_ = ids[_job(job.name)]
        # Dated at the epoch, a statement yields to any other. Among those the value decides.
        yield (id_, Fact.PLATFORM), Statement(job.platform or "", job.at if job.platform else EPOCH)
        if job.platform and (top := job.root or job.parent):
            yield (ids[_job(top)], Fact.CHILD_PLATFORM), Statement(job.platform, EPOCH)
        if job.sql is not None:
            yield (id_, Fact.SQL), Statement(job.sql, job.at)
    for dataset in datasets:
        if dataset.columns:
            fields = fields_to_json(_undescribed(dataset.columns))
            yield (ids[_dataset(dataset)], Fact.COLUMNS), Statement(fields, dataset.at)


def _descriptions(
    jobs: Iterable[JobRecord], datasets: Iterable[DatasetRecord], ids: Mapping[Name, int]
) -> Iterator[tuple[Key, Statement]]:
    for job in jobs:
        if job.description is not None:
            yield (
                (ids[_job(job.name)], "", Attribute.DESCRIPTION),
                Statement(job.description, job.at),
            )
    for dataset in datasets:
        for path, text in (("", dataset.description), *_comments(dataset.columns)):
            if text is not None:
                yield (
                    (ids[_dataset(dataset)], path, Attribute.DESCRIPTION),
                    Statement(text, dataset.at),
                )


def _comments(
    fields: Iterable[Field], within: tuple[str, ...] = ()
) -> Iterator[tuple[str, str | None]]:
    for field in fields:
        yield folded_path((*within, field.name)), field.comment
        yield from _comments(field.members, (*within, field.name))


def _undescribed(fields: Iterable[Field]) -> tuple[Field, ...]:
    """Descriptions are kept apart, so that a later schema without them does not erase them."""
    return tuple(
        field._replace(comment=None, members=_undescribed(field.members)) for field in fields
    )
