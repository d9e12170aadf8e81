import pytest

from lakegraph.platforms import dialect_of
from lakegraph.sql.lineage.extractor import analyse
from lakegraph.sql.lineage.results import Analysis
from tests.sql.notation import analysed, assert_lineage, flow_of, noted


def test_an_insert_fills_its_listed_columns_by_position():
    assert_lineage("insert into x (p, q) select a, b from t", "t.a>p t.b>q")
    assert_lineage("insert into x (p, q) select * from t", "t?")


def test_an_insert_without_a_list_fills_the_targets_columns():
    assert_lineage(
        "insert into orders select * from refunds",
        "refunds.id>id refunds.reason>buyer refunds.amount>total",
    )


def test_an_insert_into_unknown_columns_is_unresolved():
    assert_lineage("insert into x select a from t", "t.a>a t?")


def test_partition_columns_come_last_or_are_constant():
    assert_lineage(
        "insert overwrite table orders partition (id = 1, buyer) select a, b from t",
        "t.a>total t.b>buyer",
        "hive",
    )


def test_an_upsert_reads_the_target():
    assert_lineage(
        "insert into x (p, q) select a, b from t on conflict (p) do update set r = excluded.q +"
        " x.r",
        "t.a>p t.b>q t.b>r x.r>r x.p",
        "postgres",
    )
    assert_lineage(
        "insert into x (p) select a from t on duplicate key update q = values(p)",
        "t.a>p t.a>q",
        "mysql",
    )


def test_an_update_follows_its_from_clause():
    assert_lineage("update x set p = t.a from t where x.id = t.id", "t.a>p x.id t.id", "postgres")
    assert_lineage(
        "update o set total = amount from orders o join refunds r on r.id = o.id",
        "refunds.amount>total orders.id refunds.id",
        "tsql",
    )
    assert_lineage(
        "update orders set (buyer, total) = (select reason, amount from refunds)",
        "refunds.reason>buyer refunds.amount>total",
        "postgres",
    )


def test_a_column_set_to_a_constant_is_reported_if_its_table_is_read():
    assert_lineage("update x set p = 1 where q = 2", "x.p x.q")


def test_a_delete_only_filters():
    assert_lineage("delete from x using t where x.a = t.b", "x.a t.b", "postgres")
    assert_lineage("delete from o from orders o join t on t.a = o.id", "orders.id t.a", "tsql")


def test_a_merge_follows_each_clause():
    assert_lineage(
        "merge into x using t on x.id = t.id when matched and t.gone then delete when matched "
        "then update set p = t.a when not matched then insert (q) values (b)",
        "x.id t.id t.gone t.a>p t.b>q",
    )


def test_a_merge_with_stars_matches_by_name():
    assert_lineage(
        "merge into orders o using t on o.id = t.id when matched then update set * when not "
        "matched then insert *",
        "orders.id t.id t.id>id t.buyer>buyer t.total>total",
        "spark",
    )
    assert_lineage(
        "merge into x using t on x.id = t.id when not matched then insert *",
        "x.id t.id t?",
        "spark",
    )


def test_a_view_can_list_its_columns():
    assert_lineage(
        "create materialized view v (p) as select a from t with no data", "t.a>p", "postgres"
    )


def test_a_created_column_without_a_name_is_unresolved():
    assert_lineage("create table x as select a, b + 1 from t", "t.a>a t.b t?")


def test_a_clone_copies_every_column():
    assert_lineage(
        "create table x clone orders",
        "orders.id>id orders.buyer>buyer orders.total>total",
        "snowflake",
    )


def test_a_target_that_is_only_written_is_not_read():
    assert flow_of("update x set p = 1").reads == set()
    assert flow_of("insert into x (p) select p from x").reads == {("x",)}


def test_each_target_of_a_multi_insert_has_its_own_filters():
    first, second = analysed(
        "from t insert into x (p) select a where b > 0 insert into y (q) select c", "hive"
    ).flows

    assert (first.target, noted(first)) == (("x",), {"t.a>p", "t.b"})
    assert (second.target, noted(second)) == (("y",), {"t.c>q"})


@pytest.mark.parametrize(
    ("dialect", "sql", "table", "columns", "is_temporary"),
    [
        ("trino", "create table x as select a, b c from t", "x", ("a", "c"), False),
        ("trino", "create view x as select * from t", "x", None, False),
        ("hive", "create table x (a int) partitioned by (b int)", "x", ("a", "b"), False),
        ("mysql", "create temporary table x like orders", "x", ("id", "buyer", "total"), True),
        ("tsql", "select a into #x from t", "#x", ("a",), True),
    ],
)
def test_a_created_table_is_described(dialect, sql, table, columns, is_temporary):
    analysis = analysed(sql, dialect)

    assert analysis.creates == (table,)
    assert (analysis.created_columns, analysis.is_temporary) == (columns, is_temporary)


@pytest.mark.parametrize(
    ("dialect", "sql", "effect"),
    [
        ("postgres", "drop table a, s.b", {"drops": (("k", "d", "a"), ("k", "s", "b"))}),
        ("trino", "alter table s.a rename to b", {"renames": (("k", "s", "a"), ("k", "s", "b"))}),
        ("mysql", "rename table a to b", {"renames": (("k", "d", "a"), ("k", "d", "b"))}),
        ("trino", "use s", {"uses": ("k", "s")}),
        ("trino", "use c.s", {"uses": ("c", "s")}),
        ("tsql", "use c", {"uses": ("c", "dbo")}),
        ("snowflake", "use warehouse w", {}),
        ("trino", "grant select on t to bob", {}),
        ("hive", "set hive.exec.parallel=true", {}),
        ("hive", "analyze table t compute statistics", {}),
        ("postgres", "alter table t owner to bob", {}),
        ("postgres", "create unique index i on t (a)", {}),
        (None, "commit;", {}),
        (None, "-- nothing", {}),
    ],
)
def test_a_statement_that_moves_no_data_has_no_flows(dialect, sql, effect):
    assert analysed(sql, dialect, defaults=("k", "d")) == Analysis((), **effect)


def test_platforms_have_dialects():
    platforms = ["sqlserver", "PostgreSQL", "delta-lake", "athena", "kafka"]

    assert [dialect_of(each) for each in platforms] == ["tsql", "postgres", "spark", "athena", None]


@pytest.mark.parametrize(
    "write",
    [
        "DELETE FROM c WHERE a > 1",
        "UPDATE c SET a = 1",
        "INSERT INTO c SELECT a FROM z",
        "MERGE INTO c USING z ON z.a = c.a WHEN MATCHED THEN DELETE",
    ],
)
def test_a_write_through_a_common_table_invents_no_table(write):
    analysis = analyse(f"WITH c AS (SELECT a FROM q, r) {write}", dialect="tsql")

    assert (analysis.flows, bool(analysis.problem)) == ((), True)


def test_a_write_through_a_common_table_of_one_table_changes_that_table():
    sql = "WITH c AS (SELECT a, b AS d FROM q) UPDATE c SET d = t.x FROM c JOIN t ON t.y = c.a"
    flow = flow_of(sql, "tsql")

    assert (flow.target, noted(flow)) == (("q",), {"t.x>b", "t.y", "q.a", "q.b"})
