"""Who may start a run, what each caller is shown of it, and the schedule."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from deltalake import QueryBuilder, write_deltalake
from sqlalchemy import true

from lakegraph.quality import schedule
from lakegraph.store.tables import quality_configs, quality_results, quality_runs
from tests.catalog.test_quality_config import save, save_reply
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table
from tests.services.process import eventually
from tests.tables.asking import outcomes, rules, run_rules, runs, summary

PEOPLE = "lake.curated.people"
HAS_ID, HAS_SSN = ({"notNull": {"column": column}} for column in ("id", "ssn"))
LONG_AGO = datetime(2025, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _people(lake, monkeypatch):
    rows = QueryBuilder().execute("SELECT 1 AS id, CAST(NULL AS varchar) AS ssn").read_all()
    write_deltalake(lake / "curated" / "people", rows)
    monkeypatch.setattr(schedule, "POLL_SECONDS", 0.05)


def change(gateway, table, **values):
    gateway.call(
        gateway.installation.store.write, lambda tx: tx.update_where(table, true(), values)
    )


def scheduled_run(gateway, client, table=PEOPLE):
    change(gateway, quality_configs, due_at=LONG_AGO)
    return eventually(lambda: [run for run in runs(client, table) if run["endedAt"]])


def test_counts_are_for_editors_and_a_status_is_only_of_what_the_caller_sees(gateway):
    run = run_rules(
        gateway.admin, PEOPLE, id=HAS_ID, ssn=HAS_SSN, size={"rowCount": {"maxRows": 0}}
    )
    assert (run["trigger"], run["actor"]) == ("REQUEST", "ada")
    assert outcomes(run) == {"id": ("PASSED", 0), "ssn": ("FAILED", 1), "size": ("FAILED", None)}
    assert run["results"][2]["message"] == "It has 1 row."

    (for_member,) = runs(gateway.member, PEOPLE)
    assert [(r["failedRowCount"], r["message"]) for r in for_member["results"][1:]] == [
        (None, None),
        (None, "It has too many rows."),
    ]
    run_rules(gateway.admin, PEOPLE, id=HAS_ID, ssn=HAS_SSN)
    only_hidden = run_rules(gateway.admin, PEOPLE, ssn=HAS_SSN)

    assert [run["status"] for run in runs(gateway.analyst, PEOPLE)] == ["PASSED", "FAILED"]
    assert gateway.analyst.ask(f'{{ node(id: "{only_hidden["id"]}") {{ id }} }}') is None
    assert summary(gateway.analyst, PEOPLE) == {"status": None}


def test_a_run_needs_an_editor_and_has_only_the_rules_that_they_see(gateway):
    steward = gateway.user("analyst", "steward", groups=())
    save(gateway.admin, PEOPLE, rules(ssn=HAS_SSN))

    def code(client):
        return only_error(client.mutation_reply("runQualityRules", PEOPLE))["code"]

    assert (code(gateway.member), code(steward)) == ("FORBIDDEN", "BAD_INPUT")
    run_rules(steward, PEOPLE, id=HAS_ID)
    assert list(outcomes(runs(gateway.admin, PEOPLE)[0])) == ["id"]


def test_the_summary_is_of_the_current_rules_and_asks_no_engine(gateway):
    admin = gateway.admin
    run_rules(admin, PEOPLE, id=HAS_ID, ssn=HAS_SSN)
    assert summary(admin, PEOPLE) == {"status": "FAILED", "passed": 1, "failed": 1}

    softened = [*rules(id=HAS_ID), *(rule | {"severity": "WARNING"} for rule in rules(ssn=HAS_SSN))]
    save(admin, PEOPLE, softened, version=1)
    assert summary(admin, PEOPLE) == {"status": "PASSED", "passed": 1, "notRun": 1}

    assert run_rules(admin, PEOPLE)["status"] == "PASSED"
    calls = gateway.record_engine_calls()
    assert summary(admin, PEOPLE) == {"status": "PASSED", "passed": 1, "warning": 1}
    assert calls == []


def test_a_rule_whose_column_went_or_changed_errs_and_the_others_run(gateway, lake):
    checks = rules(id={"range": {"column": "id", "min": "0"}}, ssn=HAS_SSN)
    save(gateway.admin, PEOPLE, [*checks, *rules(size={"rowCount": {"maxRows": 5}})])
    create_table(lake, "curated/people", id="boolean")

    run = run_rules(gateway.admin, PEOPLE)

    assert [result["status"] for result in run["results"]] == ["ERRORED", "ERRORED", "PASSED"]
    assert run["results"][1]["message"] == "There is no column 'ssn'."


def test_runs_page_newest_first_and_only_the_latest_are_kept(start):
    admin = start(limits={"kept_quality_runs": 2}).admin
    save(admin, PEOPLE, rules(id=HAS_ID))
    made = [run_rules(admin, PEOPLE)["id"] for _ in range(3)]

    def page(after="null"):
        fields = "{ totalCount edges { cursor node { id } } }"
        found = admin.table(PEOPLE, f"qualityRuns(first: 1, after: {after}) {fields}")[
            "qualityRuns"
        ]
        return found["totalCount"], found["edges"][0]

    total, first = page()
    assert (total, first["node"]["id"]) == (2, made[2])
    assert page(f'"{first["cursor"]}"')[1]["node"]["id"] == made[1]


def test_runs_of_rules_that_were_since_changed_are_not_kept_longer(start):
    admin = start(limits={"kept_quality_runs": 1}).admin

    for least in "01":
        run_rules(admin, PEOPLE, id={"range": {"column": "id", "min": least}})

    assert len(runs(admin, PEOPLE)) == 1


def test_a_table_that_was_dropped_and_made_again_has_passed_nothing(gateway, lake):
    run_rules(gateway.admin, PEOPLE, id=HAS_ID)

    shutil.rmtree(lake / "curated" / "people")
    gateway.admin.sync()
    create_table(lake, "curated/people", id="long")
    gateway.admin.sync()

    assert summary(gateway.admin, PEOPLE) == {"status": None, "notRun": 1}
    assert len(runs(gateway.admin, PEOPLE)) == 1


def test_a_run_of_a_process_that_died_ends_as_errored(gateway):
    run_rules(gateway.admin, PEOPLE, id=HAS_ID)
    change(gateway, quality_results, status="RUNNING")
    change(gateway, quality_runs, ended_at=None, deadline_at=LONG_AGO)

    eventually(lambda: summary(gateway.admin, PEOPLE) == {"status": "ERRORED", "errored": 1})
    assert "stopped" in runs(gateway.admin, PEOPLE)[0]["results"][0]["message"]


def test_a_schedule_runs_once_across_replicas_and_each_rule_as_its_author(start):
    gateway, _ = start(), start()
    save(gateway.admin, PEOPLE, rules(id=HAS_ID), schedule="0 6 * * *")
    both = rules(id=HAS_ID, ssn=HAS_SSN)
    save(gateway.user("sam", "steward", groups=["staff"]), PEOPLE, both, 1, schedule="0 6 * * *")

    (run,) = scheduled_run(gateway, gateway.admin)

    assert (run["trigger"], run["actor"]) == ("SCHEDULE", None)
    assert outcomes(run) == {"id": ("PASSED", 0), "ssn": ("FAILED", 1)}
    due_at = gateway.call(
        gateway.installation.store.read,
        lambda db: db.execute(quality_configs.select()).one().due_at,
    )
    assert (due_at.hour, timedelta(0) < due_at - datetime.now(UTC) <= timedelta(1)) == (6, True)


def test_a_scheduled_rule_errs_once_its_author_may_not_read_its_column(start, monkeypatch):
    with monkeypatch.context() as patch:
        # This gateway keeps the old grants, and must not take the run.
        patch.setattr(schedule, "POLL_SECONDS", 3600)
        save(start().admin, PEOPLE, rules(id=HAS_ID, ssn=HAS_SSN), schedule="0 6 * * *")
    grants = [
        {"users": ["ada"], "tables": ["*"], "hide_columns": ["ssn"]},
        {"users": ["mel"], "tables": ["*"]},
    ]
    gateway = start({"grants": grants})

    (run,) = scheduled_run(gateway, gateway.member)

    assert [result["status"] for result in run["results"]] == ["PASSED", "ERRORED"]


@pytest.mark.parametrize(
    ("engine", "runs_as"),
    [({"identity": "impersonate"}, "everything"), ({"quality_user": "some"}, "some")],
)
def test_on_trino_a_schedule_impersonates_the_author_or_the_quality_user(
    on_trino, relay, engine, runs_as
):
    admin = on_trino.start(engine | {"url": relay.url})
    save(admin, "delta.curated.orders", rules(id=HAS_ID), schedule="0 6 * * *")

    (run,) = scheduled_run(on_trino.gateway, admin, "delta.curated.orders")

    posted = zip(relay.statements, relay.posted, strict=True)
    counted_as = [headers["X-Trino-User"] for sql, headers in posted if "count(" in sql.lower()]
    assert (outcomes(run), counted_as) == ({"id": ("PASSED", 0)}, [runs_as])


def test_on_trino_a_schedule_that_can_run_as_nobody_is_refused(on_trino):
    reply = save_reply(on_trino.start(), "delta.curated.orders", [], schedule="0 6 * * *")

    assert only_error(reply)["code"] == "UNSUPPORTED"
