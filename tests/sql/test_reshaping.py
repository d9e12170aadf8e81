"""Columns through PIVOT, UNPIVOT and scalar subqueries, and the expressions that make them."""

import pytest

from tests.sql.notation import assert_lineage


def test_a_pivot_makes_each_column_of_its_aggregate_and_its_key():
    assert_lineage(
        "select * from orders pivot (sum(total) s, count(*) n for buyer in ('a' as x))",
        "orders.id>id orders.id orders.total>x_s orders.buyer~x_s orders.buyer~x_n",
        "oracle",
    )


def test_a_pivots_columns_can_be_named_by_position():
    assert_lineage(
        "select x from orders pivot (max(total) for buyer in ('a', 'b')) as p (k, x, y)",
        "orders.id orders.total>x orders.buyer~x",
        "snowflake",
    )


def test_a_pivot_of_unknown_columns_groups_by_columns_that_it_does_not_name():
    assert_lineage(
        "select k, [1] from t pivot (sum(a) for b in ([1])) p", "t.k>k t.a>1 t.b~1 t?", "tsql"
    )


def test_an_unpivot_takes_several_columns_at_a_time():
    assert_lineage(
        "select k, p, q, s from t unpivot ((p, q) for s in ((a, b) as 'x', (c, d) as 'y'))",
        "t.k>k t.a>p t.c>p t.b>q t.d>q",
        "bigquery",
    )


def test_a_subquerys_result_comes_from_its_own_table():
    assert_lineage("select (select a + b from u) x from t", "u.a>x u.b>x")
    assert_lineage("select t.a from t where t.a = (select max(a) from u)", "t.a>a t.a u.a")


def test_a_column_that_the_outer_table_has_may_be_either_ones():
    assert_lineage("select (select a + total from u) x from orders", "u.a>x u? orders?")


@pytest.mark.parametrize(
    ("script", "expression"),
    [
        ("INSERT b (p) SELECT x AS y FROM a", ""),
        ("INSERT b (p) SELECT round(x * 1.19, 2) /* gross */ FROM a", "ROUND(x * 1.19, 2)"),
        ("UPDATE b SET p = a.x + 1 FROM a", "a.x + 1"),
        ("INSERT b (p) SELECT (SELECT max(x) FROM a)", "(SELECT MAX(x) FROM a)"),
        (
            "WITH c AS (SELECT x * 2 AS d FROM a), e AS (SELECT d AS f FROM c) "
            "INSERT b (p) SELECT * FROM (SELECT sum(f) AS s FROM e) z",
            "x * 2 AS d\nd AS f\nSUM(f) AS p",
        ),
        (
            "INSERT b (p) SELECT abs(y) FROM (SELECT -x AS y FROM a UNION ALL SELECT x FROM a) z",
            "-x AS y\nx AS y\nABS(y) AS p",
        ),
        (
            "SELECT x INTO #t FROM a INSERT #t SELECT -x FROM a INSERT b (p) SELECT x FROM #t",
            "-x AS x\nx AS p",
        ),
        ("INSERT b (p) SELECT x FROM a UNION ALL SELECT -x FROM a", "x AS p\n-x AS p"),
        (
            "SELECT x + 1 AS v INTO #t FROM a INSERT b (p) SELECT abs(v) FROM #t",
            "x + 1 AS v\nABS(v) AS p",
        ),
        (
            "SELECT @n = max(x) FROM a INSERT b (p) VALUES (@n + $(step))",
            "MAX(x) AS @n\n@n + ${step} AS p",
        ),
    ],
)
def test_a_mapping_has_each_step_that_makes_it(lineage, script, expression):
    [columns] = [
        columns for origin, _, columns in lineage("mssql", script).hops if origin.name == "a"
    ]

    assert columns.expressions == {(("x",), ("p",), expression)}


def test_a_long_chain_of_steps_says_that_the_first_are_left_out(lineage):
    chain = ", ".join(f"c{n + 1} AS (SELECT x + {n} AS x FROM c{n})" for n in range(50))
    [(_, _, columns)] = lineage("trino", f"CREATE VIEW v AS WITH {chain} SELECT x FROM c50").hops
    [(_, _, text)] = columns.expressions

    assert text.splitlines()[:: len(text.splitlines()) - 1] == ["…", "x + 49 AS x"]
