"""The lineage that a real Trino's view definitions give."""

import json
from datetime import UTC, datetime

import pytest
from trino.exceptions import TrinoUserError

from tests.harness.columns import EDGES, check, impact, mappings, verdicts
from tests.harness.events import arrows, lineage
from tests.harness.gateway import only_error
from tests.services.warehouse import ONLY_DELTA

ORDERS, CUSTOMERS = "delta.curated.orders", "delta.curated.customers"
UPSTREAM = "direction: UPSTREAM, depth: null"


@pytest.fixture
def create_view(trino, scratch):
    def create(name, query):
        view = f"delta.{scratch.name}.{name}"
        trino.run(f"CREATE OR REPLACE VIEW {view} AS {query}")
        return view

    return create


@pytest.fixture
def show_scratch_to_some(scratch, table_rule):
    return lambda: table_rule(
        {"user": "some", "schema": scratch.name, "privileges": ["SELECT"]},
        "SHOW SCHEMAS FROM delta",
    )


def synced(gateway):
    admin = gateway.user("everything", "platform_admin")
    assert [each["state"] for each in admin.sync()] == ["SUCCEEDED"]
    return admin


def as_of_now():
    return f'{UPSTREAM}, asOf: "{datetime.now(UTC).isoformat()}"'


def test_a_views_definition_gives_its_edges_and_their_columns(start, new_store, create_view):
    copy = create_view("copy", f"SELECT * FROM {ORDERS}")
    joined = create_view(
        "joined",
        f"""SELECT name AS customer, amount * 2 AS doubled
            FROM {copy} o JOIN {CUSTOMERS} c ON c.id = o.id WHERE ssn <> ''""",
    )
    admin = synced(start(ONLY_DELTA, store={"url": new_store()}))
    edges = admin.table(joined, "lineage { edges { kind sources confidence columnsComplete } }")[
        "lineage"
    ]["edges"]

    parsed = {"kind": "DERIVES", "sources": ["views"], "confidence": "PARSED"}
    assert edges == [parsed | {"columnsComplete": True}] * 3
    assert mappings(admin, joined) == sorted(
        [
            f"{ORDERS}.id > {copy}.id",
            f"{ORDERS}.amount > {copy}.amount",
            f"{copy}.amount > {joined}.doubled",
            f"{copy}.id ~ {joined}.*",
            f"{CUSTOMERS}.name > {joined}.customer",
            f"{CUSTOMERS}.id ~ {joined}.*",
            f"{CUSTOMERS}.ssn ~ {joined}.*",
        ]
    )
    assert impact(admin, ORDERS, "amount") == {copy: ["amount"], joined: ["doubled"]}
    assert impact(admin, CUSTOMERS, "ssn", "whole") == {joined: True}


def test_a_view_of_nested_fields_maps_each_field(start, create_view):
    view = create_view(
        "places",
        """SELECT o.ship_to."post code" AS zip, line.sku
           FROM delta.raw.orders o CROSS JOIN UNNEST(o.lines) AS line (sku, quantity)""",
    )
    admin = synced(start(ONLY_DELTA))

    assert [each for each in mappings(admin, view) if " > " in each] == [
        f"delta.raw.orders.lines.sku > {view}.sku",
        f'delta.raw.orders.ship_to."post code" > {view}.zip',
    ]
    assert view not in impact(admin, "delta.raw.orders", "ship_to.city")


def test_a_short_name_is_a_table_of_the_views_own_schema(start, trino, scratch):
    for statement in ("CREATE TABLE t (id bigint)", "CREATE VIEW v AS SELECT * FROM t"):
        trino.run(statement, catalog="delta", schema=scratch.name)
    table, view = (f"delta.{scratch.name}.{name}" for name in "tv")

    assert mappings(start(ONLY_DELTA).user("everything"), view) == [f"{table}.id > {view}.id"]


def test_a_view_may_break_with_each_table_that_its_short_name_could_mean(start, trino, scratch):
    view = f"delta.{scratch.name}.v"
    trino.run(f"CREATE VIEW {view} AS SELECT id FROM orders", catalog="delta", schema="raw")
    admin = synced(start(ONLY_DELTA))

    assert check(admin, "delta.raw.orders", "DROP")["untraced"] == [
        {"source": "views", "place": view}
    ]
    assert check(admin, CUSTOMERS, "DROP")["untraced"] == []


def test_a_view_that_cannot_be_parsed_has_edges_without_columns(start, create_view):
    view = create_view("changing", f"SELECT id FROM {ORDERS}")
    gateway = start(ONLY_DELTA, limits={"parse_seconds": 1e-9})
    synced(gateway)
    create_view("changing", f"SELECT id FROM {CUSTOMERS}")
    admin = synced(gateway)

    assert arrows(admin, view) == [f"{CUSTOMERS} > {view}"]
    assert verdicts(check(admin, CUSTOMERS, "DROP", "name")) == ([], [view])


