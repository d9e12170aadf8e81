"""Leaks on a lake, whose grants show the analyst no `raw` schema and no `ssn` column."""

import json
import shutil

import pytest

from tests.harness.columns import fed
from tests.harness.command import invoke, running, write_config
from tests.harness.events import event, outside
from tests.harness.gateway import Client, ref
from tests.harness.lakehouse import create_table, settings, struct
from tests.harness.leaks import ACCEPT, REPORT, WITHDRAW, by_pair, ends, gaps, leak_report, pairs
from tests.harness.stores import only_on
from tests.services.iceberg_rest import RestCatalog

CUSTOMERS, CONTACTS = "curated.customers", "marts.contacts"
SSN, CODE = f"lake.{CUSTOMERS}.ssn", f"lake.{CONTACTS}.code"
LEAK = f"{CUSTOMERS}.ssn > {CONTACTS}.code"
AUDIT = "{ auditLog { nodes { actor action before after } } }"


def copying(job, origin, column, target, to, **more):
    return event(job, [origin], [fed(target, (origin, column, to))], **more)


def selecting(sql, hour=0):
    return event("fill", [CUSTOMERS], [CONTACTS], hour, sql={"query": sql})


@pytest.fixture
def lake(lake):
    columns = dict.fromkeys(("id", "code", "digest", "total"), "string")
    create_table(lake, "marts/contacts", **columns, box=struct(a="string", b="string"))
    return lake


@pytest.fixture
def admin(gateway):
    gateway.admin.sync()
    # Its token tells the gateway that the analyst is in no group.
    gateway.analyst.ask("{ viewer { username } }")
    return gateway.admin


def test_a_leak_has_its_path_through_other_systems_its_job_and_its_owners(admin):
    staged = outside("stage.people")
    admin.post(
        copying("export", CUSTOMERS, "ssn", staged, "number"),
        copying("load", staged, "number", CONTACTS, "code"),
    )
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "GROUP", "name": "bi"}])

    report = leak_report(admin, "analyst")

    (leak,) = report["nodes"]
    assert (pairs(report), report["isComplete"]) == ([LEAK], True)
    assert [(s["job"]["name"], s["column"]["qualifiedName"]) for s in leak["path"]] == [
        ("export", "stage.people.number"),
        ("load", CODE),
    ]
    assert (leak["job"], leak["owners"]) == ({"name": "load"}, [{"name": "bi"}])
    assert (leak["restriction"], leak["doubt"], leak["hasRead"]) == ("COLUMN_DENIED", None, None)
    assert pairs(leak_report(admin, "mel", groups=["staff"])) == []


@only_on("sqlite")
def test_a_filter_a_join_and_another_field_of_a_struct_carry_nothing(admin):
    admin.post(
        selecting(f"""SELECT c.id, CASE WHEN c.ssn > '5' THEN 'x' END AS code FROM {CUSTOMERS} c
            JOIN {CUSTOMERS} o ON o.ssn = c.ssn WHERE c.ssn IS NOT NULL ORDER BY c.ssn"""),
        copying("pack", "raw.orders", "status", CONTACTS, "box.a"),
        copying("other", CONTACTS, "box.b", "marts.revenue", "day"),
        copying("same", CONTACTS, "box.a", "marts.revenue", "total"),
    )

    assert pairs(leak_report(admin, "analyst")) == [
        f"raw.orders.status > {CONTACTS}.box",
        "raw.orders.status > marts.revenue.total",
    ]


@only_on("sqlite")
def test_only_what_is_hashed_or_aggregated_on_every_path_is_weaker(admin):
    expected = {
        "to_hex(sha256(to_utf8(ssn)))": "HASHED",
        "count(DISTINCT ssn)": "AGGREGATED",
        "sum(length(md5(ssn)))": "AGGREGATED",
        "max(md5(ssn))": "HASHED",
        "max(ssn)": "COPIED",
        "array_agg(ssn)": "COPIED",
        "md5(ssn) || substr(ssn, 1, 3)": "COPIED",
        "md5(id) || ssn": "COPIED",
        "sum(ssn) OVER (ORDER BY id)": "COPIED",
        "ours.md5(ssn)": "COPIED",
        "'md5(' || ssn || ')'": "COPIED",
    }
    found = {}
    for hour, expression in enumerate(expected):
        inner = f"SELECT {expression} AS v FROM {CUSTOMERS} WHERE id > DATE '2020-01-01'"
        admin.post(selecting(f"WITH t AS ({inner}) SELECT v AS code FROM t LIMIT 5", hour))
        found[expression] = by_pair(leak_report(admin, "analyst"), "flow")[LEAK]

    assert found == expected


