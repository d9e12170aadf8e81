"""A table that a statement names, and that ends up in no edge, is not safe to change."""

import pytest

from lakegraph.sources.dataiku.source import DATAIKU
from lakegraph.sources.records import UntracedStatement
from lakegraph.sources.sql.source import SQL
from tests.harness.columns import check, impact
from tests.harness.events import event
from tests.harness.stores import only_on
from tests.lineage.test_all_clears import CUSTOMERS, ORDERS, WATCHING, places, recent
from tests.lineage.test_sql import load  # noqa: F401
from tests.sources.dataiku_project import Project
from tests.sources.reading import Reading
from tests.sources.ssis_packages import copying, package, server, sql_task

NAMING = {
    "postgres": [
        "CREATE TEMP TABLE tmp AS SELECT id FROM raw.t",
        "CREATE TEMP TABLE tmp AS SELECT id FROM raw.t;\nFROBNICATE core.x USING tmp",
        "CREATE TEMP VIEW a AS SELECT id FROM t;\nCREATE TEMP TABLE b AS SELECT id FROM a",
        "SELECT id INTO TEMP a FROM t;\nDROP TABLE a;\nSELECT 1 id INTO TEMP a;\n"
        "INSERT INTO core.x SELECT id FROM a",
        "CREATE TEMP TABLE a (id int); INSERT INTO x SELECT id FROM a; INSERT INTO a TABLE t",
        "CREATE POLICY p ON core.x USING (id IN (SELECT id FROM raw.t))",
        "ALTER POLICY p ON core.x WITH CHECK (EXISTS (SELECT FROM u, t))",
        "ALTER TABLE core.x ADD CONSTRAINT f FOREIGN KEY (id) REFERENCES dw.raw.t (id)",
        "ALTER TABLE ONLY core.x ADD COLUMN id int REFERENCES t",
        "ALTER TABLE core.x INHERIT t",
        "ALTER TABLE core.x DETACH PARTITION t",
        "CREATE TABLE core.x (id int REFERENCES raw.t (id))",
        "CREATE TEMP TABLE x (id int, FOREIGN KEY (id) REFERENCES t (id))",
        "CREATE TABLE core.x (a int) INHERITS (u, t)",
        "CREATE TABLE core.x (LIKE raw.t INCLUDING ALL)",
        "CREATE TABLE core.x PARTITION OF raw.t FOR VALUES IN (1)",
        "EXPLAIN ANALYZE INSERT INTO core.x SELECT id FROM raw.t",
        "EXPLAIN (ANALYZE) DELETE FROM core.x USING t",
    ],
    "mysql": [
        "CREATE TABLE core.x LIKE raw.t",
        "CREATE TABLE core.x (id int, FOREIGN KEY (id) REFERENCES raw.t (id)) SELECT id FROM u",
        "DESCRIBE SELECT id FROM raw.t",
    ],
    "mssql": [
        "SELECT id INTO #a FROM raw.t",
        "INSERT INTO @a SELECT id FROM raw.t",
        "IF EXISTS (SELECT 1 FROM raw.t) INSERT INTO core.x SELECT id FROM u",
        "IF EXISTS (SELECT 1 FROM raw.t) DROP TABLE core.x",
        "ALTER TABLE core.x WITH CHECK ADD FOREIGN KEY (id) REFERENCES [raw].[T] (id)",
        "DECLARE @q nvarchar(99) = N'SELECT id FROM raw.t'; EXEC (@q)",
        "SET @q = 'SELECT id FROM raw.t'",
        "PRINT (SELECT count(*) FROM raw.t)",
    ],
    "oracle": [
        "DECLARE r t%ROWTYPE",
        "DECLARE v raw.t.id%TYPE",
        "EXPLAIN PLAN FOR SELECT * FROM t",
    ],
    "snowflake": ["CREATE TABLE core.x LIKE t", "SET source = 'dw.raw.t'"],
    "spark": ["CACHE TABLE a AS SELECT id FROM raw.t"],
    "trino": ["SHOW STATS FOR (SELECT id FROM raw.t)"],
    "teradata": ["CREATE TABLE core.x AS raw.t WITH NO DATA"],
    "clickhouse": [
        "CREATE TABLE core.x AS raw.t",
        "CREATE TABLE core.x (id Int8) ENGINE = Distributed(main, raw, t, rand())",
        "CREATE TABLE core.x (id Int8) ENGINE = Buffer('raw', 't', 1, 1, 1, 1, 1, 1, 1)",
    ],
}
NOT_NAMING = [
    "GRANT SELECT, REFERENCES ON raw.t TO ann",
    "REVOKE SELECT ON TABLE t FROM ann",
    "COMMENT ON TABLE raw.t IS 'Select it from raw.t'",
    "ANALYZE raw.t; VACUUM t; TRUNCATE raw.t; DROP TABLE raw.t",
    "CREATE INDEX i ON raw.t (id)",
    "CREATE TABLE raw.t (id int, parent int REFERENCES raw.t (id))",
    "CREATE TABLE core.x (t int); ALTER TABLE core.x ADD t int",
    "ALTER TABLE raw.t ADD FOREIGN KEY (id) REFERENCES raw.u (id)",
    "ALTER TABLE raw.t OWNER TO ann; ALTER TABLE u RENAME TO t",
    "CREATE POLICY p ON raw.t USING (id IN (SELECT id FROM raw.u))",
    "EXPLAIN ANALYZE INSERT INTO raw.t SELECT id FROM u",
    "WITH t AS (SELECT id FROM u) INSERT INTO core.x SELECT id FROM t",
    "SELECT id INTO TEMP a FROM t; SELECT id INTO TEMP b FROM a; INSERT INTO x SELECT id FROM b",
]


