"""Loads, exports, renames, swaps and redefinitions leave the edges that hold afterwards."""

import pytest

STAGE = "CREATE STAGE s.st URL = 's3://k/in/' CREDENTIALS = (AWS_KEY_ID = 'secret');"
LOADS = [
    ("redshift", "COPY a (x) FROM 's3://id:secret@k/in/' IAM_ROLE 'secret'", "s3://k/in>a"),
    ("redshift", "UNLOAD ('SELECT x FROM a WHERE y = \\'z\\'') TO 's3://k/out'", "a>s3://k/out"),
    ("athena", "UNLOAD (SELECT x FROM a) TO 's3://k/out/' WITH (format = 'ORC')", "a>s3://k/out"),
    (
        "postgres",
        "COPY a FROM '/in/a.csv' CSV; COPY b (x) TO '/out/b.csv'",
        "file/in/a.csv>a b>file/out/b.csv",
    ),
    ("postgres", "\\copy (SELECT x FROM a) TO 'a.csv' CSV\nCOPY a TO STDOUT", "a>file/a.csv"),
    (
        "snowflake",
        f"{STAGE} COPY INTO a FROM @s.st/day FILE_FORMAT = (TYPE = CSV)",
        "s3://k/in/day>a",
    ),
    ("snowflake", f"{STAGE} COPY INTO a (x) FROM (SELECT $1:x FROM @s.st t)", "s3://k/in>a"),
    ("snowflake", f"{STAGE} COPY INTO @s.st/up FROM (SELECT x FROM a)", "a>s3://k/in/up"),
    (
        "snowflake",
        f"{STAGE} CREATE PIPE p AUTO_INGEST = TRUE AS COPY INTO a FROM @s.st",
        "s3://k/in>a",
    ),
    ("snowflake", f"{STAGE} INSERT INTO a SELECT $1 FROM @s.st", "s3://k/in>a"),
    (
        "snowflake",
        "COPY INTO a FROM 'azure://acc.blob.core.windows.net/box/in?sig=secret'",
        "wasbs://box@acc.blob.core.windows.net/in>a",
    ),
    ("databricks", "COPY INTO a FROM (SELECT x FROM 's3://k/in') FILEFORMAT = CSV", "s3://k/in>a"),
    (
        "databricks",
        "CREATE TABLE a AS SELECT * FROM read_files('/mnt/in', format => 'csv')",
        "dbfs/mnt/in>a",
    ),
    ("spark", "INSERT INTO delta.`s3://k/out` SELECT x FROM a", "a>s3://k/out"),
    (
        "hive",
        "LOAD DATA INPATH '/in/day=${day}' OVERWRITE INTO TABLE a PARTITION (d = 1)",
        "hdfs/in>a",
    ),
    ("spark", "INSERT OVERWRITE DIRECTORY 's3://k/out' USING csv SELECT x FROM a", "a>s3://k/out"),
    (
        "spark",
        "CREATE TEMP VIEW v USING csv OPTIONS (path 's3://k/in'); INSERT INTO a TABLE v",
        "s3://k/in>a",
    ),
    ("mssql", "SELECT * INTO a FROM OPENROWSET(BULK '/in.csv', FORMAT = 'CSV') r", "file/in.csv>a"),
    (
        "hive",
        "IMPORT TABLE a FROM 'hdfs://n/in'; EXPORT TABLE a TO 'hdfs://n/out'",
        "hdfs://n/in>a a>hdfs://n/out",
    ),
    ("hive", "INSERT OVERWRITE LOCAL DIRECTORY '/out' SELECT x FROM a", "a>file/out"),
    ("mysql", "LOAD DATA LOCAL INFILE '/in.csv' INTO TABLE a (x, @y)", "file/in.csv>a"),
    ("mysql", "SELECT x INTO OUTFILE '/out.csv' FIELDS TERMINATED BY ',' FROM a", "a>file/out.csv"),
    (
        "mssql",
        "BULK INSERT a FROM 'C:\\in\\a.csv' WITH (FIRSTROW = 2) SELECT 1",
        "file/C:/in/a.csv>a",
    ),
    (
        "bigquery",
        "LOAD DATA INTO d.a FROM FILES (uris = ['gs://k/x', 'gs://k/y'])",
        "gs://k/x>d.a gs://k/y>d.a",
    ),
    (
        "bigquery",
        "EXPORT DATA OPTIONS (uri = 'gs://k/out/*.csv') AS SELECT x FROM d.a",
        "d.a>gs://k/out/*.csv",
    ),
]
FILL = "INSERT INTO next (p) SELECT x FROM a;"
MOVES = [
    ("mysql", f"{FILL} RENAME TABLE t TO old, next TO t; DROP TABLE old", "a>t"),
    ("oracle", f"{FILL} RENAME next TO t", "a>t"),
    ("mssql", f"{FILL} EXEC sys.sp_rename @objname = N'[next]', @newname = N't'", "a>t"),
    ("mssql", f"{FILL} RENAME OBJECT next TO t", "a>t"),
    ("mssql", "SELECT x INTO s.t FROM a ALTER SCHEMA live TRANSFER s.t", "a>live.t"),
    (
        "postgres",
        "CREATE TABLE s.t AS SELECT x FROM a; ALTER TABLE s.t SET SCHEMA live",
        "a>live.t",
    ),
    ("snowflake", f"{FILL} ALTER TABLE next SWAP WITH t", "a>t"),
    ("snowflake", "ALTER TABLE next SWAP WITH t", "next>t t>next"),
    ("clickhouse", f"{FILL} EXCHANGE TABLES t AND next", "a>t"),
    (
        "postgres",
        "ALTER TABLE t RENAME TO old; INSERT INTO b SELECT x FROM old; DROP TABLE old",
        "t>b",
    ),
    (
        "postgres",
        "CREATE TABLE next AS SELECT x FROM a; INSERT INTO b SELECT x FROM next; DROP TABLE next",
        "a>b",
    ),
    ("mssql", "SELECT x INTO b FROM a IF @failed = 1 DROP TABLE b", "a>b"),
    ("mssql", "ALTER TABLE a SWITCH PARTITION 1 TO b PARTITION 1", "a>b"),
    ("oracle", "ALTER TABLE b EXCHANGE PARTITION p WITH TABLE a INCLUDING INDEXES", "a>b"),
    ("redshift", "ALTER TABLE b APPEND FROM a", "a>b"),
    ("postgres", "ALTER TABLE b ATTACH PARTITION a FOR VALUES FROM (1) TO (2)", "a>b"),
    (
        "clickhouse",
        "ALTER TABLE b REPLACE PARTITION 1 FROM a; ALTER TABLE b MOVE PARTITION 1 TO TABLE c",
        "a>b b>c",
    ),
    (
        "postgres",
        "CREATE VIEW v AS SELECT x FROM a; DROP VIEW v; CREATE VIEW v AS SELECT x FROM c",
        "c>v",
    ),
    ("mssql", "CREATE VIEW v AS SELECT x FROM a\nGO\nALTER VIEW v AS SELECT x FROM c", "c>v"),
    ("postgres", "CREATE VIEW v AS SELECT x FROM a; ALTER TABLE a RENAME TO c", "c>v"),
    (
        "bigquery",
        "CREATE OR REPLACE TABLE t AS SELECT x FROM a; CREATE OR REPLACE TABLE t AS SELECT t.x "
        "FROM t, c",
        "a>t c>t",
    ),
    (
        "bigquery",
        "CREATE TABLE d.by_eu (x INT64); CREATE TABLE d.by_us (x INT64); CREATE VIEW d.v AS "
        "SELECT x FROM `d.by_*`",
        "d.by_eu>d.v d.by_us>d.v",
    ),
    ("bigquery", "CREATE VIEW d.v AS SELECT x FROM `d.by_*`", "d.by_*>d.v"),
    ("databricks", "CREATE TABLE b DEEP CLONE a VERSION AS OF 2", "a>b"),
    ("databricks", "APPLY CHANGES INTO LIVE.b FROM STREAM(LIVE.a) KEYS (x) SEQUENCE BY y", "a>b"),
    ("bigquery", "CREATE SNAPSHOT TABLE d.b CLONE d.a", "d.a>d.b"),
    ("mssql", "CREATE SYNONYM b FOR far.dbo.a", "far.dbo.a>b"),
]


