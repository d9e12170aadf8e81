"""Turns records into the keys and values of parents, facts and annotations."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from lakegraph.lineage.writing.name_facts import Key
from lakegraph.lineage.writing.stored_forms import job_name, node_name
from lakegraph.model.annotations import Attribute, EditedText
from lakegraph.model.entities import Field
from lakegraph.model.intervals import EPOCH
from lakegraph.model.paths import folded_path
from lakegraph.model.text import made_storable
from lakegraph.sources.records import (
    AssetRecord,
    ContainerRecord,
    DatasetRecord,
    FlowDefinition,
    JobDefinition,
    JobRecord,
    Properties,
)
from lakegraph.sql.fingerprints import without_literals
from lakegraph.store.names import Fact, Name, ReportedValue
from lakegraph.store.snapshot import fields_to_json

Node = DatasetRecord | AssetRecord | ContainerRecord | FlowDefinition | JobDefinition
Described = JobRecord | Node


def parents(jobs: Iterable[JobRecord], ids: Mapping[Name, int]) -> Iterator[tuple[Key, datetime]]:
    for job in jobs:
        for child in (job.name, job.parent if job.root else None):
            top = job.root or job.parent
            if child and top and child != top:
                yield (ids[job_name(child)], ids[job_name(top)], job.root is not None), job.at


def memberships(
    jobs: Iterable[JobDefinition], ids: Mapping[Name, int]
) -> Iterator[tuple[Key, datetime]]:
    for job in jobs:
        yield (ids[node_name(job.name)], ids[node_name(job.name.flow)], True), job.at


def facts(
    records: Iterable[Described], ids: Mapping[Name, int]
) -> Iterator[tuple[Key, ReportedValue]]:
    for record in records:
        if isinstance(record, JobRecord):
            yield from _job_facts(record, ids)
            continue
        for fact, value in _node_facts(record):
            yield (ids[node_name(record.name)], fact), ReportedValue(value, record.at)
        if isinstance(record, DatasetRecord) and record.has_inferred_columns:
            # It replaces this source's own schema, and yields to that of any other.
            yield (ids[node_name(record.name)], Fact.COLUMNS), ReportedValue([], EPOCH)


def annotations(
    records: Iterable[Described], ids: Mapping[Name, int]
) -> Iterator[tuple[Key, ReportedValue]]:
    for record in records:
        name = job_name(record.name) if isinstance(record, JobRecord) else node_name(record.name)
        for path, attribute, value in _annotations(record):
            if isinstance(value, EditedText):
                value = {"edited": str(value), "original": value.original}
            if value is not None:
                yield (ids[name], path, attribute), ReportedValue(value, record.at)


def _job_facts(job: JobRecord, ids: Mapping[Name, int]) -> Iterator[tuple[Key, ReportedValue]]:
    id_ = ids[job_name(job.name)]
    # Dated at the epoch, a value yields to any other. Among those the value decides.
    yield (id_, Fact.PLATFORM), ReportedValue(job.platform or "", job.at if job.platform else EPOCH)
    if job.platform and (top := job.root or job.parent):
        yield (ids[job_name(top)], Fact.CHILD_PLATFORM), ReportedValue(job.platform, EPOCH)
    if job.title:
        yield (id_, Fact.TITLE), ReportedValue(job.title, EPOCH)
    if job.sql is not None:
        yield (id_, Fact.SQL), ReportedValue(job.sql, job.at)
    if job.schedule is not None:
        yield (id_, Fact.SCHEDULE), ReportedValue(job.schedule, job.at)
    if job.code:
        yield (id_, Fact.CODE), ReportedValue(job.code._asdict(), job.at)


def _node_facts(record: Node) -> Iterator[tuple[Fact, Any]]:
    if record.part:
        yield Fact.PART, record.part
    match record:
        case DatasetRecord():
            yield from _dataset_facts(record)
        case AssetRecord():
            yield Fact.ASSET, {"title": record.title, "subtype": record.subtype, "url": record.url}
            yield Fact.IS_LISTED, True
        case FlowDefinition() | JobDefinition():
            yield from _definition_facts(record)


def _definition_facts(record: FlowDefinition | JobDefinition) -> Iterator[tuple[Fact, Any]]:
    flow = record.name.flow if isinstance(record, JobDefinition) else record.name
    parts = filter(None, (flow.cluster, *dict.fromkeys((flow.id, record.name.id))))
    yield (
        Fact.DEFINITION,
        {"title": record.title, "qualified_name": record.qualified_name or ".".join(parts)},
    )
    yield Fact.IS_LISTED, True
    if record.schedule:
        yield Fact.SCHEDULE, record.schedule
    if record.code:
        yield Fact.CODE, record.code._asdict()
    if isinstance(record, FlowDefinition):
        return
    for fact, jobs in ((Fact.CALLS, record.calls), (Fact.CALLED_BY, record.called_by)):
        if jobs:
            yield fact, sorted(node_name(job).name for job in jobs)
    if (query := record.query) and (sql := without_literals(*query)):
        yield Fact.SQL, made_storable(sql)
        yield Fact.SQL_DIALECT, query.dialect or ""


def _dataset_facts(record: DatasetRecord) -> Iterator[tuple[Fact, Any]]:
    if record.is_listed:
        yield Fact.IS_LISTED, True
    if record.columns:
        fact = Fact.COLUMNS if record.has_all_columns else Fact.SOME_COLUMNS
        yield fact, fields_to_json(_undescribed(record.columns))
    if record.model:
        yield Fact.MODEL, record.model._asdict()
    if keys := record.keys and record.keys.to_json():
        yield Fact.KEYS, keys
    if record.meta:
        yield Fact.META, {folded_path(path): meta for path, meta in record.meta.items()}


def _annotations(record: Described) -> Iterator[tuple[str, Attribute, Any]]:
    yield "", Attribute.DESCRIPTION, record.description
    yield "", Attribute.TAGS, _members(record.tags)
    if isinstance(record, JobRecord):
        yield "", Attribute.SUGGESTED_OWNERS, _members(record.owners)
        return
    yield "", Attribute.OWNERS, _members(record.owners)
    yield "", Attribute.PROPERTIES, _values(record.properties)
    if isinstance(record, DatasetRecord | FlowDefinition | JobDefinition):
        yield "", Attribute.SUGGESTED_OWNERS, _members(record.suggested_owners)
    if isinstance(record, DatasetRecord):
        for path, comment in _comments(record.columns):
            yield path, Attribute.DESCRIPTION, comment
        for parts, tags in record.column_tags.items():
            yield folded_path(parts), Attribute.TAGS, _members(tags)
        for parts, owners in record.column_owners.items():
            yield folded_path(parts), Attribute.OWNERS, _members(owners)
        for parts, properties in record.column_properties.items():
            yield folded_path(parts), Attribute.PROPERTIES, _values(properties)


def _members(items: Iterable[object]) -> dict[str, bool] | None:
    return dict.fromkeys(map(str, items), True) or None


def _values(properties: Properties) -> dict[str, list[str]] | None:
    return {key: list(values) for key, values in properties.items()} or None


def _comments(
    fields: Iterable[Field], within: tuple[str, ...] = ()
) -> Iterator[tuple[str, str | None]]:
    for field in fields:
        if field.comment is not None:
            yield folded_path((*within, field.name)), field.comment
        if field.members:
            yield from _comments(field.members, (*within, field.name))


def _undescribed(fields: Iterable[Field]) -> tuple[Field, ...]:
    """Strip the descriptions, which are stored apart so that a schema without them erases none."""
    return tuple(
        field
        if field.comment is None and not field.members
        else field._replace(comment=None, members=_undescribed(field.members))
        for field in fields
    )
