"""`lakegraph.client`, against a gateway in this process."""

import socket
import subprocess
import sys
from datetime import UTC, datetime
from graphlib import CycleError
from unittest import mock

import httpx
import pytest

from lakegraph import client as api
from lakegraph.client import Client, IncompleteResult, Owner
from lakegraph.client.errors import error_from
from lakegraph.model.errors import DependencyUnavailable, ErrorCode
from tests.clients.conftest import URL, client_of
from tests.harness import lakehouse
from tests.harness.events import event, outside

# An answer that is complete must not warn.
pytestmark = pytest.mark.filterwarnings("error::lakegraph.client.IncompleteResult")
RAW, CURATED, REVENUE = "lake.raw.orders", "lake.curated.orders", "lake.marts.revenue"
FILE = "out/revenue.csv"


def names(nodes):
    return [node.name for node in nodes]


def test_it_imports_nothing_of_the_server():
    ours = (
        "[m for m in sys.modules if m.startswith(('lakegraph.', 'gateway', 'pydantic', 'graphql'))]"
    )
    program = f"import sys, lakegraph.client; print(*{ours})"

    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert loaded and [name for name in loaded if not name.startswith("lakegraph.client")] == []


def test_lists_are_paged_as_they_are_read(gateway):
    client = client_of(gateway.member, page_size=2)
    hits, orders = client.search(kinds="dataset", within="lake"), client.dataset(CURATED)

    with mock.patch.object(gateway.http, "post", wraps=gateway.http.post) as post:
        assert len(hits.first(3)) == 3 and post.call_count == 2

    every = sorted(hit.entity.qualified_name for hit in hits)
    assert every == ["lake.curated.customers", CURATED, REVENUE, RAW]
    assert (hits.count(), hits.first(0), orders.columns().count()) == (4, [], 7)
    assert [column.name for column in orders.columns()] == gateway.member.columns(CURATED)
    assert [each.path for each in orders.column("lines").fields()] == [
        "lines.sku",
        "lines.quantity",
    ]
    assert orders.column("amount") == client.column(f"{CURATED}.amount") != orders
    assert client.search("ssn").first(1)[0].matched_columns == ("ssn",)


def test_lineage_of_a_dataset_and_of_a_column(gateway):
    client = client_of(gateway.member, page_size=1)
    orders = client.dataset(CURATED)

    assert (names(orders.upstream()), names(orders.downstream())) == ([RAW], [REVENUE, FILE])
    assert names(orders.downstream(1, jobs=True)) == ["etl.sum", REVENUE]
    assert names(orders.upstream()[0].entity.downstream(1)) == [CURATED]
    assert [(i.path[-1], i.columns, i.is_certain) for i in orders.column("amount").impact()] == [
        (REVENUE, ("total",), True),
        (FILE, (), False),
    ]
    (edge,) = orders.column("amount").lineage("upstream").edges
    assert [(m.source.name, m.from_column, m.to_column) for m in edge.columns] == [
        (RAW, "amount", "amount")
    ]
    assert (names(edge.jobs), edge.target.entity) == (["etl.clean"], orders)
    check = orders.column("amount").check_change("drop")
    assert not check.is_safe and REVENUE in names(each.node for each in check.breaks)
    assert orders.column("amount").check_change("retype", new_type="decimal(20,2)").is_safe
    (restricted,) = client_of(gateway.analyst).dataset(CURATED).upstream()
    assert (restricted.entity, restricted.label) == (None, "restricted dataset")
    with pytest.raises(api.Unsupported):
        client.entity("lake.raw").upstream()


def test_the_dag_is_sorted_and_drawn_with_names_as_text(gateway):
    awkward = 'db.s.x"] --> y[<b>&#;'
    gateway.admin.post(event("again", ["curated.orders"], ["curated.orders"]))
    gateway.admin.post(event("first", [outside(awkward)], ["raw.orders"]))
    client = client_of(gateway.member)

    dag = client.dag()

    assert names(dag.in_order())[1:] == [RAW, CURATED, REVENUE, FILE]
    drawn = dag.to_mermaid()
    assert drawn.count("-->") == len(dag.edges) and drawn.count('"') == 2 * len(dag.nodes)
    assert "<" not in drawn
    gateway.admin.post(event("back", ["marts.revenue"], ["raw.orders"]))
    with pytest.raises(CycleError):
        client.dag().in_order()


def test_each_edit_returns_the_entity_as_it_now_is(gateway):
    client, soon = client_of(gateway.admin), datetime(2099, 1, 1, tzinfo=UTC)
    client.query("""mutation { saveGlossaryTerm(input: {name: "Order"}) { __typename }
        saveDomain(input: {name: "Sales"}) { __typename }
        savePropertyDefinition(input: {name: "tier", type: TEXT}) { __typename } }""")
    before = client.dataset(RAW)

    table = before.set_description("New", expected=before.description).add_tags("a", "b")
    table = table.remove_tags("a").add_owners("ann", "@sales").remove_owners(Owner("ann"))
    table = table.add_terms("Order").set_domain("Sales").set_properties({"tier": "gold"})
    table = table.certify("Checked")

    assert (table.description, table.tags, before.tags) == ("New", ("b",), ())
    assert (table.owners, table.terms, table.domain) == (
        (Owner("sales", "GROUP"),),
        ("Order",),
        "Sales",
    )
    assert (table.properties, table.certification.note) == ({"tier": ("gold",)}, "Checked")
    assert [hit.entity for hit in client.search(owners="@sales", certified=True)] == [table]
    column = table.column("id").add_tags("key")
    assert (column.tags, column.effective_owners) == (("key",), table.owners)
    table = table.withdraw_certification().deprecate(replacement=CURATED, removal_at=soon)
    assert (table.deprecation.replacement, table.deprecation.removal_at) == (CURATED, soon)
    table = table.withdraw_deprecation().remove_terms("Order").set_properties({"tier": None})
    assert (table.certification, table.deprecation, table.terms, table.properties) == (
        None,
        None,
        (),
        {},
    )
    with pytest.raises(api.Conflict):
        table.set_description("Newer", expected=before.description)
    with pytest.raises(api.NotFound, match=r"called 'lake\.no\.such'"):
        table.add_upstreams("lake.curated.customers", "lake.no.such")
    (added,) = table.upstream()
    assert table.remove_upstreams(added.entity).upstream() == []


