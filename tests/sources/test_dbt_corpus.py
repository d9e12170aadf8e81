import json

import pytest

from lakegraph.model.lineage import LineageEdgeKind
from lakegraph.sources.dbt.source import DBT
from tests.sources.reading import Reading

MANIFESTS = [
    "failed_v2_manifest.json",
    "hubspot_v12_manifest.json",
    "jaffle_v4_manifest.json",
    "jaffle_v5_manifest.json",
    "jaffle_v8_manifest.json",
    "jaffle_v9_manifest.json",
    "jaffle_v10_manifest.json",
    "jaffle_v12_manifest.json",
    "metabase_v12_manifest.json",
    "pagila_v11_manifest_2.json",
    "postgres_v7_manifest.json",
]


def plain_reading(file):
    """The tables and the edges between them, with none of the reader's code."""
    manifest = json.loads(file.read_text())
    nodes = manifest["nodes"] | manifest["sources"]

    def table(node):
        return f"{node['database']}.{node['schema']}.{node.get('identifier') or node['alias']}"

    def is_ephemeral(node):
        return node["config"].get("materialized") == "ephemeral"

    def origins(node):
        for parent in map(nodes.get, node.get("depends_on", {}).get("nodes", [])):
            yield from origins(parent) if is_ephemeral(parent) else [table(parent)]

    tables = [
        node
        for node in nodes.values()
        if node["resource_type"] in ("model", "seed", "snapshot", "source")
        and not is_ephemeral(node)
    ]
    edges = {(origin, table(node)) for node in tables for origin in origins(node)}
    return set(map(table, tables)), edges


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_public_manifest_gives_exactly_the_edges_of_a_plain_reading(corpus, name):
    reading = Reading(DBT, corpus / "dbt" / name)
    tables, edges = plain_reading(corpus / "dbt" / name)
    derived = [
        (edge.origin.name, edge.target.name)
        for edge in reading.edge_records
        if edge.kind is LineageEdgeKind.DERIVES
    ]
    assert sorted(derived) == sorted(edges)
    assert set(reading.datasets) == tables
    assert all(problem.is_minor for problem in reading.problems)


def test_a_compiled_project_with_its_catalog_has_complete_column_lineage(corpus):
    reading = Reading(DBT, corpus / "dbt/jaffle_v12_manifest.json")
    assert all(edge.columns and edge.columns.is_complete for edge in reading.edge_records)


def test_nearly_every_edge_into_a_compiled_public_model_has_complete_column_lineage(corpus):
    edges = [
        edge for name in MANIFESTS for edge in Reading(DBT, corpus / "dbt" / name).edge_records
    ]
    assert sum(bool(edge.columns and edge.columns.is_complete) for edge in edges) >= 330


def test_public_exposures_become_assets(corpus):
    assert len(Reading(DBT, corpus / "dbt/metabase_v12_manifest.json").assets) == 8
