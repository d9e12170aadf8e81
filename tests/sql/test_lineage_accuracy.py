"""Column edges against published answers."""

import json
import re

import pytest

from lakegraph.model.entities import Field
from lakegraph.platforms import dialect_of
from lakegraph.sql.lineage.extractor import analyse

DISAGREEMENTS = {
    "select_struct_subfield_through_cte_passthrough": "The answer stops at the struct's column.",
    "join_struct_subfields_shared_base_name": "The answer stops at the structs' columns.",
    "bigquery_indirect_references": "The answer misses the column that REPLACE computes.",
    "cross_join": "The answer takes both `id` columns from the first table.",
    "lateral_join": "The answer counts a subquery's WHERE columns as sources of its value.",
    "snowflake_semantic_view_query_with_metrics": "The answer takes an alias for a column.",
    "clickhouse_dictget_lineage": "The answer takes the dictionary's name for a column.",
    "clickhouse_dictget_unqualified": "The answer takes the dictionary's name for a column.",
    "clickhouse_dictget_in_materialized_view": "The answer takes the dictionary for a column.",
}


def table_of(urn, case):
    name = urn.split(",")[1].lower()
    return name.removeprefix(f"{case.get('platform_instance')}.")


def as_datahub_names_it(table, case):
    """DataHub gives all the date shards of a BigQuery table one name."""
    name = ".".join(table).lower()
    return re.sub(r"_(\d{8}|\d*\*)$", "_yyyymmdd", name) if case["dialect"] == "bigquery" else name


def fields_of(paths):
    members = {}
    for path in paths:
        name, _, rest = path.partition(".")
        members.setdefault(name, []).extend([rest] if rest else [])
    return tuple(Field(name, None, members=fields_of(rest)) for name, rest in members.items())


def analysis_of(case):
    schemas = {
        table_of(urn, case): fields_of(each) for urn, each in case.get("schemas", {}).items()
    }
    database, schema = case.get("default_db"), case.get("default_schema", "")
    return analyse(
        case["sql"],
        dialect=dialect_of(case["dialect"]),
        defaults=(database, schema) if database else (schema,),
        columns_of=lambda table: schemas.get(as_datahub_names_it(table, case)),
    )


def found_edges(case):
    return {
        (as_datahub_names_it(each.table, case), ".".join(each.column).lower(), each.to[0].lower())
        for flow in analysis_of(case).flows
        for each in flow.mappings
        if each.to
    }


def published_edges(case):
    """DataHub calls a column without a name after its SQL, and we call it after its position."""
    return {
        (
            table_of(upstream["table"], case),
            upstream["column"].lower(),
            f"_col{position}" if "(" in column["column"] else column["column"].lower(),
        )
        for position, column in enumerate(case["column_lineage"] or ())
        for upstream in column["upstreams"]
    }


@pytest.fixture(scope="module")
def cases(corpus):
    lines = (corpus / "sql" / "column_lineage_cases.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_precision_and_recall_of_column_edges_reach_95_percent(cases):
    found = {(case["name"], edge) for case in cases for edge in found_edges(case)}
    published = {(case["name"], edge) for case in cases for edge in published_edges(case)}

    assert len(found & published) / len(found) >= 0.95
    assert len(found & published) / len(published) >= 0.95


def test_every_disagreement_has_a_reason(cases):
    disagreeing = {case["name"] for case in cases if found_edges(case) != published_edges(case)}

    assert disagreeing == DISAGREEMENTS.keys()


def test_tables_agree(cases):
    for case in cases:
        for flow in analysis_of(case).flows:
            # DataHub counts an updated table as read, and puts a `#table` in the default schema.
            inputs = {table_of(urn, case) for urn in case["in_tables"]}
            outputs = {re.sub(r".*\.#", "#", table_of(urn, case)) for urn in case["out_tables"]}
            reads = {as_datahub_names_it(table, case) for table in flow.reads}

            assert inputs - outputs <= reads <= inputs, case["name"]
            assert as_datahub_names_it(flow.target, case) in outputs if flow.target else not outputs


@pytest.mark.parametrize("name", ["Union", "ComplexQueryCTEJoins", "MultiInserts"])
def test_the_edges_in_hives_own_plan_are_found(corpus, name):
    event = json.loads((corpus / "sql" / f"hive_cll{name}Complete.json").read_text())
    schemas = {
        dataset["name"]: fields_of(field["name"] for field in dataset["facets"]["schema"]["fields"])
        for dataset in [*event["inputs"], *event["outputs"]]
    }
    flows = analyse(
        event["job"]["facets"]["sql"]["query"],
        dialect="hive",
        defaults=("test",),
        columns_of=lambda table: schemas.get(".".join(table)),
    ).flows

    assert {".".join(flow.target) for flow in flows} == {each["name"] for each in event["outputs"]}
    for output in event["outputs"]:
        [flow] = [flow for flow in flows if ".".join(flow.target) == output["name"]]
        lineage = output["facets"]["columnLineage"]
        inputs = {(to,): field["inputFields"] for to, field in lineage["fields"].items()}
        planned = {
            (source["name"], source["field"], to)
            for to, sources in (inputs | {None: lineage.get("dataset", [])}).items()
            for source in sources
        }
        found = {(".".join(each.table), *each.column, each.to) for each in flow.mappings}

        assert not flow.unresolved
        assert planned <= found
        # Hive's plan leaves out the columns that a filter has made constant.
        assert {edge for edge in found - planned if edge[2] in inputs} == set()
