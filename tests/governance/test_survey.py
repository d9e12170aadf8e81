"""The queue and the totals of all tables, which are kept up to date without scanning them."""

import random
import time

import pytest

from tests.governance.test_suggestions import SUMMARY, review
from tests.harness.columns import fed
from tests.harness.events import event, outside
from tests.harness.lakehouse import create_table, struct

TABLES = [f"marts.t{number}" for number in range(6)]
PAGE = """query($within: Ref, $after: String) {{ {}(within: $within, first: 2, after: $after) {{
    totalCount nodes {{ column {{ qualifiedName }} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
FIRST = "{ tagSuggestions(first: 2) { nodes { tag } } }"


def paged(client, field, within=None):
    found, after = [], None
    while True:
        page = client.ask(PAGE.format(field), within=within, after=after) or {"nodes": []}
        found += [node["column"]["qualifiedName"] for node in page["nodes"]]
        if not page.get("pageInfo", {}).get("hasNextPage"):
            assert page.get("totalCount", 0) == len(found)
            return found
        after = page["pageInfo"]["endCursor"]


def table_by_table(client, field):
    tables = sorted(["curated.customers", *TABLES])
    return [c for t in tables for c in paged(client, field, {"path": ["lake", *t.split(".")]})]


def random_copy(chance, hour):
    nested = {"fields": [{"name": "who", "type": "struct", "fields": [{"name": "phone"}]}]}
    origins = [("curated.customers", "ssn"), ("curated.customers", "address")]
    origins += [(outside("crm"), "email"), (outside("people", schema=nested), "who")]
    origins += [(each, column) for each in (*TABLES, outside("stage")) for column in "ab"]
    (origin, column), target = chance.choice(origins), chance.choice([*TABLES, outside("stage")])
    output = fed(target, (origin, column, chance.choice("ab")))
    return event(f"job{chance.randrange(9)}", [origin], [output], hour)


@pytest.mark.parametrize("seed", range(3))
def test_the_queue_and_totals_follow_each_write_as_single_tables_do(start, lake, seed):
    for table in TABLES:
        create_table(lake, table.replace(".", "/"), a="string", b="string")
    chance, gateway, writer = random.Random(seed), start(), start()
    writer.admin.sync()
    clients = gateway.admin, gateway.user("analyst", "steward", groups=())
    for step in range(6):
        writer.admin.post(*(random_copy(chance, 3 * step + n) for n in range(3)))
        review(writer.admin, f"lake.{chance.choice(TABLES)}.{chance.choice('ab')}", step % 2 == 0)
        if step == 3:
            create_table(lake, "marts/t0", a=struct(iban="string"), b="string")
            writer.admin.sync()
        for client in clients:
            suggested, rejected = (paged(client, it) for it in ("tagSuggestions", "tagRejections"))
            assert suggested == table_by_table(client, "tagSuggestions")
            assert rejected == table_by_table(client, "tagRejections")
            (summary,) = client.get("lake", SUMMARY, "Catalog")["classification"]
            assert summary["suggestedColumnCount"] == len(suggested)
            assert summary["rejectedColumnCount"] == len(rejected)


def test_a_first_page_asks_the_engine_about_no_more_tables_than_it_needs(start, lake, monkeypatch):
    for number in range(120):
        create_table(lake, f"marts/t{number}", **{"email" if number % 2 else "id": "string"})
    gateway = start()
    gateway.admin.sync()
    client, asked = gateway.installation.router.engines["lake"].client, []
    list_columns = client.list_known_columns
    monkeypatch.setattr(
        client, "list_known_columns", lambda who, it: asked.extend(it) or list_columns(who, it)
    )

    assert len(gateway.admin.ask(FIRST)["nodes"]) == 2
    assert 0 < len(asked) < 10


def test_a_total_is_kept_no_longer_than_what_the_caller_sees(start, lake):
    gateway = start(policy={"visibility_ttl_seconds": 0.3})
    gateway.admin.sync()
    steward, total = (
        gateway.user("analyst", "steward", groups=()),
        "{ tagSuggestions { totalCount } }",
    )
    assert steward.ask(total) == {"totalCount": 3}

    create_table(lake, "curated/customers", id="long", ssn="string")
    time.sleep(0.3)

    assert steward.ask(total) == {"totalCount": 0}
