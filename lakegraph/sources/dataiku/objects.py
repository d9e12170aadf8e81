"""Builds the records of a project's datasets, managed folders and saved models."""

from collections.abc import Iterator
from datetime import datetime

from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.dataiku.documents import Document, Sort
from lakegraph.sources.dataiku.nodes import UNKNOWN_VARIABLE, Node, Nodes
from lakegraph.sources.dataiku.sql import query_lineage
from lakegraph.sources.records import AssetName, AssetRecord, DatasetRecord, EdgeRecord, Record


def object_records(nodes: Nodes, context: ReadContext, at: datetime) -> Iterator[Record | Problem]:
    doubts = set()
    for id_, (sort, document) in nodes.project.objects.items():
        node = nodes.by_id[id_]
        yield _described(node, sort, document, at)
        yield from _origins(node, document, context)
        # One setting fixes all the datasets of a connection, so its problem is reported once.
        if node.doubt and (node.doubt not in doubts or node.doubt == UNKNOWN_VARIABLE):
            doubts.add(node.doubt)
            yield Problem(document.place, node.doubt, is_minor=True, about=[node.name])


def _described(node: Node, sort: Sort, document: Document, at: datetime) -> Record:
    title = loose.title(document.body.get("name")) or node.id
    if isinstance(node.name, AssetName):
        return AssetRecord(
            node.name,
            at,
            title,
            subtype=str(sort),
            description=document.description,
            tags=document.tags,
            part=document.part,
        )
    # A folder's id is random, so its label is what people would search for.
    label = f"The managed folder {title}." if sort is Sort.FOLDER else None
    is_its_to_write = node.is_own or bool(document.body.get("managed"))
    return DatasetRecord(
        node.name,
        at,
        description="\n\n".join(filter(None, [label, document.description])) or None,
        columns=node.columns,
        # DSS's copy of the schema can be out of date for a table that others write.
        has_all_columns=is_its_to_write and bool(node.columns),
        tags=document.tags,
        suggested_owners=document.creators if is_its_to_write else (),
        is_listed=node.is_own,
        part=document.part,
    )


def _origins(node: Node, document: Document, context: ReadContext) -> Iterator[Record | Problem]:
    kind, part = LineageEdgeKind.DERIVES, document.part
    if node.within:
        yield EdgeRecord(node.within, node.name, kind, Confidence.DECLARED, part=part)
    parsed = query_lineage(node, context)
    for origin, target, columns in parsed.transfers:
        yield EdgeRecord(origin, target, kind, Confidence.PARSED, columns, node.query or "", part)
    for doubt in parsed.doubts:
        yield Problem(document.place, doubt, is_minor=True, about=[node.name])
