"""`node` fetches everything that has an id, and connections count what they page."""

import shutil

from graphql import GraphQLObjectType

from gateway.execution import SCHEMA
from tests.changes.conftest import receiver  # noqa: F401
from tests.changes.test_notices import SECRET
from tests.connections.managing import do
from tests.harness.discovery import define
from tests.harness.events import event, outside
from tests.harness.profiles import run_profile
from tests.monitors.asking import incidents, set_monitor

RAW = "lake.raw.orders"
NODES = "query($ids: [ID!]!) { nodes(ids: $ids) { __typename id } }"
# To count these, each item's visibility or the whole of a table's log would have to be read.
UNCOUNTED = {"ChangeConnection", "CommitConnection", "UnusedDatasetConnection"}


def test_every_id_is_a_nodes_and_every_connection_that_can_has_a_total():
    types = [t for t in SCHEMA._schema.type_map.values() if isinstance(t, GraphQLObjectType)]
    with_id = [t for t in types if "id" in t.fields and str(t.fields["id"].type) == "ID!"]
    connections = [t for t in types if "pageInfo" in t.fields]

    assert with_id and [t for t in with_id if "Node" not in map(str, t.interfaces)] == []
    assert {t.name for t in connections if "totalCount" not in t.fields} == UNCOUNTED


def test_node_fetches_each_kind_of_record_for_those_who_are_shown_it(start, receiver):  # noqa: F811
    hook = {"url": f"http://127.0.0.1:{receiver.server_port}", "secret": SECRET}
    gateway = start(webhooks={"chat": hook})
    admin, member = gateway.admin, gateway.member
    admin.post(event("load", outputs=["raw.orders"]), event("load", hour=1, kind="FAIL"))
    set_monitor(admin, RAW, enabled=True, maxAgeMinutes=600)
    request = do(member, "requestAccess", "request { id }", ref={"name": RAW}, reason="To see.")
    notice = admin.mutate("sendChangeNotice", RAW, "notice { id }", change="DROP")
    changes = admin.ask(f'{{ changes(ref: {{name: "{RAW}"}}) {{ nodes {{ id }} }} }}')["nodes"]
    made = {
        "AccessRequest": request["request"],
        "Change": changes[0],
        "ChangeNotice": notice["notice"],
        "Incident": incidents(admin)[0],
        "TableProfile": run_profile(admin, RAW),
    }
    defined = {"Domain": "domain", "GlossaryTerm": "term", "PropertyDefinition": "definition"}
    for name, field in defined.items():
        made[name] = define(admin, f"save{name}", f"{field} {{ id }}", name="One")[field]
        define(admin, f"save{name}", name="One", renameTo="Two")
    ids = [each["id"] for each in made.values()]

    def found(client):
        return [each["__typename"] for each in client.ask(NODES, ids=[*ids, "0" * 32]) if each]

    assert admin.ask(NODES, ids=ids) == [{"__typename": t, "id": made[t]["id"]} for t in made]
    assert found(member) == [name for name in made if name != "ChangeNotice"]
    assert found(gateway.analyst) == list(defined)
    assert found(gateway.user("ada", "platform_admin", workspace="red")) == []


def test_totals_count_all_pages_of_what_the_caller_is_shown(gateway, lake):
    def totals(client, field):
        query = f"""query($after: String) {{ {field}(first: 1, after: $after) {{
            totalCount pageInfo {{ hasNextPage endCursor }} nodes {{ __typename }} }} }}"""
        pages = [client.ask(query)]
        while pages[-1]["pageInfo"]["hasNextPage"]:
            pages.append(client.ask(query, after=pages[-1]["pageInfo"]["endCursor"]))
        count = sum(len(page["nodes"]) for page in pages)
        assert {page["totalCount"] for page in pages} == {count}, field
        return count

    admin, analyst, member = gateway.admin, gateway.analyst, gateway.member
    admin.sync()
    admin.post(event("j", [outside("a.b.c")], ["no.such"]))
    for table in (RAW, "lake.marts.revenue", "lake.curated.orders"):
        do(member, "requestAccess", ref={"name": table}, reason="To see.")
        admin.mutate("addTags", table, tags=["kept"])
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "USER", "name": "analyst"}])
    for profile in ("NATIVE", "DBT"):
        do(admin, "setModelProfile", profile=profile)

    assert [totals(each, "myAccessRequests") for each in (member, analyst)] == [3, 0]
    assert [totals(each, "accessRequests") for each in (admin, analyst)] == [3, 1]
    assert (totals(admin, "unmatchedNames"), totals(admin, "auditLog")) == (2, 2)
    for table in ("raw/orders", "curated/orders"):
        shutil.rmtree(lake / table)
    admin.sync()
    assert [totals(each, "leftBehind") for each in (admin, analyst)] == [2, 1]
