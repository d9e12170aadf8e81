from lakegraph.sql.lineage.scripts import analyse_script
from tests.sql.notation import columns_of, noted


def flows_of(*statements, dialect="postgres", defaults=()):
    """For each statement, the lineage of each target."""
    text = ";\n".join(statements)
    analysed = analyse_script(text, dialect=dialect, defaults=defaults, columns_of=columns_of)
    return [{".".join(f.target): noted(f) for f in each.analysis.flows} for each in analysed]


def test_use_changes_the_defaults():
    flows = flows_of(
        "use s", "create table x as select a from t", dialect="trino", defaults=("k", "d")
    )

    assert flows == [{}, {"k.s.x": {"k.s.t.a>a"}}]


def test_the_columns_of_created_tables_are_learnt():
    flows = flows_of(
        "create table x (p int)",
        "create table y as select a from t",
        "insert into x select * from y",
    )

    assert flows[-1] == {"x": {"y.a>p"}}


def test_learnt_columns_are_forgotten_when_they_change():
    flows = flows_of(
        "create table x (p int)", "alter table x drop q", "create view v as select * from x"
    )

    assert flows[-1] == {"v": {"x?"}}


def test_temporary_tables_are_passed_through():
    flows = flows_of(
        "create temp table one as select a p, b q from t where c > 0",
        "create temp table two (r int)",
        "insert into two select p from ONE",
        "insert into two select total from orders",
        "create table x as select case when r > 0 then 1 end s from two",
    )

    assert flows == [{}, {}, {}, {}, {"x": {"t.a~s", "orders.total~s", "t.b", "t.c"}}]


def test_a_temporary_table_outlives_a_change_of_defaults():
    flows = flows_of(
        "create temporary view v as select a from t",
        "use e",
        "create table x as select a from v",
        dialect="spark",
        defaults=("d",),
    )

    assert flows[-1] == {"e.x": {"d.t.a>a"}}


def test_a_star_passes_through_a_temporary_table_by_name():
    flows = flows_of(
        "select * into #v from t", "insert into x (p) select a from #v", dialect="tsql"
    )

    assert flows == [{}, {"x": {"t.a>p"}}]


def test_doubt_passes_through_a_temporary_table():
    flows = flows_of(
        "select * into #v from t, u", "insert into x (p) select a from #v", dialect="tsql"
    )

    assert flows == [{}, {"x": {"t?", "u?"}}]


def test_an_unparsed_temporary_table_is_passed_through():
    flows = flows_of("create temp table v as select ?! from t", "create table x as select a from v")

    assert flows == [{}, {"x": {"t?"}}]


def test_a_dropped_temporary_table_frees_its_name():
    flows = flows_of(
        "create temp table v as select a from t",
        "drop table v",
        "create table x as select a from v",
    )

    assert flows[-1] == {"x": {"v.a>a"}}


def test_a_table_built_and_renamed_flows_into_its_new_name():
    flows = flows_of(
        "create table draft as select a from t",
        "drop table x",
        "alter table draft rename to x",
        "create view v as select * from x",
    )

    assert flows == [{"x": {"t.a>a"}}, {}, {}, {"v": {"x.a>a"}}]


def test_a_declared_variable_is_no_column():
    script = ["declare since, until date", "create table x as select a from t where d > until"]

    assert flows_of(*script, dialect="bigquery") == [{"x": {"t.a>a", "t.d"}}]