def test_failures_are_exceptions_with_the_servers_code(gateway):
    gateway.admin.post(event("j", [outside("raw.orders")]))
    member = client_of(gateway.member)

    for name in (RAW, "lake.raw.nothing", "lake.curated.customers.ssn"):
        with pytest.raises(api.NotFound):
            client_of(gateway.analyst).entity(name)
    with pytest.raises(api.NotFound):
        member.search(within="lake.rwa")
    with pytest.raises(api.BadInput, match="is a SCHEMA, not a dataset"):
        member.dataset("lake.raw")
    with pytest.raises(api.BadInput) as ambiguous:
        member.dataset("raw.orders")
    with pytest.raises(api.Forbidden) as denied:
        member.dataset(RAW).add_tags("t")
    with pytest.raises(api.Unauthenticated):
        Client(URL, "wrong", http=gateway.http).entity(RAW)

    assert {member.dataset(urn).platform for urn in ambiguous.value.candidates} == {
        "delta-lake",
        "postgres",
    }
    assert (denied.value.code, denied.value.retryable, len(denied.value.request_id)) == (
        "FORBIDDEN",
        False,
        32,
    )
    for code in ErrorCode:
        assert type(error_from({"message": "", "extensions": {"code": code}})).code == code
    assert error_from({"message": "", "extensions": {"code": "NEWER"}}).code == "NEWER"


def test_what_is_no_gateway_is_unreachable_and_a_token_is_never_sent_in_clear():
    proxy = httpx.MockTransport(lambda _: httpx.Response(502, json={"message": "Bad gateway"}))
    with pytest.raises(api.Unreachable, match="HTTP 502"):
        Client(URL, "t", http=httpx.Client(transport=proxy)).entity(RAW)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{dead.getsockname()[1]}"
        with Client(address, "t") as client, pytest.raises(api.Unreachable):
            client.entity(RAW)
    for url, token in (
        ("http://lakegraph.test", "t"),
        ("lakegraph.test", "t"),
        (URL, "a\nb"),
        (URL, None),
        (None, "t"),
    ):
        with pytest.raises(api.BadInput):
            Client(url, token)


def test_an_answer_that_is_cut_short_or_lacks_an_engine_warns(start, lake):
    other = {"kind": "lake", "path": lake, "sync_interval_seconds": 0}
    gateway = start(
        engines={"lake": lakehouse.settings(lake), "other": other}, limits={"impact_nodes": 2}
    )
    client, engine = (
        client_of(gateway.member, page_size=1),
        gateway.installation.router.engines["other"],
    )
    down = mock.AsyncMock(side_effect=DependencyUnavailable("other", "No answer."))

    with mock.patch.object(engine.client, "list_catalogs", down):
        hits = client.search("orders")
        with pytest.warns(IncompleteResult, match="did not answer") as warned:
            assert len(list(hits)) == 2
    with pytest.warns(IncompleteResult, match="cut short"):
        assert len(client.dataset(RAW).downstream(max_nodes=2)) < 3
    with pytest.warns(IncompleteResult, match="left out"):
        list(client.dataset(RAW).impact())

    assert hits.warnings == [str(each.message) for each in warned] and len(warned) == 1
    assert warned[0].filename == __file__


def test_raw_queries_raise_or_keep_partial_data_and_are_paged(gateway):
    client = client_of(gateway.member, page_size=1)
    partly = "{ viewer { username } auditLog { nodes { action } } }"
    paged = """query($first: Int, $after: String, $c: String!) { catalog(name: $c) {
        schemas(first: $first, after: $after) {
            nodes { name } pageInfo { hasNextPage endCursor } } } }"""

    reply = client.execute(partly)

    assert (reply.data["viewer"], [e.code for e in reply.errors]) == (
        {"username": "mel"},
        ["FORBIDDEN"],
    )
    with pytest.raises(api.Forbidden):
        client.query(partly)
    schemas = client.paginate(paged, "catalog.schemas", {"c": "lake"})
    assert ([each["name"] for each in schemas], schemas.count()) == (["curated", "marts", "raw"], 3)
    stuck = paged.replace(", $after: String", "").replace(", after: $after", "")
    with pytest.raises(api.BadInput, match="do not advance"):
        list(client.paginate(stuck, "catalog.schemas", {"c": "lake"}))
    with pytest.raises(api.NotFound):
        list(client.paginate(paged, "catalog.schemas", {"c": "none"}))


def test_a_rate_limit_is_waited_out_unless_that_takes_too_long(launch):
    gateway, viewer = launch(limits={"requests_per_minute": 1}), "{ viewer { username } }"
    client_of(gateway.member).query(viewer)

    def time_passes(_):
        gateway.installation.rates._full_at.clear()

    with pytest.raises(api.RateLimited):
        client_of(gateway.member, timeout=5).query(viewer)
    with mock.patch("lakegraph.client.transport.time.sleep", side_effect=time_passes) as sleep:
        assert client_of(gateway.member).query(viewer) == {"viewer": {"username": "mel"}}
    assert any(5 < call.args[0] <= 60 for call in sleep.call_args_list)
