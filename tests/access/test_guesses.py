"""Someone who posts lineage and reads it cannot tell a hidden table from a missing one."""

import json

import pytest

from tests.harness.columns import check, impact
from tests.harness.events import arrows, dataset, event, lineage, outside, resolve
from tests.harness.stores import stores_in_turn

SEEN = "lake.curated.orders"


def spellings(table):
    return [f"raw.{table}", f"RAW.{table.upper()}", dataset(f"wh/raw/{table}", "s3://lake")]


def view_after_guessing(start, new_store, role, table):
    """All that the guesser can read, in a store of its own. Only `raw.orders` exists."""
    gateway = start(store={"url": new_store()})
    gateway.admin.sync()
    gateway.admin.post(
        event("load", [outside("shop.orders")], ["raw.orders"]),
        event("clean", ["raw.orders"], ["curated.orders", "curated.customers"]),
    )
    guesser = gateway.user("analyst", role, groups=())
    guesser.post(
        event("probe", spellings(table), ["marts.revenue"]),
        event("write", ["curated.orders"], [f"raw.{table}"]),
        event("link", [dataset("curated.customers", symlink=f"raw.{table}")]),
    )
    graph = lineage(guesser, "lake.marts.revenue", "depth: null, maxNodes: 3")
    whole = "{ projectLineage { truncated nodes { key hops } edges { fromKey toKey } } }"
    return json.dumps(
        [
            graph,
            guesser.ask(whole),
            impact(guesser, SEEN),
            check(guesser, SEEN, "DROP"),
            guesser.table("lake.marts.revenue", "upstreamCount"),
            guesser.table("lake.curated.customers", "aliases { name }"),
            resolve(guesser, "hive://hms:9083", f"raw.{table}"),
            guesser.listed(),
        ]
    )


@stores_in_turn("role", ["ingester", "platform_admin"])
def test_a_right_guess_and_a_wrong_one_give_the_same_answers(start, new_store, role):
    right, wrong = (view_after_guessing(start, new_store, role, t) for t in ("orders", "nothing"))

    assert right == wrong


@pytest.mark.parametrize("role", ["ingester", "platform_admin"])
def test_only_a_poster_with_something_hidden_loses_the_restricted_nodes_and_is_told(gateway, role):
    gateway.admin.post(event("clean", ["raw.orders"], ["curated.orders"]))
    poster, reader = gateway.user("analyst", role, groups=()), gateway.user("bo", groups=["staff"])
    gateway.admin.sync()
    assert arrows(gateway.analyst, SEEN) == ["? > clean", "clean > curated.orders"]

    poster.post(event("sum", ["curated.orders"], ["marts.revenue"]))

    assert "? > clean" not in arrows(gateway.analyst, SEEN)
    assert "sum > marts.revenue" in arrows(poster, SEEN)
    checked = check(poster, "lake.marts.revenue", "DROP")
    assert (checked["safe"], checked["warnings"]) == (False, [{"source": "access"}])
    assert arrows(gateway.admin, SEEN) == arrows(reader, SEEN)
    assert check(gateway.admin, "lake.marts.revenue", "DROP")["safe"]