def test_a_materialized_view_has_lineage_too(start):
    everything = start().user("everything")

    assert arrows(everything, "iceberg.curated.event_counts") == [
        "iceberg.curated.events > iceberg.curated.event_counts"
    ]


@pytest.mark.parametrize("is_synced", [True, False])
def test_a_view_made_a_moment_ago_has_its_lineage(start, trino, scratch, create_view, is_synced):
    gateway = start(ONLY_DELTA, policy={"visibility_ttl_seconds": 0})
    if is_synced:
        synced(gateway)
    table = f"delta.{scratch.name}.fresh"
    trino.run(f"CREATE TABLE {table} (id bigint, note varchar)")
    inner = create_view("inner_view", f"SELECT * FROM {ORDERS} JOIN {table} USING (id)")
    outer = create_view("outer_view", f"SELECT note FROM {inner}")

    assert mappings(gateway.user("everything"), outer, f'{UPSTREAM}, column: "note"') == sorted(
        [
            f"{ORDERS}.id ~ {inner}.*",
            f"{table}.id ~ {inner}.*",
            f"{table}.note > {inner}.note",
            f"{inner}.note > {outer}.note",
        ]
    )


def test_a_chain_of_new_views_across_schemas_is_followed_to_its_end(start, create_view):
    view = create_view("top", "SELECT * FROM delta.curated.payroll")

    assert mappings(start(ONLY_DELTA).user("everything"), view) == [
        f"delta.curated.payroll.id > {view}.id",
        "delta.finance.salaries.id > delta.curated.payroll.id",
    ]


def test_replacing_a_view_retires_its_old_edge_which_as_of_still_shows(
    start, new_store, create_view
):
    view = create_view("changing", f"SELECT id FROM {ORDERS}")
    gateway = start(ONLY_DELTA, store={"url": new_store()})
    synced(gateway)
    before = as_of_now()
    create_view("changing", f"SELECT id FROM {CUSTOMERS}")
    admin = synced(gateway)

    assert arrows(admin, view) == [f"{CUSTOMERS} > {view}"]
    assert view not in impact(admin, ORDERS)
    assert arrows(admin, view, before) == [f"{ORDERS} > {view}"]
    assert mappings(admin, view, before) == [f"{ORDERS}.id > {view}.id"]


def test_replacing_a_view_on_the_same_table_changes_only_its_columns(start, create_view):
    view = create_view("changing", f"SELECT id AS n FROM {ORDERS}")
    gateway = start(ONLY_DELTA)
    synced(gateway)
    before = as_of_now()
    create_view("changing", f"SELECT amount AS n FROM {ORDERS}")
    admin = synced(gateway)

    assert mappings(admin, view) == [f"{ORDERS}.amount > {view}.n"]
    assert mappings(admin, view, before) == [f"{ORDERS}.id > {view}.n"]


def test_a_dropped_view_loses_its_edges_and_regains_them_when_made_again(start, trino, create_view):
    view = create_view("passing", f"SELECT name FROM {CUSTOMERS}")
    gateway = start(ONLY_DELTA)
    assert verdicts(check(synced(gateway), CUSTOMERS, "DROP", "name")) == ([view], [])
    trino.run(f"DROP VIEW {view}")
    admin = synced(gateway)

    assert admin.get(view) is None
    assert arrows(admin, CUSTOMERS) == []
    assert verdicts(check(admin, CUSTOMERS, "DROP", "name")) == ([], [])

    create_view("passing", f"SELECT name FROM {CUSTOMERS}")
    assert mappings(synced(gateway), CUSTOMERS) == [f"{CUSTOMERS}.name > {view}.name"]


def test_a_view_whose_table_was_dropped_keeps_an_edge_from_no_entity(
    start, trino, scratch, create_view
):
    table = f"delta.{scratch.name}.base"
    trino.run(f"CREATE TABLE {table} (id bigint)")
    view = create_view("orphan", f"SELECT * FROM {table}")
    gateway = start(ONLY_DELTA)
    synced(gateway)
    trino.run(f"DROP TABLE {table}")
    synced(gateway)

    assert arrows(gateway.user("everything"), view) == [f"? > {view}"]


