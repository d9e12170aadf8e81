"""Runs a kind of source, and sorts what it yields."""

from dataclasses import fields, is_dataclass

from lakegraph.model.limits import Limits
from lakegraph.model.text import is_storable
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.records import (
    AssetName,
    AssetRecord,
    DatasetRecord,
    EdgeRecord,
    FlowDefinition,
    JobDefinition,
    JobRecord,
    QueryRecord,
    Snapshot,
)


class Reading:
    def __init__(self, kind, path=None, columns_of=lambda _: None, context=None, **settings):
        place = {"path": path} if path else {}
        given = kind.settings.model_validate({"kind": kind.kind, **place, **settings})
        self.items = list(kind.read(given, context or ReadContext(Limits(), columns_of)))
        self.problems = self._of(Problem)
        self.records = [item for item in self.items if not isinstance(item, Problem)]
        self.datasets = {record.name.name: record for record in self._of(DatasetRecord)}
        self.assets = self._of(AssetRecord)
        self.edge_records = self._of(EdgeRecord)
        self.edges = {
            (_short(edge.origin), _short(edge.target)): edge for edge in self.edge_records
        }
        self.jobs = self._of(JobRecord)
        self.flows = {record.title: record for record in self._of(FlowDefinition)}
        self.defined = {record.title: record for record in self._of(JobDefinition)}
        self.transfers = {
            (_short(each.origin), _short(each.target)): each.columns
            for job in self._of(JobDefinition)
            for each in job.transfers
        }
        self.reads = self._of(QueryRecord)
        self.snapshots = self._of(Snapshot)
        assert all(map(is_storable, strings_in(self.records)))

    def _of(self, record_type):
        return [item for item in self.items if isinstance(item, record_type)]


def links(columns):
    """As `from>to`, with `*` for a column that the whole target uses."""
    return {f"{'.'.join(link.column)}>{'.'.join(link.to or '*')}" for link in columns.links}


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif is_dataclass(value):
        yield from strings_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, dict):
        yield from strings_in(list(value.items()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from strings_in(item)


def _short(name):
    return name.id if isinstance(name, AssetName) else name.name
