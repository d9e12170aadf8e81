"""One small script for each kind of fault that real ETL code once showed, through the API.

The expected answers are model-labelled. Names are compared without case or quotes.
"""

import json
import re
from pathlib import Path

from tests.harness.stores import only_on

CASES = Path(__file__).parents[1] / "sql/data/etl_cases.jsonl"
GRAPH = """query($source: String) { projectLineage(source: $source) {
    nodes { key kind entity { qualifiedName } }
    edges { fromKey toKey columns { fromKey fromColumn toColumn } } } }"""


def bare(name):
    return re.sub(r'["`\[\]]', "", name).lower()


def pairs(edges):
    return {(bare(a), bare(b)) for a, b in edges if bare(a) != bare(b)}


def edges_of(graph):
    """The edges between tables, through any job, and those between columns."""
    names = {node["key"]: node["entity"]["qualifiedName"] for node in graph["nodes"]}
    jobs = {node["key"] for node in graph["nodes"] if node["kind"] == "DATA_JOB"}
    tables, columns = set(), set()
    for edge in (each for each in graph["edges"] if each["toKey"] not in jobs):
        target, mappings = names[edge["toKey"]], edge["columns"] or ()
        inputs = {each["fromKey"] for each in graph["edges"] if each["toKey"] == edge["fromKey"]}
        through_job = {each["fromKey"] for each in mappings} or inputs
        origins = through_job if edge["fromKey"] in jobs else [edge["fromKey"]]
        tables |= {(names[key], target) for key in origins}
        columns |= {
            (f"{names[each['fromKey']]}.{each['fromColumn']}", f"{target}.{each['toColumn']}")
            for each in mappings
            if each["toColumn"]
        }
    return pairs(tables), pairs(columns)


@only_on("sqlite")
def test_every_case_gives_its_edges_and_no_others(start, tmp_path):
    cases = {f"case{n}": json.loads(line) for n, line in enumerate(CASES.read_text().splitlines())}
    sources = {}
    for name, case in cases.items():
        (script := tmp_path / f"{name}.sql").write_text(case["sql"])
        place = {"platform": case["platform"], "namespace": f"{case['platform']}://{name}"}
        sources[name] = {"kind": "sql", "path": script, "sync_interval_seconds": 0, **place}
    admin = start(sources=sources).admin
    admin.sync(names=list(cases))
    listed = admin.ask("{ sources { name health { state unresolved } } }")
    health = {each["name"]: each["health"] for each in listed}

    assert len(cases) == 39
    for name, case in cases.items():
        tables, columns = edges_of(admin.ask(GRAPH, source=name))
        assert tables == pairs(case["expected_tables"]), case["id"]
        assert case["expected_columns"] is None or columns == pairs(case["expected_columns"]), case[
            "id"
        ]
        assert health[name]["state"] == "SUCCEEDED", case["id"]
        assert health[name]["unresolved"] or not case.get("expects_warning"), case["id"]
