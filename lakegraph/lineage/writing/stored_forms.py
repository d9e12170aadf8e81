"""Converts the names and the column lineage in records to the forms that are stored."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import orjson

from lakegraph.identity.parsing import NameForm, parse_address, parse_name
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.partitions import dataset_folder
from lakegraph.model.paths import folded_path
from lakegraph.model.urn import flow_urn, job_urn
from lakegraph.platforms import FILE_SYSTEMS, FOLDS_CASE
from lakegraph.sources.records import (
    AnyName,
    AssetName,
    AssetRecord,
    ChecksRecord,
    ColumnLineage,
    ColumnLink,
    ContainerName,
    ContainerRecord,
    DatasetRecord,
    EdgeRecord,
    FlowDefinition,
    FlowName,
    JobDefinition,
    JobName,
    JobRecord,
    QueryRecord,
    Record,
    ReportedName,
    Symlink,
    UntracedStatement,
    is_query_job,
)
from lakegraph.sql.lineage.results import folded
from lakegraph.store.names import Name, NameKind


def node_name(name: AnyName) -> Name:
    match name:
        case ReportedName():
            return _dataset_name(name)
        case AssetName(kind=EntityKind.ML_ASSET):
            return Name(NameKind.ML_ASSET, f"{name.urn_type or 'mlModel'}:{name.platform}", name.id)
        case AssetName():
            return Name(name.kind.lower(), name.platform, name.id)
        case FlowName():
            return Name(NameKind.DEFINED_FLOW, name.platform, flow_urn(*name))
        case JobName(flow):
            return Name(NameKind.DEFINED_JOB, flow.platform, job_urn(flow_urn(*flow), name.id))
        case ContainerName():
            return Name(NameKind.URN, *name)


@lru_cache(maxsize=4096)
def _dataset_name(reported: ReportedName) -> Name:
    """Store a path without its partitions, or one dataset would gain a name with each of them."""
    namespace, name = reported
    if parse_address(namespace).platform in FILE_SYSTEMS and "://" not in name:
        segments = tuple(filter(None, name.split("/")))
        if (folder := dataset_folder(segments)) != segments:
            name = "/" * name.startswith("/") + "/".join(folder)
    return Name(NameKind.DATASET, namespace, name)


def former_name(name: ReportedName) -> Name:
    """Return the stored form of a rename's old name, which alone does not make a dataset exist."""
    return Name(NameKind.MENTION, *name)


def alias_name(symlink: Symlink) -> Name:
    return Name(NameKind.TABLE if symlink.is_table else NameKind.DATASET, *symlink.target)


def job_name(name: ReportedName) -> Name:
    """Return a job's stored name. A query's is named after its target, and is folded like it."""
    if is_query_job(name.name) and parse_address(name.namespace).platform in FOLDS_CASE:
        name = name._replace(name=name.name.lower())
    return Name(NameKind.JOB, *name)


def origin_names(job: JobRecord) -> dict[ReportedName, Name]:
    """Name the datasets in a job's column lineage, which need not be among its inputs."""
    origins = {origin for output in job.outputs for origin in output.fed_by}
    if not origins:
        return {}
    inputs = {s.target: node_name(d.name) for d in job.inputs for s in d.symlinks}
    inputs |= {dataset.name: node_name(dataset.name) for dataset in job.inputs}
    return {
        origin: inputs.get(origin) or _completed(origin, inputs) or Name(NameKind.MENTION, *origin)
        for origin in origins
    }


def _completed(short: ReportedName, inputs: Mapping[ReportedName, Name]) -> Name | None:
    """Find the one input that a table's name can mean, where it leaves out the database."""
    form, address, parts = parse_name(*short, is_table=False)
    candidates = {
        name
        for reported, name in inputs.items()
        if (full := parse_name(*reported, is_table=False)).address == address
        if len(full.parts) > len(parts)
        and folded_path(full.parts[-len(parts) :]) == folded_path(parts)
    }
    return candidates.pop() if form is NameForm.TABLE and len(candidates) == 1 else None


def names_in(record: Record) -> Iterator[Name]:
    match record:
        case DatasetRecord():
            yield node_name(record.name)
            yield from map(alias_name, record.symlinks)
            yield from map(node_name, record.upstreams or ())
            if record.renamed_from:
                yield former_name(record.renamed_from)
        case JobRecord():
            yield from map(job_name, filter(None, (record.name, record.parent, record.root)))
            yield from origin_names(record).values()
            for dataset in (*record.inputs, *record.outputs):
                yield from names_in(dataset)
        case JobDefinition(name):
            yield from map(node_name, (name, name.flow, *record.all_inputs, *record.all_outputs))
        case AssetRecord() | ContainerRecord() | FlowDefinition():
            yield node_name(record.name)
        case QueryRecord():
            yield from (node_name(read.name) for read in record.reads)
        case ChecksRecord():
            others = (name for check in record.checks for name, _ in check.reads if name)
            yield from map(node_name, (record.name, *others))
        case EdgeRecord():
            yield from (node_name(record.origin), node_name(record.target))
        case UntracedStatement(within=within) if within:
            yield node_name(within)


def column_values(lineage: ColumnLineage) -> dict[str, Any]:
    """Return column lineage in one order and JSON form, so that it can be compared with a row."""
    links = sorted(lineage.links, key=lambda link: (link.to or (), link.column, link.is_indirect))
    return {
        "links": [[list(column), to and list(to), indirect] for column, to, indirect in links],
        "is_complete": lineage.is_complete,
        "confidence": lineage.confidence,
        "expressions": _expressions(lineage, links) if lineage.expressions else None,
    }


def _expressions(lineage: ColumnLineage, links: Sequence[ColumnLink]) -> list[str | None]:
    """Return each link's SQL. Several statements' ways to make one column are one to a line."""
    by_link = grouped(sorted(lineage.expressions), lambda each: each[:2])

    def sql_of(link: ColumnLink) -> str | None:
        texts = [each.sql for each in by_link.get((folded(link.column), folded(link.to or ())), ())]
        if len(texts) < 2:
            return texts[0] if texts else None
        copy, target = ".".join(link.column), ".".join(link.to or ())
        named = (text if "\n" in text else f"{text or copy} AS {target}" for text in texts)
        return "\n".join(named)

    return list(map(sql_of, links))


def digested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `column_values` as they go into a digest, which leaves out what is not known."""
    return {key: value for key, value in values.items() if value is not None}


def digest_of(value: object) -> str:
    return hashlib.blake2b(orjson.dumps(value), digest_size=12).hexdigest()
