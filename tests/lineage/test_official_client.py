"""Column lineage as the official OpenLineage client sends it, to a server of its own."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import column_lineage_dataset as facet

from tests.harness import lakehouse
from tests.harness.columns import check, impact, mappings, verdicts
from tests.harness.command import invoke, running, write_config
from tests.harness.events import METASTORE, arrows
from tests.harness.gateway import Client

RAW, ORDERS, CUSTOMERS = "raw.orders", "curated.orders", "curated.customers"
REVENUE = "marts.revenue"


def field(table, column, *steps):
    """Each step is written `TYPE/SUBTYPE`."""
    transformations = [facet.Transformation(*step.split("/")) for step in steps]
    return facet.InputField(METASTORE, table, column, transformations)


def emit_run(client, name, inputs, output, fields, whole):
    """As Spark does, it tells the columns only when the run ends."""
    columns = facet.ColumnLineageDatasetFacet(
        fields={column: facet.Fields(given) for column, given in fields.items()}, dataset=whole
    )
    run = Run(str(uuid4()))
    for state, facets in ((RunState.START, {}), (RunState.COMPLETE, {"columnLineage": columns})):
        client.emit(
            RunEvent(
                eventType=state,
                eventTime=datetime.now(UTC).isoformat(),
                run=run,
                job=Job("etl", name),
                inputs=[InputDataset(METASTORE, table) for table in inputs],
                outputs=[OutputDataset(METASTORE, output, facets=facets)],
            )
        )


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """Signs a user in to a server that has been sent two runs."""
    folder = tmp_path_factory.mktemp("official")
    lake = lakehouse.build(folder / "lake")
    config = write_config(folder, engines={"lake": lakehouse.settings(lake)})

    def token(*arguments):
        status, printed = invoke("token", *arguments, "--config", config)
        assert status == 0
        return printed.strip()

    with running(folder, "serve") as server:
        auth = {"type": "api_key", "apiKey": token("spark", "--role", "ingester")}
        client = OpenLineageClient(
            config={"transport": {"type": "http", "url": server.url, "auth": auth}}
        )
        cleaned = {
            "id": [field(RAW, "id")],
            "amount": [
                field(RAW, "amount", "DIRECT/TRANSFORMATION", "INDIRECT/CONDITIONAL"),
                field(RAW, "status", "INDIRECT/CONDITIONAL"),
            ],
            "day": [field(RAW, "placed_at", "DIRECT/TRANSFORMATION")],
            "lines.sku": [field(RAW, "lines.sku", "DIRECT/IDENTITY")],
        }
        emit_run(client, "clean", [RAW], ORDERS, cleaned, [])
        summed = {
            "day": [field(ORDERS, "day", "DIRECT/IDENTITY")],
            "total": [field(ORDERS, "amount", "DIRECT/AGGREGATION")],
        }
        shaping = [
            field(ORDERS, "customer_id", "INDIRECT/JOIN"),
            field(CUSTOMERS, "id", "INDIRECT/JOIN"),
            field(CUSTOMERS, "ssn", "INDIRECT/FILTER"),
        ]
        emit_run(client, "sum", [ORDERS, CUSTOMERS], REVENUE, summed, shaping)
        yield lambda *arguments: Client(server.http, token(*arguments))


@pytest.fixture
def member(user):
    return user("mel", "--group", "staff")


def test_every_entry_of_the_facet_is_a_mapping(member):
    assert mappings(member, f"lake.{REVENUE}") == [
        "curated.customers.id ~ marts.revenue.*",
        "curated.customers.ssn ~ marts.revenue.*",
        "curated.orders.amount > marts.revenue.total",
        "curated.orders.customer_id ~ marts.revenue.*",
        "curated.orders.day > marts.revenue.day",
        "raw.orders.amount > curated.orders.amount",
        "raw.orders.id > curated.orders.id",
        "raw.orders.lines.sku > curated.orders.lines.sku",
        "raw.orders.placed_at > curated.orders.day",
        "raw.orders.status ~ curated.orders.amount",
    ]


def test_a_columns_lineage_holds_what_makes_it_and_what_shapes_its_table(member):
    assert mappings(member, f"lake.{REVENUE}", 'column: "total", direction: UPSTREAM') == [
        "curated.customers.id ~ marts.revenue.*",
        "curated.customers.ssn ~ marts.revenue.*",
        "curated.orders.amount > marts.revenue.total",
        "curated.orders.customer_id ~ marts.revenue.*",
        "raw.orders.amount > curated.orders.amount",
        "raw.orders.status ~ curated.orders.amount",
    ]


def test_a_columns_lineage_ends_where_the_column_is_no_longer_read(member):
    assert arrows(member, f"lake.{RAW}", 'column: "id"') == [
        "clean > curated.orders",
        "raw.orders > clean",
    ]


@pytest.mark.parametrize(
    ("column", "reached"),
    [
        ("placed_at", {ORDERS: ["day"], REVENUE: ["day"]}),
        ("status", {ORDERS: ["amount"], REVENUE: ["total"]}),
        ("lines.sku", {ORDERS: ["lines.sku"]}),
        ("lines.quantity", {}),
    ],
)
def test_impact_follows_direct_and_indirect_transformations(member, column, reached):
    assert impact(member, f"lake.{RAW}", column) == reached


def test_a_dataset_level_entry_reaches_the_whole_output(member):
    assert impact(member, f"lake.{CUSTOMERS}", "ssn", "whole") == {REVENUE: True}
    assert impact(member, f"lake.{ORDERS}", "amount", "whole") == {REVENUE: False}
    assert verdicts(check(member, f"lake.{CUSTOMERS}", "DROP", "ssn")) == ([REVENUE, "sum"], [])
    assert check(member, f"lake.{CUSTOMERS}", "DROP", "Email")["safe"]


def test_a_hidden_table_or_column_is_in_no_mapping(user):
    assert mappings(user("analyst"), f"lake.{REVENUE}") == [
        "curated.customers.id ~ marts.revenue.*",
        "curated.orders.amount > marts.revenue.total",
        "curated.orders.customer_id ~ marts.revenue.*",
        "curated.orders.day > marts.revenue.day",
    ]
