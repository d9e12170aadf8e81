import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pytest

from lakegraph.model.entities import Field
from lakegraph.model.lineage import RunState
from lakegraph.sources.records import ReportedName
from lakegraph.sources.sql.source import SQL
from lakegraph.sql.syntax import marked_as_own
from tests.sources.reading import Reading, links, strings_in

AT = datetime(2026, 1, 31, 9, tzinfo=UTC)
TIME = "2026-01-31T09:00:00Z"
ROWS = [
    {"query_id": "q1", "user": "José", "timestamp": TIME, "query": 'select "x",\n y from a;'},
    {"query_id": "q2", "user": "ada", "timestamp": TIME, "query": "insert into t select x from a"},
]


def as_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_table(rows=ROWS, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def queries(*texts):
    return as_lines(*({"query": text, "timestamp": TIME} for text in texts))


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.jsonl", platform="trino", **options):
        file = tmp_path / name
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return Reading(SQL, file, platform=platform, **options)

    return read


def test_a_query_is_a_read_of_each_of_its_tables(read):
    reading = read(as_lines(ROWS[0] | {"query": "select 1 from a, b, a c"}), namespace="trino://h")
    names = [ReportedName("trino://h", name) for name in "ab"]
    [query] = reading.reads
    assert (query.at, query.query_id, query.user) == (AT, "q1", "José")
    assert [each.name for each in query.reads] == names
    assert not reading.jobs


def test_a_query_that_writes_is_a_run_of_a_job(read):
    sql = "insert into t (y) select x from a where k = 7"
    [job] = read(as_lines(ROWS[1] | {"query": sql})).jobs
    assert job.name.name.startswith("t#")
    assert (job.run_id, job.at, job.state) == ("q2", AT, RunState.COMPLETED)
    assert (job.is_parsed, job.platform, job.sql) == (True, "trino", sql.replace("7", "?"))
    [origin], [output] = job.inputs, job.outputs
    assert links(output.fed_by[origin.name]) == {"x>y", "k>*"}


def test_queries_that_differ_only_by_literals_are_runs_of_one_job(read):
    jobs = read(queries(*(f"insert into t select x from a where k = {k}" for k in (1, 2)))).jobs
    assert jobs[0].name == jobs[1].name
    assert jobs[0].run_id != jobs[1].run_id


def test_a_repeated_query_is_completed_with_each_rows_own_defaults(read):
    row = ROWS[0] | {"query": "select x from a"}
    rows = [row, row | {"schema": "other"}, row | {"query": "select x from A"}]
    reads = read(as_lines(*rows), database="db", schema="s").reads
    assert [each.reads[0].name.name for each in reads] == ["db.s.a", "db.other.a", "db.s.A"]


def test_a_row_can_hold_a_script(read):
    script = """create temporary table s as select x, y from a;
                insert into t (p) select x from s; insert into t (q) select y from s"""
    [job] = read(queries(script), platform="postgres").jobs
    [origin], [output] = job.inputs, job.outputs
    assert origin.name.name == "a"
    assert {"x>p", "y>q"} <= links(output.fed_by[origin.name])


@pytest.mark.parametrize(
    ("platform", "sql"),
    [
        ("trino", "insert into t select 'hunter2', x from a where k = 'hunter2' -- hunter2"),
        ("mysql", 'create table t as select "hunter2", x from a'),
        ("duckdb", "create table t as select x from a, 'hunter2.csv'"),
        ("snowflake", "create table t as select * from a pivot (sum(x) for k in ('hunter2'))"),
        ("snowflake", "insert into t select x from a, identifier('hunter2')"),
        ("trino", "insert into t select x from a where k = 'hunter2"),
        ("trino", "insert into t select 'hunter2' from a bork bork"),
    ],
)
def test_no_literal_reaches_a_record_or_a_problem(read, platform, sql):
    columns = [Field(name, None) for name in ("x", "k", "other")]
    reading = read(queries(sql), platform=platform, columns_of=lambda _: columns)
    assert reading.jobs or reading.problems
    assert not [text for text in strings_in(reading.items) if "hunter2" in text.lower()]


@pytest.mark.parametrize(
    "row",
    [
        {"QUERY_ID": "q", "QUERY_TEXT": "select x from a", "USER_NAME": "ada", "ERROR_CODE": None}
        | {"DATABASE_NAME": "db", "SCHEMA_NAME": "s", "START_TIME": TIME},
        {"job_id": "q", "query": "select x from s.a", "user_email": "ada", "state": "DONE"}
        | {"project_id": "db", "creation_time": TIME, "error_result": None},
        {
            "metadata": {"queryId": "q", "query": "select x from a", "queryState": "FINISHED"},
            "context": {"user": "ada", "catalog": "db", "schema": "s"},
            "createTime": TIME,
        },
    ],
    ids=["snowflake", "bigquery", "trino-listener"],
)
def test_each_warehouses_field_names_are_understood(read, row):
    [query] = read(as_lines(row)).reads
    assert (query.at, query.query_id, query.user) == (AT, "q", "ada")
    assert [each.name for each in query.reads] == [("trino", "db.s.a")]


@pytest.mark.parametrize(
    "outcome",
    [
        {"state": "FAILED"},
        {"EXECUTION_STATUS": "FAILED_WITH_ERROR"},
        {"state": "DONE", "error_result": {"reason": "invalid"}},
        {"metadata": {"queryState": "QUEUED"}},
    ],
)
def test_a_query_that_failed_or_has_not_ended_is_skipped(read, outcome):
    reading = read(as_lines(ROWS[1] | outcome))
    assert reading.items == reading.snapshots


@pytest.mark.parametrize(
    "own",
    [
        {"context": {"source": "lakegraph"}},
        {"application_name": "lakegraph"},
        {"query": marked_as_own("select x from a")},
    ],
)
def test_the_gateways_own_statement_is_skipped(read, own):
    assert read(as_lines(ROWS[0] | own)).reads == []


@pytest.mark.parametrize(
    "time",
    [
        "2026-01-31 09:00:00.000 UTC",
        "2026-01-31 01:00:00.000 -0800",
        "2026-01-31 10:00:00.000 Europe/Paris",
        "2026-01-31T14:30:00.000000000+05:30",
        "2026/1/31 9:00 AM",
        "20260131T090000Z",
        1769850000,
        1769850000.0,
        "1769850000000",
        "1.76985E9",
    ],
)
def test_a_time_is_read_as_warehouses_export_it(read, time):
    [record] = read(as_lines(ROWS[0] | {"timestamp": time})).reads
    assert (record.at, record.at.tzinfo) == (AT, UTC)


@pytest.mark.parametrize(
    "time",
    [None, "01/02/2026 09:00", "2999-01-01", 46053.375, 202601310900, "2026-01-31 No/Where", []],
)
def test_a_row_with_no_usable_time_is_refused_and_the_others_load(read, tmp_path, time):
    reading = read(as_lines(ROWS[0], ROWS[1] | {"timestamp": time}))
    [problem] = reading.problems
    assert (problem.place, problem.is_minor) == (f"{tmp_path / 'log.jsonl'}, line 2", False)
    assert [each.query_id for each in reading.reads] == ["q1"]


SAVED_FORMS = {
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"queries": ROWS}),
    "log.jsonl.gz": gzip.compress(as_lines(*ROWS).encode()),
    "json.log": as_lines(*ROWS),
    "table.txt": as_table(),
    "clean.csv": as_table(lineterminator="\n"),
    "excel.csv": as_table(delimiter=";").encode("utf-8-sig"),
    "ansi.csv": as_table().encode("cp1252"),
    "unicode.tsv": as_table(delimiter="\t").encode("utf-16"),
    "titled.csv": "sep=,\r\nQuery history,,,\r\n,,,\r\n" + as_table() + ",,,\r\n",
    "joined.csv": as_table(ROWS[:1]) + as_table(ROWS[1:]),
    "long.csv": as_table().replace(" y from", " " * 200_000 + "y from"),
    "padded.csv": as_table().replace("select x from a", "select x from a\0"),
    "escaped.tsv": as_table(delimiter="\t").replace(",\n", ",\\n"),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_a_log_reads_the_same_however_it_was_saved(read, name):
    clean, saved = read(as_lines(*ROWS)), read(SAVED_FORMS[name], name)
    assert (saved.problems, saved.reads, saved.jobs) == ([], clean.reads, clean.jobs)


@pytest.mark.parametrize("row", ["q3,ada,{},select x, y from b", 'q3,ada,{},"select x from b'])
def test_a_row_whose_quotes_are_missing_is_refused(read, row):
    reading = read(as_table() + row.format(TIME), "log.csv")
    [problem] = reading.problems
    assert problem.place.endswith("line 5")
    assert {each.query_id for each in reading.reads} == {"q1", "q2"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("people.csv", "id,name\n1,ada\n", "not a query log"),
        ("header.csv", "query,timestamp\n", "no queries"),
        ("other.json", '{"nodes": {}}', "no query"),
        ("numbers.json", "[1]", "JSON object"),
        ("prose.jsonl", queries("} not {"), "No query can be read"),
    ],
)
def test_a_file_that_is_no_log_is_refused(read, name, content, cause):
    [problem] = [each for each in read(content, name).problems if not each.is_minor]
    assert cause in problem.cause


def test_many_bad_rows_are_counted_and_not_all_listed(read):
    problems = read(as_lines(*[{"query": "select 1"}] * 1500)).problems
    assert len(problems) == 21
    assert "1,500" in problems[-1].cause
