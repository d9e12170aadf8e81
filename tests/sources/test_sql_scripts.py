import pytest
from pydantic import ValidationError

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.sources.records import Snapshot
from lakegraph.sources.sql.source import SQL
from tests.sources.reading import Reading, links


@pytest.fixture
def read(tmp_path):
    def read(files, platform="postgres", **options):
        for name, content in ({"a.sql": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Reading(SQL, tmp_path, platform=platform, **options)

    return read


def test_a_statement_gives_an_edge_from_each_table_that_it_reads(read, tmp_path):
    statement = "create view v as select a.x from a join b on a.k = b.k"
    reading = read({"views/v.ddl": f"{statement};\nselect * from c;", "notes.txt": "ignored"})
    assert set(reading.edges) == {("a", "v"), ("b", "v")}
    edge = reading.edges["a", "v"]
    assert (edge.kind, edge.confidence) == (LineageEdgeKind.DERIVES, Confidence.PARSED)
    assert (edge.part, edge.definition) == (str(tmp_path / "views/v.ddl"), statement)
    assert links(edge.columns) == {"x>x", "k>*"}
    assert reading.datasets["v"].columns == (Field("x", None),)
    assert reading.items[-1] == Snapshot(covers=str(tmp_path))


def test_the_platform_is_required(tmp_path):
    with pytest.raises(ValidationError, match="platform"):
        Reading(SQL, tmp_path)


@pytest.mark.parametrize(
    ("settings", "edge"),
    [
        ({"database": "db", "schema": "s"}, ("db.raw.a", "db.s.t")),
        ({"schema": "s"}, ("raw.a", "s.t")),
        ({"database": "db"}, ("db.raw.a", "t")),
        ({"database": "db", "platform": "MySQL"}, ("raw.a", "db.t")),
    ],
)
def test_short_names_are_completed_with_the_defaults(read, settings, edge):
    assert set(read("insert into t select x from raw.a", **settings).edges) == {edge}


def test_use_and_temporary_tables_are_followed(read):
    script = """use sales;
                create temporary table scratch as select x from a;
                insert into t (y) select x from scratch;"""
    reading = read(script, "mysql")
    assert set(reading.edges) == {("sales.a", "sales.t")}
    assert not reading.datasets


def test_a_table_changed_in_place_is_not_its_own_origin(read):
    script = """update t set x = x + 1;
                merge into t using a on t.k = a.k when matched then update set x = t.x + a.x;"""
    assert set(read(script).edges) == {("a", "t")}


@pytest.mark.parametrize("names", ["abcd", "dcba", "cadb"])
def test_tables_created_in_other_files_expand_stars_in_any_order(read, names):
    statements = [
        "create table t0 (x int, y int)",
        *(f"create table t{number + 1} as select * from t{number}" for number in range(3)),
    ]
    reading = read({f"{name}.sql": sql for name, sql in zip(names, statements, strict=True)})
    assert links(reading.edges["t2", "t3"].columns) == {"x>x", "y>y"}
    assert len(reading.datasets) == 4


def test_files_that_feed_each_other_come_to_an_end(read):
    files = {
        "a.sql": "create table a as select *, 1 as x from b",
        "b.sql": "create table b as select *, 2 as y from a",
    }
    assert len(read(files, columns_of=lambda _: [Field("k", None)]).edges) == 2


def test_a_star_is_expanded_from_stored_columns_or_else_stays_unknown(read):
    script = "create table t as select * from a"
    known = read(script, columns_of=lambda name: [Field("x", None)] if name.name == "a" else None)
    assert links(known.edges["a", "t"].columns) == {"x>x"}
    unknown = read(script)
    assert not unknown.edges["a", "t"].columns.is_complete
    assert not unknown.datasets


def test_a_table_built_and_then_renamed_is_known_by_its_last_name(read):
    reading = read("create table fresh as select x from a; alter table fresh rename to t")
    assert (set(reading.edges), set(reading.datasets)) == ({("a", "t")}, {"t"})


def test_an_unparsable_statement_is_a_warning_and_its_tables_still_count(read, tmp_path):
    reading = read("create view v as select 1;\n\ninsert into t select 'secret' from a bork bork;")
    [problem], file = reading.problems, tmp_path / "a.sql"
    assert (problem.place, problem.part, problem.is_minor) == (f"{file}, line 3", str(file), True)
    assert "secret" not in problem.cause
    assert set(reading.edges) == {("a", "t")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        ("<html><body>Not found</body></html>", "postgres SQL"),
        (b"\x1f\x8b\x08 cut", "gzip"),
    ],
)
def test_a_file_that_is_no_script_is_refused_and_the_others_load(read, tmp_path, content, cause):
    reading = read({"bad.sql": content, "good.sql": "insert into t select x from a"})
    [problem] = reading.problems
    assert (problem.part, problem.is_minor) == (str(tmp_path / "bad.sql"), False)
    assert cause in problem.cause
    assert reading.edges


def test_a_file_with_no_statement_is_valid_and_an_empty_one_is_a_warning(read):
    [problem] = read({"a.sql": "-- nothing yet", "b.sql": " \n"}).problems
    assert (problem.cause, problem.is_minor) == ("The file is empty.", True)


def test_a_folder_with_nothing_to_read_retires_nothing(read):
    [problem] = read({"notes.txt": "none"}).items
    assert ".sql" in problem.cause


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_script_saved_on_windows_reads_the_same(read, encoding):
    script = 'insert into t select x from "café";\r\n'
    assert set(read({"a.sql": script.encode(encoding)}).edges) == {("café", "t")}


def test_a_name_too_long_to_keep_is_left_out(read):
    assert set(read(f"insert into t select 1 from a, {'b' * 2001}").edges) == {("a", "t")}