def test_governed_tags_come_first_then_plain_copies_and_pages_keep_that_order(admin):
    admin.post(
        selecting(f"SELECT count(ssn) AS total, md5(ssn) AS digest, ssn AS code FROM {CUSTOMERS}"),
        copying("a", "raw.orders", "id", "curated.orders", "id"),
        copying("b", "raw.orders", "status", "curated.orders", "status"),
    )
    admin.mutate("addTags", "lake.raw.orders.status", tags=["pii", "other"])
    in_order = {
        "raw.orders.status > curated.orders.status": ["PII"],
        LEAK: [],
        "raw.orders.id > curated.orders.id": [],
        f"{CUSTOMERS}.ssn > {CONTACTS}.digest": [],
        f"{CUSTOMERS}.ssn > {CONTACTS}.total": [],
    }

    paged, after = [], None
    for _ in range(3):
        page = leak_report(admin, "analyst", first=2, after=after)
        paged, after = paged + list(by_pair(page, "tags").items()), page["pageInfo"]["endCursor"]

    assert (paged, page["totalCount"]) == (list(in_order.items()), 5)
    # The later pages came from the first one's report.
    assert [entry["action"] for entry in admin.ask(AUDIT)["nodes"]] == ["LEAKS_CHECKED"]
    assert len(pairs(leak_report(admin, "analyst", within=ref("lake.raw")))) == 2
    assert leak_report(admin, "analyst", within=ref("lake.none")) is None


def test_a_users_groups_are_those_of_their_latest_token_or_else_it_cannot_tell(start, lake):
    grants = [*settings(lake)["grants"], {"groups": ["bi"], "tables": ["marts.*"]}]
    gateway = start({"grants": grants})
    gateway.admin.post(copying("j", CUSTOMERS, "ssn", CONTACTS, "code"))

    unknown = leak_report(gateway.admin, "bea")
    assert (gaps(unknown), unknown["isComplete"]) == ({"GROUPS_UNKNOWN": ["lake"]}, False)
    assert pairs(leak_report(gateway.admin, "bea", groups=["bi"])) == [LEAK]
    assert gaps(leak_report(gateway.admin, "bea", groups=["bl"])) == {"NO_ACCESS": []}

    for groups in (["staff"], ["bi"]):
        gateway.user("bea", groups=groups).ask("{ viewer { username } }")
        gateway.call(gateway.installation.services.workspaces.people.save)
    report = leak_report(start({"grants": grants}).admin, "bea")
    assert (pairs(report), report["user"]["groups"]) == ([LEAK], ["bi"])


@only_on("sqlite")
def test_missing_lineage_and_a_broken_table_are_never_an_all_clear(admin, lake):
    assert gaps(leak_report(admin, "analyst")) == {"NO_LINEAGE": []}

    admin.post(event("blind", [CUSTOMERS], [outside("a.b")]))
    assert leak_report(admin, "analyst")["isComplete"]

    admin.post(copying("back", outside("a.b"), "x", CONTACTS, "id"))
    report = leak_report(admin, "analyst")
    assert (pairs(report), report["isComplete"]) == ([], False)
    assert gaps(report) == {"NO_COLUMN_LINEAGE": [f"lake.{CUSTOMERS} > a.b"]}

    admin.post(copying("blind", CUSTOMERS, "ssn", CONTACTS, "code", hour=1))
    assert pairs(leak_report(admin, "analyst")) == [LEAK]
    (log,) = (lake / "marts/contacts/_delta_log").glob("*.json")
    log.write_text("{")
    assert gaps(leak_report(admin, "analyst")) == {"UNAVAILABLE": [f"lake.{CONTACTS}"]}
    shutil.rmtree(lake)
    assert "UNAVAILABLE" in gaps(leak_report(admin, "analyst"))