@pytest.mark.parametrize("catalogs", [["delta", "iceberg", "hive"], ["hive", "iceberg", "delta"]])
def test_a_view_on_a_shared_metastore_is_one_node(start, scratch, create_view, catalogs):
    create_view("reader", "SELECT * FROM iceberg.curated.big_orders")
    admin = synced(start({"metastores": [{"catalogs": catalogs}]}, limits={"engine_seconds": 120}))
    shared, reader = f"{catalogs[0]}.curated.big_orders", f"{catalogs[0]}.{scratch.name}.reader"

    for subject in (ORDERS, *(f"{catalog}.curated.big_orders" for catalog in catalogs)):
        assert arrows(admin, subject) == sorted([f"{ORDERS} > {shared}", f"{shared} > {reader}"])
    assert impact(admin, ORDERS, "id") == {shared: ["id"], reader: ["id"]}


def test_a_views_lineage_does_not_name_a_hidden_table(start):
    gateway = start(ONLY_DELTA)
    view = "delta.curated.payroll"
    assert arrows(synced(gateway), view) == [f"delta.finance.salaries > {view}"]
    some = gateway.user("some", "platform_admin")

    for arguments in (UPSTREAM, f'{UPSTREAM}, column: "id"'):
        graph = some.table(view, f"lineage({arguments}) {{ {EDGES} }}")["lineage"]
        assert arrows(some, view, arguments) == [f"? > {view}"]
        assert [(e["columns"], e["columnsComplete"]) for e in graph["edges"]] == [(None, None)]
        assert "salaries" not in json.dumps(graph)
    assert only_error(some.entity_reply(view, "viewDefinition", "Table"))["code"] == "FORBIDDEN"


def test_a_views_lineage_does_not_name_a_hidden_column(start, create_view, show_scratch_to_some):
    view = create_view("codes", f"SELECT name, ssn AS code FROM {CUSTOMERS} WHERE ssn <> ''")
    show_scratch_to_some()
    gateway = start(ONLY_DELTA)
    assert f"{CUSTOMERS}.ssn > {view}.code" in mappings(synced(gateway), view)
    some = gateway.user("some", "platform_admin")

    assert mappings(some, view) == [f"{CUSTOMERS}.name > {view}.name"]
    assert mappings(some, view, 'column: "code"') == []
    assert only_error(some.entity_reply(view, "viewDefinition", "Table"))["code"] == "FORBIDDEN"
    hidden, missing = (
        only_error(some.entity_reply(CUSTOMERS, f'impact(column: "{c}") {{ totalCount }}', "Table"))
        for c in ("ssn", "nil")
    )
    assert (hidden["code"], hidden["message"]) == ("NOT_FOUND", missing["message"])


def test_a_user_who_is_refused_show_create_view_still_gets_its_lineage(start, trino):
    view = "delta.curated.big_orders"
    with pytest.raises(TrinoUserError, match="PERMISSION_DENIED"):
        trino.run(f"SHOW CREATE VIEW {view}", "some")
    some = start({"service_token": trino.issuer.token("some")}).user("some")

    assert mappings(some, view) == [f"{ORDERS}.id > {view}.id"]
    assert [edge["sources"] for edge in lineage(some, view)["edges"]] == [["views"]]


def test_a_change_is_not_safe_while_the_engines_views_are_unread(start):
    checked = check(start(ONLY_DELTA).user("everything"), "delta.finance.salaries", "DROP")

    assert (checked["safe"], checked["warnings"]) == (False, [{"source": "warehouse"}])


def test_json_functions_keep_their_columns_as_trino_rewrites_them(start, create_view):
    calls = {
        "a": "json_value(name, 'lax $.a')",
        "b": "json_query(name, 'lax $.a')",
        "c": "json_exists(name, 'lax $.a')",
        "d": "json_object('k': name)",
        "e": "json_array(name)",
    }
    selected = ", ".join(f"{call} AS {name}" for name, call in calls.items())
    view = create_view("v", f"SELECT {selected} FROM {CUSTOMERS}")

    found = mappings(synced(start(ONLY_DELTA)), view)
    assert found == [f"{CUSTOMERS}.name > {view}.{name}" for name in calls]


def test_a_view_reads_the_table_behind_each_way_of_naming_one(start, trino, scratch, create_view):
    short = f"delta.{scratch.name}.short"
    trino.run(f"CREATE VIEW {short} AS SELECT id FROM customers", catalog="delta", schema="curated")
    history = create_view("history", 'SELECT version FROM delta.curated."customers$history"')
    argument = f"input => TABLE({CUSTOMERS}), columns => DESCRIPTOR(ssn)"
    function = create_view("function", f"SELECT * FROM TABLE(exclude_columns({argument}))")
    system = create_view("system", "SELECT node_id FROM system.runtime.nodes")
    admin = synced(start(ONLY_DELTA))

    for view in (short, history, function):
        assert arrows(admin, view, UPSTREAM) == [f"{CUSTOMERS} > {view}"]
    assert arrows(admin, system) == []
