"""What each kind of rule finds, on each kind of engine."""

from datetime import UTC, datetime, timedelta

from tests.tables.asking import outcomes, run_rules

COLUMNS = '(id, "part""s", amount, ratio, mail, status, "day", customer)'
CLEAN = [
    "(1, 'a', 0.00, 0.5e0, 'a@x', 'it''s', DATE '{today}', 1)",
    "(2, 'a', 99.99, 1e0, NULL, NULL, NULL, NULL)",
]
DIRTY = [
    "(1, 'a', -0.01, CAST('NaN' AS double), 'a', 'lost', DATE '2020-01-01', 7)",
    "(1, 'a', 100.00, -1e0, 'b@', 'LOST', DATE '2020-01-02', 7)",
    "(1, 'b', 100.01, 1e0, 'a@x', '表', NULL, 8)",
    "(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)",
    "(NULL, NULL, 5, NULL, '', 'other', NULL, 1)",
]


def checks(site):
    customers = site.path("customers")
    return {
        "notNull": {"notNull": {"column": "id"}},
        "unique": {"unique": {"columns": ["id"]}},
        "unique pair": {"unique": {"columns": ["id", '"part""s"']}},
        "range": {"range": {"column": "amount", "min": "0", "max": "99.99"}},
        "range of floats": {"range": {"column": "ratio", "min": "0"}},
        "range of dates": {"range": {"column": "day", "min": "2020-01-02"}},
        "pattern": {"pattern": {"column": "mail", "regex": r"^[^@']+@\w+$"}},
        "acceptedValues": {"acceptedValues": {"column": "status", "values": ["it's", "表"]}},
        "freshness": {"freshness": {"column": "day", "maxAgeSeconds": 3600}},
        "rowCount": {"rowCount": {"minRows": 1, "maxRows": 2}},
        "references": {"references": {"column": "customer", "to": customers, "toColumn": "id"}},
    }


def create(site, name, rows):
    values = ", ".join(rows).format(today=datetime.now(UTC).date())
    return site.create(
        name,
        f"""SELECT id, "part""s", CAST(amount AS decimal(12, 2)) AS amount, ratio, mail, status,
            "day", customer FROM (VALUES {values}) AS t {COLUMNS}""",
    )


def test_each_kind_passes_on_clean_data_and_counts_exactly_on_dirty_data(site):
    site.create("customers", "SELECT * FROM (VALUES (1), (1), (NULL)) AS t (id)")
    clean, dirty = create(site, "clean", CLEAN), create(site, "dirty", DIRTY)
    admin = site.start()

    passed, failed = (run_rules(admin, table, **checks(site)) for table in (clean, dirty))

    assert {status for status, _ in outcomes(passed).values()} == {passed["status"]} == {"PASSED"}
    assert {status for status, _ in outcomes(failed).values()} == {failed["status"]} == {"FAILED"}
    assert {name: count for name, (_, count) in outcomes(failed).items()} == {
        "notNull": 2,
        "unique": 2,
        "unique pair": 1,
        "range": 3,
        "range of floats": 2,
        "range of dates": 1,
        "pattern": 3,
        "acceptedValues": 3,
        "references": 3,
        "freshness": None,
        "rowCount": None,
    }
    if site.kind == "trino":
        scans = f"""SELECT count(*) FROM system.runtime.queries
            WHERE source = 'lakegraph' AND query LIKE 'SELECT%"{site.schema}"."dirty"%'"""
        assert site.trino.run(scans) == [[1]]


def test_timestamps_and_nested_fields_are_checked_by_their_type(site):
    two_hours_ago = (datetime.now(UTC) - timedelta(hours=2)).strftime("%Y-%m-%d %H:%M:%S")
    if site.kind == "trino":
        at = f"TIMESTAMP '{two_hours_ago}.000 UTC'"
        home = 'CAST(ROW(NULL) AS ROW("post code" varchar))'
    else:
        at = f"""arrow_cast('{two_hours_ago}', 'Timestamp(Microsecond, Some("UTC"))')"""
        home = "named_struct('post code', CAST(NULL AS varchar))"
    table = site.create("t", f"SELECT {at} AS seen, {home} AS home")

    run = run_rules(
        site.start(),
        table,
        fresh={"freshness": {"column": "seen", "maxAgeSeconds": 7500}},
        stale={"freshness": {"column": "seen", "maxAgeSeconds": 7000}},
        early={"range": {"column": "seen", "min": f"{two_hours_ago}-01:00", "max": "9999-01-01"}},
        nested={"notNull": {"column": 'home."post code"'}},
    )

    assert outcomes(run) == {
        "fresh": ("PASSED", None),
        "stale": ("FAILED", None),
        "early": ("FAILED", 1),
        "nested": ("FAILED", 1),
    }


def test_a_rule_that_the_engine_cannot_run_errs_alone(on_trino):
    table = on_trino.create("t", "SELECT 'a' AS name")

    run = run_rules(
        on_trino.start(),
        table,
        before={"notNull": {"column": "name"}},
        rust_only={"pattern": {"column": "name", "regex": "(?P<first>a)"}},
        after={"unique": {"columns": ["name"]}},
    )

    assert run["status"] == "ERRORED"
    assert [result["status"] for result in run["results"]] == ["PASSED", "ERRORED", "PASSED"]
