import re
import subprocess
import sys
from itertools import pairwise

import pytest
from deltalake import DeltaTable

from explorer.build import has_node
from gateway.demo.build import EXAMPLES
from gateway.routes.explorer import STARTER_EXAMPLES, read_examples
from tests.conftest import ROOT
from tests.harness.columns import impact
from tests.harness.command import running
from tests.harness.events import arrows, resolve
from tests.harness.leaks import leak_report, pairs


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with running(folder, "demo") as server:
        server.state = folder / ".lakegraph/demo"
        yield server


def documented_examples():
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return [
        found
        for page in pages
        # Its examples need a database and a Trino, and are run with those.
        if page.name != "connections.md"
        for found in re.findall(r"```graphql\n(.*?)```", page.read_text(), re.DOTALL)
    ]


def test_the_two_users_see_the_lakehouse_differently(demo):
    admin, analyst = demo.signed_in

    assert admin.listed("SCHEMA", field="name") == ["curated", "marts", "raw"]
    assert analyst.listed("SCHEMA", field="name") == ["curated", "marts"]
    assert set(admin.columns("lake.curated.customers")) - set(
        analyst.columns("lake.curated.customers")
    ) == {"ssn"}
    assert arrows(admin, "lake.curated.orders", "direction: UPSTREAM, depth: 1") == [
        "raw.orders > spark.daily_orders",
        "spark.daily_orders > curated.orders",
    ]
    assert "? > spark.daily_orders" in arrows(analyst, "lake.curated.orders")
    assert DeltaTable(demo.state / "warehouse/curated/orders").version() >= 2


def test_one_walk_runs_from_oracle_to_a_dashboard_and_outlasts_a_broken_source(demo):
    admin, _ = demo.signed_in
    orders = {"urn": resolve(admin, "oracle://orders-db:1521", "ORCL.SHOP.ORDERS")}

    def walk(platforms="null"):
        fields = f"""lineage(direction: DOWNSTREAM, depth: null, platforms: {platforms}) {{
            nodes {{ key entity {{ platform name }} }} edges {{ fromKey toKey }}
            warnings {{ source }} }}"""
        graph = admin.get(orders, fields, "Traceable")["lineage"]
        names = {node["key"]: " ".join(node["entity"].values()) for node in graph["nodes"]}
        edges = {(names[edge["fromKey"]], names[edge["toKey"]]) for edge in graph["edges"]}
        return edges, [warning["source"] for warning in graph["warnings"]]

    to_the_lake = [
        "oracle ORDERS",
        "kafka ORCL.SHOP.ORDERS",
        "kafka-connect orders-to-lake",
        "delta-lake orders",
    ]
    onward = [
        "spark daily_orders",
        "delta-lake orders",
        "delta-lake customer_value",
        "superset Value by country",
        "superset Customer insights",
    ]
    whole, warnings = walk()
    assert (set(pairwise(to_the_lake + onward)) - whole, warnings) == (set(), [])
    assert walk('["kafka"]') == (set(pairwise(to_the_lake)), [])
    assert impact(admin, orders, "AMOUNT")["marts.customer_value"] == ["lifetime_value"]

    connector = demo.state / "kafka/orders-to-lake.properties"
    sound = connector.read_text()
    connector.write_text(r"name=\uZZZZ")
    failed = [each["name"] for each in admin.sync() if each["state"] != "SUCCEEDED"]
    while_broken = walk()
    connector.write_text(sound)
    admin.sync(names=["streams"])
    assert failed == ["streams"]
    assert while_broken == (whole, ["streams"])
    assert walk() == (whole, [])


def test_a_steward_has_personal_data_to_confirm(demo):
    query = "{ tagSuggestions { nodes { column { qualifiedName } } } }"
    waiting = [each["column"]["qualifiedName"] for each in demo.signed_in[0].ask(query)["nodes"]]

    assert {"lake.raw.customers.email", "lake.raw.customers.ssn"} <= set(waiting)


def test_the_analyst_can_read_one_copy_of_a_column_that_is_hidden_from_them(demo):
    report = leak_report(demo.signed_in[0], "analyst")

    assert pairs(report) == ["curated.customers.ssn > marts.customer_value.tax_ref"]
    assert (report["isComplete"], report["nodes"][0]["tags"]) == (True, ["PII"])


def test_every_example_in_graphiql_and_the_docs_answers(demo):
    admin, analyst = demo.signed_in
    in_graphiql = read_examples(EXAMPLES) + read_examples(STARTER_EXAMPLES)

    assert len(in_graphiql) > 5 < len(documented_examples())
    for client, examples in ((analyst, in_graphiql), (admin, in_graphiql + documented_examples())):
        for example in examples:
            reply = client.reply(example)
            assert "errors" not in reply, example
            assert None not in reply["data"].values(), example


def test_a_second_start_keeps_what_was_edited_and_an_unfinished_first_is_redone(tmp_path):
    (tmp_path / "state/warehouse").mkdir(parents=True)
    (tmp_path / "state/.demo-unfinished").touch()
    with running(tmp_path, "demo", "--state", "state") as server:
        server.signed_in[0].mutate("addTags", "lake", tags=["mine"])
    with running(tmp_path, "demo", "--state", "state") as server:
        assert server.signed_in[0].tags("lake") == ["mine"]


@pytest.mark.services
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    def run(*command):
        subprocess.run(command, check=True, cwd=tmp_path, capture_output=True)

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "env")
    run(
        "env/bin/pip",
        "install",
        "--no-compile",
        "-c",
        ROOT / "requirements/runtime.txt",
        *tmp_path.glob("*.whl"),
    )

    with running(tmp_path, "demo", program=tmp_path / "env/bin/lakegraph") as server:
        assert server.signed_in[1].tables("lake.marts") == ["customer_value", "daily_revenue"]
        assert "query Lineage" in server.http.get("/explorer.json").text
        script = re.search(r"assets/[\w-]+\.js", server.http.get("/").text)
        assert bool(script and server.http.get(script[0]).is_success) == has_node()
