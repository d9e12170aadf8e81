"""What was reported by mistake can be deleted, and stays deleted until something newer comes."""

from tests.harness.events import arrows, event, jobs, now, outside
from tests.harness.gateway import only_error
from tests.harness.renames import describe, description

ORDERS = "lake.curated.orders"
RESTORE = "mutation($urn: String!) { restoreEntity(input: {urn: $urn}) { entity { urn } } }"
REMOVE = "mutation($name: String!) { removeSource(input: {name: $name}) { __typename } }"
AUDIT = "{ auditLog { nodes { action before after } } }"


def urn_of(client, kind, name):
    query = "query($k: [EntityKind!]) { entities(kinds: $k) { nodes { name urn } } }"
    return next(n["urn"] for n in client.ask(query, k=[kind])["nodes"] if n["name"] == name)


def delete(client, kind, name):
    ref = {"urn": urn_of(client, kind, name)}
    return client.mutate("deleteEntity", ref, "urn")["urn"]


def run_count(client):
    return client.ask("{ runs { totalCount } }")["totalCount"]


def test_a_deleted_job_survives_a_replay_and_returns_with_a_newer_run(gateway):
    admin, test = gateway.admin, event("trial", ["raw.orders"], ["curated.orders"])
    admin.post(test)

    urn = delete(admin, "DATA_JOB", "trial")
    admin.post(test, event("trial", ["marts.revenue"], ["curated.orders"], hour=5))
    gateway.call(gateway.installation.store.write, gateway.installation.entity_resolver.rebuild)

    assert (jobs(admin), arrows(admin, ORDERS), admin.get({"urn": urn})) == ({}, [], None)
    assert admin.ask('{ search(text: "trial") { totalCount } }')["totalCount"] == 0
    assert run_count(admin) == 0
    admin.post(event("trial", ["raw.orders"], ["curated.orders"], run="new") | {"eventTime": now()})
    assert arrows(admin, ORDERS) == ["raw.orders > trial", "trial > curated.orders"]


def test_a_flow_takes_its_jobs_and_a_restore_brings_back_all_that_it_took(gateway):
    admin = gateway.admin
    admin.post(*(event(name, [], [outside(name)], parent="flow") for name in ("one", "two")))
    delete(admin, "DATA_JOB", "one")
    describe(admin, {"urn": urn_of(admin, "DATA_JOB", "two")}, "Kept")

    urn = delete(admin, "DATA_FLOW", "flow")
    assert admin.listed("DATA_FLOW", "DATA_JOB") == []
    admin.ask(RESTORE, urn=urn)

    assert admin.listed("DATA_FLOW") == ["etl.flow"]
    assert jobs(admin, "description") == {"two": {"name": "two", "description": "Kept"}}
    assert admin.error(RESTORE, urn=urn)["code"] == "NOT_FOUND"
    logged = [(n["action"], n["before"] or n["after"]) for n in admin.ask(AUDIT)["nodes"]]
    state = {"kind": "DATA_FLOW", "urn": urn}
    assert logged[1:] == [("ENTITY_DELETED", state), ("ENTITY_RESTORED", state)]


def test_a_new_job_brings_a_deleted_flow_back_without_its_old_jobs(gateway):
    admin = gateway.admin
    admin.post(event("one", [], [outside("a")], parent="flow"))
    delete(admin, "DATA_FLOW", "flow")

    admin.post(event("two", [], [outside("a")], parent="flow") | {"eventTime": now()})

    assert admin.listed("DATA_FLOW", "DATA_JOB", field="name") == ["two", "flow"]


def test_a_deleted_dataset_leaves_the_graph_and_an_engines_table_cannot(gateway):
    admin = gateway.admin
    admin.post(event("j", [outside("db.s.typo"), "raw.orders"], ["curated.orders"]))

    delete(admin, "DATASET", "typo")

    assert arrows(admin, ORDERS) == ["j > curated.orders", "raw.orders > j"]
    assert admin.get({"name": "db.s.typo"}) is None
    assert only_error(admin.mutation_reply("deleteEntity", ORDERS))["code"] == "CONFLICT"


def test_an_admin_learns_nothing_of_a_deleted_job_that_is_hidden_from_them(gateway):
    gateway.admin.post(event("load_raw_orders", [], ["raw.orders"]))
    urn = delete(gateway.admin, "DATA_JOB", "load_raw_orders")
    narrow = gateway.user("analyst", "platform_admin", groups=())

    assert narrow.ask(AUDIT)["nodes"][0]["before"] == {"kind": "DATA_JOB", "urn": None}
    assert narrow.error(RESTORE, urn=urn)["code"] == "NOT_FOUND"


def test_removing_posted_events_takes_their_jobs_runs_and_datasets(gateway):
    admin, other = gateway.admin, gateway.user("ada", "platform_admin", workspace="other")
    posted = event("j", [outside("db.s.a"), outside("db.s.b")], ["curated.orders"], parent="f")
    for client in (admin, other):
        client.post(posted)
    describe(admin, {"name": "db.s.a"}, "Mine")
    admin.mutate("addUpstreams", ORDERS, upstreams=[{"name": "db.s.b"}])

    admin.ask(REMOVE, name="openlineage")

    everything = admin.listed("DATASET", "DATA_JOB", "DATA_FLOW")
    assert [name for name in everything if not name.startswith("lake.")] == ["db.s.b"]
    assert (arrows(admin, ORDERS), run_count(admin)) == (["db.s.b > curated.orders"], 0)
    assert run_count(other) == 1
    for name in ("openlineage", "manual", ""):
        assert admin.error(REMOVE, name=name)["code"] == "NOT_FOUND"
    admin.post(posted)
    assert (list(jobs(admin)), description(admin, {"name": "db.s.a"})) == (["j"], "Mine")
