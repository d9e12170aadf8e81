"""The stored name of each thing that a record names."""

from collections.abc import Iterator

from lakegraph.sources.records import (
    AssetName,
    AssetRecord,
    ChecksRecord,
    DatasetRecord,
    EdgeRecord,
    JobRecord,
    ReadRecord,
    Record,
    ReportedName,
    Symlink,
)
from lakegraph.store.names import Name, NameKind


def node_name(name: ReportedName | AssetName) -> Name:
    if isinstance(name, AssetName):
        return Name(NameKind[name.kind.name], name.platform, name.id)
    return Name(NameKind.DATASET, *name)


def alias_name(symlink: Symlink) -> Name:
    return Name(NameKind.TABLE if symlink.is_table else NameKind.DATASET, *symlink.target)


def job_name(name: ReportedName) -> Name:
    return Name(NameKind.JOB, *name)


def origin_names(job: JobRecord) -> dict[ReportedName, Name]:
    """Of the datasets that the job's column lineage names, which need not be its inputs."""
    origins = {origin for output in job.outputs for origin in output.fed_by}
    if not origins:
        return {}
    inputs = {s.target: node_name(d.name) for d in job.inputs for s in d.symlinks}
    inputs |= {dataset.name: node_name(dataset.name) for dataset in job.inputs}
    return {origin: inputs.get(origin) or Name(NameKind.MENTION, *origin) for origin in origins}


def names_in(record: Record) -> Iterator[Name]:
    match record:
        case DatasetRecord():
            yield node_name(record.name)
            yield from map(alias_name, record.symlinks)
        case JobRecord():
            yield from map(job_name, filter(None, (record.name, record.parent, record.root)))
            yield from origin_names(record).values()
            for dataset in (*record.inputs, *record.outputs):
                yield from names_in(dataset)
        case AssetRecord() | ReadRecord():
            yield node_name(record.name)
        case ChecksRecord():
            others = (name for check in record.checks for name, _ in check.reads if name)
            yield from map(node_name, (record.name, *others))
        case EdgeRecord():
            yield from (node_name(record.origin), node_name(record.target))
