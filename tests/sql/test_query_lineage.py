import pytest

from tests.sql.notation import assert_lineage, flow_of


def test_every_clause_that_names_a_column_is_reported():
    assert_lineage(
        "select max(t.a) x from t join u on t.b = u.b where t.c > 0 group by t.d having "
        "min(t.e) > 0 order by max(t.f)",
        "t.a>x t.b u.b t.c t.d t.e t.f",
    )
    assert_lineage(
        "select a from t qualify row_number() over (partition by b order by c) = 1",
        "t.a>a t.b t.c",
        "snowflake",
    )


def test_conditions_and_window_keys_are_indirect():
    assert_lineage(
        "select case when a then b else c end x, if(d, e) y from t", "t.a~x t.b>x t.c>x t.d~y t.e>y"
    )
    assert_lineage(
        "select sum(a) over w x from t window w as (partition by b order by c)", "t.a>x t.b~x t.c~x"
    )
    assert_lineage("select sum(a) filter (where b) x, count(*) n from t", "t.a>x t.b~x")


def test_a_column_that_is_named_but_goes_no_further_is_reported():
    assert_lineage(
        "with c as (select id, buyer from orders) select id from c", "orders.id>id orders.buyer"
    )
    assert_lineage("with c as (select * from orders) select id from c", "orders.id>id")


def test_a_name_resolves_through_stars_over_one_unknown_table():
    assert_lineage("with a as (select * from t), b as (select * from a) select x y from b", "t.x>y")


def test_a_star_over_an_unknown_table_is_unresolved():
    assert_lineage("select t.*, o.id from t, orders o", "t? orders.id>id")


def test_a_name_that_two_unknown_tables_may_hold_is_not_guessed():
    assert_lineage("select a, t.b from t, u", "t? u? t.b>b")
    assert_lineage("select (select max(a) from u where b = 1) x from t", "u.a>x t? u?")


def test_a_name_belongs_to_the_table_that_surely_has_it():
    assert_lineage("select total, a from orders, t", "orders.total>total t.a>a")
    assert_lineage("select a from t join u on t.a = u.b", "t.a>a t.a u.b")


def test_a_name_that_the_schema_lacks_leaves_the_table_unresolved():
    assert_lineage("select missing from orders", "orders?")


def test_names_take_the_spelling_of_the_schema():
    assert_lineage("select NAME n, HOME.city c from people", "people.Name>n people.home.City>c")
    assert_lineage("select Abc x from t where ABC > 0", "t.Abc>x t.Abc")


def test_using_and_natural_joins_name_both_sides():
    assert_lineage(
        "select id from orders left join refunds using (id)", "orders.id>id orders.id refunds.id"
    )
    assert_lineage("select id from t full join u using (id)", "t.id>id u.id>id t.id u.id")
    assert_lineage(
        "select total from orders natural join refunds",
        "orders.total>total orders.id refunds.id",
        "postgres",
    )
    assert_lineage("select t.a from t natural join orders", "t.a>a t? orders?", "postgres")


def test_common_tables_can_rename_their_columns():
    assert_lineage("with c (x, y) as (select a, b from t) select y from c", "t.b>y t.a")
    assert_lineage("with c (x, y) as (select * from t) select y from c", "t?")


def test_a_recursive_table_is_followed_until_nothing_changes():
    assert_lineage(
        "with recursive r (x, y, z) as (select a, 1, 2 from t union all select 0, x, y from r) "
        "select z from r",
        "t.a>z",
    )
    assert_lineage(
        "with r as (select a from t union all select u.b from u join r on u.c = r.a) select a "
        "from r",
        "t.a>a u.b>a u.c t.a u.b",
        "tsql",
    )


def test_a_common_table_hides_a_table_only_after_its_definition():
    assert_lineage("with t as (select a b from t) select b from t", "t.a>b")


def test_set_operations_match_by_position_or_by_name():
    assert_lineage("select a from t union all select b from u", "t.a>a u.b>a")
    assert_lineage("select a from t intersect select b from u", "t.a>a u.b>a")
    assert_lineage(
        "select a, b from t union all by name select b, a from u",
        "t.a>a t.b>b u.a>a u.b>b",
        "duckdb",
    )


def test_the_right_side_of_except_is_a_condition():
    assert_lineage("select a from t except select b from u", "t.a>a u.b~a u.b")


def test_unknown_columns_are_not_matched_across_a_union():
    assert_lineage("select a from (select * from t union all select * from u)", "t.a>a u?")


