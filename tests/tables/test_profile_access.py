"""Who may start a profile, who is shown it, its history and its schedule."""

import json
import shutil
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest
from sqlalchemy import select

from lakegraph.quality import schedule
from lakegraph.store import tables
from tests.access.edits import code_of
from tests.connections.conftest import shop  # noqa: F401
from tests.connections.managing import serve_directly
from tests.durability.test_retention import prune
from tests.harness.gateway import only_error
from tests.harness.profiles import ended_profile, profile, profiles, run_profile, start_profile
from tests.harness.renames import move
from tests.harness.stores import only_on
from tests.services.process import eventually
from tests.tables.conftest import LakeSite
from tests.tables.test_renames import move_folder
from tests.tables.test_runs import LONG_AGO, change

PEOPLE = "lake.curated.people"
ROWS = "SELECT * FROM (VALUES (1, 'ann', '078-05'), (2, 'bob', NULL)) AS t (id, name, ssn)"
PROBE = "SHOW SCHEMAS FROM delta"
SCHEDULE = "profileSchedule { schedule author columns maxRows }"


@pytest.fixture(autouse=True)
def _people(lake, monkeypatch):
    site = LakeSite(None, lake)
    site.schema = "curated"
    site.create("people", f"SELECT *, named_struct('city', name) AS home FROM ({ROWS})")
    monkeypatch.setattr(schedule, "POLL_SECONDS", 0.05)


def stored(gateway):
    query = select(tables.profiles.c.statistics)
    return gateway.call(gateway.installation.store.read, lambda db: db.scalars(query).all())


def scheduled_profile(gateway, client, table=PEOPLE):
    def ended():
        return [each for each in profiles(client, table) if each["status"] != "RUNNING"]

    before = len(ended())
    change(gateway, tables.profile_schedules, due_at=LONG_AGO)
    eventually(lambda: len(ended()) > before, 30)
    return profile(client, table, ended()[0]["id"])


def test_nothing_is_profiled_until_an_editor_asks_and_each_reader_gets_their_own_columns(gateway):
    admin, analyst = gateway.admin, gateway.analyst
    assert profile(admin, PEOPLE) is None
    assert code_of(gateway.member.mutation_reply("runProfile", PEOPLE)) == "FORBIDDEN"

    whole = run_profile(admin, PEOPLE)
    only_hidden = run_profile(admin, PEOPLE, columns=["ssn"])
    nested = run_profile(admin, PEOPLE, columns=["home.city"])

    assert list(profile(gateway.member, PEOPLE, whole["id"])["columns"]) == [*whole["columns"]]
    assert list(profile(analyst, PEOPLE, whole["id"])["columns"]) == ["id", "name", "home"]
    assert [each["id"] for each in profiles(analyst, PEOPLE)] == [nested["id"], whole["id"]]
    assert profile(analyst, PEOPLE, only_hidden["id"]) is None
    assert profile(gateway.user("eve", workspace="other"), PEOPLE) is None
    # A column has the latest profile that measured it.
    fields = "profile { max profile { id } }"
    assert [analyst.get(f"{PEOPLE}.{c}", fields, "Column") for c in ("id", "home.city")] == [
        {"profile": {"max": "2", "profile": {"id": whole["id"]}}},
        {"profile": {"max": "bob", "profile": {"id": nested["id"]}}},
    ]


@pytest.mark.parametrize("previews", ["masked", "on"])
@only_on("sqlite")
def test_a_classified_column_gives_only_counts_also_in_earlier_profiles(start, previews):
    gateway = start(policy={"previews": previews})
    admin = gateway.admin
    admin.mutate("addTags", f"{PEOPLE}.ssn", tags=["PII"])
    found = run_profile(admin, PEOPLE, columns=["name", "ssn"])["columns"]
    assert found["name"]["max"] == "bob"
    assert "078-05" not in json.dumps(stored(gateway))

    admin.mutate("addTags", f"{PEOPLE}.name", tags=["PII"])

    given = {
        path: {name: value for name, value in figures.items() if value is not None}
        for path, figures in profile(admin, PEOPLE)["columns"].items()
    }
    assert given == {
        "name": {"countsOnly": True, "nullCount": 0, "nullFraction": 0, "distinctCount": 2},
        "ssn": {"countsOnly": True, "nullCount": 1, "nullFraction": 0.5, "distinctCount": 1},
    }
    assert admin.get(f"{PEOPLE}.name", "profile { max }", "Column") == {"profile": {"max": None}}


