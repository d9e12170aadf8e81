"""Writes the upstreams that events declare for a dataset. The latest declaration stands."""

from collections.abc import Iterable, Mapping

from lakegraph.lineage.writing.column_values import column_values, digest_of
from lakegraph.lineage.writing.direct_edges import Assertion, DirectEdges
from lakegraph.lineage.writing.naming import node_name
from lakegraph.lineage.writing.statements import write_latest
from lakegraph.model.batches import grouped
from lakegraph.model.lineage import LineageEdgeKind
from lakegraph.sources.records import DatasetRecord
from lakegraph.store.names import Fact, Name, Statement
from lakegraph.store.tables import name_facts
from lakegraph.store.transaction import Transaction


def write_upstreams(
    tx: Transaction,
    source: str,
    edges: DirectEdges,
    datasets: Iterable[DatasetRecord],
    ids: Mapping[Name, int],
) -> None:
    said, asserted = [], {}
    for dataset in datasets:
        if dataset.upstreams is None:
            continue
        target, upstreams = ids[node_name(dataset.name)], sorted(dataset.upstreams.items())
        digest = digest_of([(*origin, column_values(columns)) for origin, columns in upstreams])
        said.append(((target, Fact.UPSTREAMS), Statement(digest, dataset.at)))
        kind = LineageEdgeKind.DERIVES
        asserted[target, digest] = [
            Assertion(ids[node_name(origin)], target, kind, "", its.confidence, its, digest)
            for origin, its in upstreams
        ]
    if not said:
        return
    changed = write_latest(tx, name_facts, ("name_id", "attribute"), source, said, None)
    for at, facts in grouped(changed, lambda fact: fact["observed_at"]).items():
        latest = [each for fact in facts for each in asserted[fact["name_id"], fact["value"]]]
        edges.replace_into({fact["name_id"] for fact in facts}, latest, at)