def test_star_modifiers_apply():
    assert_lineage(
        "select * except (buyer) replace (total + id as total) from orders",
        "orders.id>id orders.id>total orders.total>total orders.buyer",
        "bigquery",
    )
    assert_lineage("select z from (select * rename a as z from t)", "t.a>z", "snowflake")


def test_subqueries_see_the_outer_tables():
    assert_lineage(
        "select (select amount from refunds where reason = buyer) x from orders",
        "refunds.amount>x refunds.reason orders.buyer",
    )
    assert_lineage(
        "select t.a from t where exists (select * from u where u.b = t.c)", "t.a>a u.b t.c"
    )
    assert_lineage(
        "select l.x from t, lateral (select t.a + u.b x from u) l", "t.a>x u.b>x", "postgres"
    )


def test_an_alias_can_be_used_later_in_the_select_list():
    assert_lineage(
        "select total + 1 x, x * 2 y from orders", "orders.total>x orders.total>y", "snowflake"
    )


def test_an_alias_that_an_unknown_column_may_hide_is_not_guessed():
    assert_lineage("select a + 1 x, x * 2 y from t", "t.a>x t?", "snowflake")
    assert_lineage("select a + 1 x, x * 2 y from t", "t.a>x t.x>y")


def test_keys_can_be_positions_and_aliases():
    assert_lineage("select a x, b y from t group by 1 order by y", "t.a>x t.b>y t.a t.b", "mysql")
    assert_lineage(
        "select id total from orders order by total + 1",
        "orders.id>total orders.id orders.total",
        "postgres",
    )


def test_array_elements_come_from_their_array():
    assert_lineage("select k from people cross join unnest(pets) p (k, n)", "people.pets.kind>k")
    assert_lineage(
        "select p.age from t lateral view explode(pets) e as p", "t.pets.age>age", "spark"
    )
    assert_lineage("select f.value:x y from t, lateral flatten(input => v) f", "t.v>y", "snowflake")
    assert_lineage(
        "select p.kind, age, tag from people x, x.pets p, unnest(tags) tag",
        "people.pets.kind>kind people.pets.age>age people.tags>tag",
        "bigquery",
    )
    assert_lineage("select a, e x from t, jsonb_array_elements(t.b) e", "t.a>a t.b>x", "postgres")


def test_a_lambda_parameter_is_not_a_column():
    assert_lineage("select transform(pets, p -> p.age + b) x from t", "t.pets>x t.pets.age>x t.b>x")


def test_struct_members_are_followed():
    assert_lineage(
        "select home.* from people", "people.home.City>City people.home.zip>zip", "bigquery"
    )
    assert_lineage(
        "select s.y from (select struct(a as x, b as y) s from t)", "t.b>y t.a", "bigquery"
    )
    assert_lineage(
        "select r.id from (select array_agg(o limit 1)[offset(0)] r from orders o)",
        "orders.id>id orders.buyer orders.total",
        "bigquery",
    )


def test_columns_that_are_not_named_leave_the_table_unresolved():
    assert_lineage("select * from t pivot (sum(a) for b in (any))", "t? t.a t.b", "snowflake")
    assert_lineage("select $1 x from orders", "orders?", "snowflake")
    assert_lineage("select to_json_string(t) x from t", "t?", "bigquery")


def test_a_pseudo_column_is_not_a_column():
    assert_lineage(
        "select a from `p.d.t$20240101` where _partitiontime is null", "p.d.t.a>a", "bigquery"
    )
    assert_lineage("select rownum n, s.nextval m, a from t, dual", "t.a>a", "oracle")


def test_columns_are_listed_only_when_all_are_known():
    using = flow_of("select *, 1 n from orders join refunds using (id)")

    assert using.columns == ("id", "buyer", "total", "reason", "amount", "n")
    assert flow_of("select a, * from t").columns is None


def test_reads_are_real_tables_completed_with_the_defaults():
    flow = flow_of(
        'with c as (select 1 from "A b") select 1 from c, s.u, x.y.z', defaults=("k", "d")
    )

    assert flow.reads == {("k", "d", "A b"), ("k", "s", "u"), ("x", "y", "z")}


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (None, "select datediff(minute, a, b) as x from t", "t.a>x t.b>x"),
        ("mysql", "select datediff(day, b) as x from t", "t.day>x t.b>x"),
        ("snowflake", "select level as x from t connect by a = prior b", "t.a t.b"),
        (
            "trino",
            "select id from (select distinct * from orders)",
            "orders.id>id orders.buyer orders.total",
        ),
        ("trino", "select count(*) as n from (select * from t union select * from t)", "t?"),
    ],
)
def test_units_and_pseudo_columns_are_no_columns_and_distinct_uses_all(dialect, sql, expected):
    assert_lineage(sql, expected, dialect)