@only_on("sqlite")
def test_with_previews_off_every_column_gives_only_counts(start):
    gateway = start(policy={"previews": "off"})

    found = run_profile(gateway.admin, PEOPLE)["columns"]

    assert {each["countsOnly"] for each in found.values()} == {True}
    assert "ann" not in json.dumps(stored(gateway))


@only_on("sqlite")
def test_bad_options_are_refused_before_anything_runs(start):
    gateway = start(limits={"profile_columns": 3, "profile_values": 100})
    steward = gateway.user("analyst", "steward", groups=())

    def refusal(mutation, client=steward, **given):
        error = only_error(client.mutation_reply(mutation, PEOPLE, **given))
        return error.get("inputPath", [None])[1:] or error["limit"]

    for mutation, more in (("runProfile", {}), ("setProfileSchedule", {"schedule": "0 6 * * *"})):
        assert refusal(mutation, columns=["id", "ssn"], **more) == ["columns", 1]
        assert refusal(mutation, columns=["id", "ID"], **more) == ["columns"]
        assert refusal(mutation, columns=[], **more) == ["columns"]
        assert refusal(mutation, samplePercent=0, **more) == ["samplePercent"]
        assert refusal(mutation, maxRows=0, **more) == ["maxRows"]
        assert refusal(mutation, maxRows=34, **more) == "profile_values"
        assert refusal(mutation, gateway.admin, **more) == "profile_columns"
    assert refusal("setProfileSchedule", schedule="daily") == ["schedule"]
    assert stored(gateway) == []


def test_history_is_bounded_and_goes_with_its_table(start, lake):
    gateway = start(limits={"kept_profiles": 2})
    admin = gateway.admin
    admin.sync()
    theirs = run_profile(gateway.user("sam", "steward"), PEOPLE, columns=["id"])["id"]
    ids = [run_profile(admin, PEOPLE, columns=["id"])["id"] for _ in range(3)]
    assert [each["id"] for each in profiles(admin, PEOPLE)] == [ids[2], ids[1], theirs]

    shutil.rmtree(lake / "curated/people")
    admin.sync()

    assert stored(gateway) == []


@only_on("sqlite")
def test_old_profiles_are_pruned_except_the_latest(gateway):
    _, latest = (run_profile(gateway.admin, PEOPLE, columns=["id"])["id"] for _ in range(2))
    change(gateway, tables.profiles, ended_at=LONG_AGO)

    assert prune(gateway, quality_days=1) == {"profiles": 1}
    assert [each["id"] for each in profiles(gateway.admin, PEOPLE)] == [latest]


def test_profiles_and_their_schedule_follow_a_renamed_table_and_column(on_lake):
    old, new = "lake.made.people", "lake.made.persons"
    on_lake.create("people", ROWS)
    admin = on_lake.start()
    admin.sync()
    run_profile(admin, old, columns=["id"])
    admin.mutate("setProfileSchedule", old, schedule="0 6 * * *", columns=["id"])

    move_folder(on_lake, "made/people", "made/persons")
    on_lake.replace("persons", ROWS.replace("(id,", "(key,"))
    admin.sync()
    assert move(admin, f"{new}.id", f"{new}.key") is None

    assert profile(admin, new)["columns"]["key"]["max"] == "2"
    assert list(scheduled_profile(on_lake.gateway, admin, new)["columns"]) == ["key"]


def test_an_engine_that_cannot_profile_says_so_at_once(launch, tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id integer)")
    engine = {"kind": "sqlite", "path": file, "grants": [{"users": ["ada"], "tables": ["*"]}]}
    admin = launch(engines={"shop": engine}).admin

    assert code_of(admin.mutation_reply("runProfile", "shop.main.orders")) == "UNSUPPORTED"


def test_a_schedule_runs_as_its_author_until_it_is_removed(gateway):
    admin, steward = gateway.admin, gateway.user("analyst", "steward", groups=())
    admin.mutate("setProfileSchedule", PEOPLE, schedule="0 6 * * *", columns=["ssn"])
    assert steward.table(PEOPLE, SCHEDULE) == {"profileSchedule": None}

    steward.mutate("setProfileSchedule", PEOPLE, schedule="0  7 * * *", maxRows=5)
    found = scheduled_profile(gateway, admin)

    assert admin.table(PEOPLE, SCHEDULE)["profileSchedule"] == {
        "schedule": "0 7 * * *",
        "author": "analyst",
        "columns": None,
        "maxRows": 5,
    }
    assert (found["trigger"], found["ranAs"], found["rowCount"]) == ("SCHEDULE", "analyst", 2)
    assert list(found["columns"]) == ["id", "name", "home"]
    admin.mutate("setProfileSchedule", PEOPLE)
    assert admin.table(PEOPLE, SCHEDULE) == {"profileSchedule": None}