def test_a_leak_in_a_catalog_that_serves_only_metadata_is_not_called_confirmed(launch):
    grants = [
        {"groups": ["staff"], "tables": ["*"]},
        {"users": ["analyst"], "tables": ["shop.recent"]},
    ]
    with RestCatalog() as server:
        admin = launch(
            engines={"ice": {"kind": "iceberg", "url": server.url, "grants": grants}}
        ).admin
        admin.sync()
        report = leak_report(admin, "analyst", groups=[])

    assert "metadata only" in by_pair(report, "doubt", "ice.shop.")["orders.id > recent.id"]


def test_an_accepted_leak_is_logged_and_returns_when_it_keeps_more_or_is_withdrawn(gateway, admin):
    steward, leak = gateway.user("sam", "steward"), ends(SSN, CODE, user="analyst")
    admin.post(selecting(f"SELECT md5(ssn) AS code FROM {CUSTOMERS}"))
    steward.ask(ACCEPT, i=leak | {"reason": " Only a hash. "})

    report = leak_report(admin, "analyst")
    assert (pairs(report), report["acceptedCount"]) == ([], 1)
    (shown,) = leak_report(admin, "analyst", includeAccepted=True)["nodes"]
    assert (shown["acceptance"]["actor"], shown["acceptance"]["reason"]) == ("sam", "Only a hash.")

    admin.post(selecting(f"SELECT ssn AS code FROM {CUSTOMERS}", hour=1))
    assert pairs(leak_report(admin, "analyst")) == [LEAK]
    steward.ask(ACCEPT, i=leak | {"reason": "Needed."})
    assert pairs(leak_report(admin, "analyst")) == []
    assert steward.error(WITHDRAW, i=ends(SSN, CODE))["code"] == "NOT_FOUND"
    steward.ask(WITHDRAW, i=leak)
    assert pairs(leak_report(admin, "analyst")) == [LEAK]

    def logged(client, action):
        return [entry for entry in client.ask(AUDIT)["nodes"] if entry["action"] == action]

    changes = logged(admin, "LEAK_ACCEPTANCE_CHANGED")
    assert [(e["actor"], e["after"] and e["after"]["reason"]) for e in changes] == [
        ("sam", "Only a hash."),
        ("sam", "Needed."),
        ("sam", None),
    ]
    assert [(e["actor"], e["after"]["user"]) for e in logged(admin, "LEAKS_CHECKED")] == [
        ("ada", "analyst")
    ] * 5
    blind = logged(gateway.user("analyst", "platform_admin", groups=()), "LEAK_ACCEPTANCE_CHANGED")
    assert len(blind) == 3
    assert not any(word in json.dumps(blind) for word in ("ssn", "hash", "Needed"))


@only_on("sqlite")
def test_accepting_a_whole_schema_leaves_tagged_and_singled_out_columns_open(gateway, admin):
    admin.post(
        copying("a", "raw.orders", "id", "curated.orders", "id"),
        copying("b", "raw.orders", "status", "curated.orders", "status"),
        copying("c", CUSTOMERS, "ssn", CONTACTS, "code"),
    )
    admin.mutate("addTags", "lake.raw.orders.status", tags=["PII"])
    admin.ask(ACCEPT, i=ends("lake.raw", "lake.curated", user="another", reason="Theirs."))
    assert leak_report(admin, "analyst")["acceptedCount"] == 0

    for origin in ("lake.raw", "lake.curated"):
        admin.ask(ACCEPT, i=ends(origin, "lake", reason="Published."))

    assert pairs(leak_report(admin, "analyst")) == [
        LEAK,
        "raw.orders.status > curated.orders.status",
    ]
    partly_blind = gateway.user("analyst", "steward", groups=())
    for origin in ("lake", "lake.curated", f"lake.{CUSTOMERS}"):
        error = partly_blind.error(ACCEPT, i=ends(origin, "lake.marts", reason="r"))
        assert error["code"] == "FORBIDDEN"