def lines_naming_t(folder, platform, script):
    (folder / "a.sql").write_text(f"SELECT 1;\n{script};")
    reading = Reading(SQL, folder, platform=platform, schema="raw")
    return [
        each.place
        for each in reading.records
        if isinstance(each, UntracedStatement) and each.mentions.tables & {("raw", "t"), ("t",)}
    ]


@pytest.mark.parametrize(
    ("platform", "script"), [(platform, each) for platform in NAMING for each in NAMING[platform]]
)
def test_a_table_that_gives_no_edge_is_listed_once_with_its_line(tmp_path, platform, script):
    assert lines_naming_t(tmp_path, platform, script) == ["a.sql, line 2"]


@pytest.mark.parametrize("script", NOT_NAMING)
def test_a_statements_own_target_and_a_traced_table_are_not_listed(tmp_path, script):
    assert lines_naming_t(tmp_path, "postgres", script) == []


@only_on("sqlite")
def test_a_script_that_names_a_table_makes_it_and_its_column_unsafe(load):  # noqa: F811
    member = load(
        a_sql=WATCHING + "CREATE TEMP TABLE t AS SELECT ssn FROM curated.customers",
        b_sql="CREATE TABLE marts.copy (LIKE curated.customers)",
    ).member

    table, column = (check(member, CUSTOMERS, "DROP", *each) for each in ([], ["ssn"]))

    assert not table["safe"] and not column["safe"]
    assert places(table) == places(column) == ["a.sql, line 2", "b.sql, line 1"]
    assert places(check(member, CUSTOMERS, "DROP", "id")) == ["b.sql, line 1"]


@only_on("sqlite")
def test_a_logged_query_that_names_a_table_makes_it_unsafe(load):  # noqa: F811
    queries = recent(
        "CREATE TABLE marts.copy (LIKE curated.customers)",
        "CREATE TEMP TABLE t AS SELECT id FROM curated.orders; SELECT 1",
        "SET x = 'curated.customers'",
    )
    member = load(a_jsonl=queries).member

    assert places(check(member, CUSTOMERS, "DROP")) == ["a.jsonl, line 1"]
    assert "Logged queries" in check(member, ORDERS, "DROP", "id")["doubts"][0]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id INTO ##kept FROM dbo.stage",
        "ALTER TABLE x ADD FOREIGN KEY (id) REFERENCES dbo.stage (id)",
        "SELECT max(id) FROM dbo.stage",
    ],
)
@only_on("sqlite")
def test_a_task_that_names_a_table_makes_it_and_its_column_unsafe(start, tmp_path, sql):
    tasks = (copying("raw.orders", "stage"), sql_task("Tidy", sql))
    (file := tmp_path / "Stage.dtsx").write_text(package(server(), *tasks))
    admin = start(sources={"etl": {"kind": "ssis", "path": file, "sync_interval_seconds": 0}}).admin
    admin.sync()

    for column in ([], ["id"]):
        checked = check(admin, {"name": "dw.dbo.stage"}, "DROP", *column)
        assert "Tidy" in str([checked[each] for each in ("untraced", "breaks", "mayBreak")])


@pytest.mark.parametrize(
    "sql", ["CREATE TEMP TABLE a AS SELECT id FROM t", "CREATE TABLE a (LIKE t)", "SELECT 1 FROM t"]
)
def test_a_recipe_lists_the_tables_that_feed_nothing(tmp_path, sql):
    project = Project().table("a", "id").table("out", "id")
    project.recipe("r", "sql_query", "a", "out", f"{sql}; SELECT id FROM public.a")
    connections = {"wh": {"namespace": "postgres://db"}}

    job = Reading(DATAIKU, project.save(tmp_path), connections=connections).defined["r"]

    assert [table[-1] for each in job.untraced for table in each.tables] == ["t"]


@only_on("sqlite")
def test_a_column_that_a_runs_sql_puts_only_in_a_temporary_table_is_not_safe(gateway):
    sql = (
        "CREATE TEMP TABLE t AS SELECT id FROM curated.orders;"
        "INSERT INTO marts.revenue (day) SELECT day FROM curated.orders WHERE amount > 0"
    )
    run = event("j", ["curated.orders"], ["marts.revenue"])
    run["job"]["facets"] = {"sql": {"query": sql, "dialect": "postgres"}}
    gateway.admin.post(run)

    assert "marts.revenue" in impact(gateway.admin, ORDERS, "id")
    assert not check(gateway.admin, ORDERS, "DROP", "id")["safe"]