@only_on("sqlite")
def test_a_profile_whose_process_was_killed_becomes_errored(gateway):
    id_ = run_profile(gateway.admin, PEOPLE)["id"]
    left = {"status": "RUNNING", "ended_at": None, "deadline_at": LONG_AGO, "columns": []}

    change(gateway, tables.profiles, **left)

    found = ended_profile(gateway.admin, PEOPLE, id_)
    assert (found["status"], found["message"]) == (
        "ERRORED",
        "The gateway stopped before it ended.",
    )
    assert profile(gateway.admin, PEOPLE) is None
    assert profiles(gateway.member, PEOPLE) == []


def test_on_trino_no_figure_shows_past_a_mask_or_a_row_filter(on_trino, trino, table_rule):
    masked, filtered = (on_trino.create(name, ROWS) for name in ("masked", "filtered"))
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT"]}
    hiding = [{"name": "name", "mask": "'***'"}, {"name": "ssn", "allow": False}]
    table_rule(rule | {"table": "filtered", "filter": "id = 1"}, PROBE, rule | {"columns": hiding})
    admin = on_trino.start({"quality_user": "everything"})
    some, alike = on_trino.user("some", "steward"), on_trino.user("keeper")

    some.mutate("setProfileSchedule", masked, schedule="0 6 * * *")
    true = scheduled_profile(on_trino.gateway, admin, masked)
    assert (true["ranAs"], true["columns"]["name"]["max"]) == ("everything", "bob")
    assert profile(alike, masked) == true
    assert list(profile(some, masked)["columns"]) == ["id"]
    run_profile(admin, filtered)
    assert profiles(some, filtered) == []

    # Their own profiles are of their own values, and speak for nobody else's.
    assert run_profile(some, masked)["columns"]["name"]["max"] == "***"
    assert list(profile(alike, masked)["columns"]) == ["id"]
    assert run_profile(some, filtered)["rowCount"] == 1
    assert [each["rowCount"] for each in profiles(alike, filtered)] == [2]


def test_on_trino_cancelling_a_profile_ends_its_one_statement(on_trino, slow):
    view, count_running = slow
    admin = on_trino.start()
    admin.headers["X-Request-Id"] = "profiling"
    id_ = start_profile(admin, view)
    del admin.headers["X-Request-Id"]
    assert start_profile(admin, view) == id_
    eventually(lambda: count_running() == 1, 30)
    unscheduled = admin.mutation_reply("setProfileSchedule", view, schedule="0 6 * * *")

    admin.ask('mutation { cancelRequest(input: {requestId: "profiling"}) { requestId } }')

    found = ended_profile(admin, view, id_)
    assert (found["status"], found["columns"]) == ("ERRORED", {})
    assert "cancelled" in found["message"]
    eventually(lambda: count_running() == 0, 30)
    assert code_of(unscheduled) == "UNSUPPORTED"


@only_on("postgresql")
def test_on_postgresql_no_figure_shows_past_row_security(gateway, shop):  # noqa: F811
    owner, reader = (f"{name}_{uuid4().hex[:8]}" for name in ("owner", "reader"))
    shop.run(f"""
        CREATE ROLE {owner} BYPASSRLS; CREATE ROLE {reader};
        GRANT USAGE ON SCHEMA sales, hr TO {owner}, {reader};
        GRANT SELECT ON sales.orders, hr.salaries TO {owner};
        GRANT SELECT ON sales.orders TO {reader}; GRANT SELECT (name) ON hr.salaries TO {reader};
        ALTER TABLE sales.orders ENABLE ROW LEVEL SECURITY;
        CREATE POLICY small ON sales.orders USING (id = 1);
    """)
    settings = shop.settings | {"identity": "impersonate"}
    serve_directly(gateway.admin, "shop", "postgresql", settings, None)
    for table in ("shop.sales.orders", "shop.hr.salaries"):
        assert run_profile(gateway.user(owner, "steward"), table)["status"] == "COMPLETED"

    assert profile(gateway.user(reader), "shop.sales.orders") is None
    assert list(profile(gateway.user(reader), "shop.hr.salaries")["columns"]) == ["name"]
    assert run_profile(gateway.user(reader, "steward"), "shop.sales.orders")["rowCount"] == 1
