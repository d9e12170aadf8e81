import subprocess
import sys
from itertools import count, islice

import pytest

from lakegraph.sql.lineage import parsing
from tests.sql.notation import analysed, fields, flow_of, noted


@pytest.fixture
def steps(monkeypatch):
    """Makes each look at the clock take a second, so that a limit counts steps of work."""
    clock = count()
    monkeypatch.setattr(parsing, "monotonic", lambda: next(clock))
    return clock


def test_an_unparsed_statement_keeps_its_plain_tables():
    analysis = analysed(
        "insert into s.x with c as (select extract(day from d) from t) "
        "select 'secret' from c, u join (select 1 from v) w on ?! where a is distinct from b"
    )
    [flow] = analysis.flows

    assert "secret" not in analysis.problem
    assert (flow.target, noted(flow)) == (("s", "x"), {"t?", "u?", "v?"})


@pytest.mark.parametrize(
    "sql",
    ["call p('secret')", "select 'secret", "insert into ${x} select ?! from t", "\0", "secret"],
)
def test_an_unparsed_statement_without_plain_tables_has_only_a_problem(sql):
    analysis = analysed(sql)

    assert analysis.flows == ()
    assert "secret" not in analysis.problem


@pytest.mark.parametrize("dialect", ["trino", "athena", None])
def test_the_limit_stops_the_parser(steps, dialect):
    sql = "select 1 from t" + " join t" * 60 + " on"

    assert "time limit" in analysed(sql, dialect, seconds=5000).problem
    assert next(steps) < 5010


def test_the_limit_stops_the_tokenizer(steps):
    assert "time limit" in analysed("select " + "1, " * 1000 + "'", seconds=100).problem


def test_the_limit_stops_resolution(steps):
    looked_up = []
    wide = fields(*(f"c{number}" for number in range(2000)))

    analysis = analysed(
        "select * from t", seconds=1000, columns_of=lambda table: looked_up.append(table) or wide
    )

    assert looked_up
    assert "time limit" in analysis.problem


def test_looking_up_columns_happens_once_and_is_not_counted(steps):
    looked_up = []

    def slow_lookup(table):
        looked_up.append(table)
        next(islice(steps, 10_000, None))

    flow_of("select a.x from t a, t b", seconds=1000, columns_of=slow_lookup)

    assert looked_up == [("t",)]


def test_a_failed_lookup_is_not_taken_for_bad_sql():
    with pytest.raises(ZeroDivisionError):
        analysed("select a from t", columns_of=lambda table: 1 / 0)


def test_a_chain_of_diamonds_takes_linear_work(steps):
    chain = ", ".join(f"c{n + 1} as (select l.a + r.a a from c{n} l, c{n} r)" for n in range(100))

    flow = flow_of(f"with c0 as (select a from t), {chain} select a from c100", seconds=20_000)

    assert noted(flow) == {"t.a>a"}


def test_ever_wider_stars_are_a_problem():
    chain = ", ".join(f"c{n + 1} as (select * from c{n} l, c{n} r)" for n in range(60))

    analysis = analysed(f"with c0 as (select a from t), {chain} select 1", seconds=600)

    assert "too many columns" in analysis.problem


def test_long_chains_are_not_deep():
    conditions = " or ".join(["a = 1"] * 2000)
    branches = " union all ".join(["select b from t"] * 2000)

    assert noted(flow_of(f"{branches} where {conditions}", seconds=600)) == {"t.a", "t.b>b"}


def test_deep_nesting_is_a_problem():
    assert "too deeply" in analysed("select " + "(" * 5000 + "a" + ")" * 5000, seconds=600).problem


def test_the_public_modules_do_not_import_sqlglot():
    modules = "lakegraph.sql.lineage.scripts, lakegraph.sql.fingerprints"
    program = f"import sys, {modules}; assert 'sqlglot' not in sys.modules"

    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("dialect", "call"),
    [
        ("trino", "table(exclude_columns(input => table(s.a), columns => descriptor(x)))"),
        ("spark", "f(table(s.a))"),
        ("databricks", "table_changes('s.a', 2)"),
    ],
)
def test_a_table_that_a_function_takes_is_read_with_unknown_columns(dialect, call):
    assert noted(flow_of(f"insert into b select y from {call}", dialect)) == {"s.a?"}


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("trino", "insert into b select y from table(pg.system.query(query => 'select y from a'))"),
        ("tsql", "insert into b select y from openquery(server, 'select y from a')"),
    ],
)
def test_sql_in_quotes_is_reported_as_not_followed(dialect, sql):
    assert "not followed" in analysed(sql, dialect).problem
