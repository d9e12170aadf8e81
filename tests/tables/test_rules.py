"""What each kind of rule finds, on each kind of engine."""

from datetime import UTC, datetime, timedelta

from arro3.core import Array, DataType, Field, Table, struct_array
from deltalake import write_deltalake

from tests.harness.gateway import ref
from tests.tables.asking import outcomes, preview, preview_error, run_rules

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
            WHERE source = 'lakegraph' AND query LIKE 'SELECT%"{site.schema}"."dirty"%'
            AND query NOT LIKE '%WHERE false%'"""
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


def test_on_a_lake_a_required_field_of_a_null_struct_is_null(on_lake):
    def around(values, name, nulls):
        field = Field(name, values.type, nullable=False)
        return struct_array([values], fields=[field], mask=Array(nulls, DataType.bool()))

    inner = around(Array([7, 8], DataType.int64()), "id", [False, False])
    rows = Table.from_pydict({"a": around(inner, "b", [False, True])})
    write_deltalake(on_lake.lake / "made" / "t", rows)
    admin, table = on_lake.start(), on_lake.path("t")

    run = run_rules(admin, table, id={"notNull": {"column": "a.b.id"}})

    assert outcomes(run) == {"id": ("FAILED", 1)}
    assert preview(admin, table, columns=["a.b.id"])["rows"] == [["7"], [None]]


def test_on_a_lake_minus_zero_is_zero(on_lake):
    zeros = on_lake.create("zeros", "SELECT CAST(0 AS double) AS d")
    table = on_lake.create(
        "t", "SELECT CAST(n AS double) AS d, CAST(n AS real) AS r FROM (VALUES ('-0'), ('0')) t (n)"
    )

    run = run_rules(
        on_lake.start(),
        table,
        unique={"unique": {"columns": ["d"]}},
        pair={"unique": {"columns": ["d", "r"]}},
        range={"range": {"column": "r", "min": "0", "max": "-0"}},
        values={"acceptedValues": {"column": "d", "values": ["0"]}},
        references={"references": {"column": "r", "to": zeros, "toColumn": "d"}},
    )

    assert [result["failedRowCount"] for result in run["results"]] == [1, 1, 0, 0, 0]


def test_on_trino_padding_does_not_count_and_digits_past_the_microsecond_do(on_trino, trino):
    view, codes = (f"delta.{on_trino.schema}.{name}" for name in ("t", "codes"))
    clock, instant = "01:02:03.123456789", "2025-01-01 00:00:00.123456789012"
    trino.run(
        f"""CREATE VIEW {view} AS SELECT CAST('a' AS char(3)) AS code,
            TIME '{clock}' AS clock, TIMESTAMP '{instant}' AS instant"""
    )
    trino.run(f"CREATE VIEW {codes} AS SELECT * FROM (VALUES 'a', 'a ') AS t (code)")
    admin = on_trino.start()

    run = run_rules(
        admin,
        view,
        references={"references": {"column": "code", "to": ref(codes), "toColumn": "code"}},
        size={"rowCount": {"maxRows": 1}},
        pattern={"pattern": {"column": "code", "regex": "^a$"}},
        clock={"acceptedValues": {"column": "clock", "values": [clock]}},
        instant={"range": {"column": "instant", "min": instant, "max": instant}},
    )

    assert [result["status"] for result in run["results"]] == ["PASSED"] * 5
    too_fine = [{"column": "clock", "min": f"{clock}1"}]
    assert preview_error(admin, view, partitions=too_fine)["code"] == "BAD_INPUT"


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
