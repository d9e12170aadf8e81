"""`lakegraph search`, `get`, `lineage` and `query`."""

import io
import json

import httpx
import pytest

from tests.clients.conftest import URL, token_of
from tests.harness.command import invoke
from tests.harness.events import event, outside

RAW, CURATED = "lake.raw.orders", "lake.curated.orders"


@pytest.fixture(autouse=True)
def _signed_in(gateway, monkeypatch):
    monkeypatch.setattr(httpx.Client, "post", lambda _, url, **rest: gateway.http.post(url, **rest))
    monkeypatch.setenv("LAKEGRAPH_URL", URL)
    monkeypatch.setenv("LAKEGRAPH_TOKEN", token_of(gateway.member))


def printed(*arguments):
    status, text = invoke(*arguments)
    assert status == 0, text
    return text


def test_search_prints_rows_or_json_and_says_when_there_are_more(gateway):
    gateway.admin.mutate("setDescription", RAW, description="Two\nlines \x1b[2J")

    assert printed("search", "raw", "orders", "--kind", "dataset").splitlines() == [
        r"dataset  lake.raw.orders (delta-lake)  Two lines \x1b[2J"
    ]
    assert "These are the first 1 of 3." in printed("search", "--kind", "job", "--limit", 1)
    assert printed("search", "nonsense") == "Nothing that you can see matches.\n"
    hits = json.loads(printed("search", "--within", "lake.curated", "--limit", 0, "--json"))
    assert {CURATED, "lake.curated.customers"} <= {hit["qualified_name"] for hit in hits}


def test_get_prints_metadata_and_the_columns_that_the_caller_sees(gateway, monkeypatch):
    customers = "lake.curated.customers"
    gateway.admin.mutate("addOwners", "lake.curated", owners=[{"kind": "GROUP", "name": "sales"}])
    gateway.admin.mutate("setCertification", customers, certified=True)
    monkeypatch.setenv("LAKEGRAPH_TOKEN", token_of(gateway.analyst))

    text, found = printed("get", customers), json.loads(printed("get", customers, "--json"))

    assert "Owners:     @sales" in text and "Columns (3):" in text and "ssn" not in text
    assert [column["name"] for column in found["columns"]] == ["id", "Email", "address"]
    assert found["certification"]["actor"] == "ada"
    assert "address.city" in printed("get", f"{customers}.address")
    assert invoke("get", RAW) == (2, f"lakegraph: Nothing that you can see is called '{RAW}'.\n")


def test_lineage_is_a_tree_that_ends_at_cycles_and_marks_where_it_stops(gateway):
    column = printed("lineage", f"{RAW}.amount", "--depth", 2)
    gateway.admin.post(event("back", ["marts.revenue"], ["curated.orders"]))

    assert column.splitlines()[1:] == [
        "Upstream: nothing known",
        "Downstream:",
        "└── lake.curated.orders (delta-lake): amount",
        "    └── lake.marts.revenue (delta-lake): total …",
    ]
    assert printed("lineage", RAW, "--direction", "downstream").splitlines()[2:] == [
        "└── lake.curated.orders (delta-lake)",
        "    └── lake.marts.revenue (delta-lake)",
        "        ├── lake.curated.orders (delta-lake) (see above)",
        "        └── out/revenue.csv (s3)",
    ]
    assert "May be incomplete. The walk was cut short" in printed("lineage", RAW, "--max-nodes", 2)
    graph = json.loads(printed("lineage", RAW, "--depth", 1, "--format", "json"))
    assert [(e["source"], e["jobs"]) for e in graph["edges"]] == [(graph["root"], ["etl.clean"])]
    assert '(["etl.clean (' in printed("lineage", RAW, "--jobs", "--format", "mermaid")


def test_query_prints_the_reply_and_fails_if_it_has_errors(tmp_path, monkeypatch):
    document = (
        "query A($n: String!) { catalog(name: $n) { name } } query B { auditLog { __typename } }"
    )
    (file := tmp_path / "q.graphql").write_text(document)
    monkeypatch.setattr("sys.stdin", io.StringIO(document))

    reply = printed("query", "-", "--operation", "A", "--variables", '{"n": "lake"}')
    status, refused = invoke("query", "--file", file, "--operation", "B")

    assert json.loads(reply)["data"] == {"catalog": {"name": "lake"}}
    assert (status, json.loads(refused)["errors"][0]["extensions"]["code"]) == (1, "FORBIDDEN")


def test_a_mistake_is_named_and_exits_with_2(gateway, tmp_path, monkeypatch):
    gateway.admin.post(event("j", [outside("raw.orders")]))
    mistakes = {
        "dataPlatform:postgres": ["get", "raw.orders"],
        "has no lineage": ["lineage", "lake.raw"],
        "is not JSON": ["query", "{ x }", "--variables", "n=1"],
        "takes an object": ["query", "{ x }", "--variables", "[]"],
        "No such file": ["query", "--file", tmp_path / "absent"],
        "Give either": ["query"],
    }

    for message, arguments in mistakes.items():
        status, text = invoke(*arguments)
        assert (status, message in text) == (2, True), text
    monkeypatch.delenv("LAKEGRAPH_URL")
    assert "put it in LAKEGRAPH_URL" in invoke("search")[1]
