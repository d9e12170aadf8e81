"""A dbt project over the small lake, which a gateway has as its source `shop`."""

from tests.harness.events import METASTORE
from tests.sources.dbt_project import ephemeral, manifest, node, source

IN_LAKE = {"database": "lake"}
RAW = source("orders", **IN_LAKE)
PAID = ephemeral("paid", parents=[RAW], **IN_LAKE)
ORDERS = node(
    "orders",
    parents=[PAID],
    sql="""WITH paid AS (SELECT * FROM lake.raw.orders WHERE status = 'paid')
        SELECT id, amount, CAST(placed_at AS date) AS day FROM paid""",
    schema="curated",
    path="core/orders.sql",
    description="Paid orders.",
    tags=["core"],
    config={"materialized": "incremental", "meta": {"owner": "@sales"}},
    columns={"amount": {"name": "amount", "description": "With tax."}},
    **IN_LAKE,
)
REVENUE = node(
    "revenue",
    parents=[ORDERS],
    sql="SELECT day, sum(amount) AS total FROM lake.curated.orders GROUP BY day",
    schema="marts",
    path="marts/revenue.sql",
    **IN_LAKE,
)
BOARD = node(
    "board",
    "exposure",
    parents=[REVENUE],
    type="dashboard",
    url="https://bi.example.com/7",
    owner={"name": "finance"},
)
NODES = (RAW, PAID, ORDERS, REVENUE, BOARD)


def project(*changed, without=()):
    """Its manifest, with some nodes added, replaced or left out."""
    return manifest(
        *(each for each in NODES if each not in without), *changed, adapter_type="trino"
    )


def settings(file):
    return {"path": str(file), "namespace": METASTORE, "sync_interval_seconds": 0}