@only_on("sqlite")
def test_only_a_steward_may_ask_or_accept_and_bad_input_is_named(gateway, admin):
    admin.post(copying("j", CUSTOMERS, "ssn", CONTACTS, "code"))
    good = ends(SSN, CODE, reason="r")

    for query, given in (
        (REPORT, {"user": "mel"}),
        (ACCEPT, {"i": good}),
        (WITHDRAW, {"i": ends(SSN, CODE)}),
    ):
        assert gateway.member.error(query, **given)["code"] == "FORBIDDEN"
    assert (
        gateway.user("analyst", "steward", groups=()).error(ACCEPT, i=good)["code"] == "NOT_FOUND"
    )
    for field, given in (
        ("reason", good | {"reason": " "}),
        ("user", good | {"user": "a\nb"}),
        ("copy", ends(CODE, SSN, reason="r")),
        ("copy", ends(SSN, f"lake.{CONTACTS}.box.a", reason="r")),
    ):
        assert admin.error(ACCEPT, i=given)["inputPath"] == ["input", field]
    for field, value in (
        ("user", " analyst"),
        ("groups", [""]),
        ("within", ref(SSN)),
        ("after", "x"),
    ):
        assert admin.error(REPORT, **{"user": "analyst", field: value})["inputPath"] == [field]


@only_on("sqlite")
def test_the_engine_is_asked_about_the_copies_and_not_about_each_table(gateway, admin, lake):
    for number in range(20):
        create_table(lake, f"marts/t{number}")
    admin.sync()
    chain = [copying(f"j{n}", f"marts.t{n}", "id", f"marts.t{n + 1}", "id") for n in range(19)]
    admin.post(*chain, copying("j", CUSTOMERS, "ssn", CONTACTS, "code"))
    leak_report(admin, "analyst")
    calls = gateway.record_engine_calls()

    assert pairs(leak_report(admin, "analyst")) == [LEAK]
    assert sorted(calls) == ["check_read", "list_catalogs", "list_tables", "list_tables"]


def test_the_command_is_a_gate_on_the_store_and_on_a_server(lake, tmp_path, monkeypatch):
    config = write_config(tmp_path, engines={"lake": settings(lake)})
    events = [
        copying("fill\x1b[2J", CUSTOMERS, "ssn", CONTACTS, "code"),
        copying("again", CONTACTS, "code", "marts.revenue", "day"),
        event("blind", ["raw.orders"], ["curated.orders"]),
    ]
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    invoke("sync", "--config", config)
    invoke("ingest", "openlineage", file, "--config", config)

    def leaks(*arguments):
        return invoke("leaks", *arguments, "--config", config, "--user", "sam", "--group", "staff")

    monkeypatch.setattr("gateway.cli.leaks.PAGE_SIZE", 1)
    analyst = ("analyst", "--their-group", "")
    status, printed = leaks(*analyst)
    assert (status, leaks(*analyst, "--fail")[0]) == (0, 1)
    assert f"{CODE} is copied from {SSN} (denied)" in printed and "\x1b" not in printed
    assert "Not checked (lake.raw.orders > lake.curated.orders)" in printed
    status, printed = leaks("stranger", "--fail", "--allow-maybe")
    assert (status, printed.startswith("stranger: cannot tell")) == (2, True)
    assert leaks(*analyst, "--within", "lake.none")[0] == 2

    token = invoke(
        "token", "sam", "--role", "platform_admin", "--group", "staff", "--config", config
    )[1]
    monkeypatch.setenv("LAKEGRAPH_TOKEN", token)
    with running(tmp_path, "serve") as server:
        sam = Client(server.http, token.strip())
        # One report served all the pages of each command.
        assert len(sam.ask(AUDIT)["nodes"]) == 3
        for copy in (CODE, "lake.marts.revenue.day"):
            sam.ask(ACCEPT, i=ends(SSN, copy, reason=copy))
        remote = ("leaks", *analyst, "--url", server.url, "--fail")
        assert [invoke(*remote, *more)[0] for more in ((), ["--allow-maybe"])] == [2, 0]
        (report,) = json.loads(invoke(*remote, "--accepted", "--json")[1])
    assert [leak["acceptance"]["reason"] for leak in report["leaks"]] == [
        CODE,
        "lake.marts.revenue.day",
    ]