@pytest.mark.parametrize(("platform", "script", "edges"), [*LOADS, *MOVES])
def test_the_edges_that_hold_afterwards_are_left(lineage, platform, script, edges):
    found = lineage(platform, script)

    assert (found.tables, found.warnings) == (set(edges.split()), [])


@pytest.mark.parametrize("place", ["@st", "'s3://k/${folder}/a'"])
def test_a_load_from_an_unknown_place_is_a_warning(lineage, place):
    found = lineage("snowflake", f"COPY INTO a FROM {place}")

    assert found.tables == set() and len(found.warnings) == 1


def test_a_table_that_is_dropped_unread_leaves_its_origin_in_doubt(lineage):
    found = lineage("postgres", "CREATE TABLE t AS SELECT x FROM a; DROP TABLE t")

    assert (found.tables, found.in_doubt, found.reading.datasets) == (set(), {"a"}, {})


def view_of(table):
    return f"CREATE OR REPLACE VIEW v AS SELECT x FROM {table};"


@pytest.mark.parametrize(
    ("files", "edges"),
    [
        (
            {"V2__a.sql": view_of("a"), "V10__c.sql": view_of("c"), "U10__c.sql": view_of("a")},
            "c>v",
        ),
        ({"9_a.sql": view_of("a"), "10_c.sql": view_of("c"), "99_drop.sql": "DROP VIEW v"}, "c>v"),
        ({"V1__a.sql": view_of("a"), "V1.1__gone.sql": "DROP VIEW v"}, ""),
        (
            {
                "1_a.up.sql": view_of("a"),
                "1_a.down.sql": "DROP VIEW v",
                "2_w.up.sql": "ALTER VIEW v RENAME TO w",
            },
            "a>w",
        ),
        ({"20260101_a.sql": f"-- +goose Up\n{view_of('a')}\n-- +goose Down\nDROP VIEW v;"}, "a>v"),
        ({"eu/v.sql": view_of("a"), "us/v.sql": view_of("c")}, "a>v c>v"),
    ],
)
def test_migrations_count_in_the_order_of_their_versions(lineage, files, edges):
    assert lineage("postgres", files).tables == set(edges.split())


def test_a_later_migration_redefines_or_drops_a_procedure(lineage):
    def procedure(name, table):
        return f"CREATE OR ALTER PROC {name} AS INSERT b SELECT x FROM {table}\nGO\n"

    files = {"V1__.sql": procedure("p", "a") + procedure("q", "d")}
    found = lineage("mssql", files | {"V2__.sql": procedure("p", "c") + "DROP PROCEDURE q"})

    assert (set(found.jobs), found.tables) == ({"p"}, {"c>b"})


def test_two_postgresql_tables_that_differ_by_case_keep_their_quotes(lineage):
    script = 'INSERT INTO "B" SELECT x FROM "A"; INSERT INTO a SELECT x FROM "A"'

    assert lineage("postgres", script).tables == {'"A">B', '"A">a'}
