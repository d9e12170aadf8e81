"""The changes that `check diff` finds between two dbt manifests, or two folders of SQL."""

import random

import pytest

from gateway.cli.diff_check import read_diff
from lakegraph.model.errors import BadInput
from tests.sources.dbt_project import catalog, manifest, node, source, write

RAW = source("raw")
ORDERS = "SELECT id, amount * 2 AS gross, status FROM db.raw.raw WHERE id > 0"
READER = "SELECT id, gross FROM db.main.orders"


def told(diff):
    """Each change in a few words, with the readers that are adapted (+) or still use it (!)."""

    def short(table):
        return table.name.rpartition(".")[2]

    return [
        " ".join(
            filter(
                None,
                [
                    each.change.lower(),
                    ".".join(filter(None, (short(each.table), each.column))),
                    *(each.new_name, each.old_type, each.new_type),
                    *(f"+{short(table)}" for table in each.adapted),
                    *(f"!{short(table)}" for table in each.still_used_by),
                ],
            )
        )
        for each in diff.differences
    ]


def shop(orders=ORDERS, reader=READER, schema="main", **fields):
    def model(name, sql, parent, **more):
        sql = sql.replace("db.main.", f"db.{schema}.")
        place = {"schema": schema, "relation_name": f"db.{schema}.{more.get('alias', name)}"}
        return node(name, parents=[parent], sql=sql, **{"raw_code": sql} | place | more)

    first = model("orders", orders, RAW, **fields)
    return [RAW, first, *([model("reader", reader, first)] if reader else [])]


@pytest.fixture
def dbt(tmp_path):
    def dbt(old, new, catalogs=()):
        for name, nodes in (("old", old), ("new", new)):
            write(tmp_path / name / "manifest.json", manifest(*nodes))
        for name, tables in zip(("old", "new"), catalogs, strict=False):
            write(tmp_path / name / "catalog.json", catalog(*tables))
        return read_diff(tmp_path / "old", tmp_path / "new", [])

    return dbt


@pytest.mark.parametrize(
    ("orders", "reader", "expected"),
    [
        (ORDERS.replace(", status", ""), READER, ["drop orders.status +reader"]),
        (ORDERS.replace("amount * 2 AS gross,", ""), READER, ["drop orders.gross !reader"]),
        (ORDERS.replace("gross", "total"), READER, ["rename orders.gross total !reader"]),
        (
            ORDERS.replace("gross", "total"),
            READER.replace("gross", "total AS gross"),
            ["rename orders.gross total +reader"],
        ),
        (
            ORDERS.replace("gross", "total"),
            READER.replace("gross", "total"),
            ["rename orders.gross total +reader", "rename reader.gross total"],
        ),
        (ORDERS.replace("* 2", "* 3"), READER, ["logic orders.gross"]),
        (ORDERS.replace("> 0", "> 1"), READER, ["logic orders"]),
        (ORDERS.replace("SELECT", "SELECT DISTINCT"), READER, ["logic orders"]),
        (ORDERS.replace("id,", "CAST(id AS int) AS id,"), READER, ["retype orders.id INT"]),
        (ORDERS.replace("status", "status, 1 AS one"), READER, []),
        (ORDERS, None, ["drop reader"]),
    ],
)
def test_each_kind_of_edit_is_found_with_the_readers_that_follow_it(dbt, orders, reader, expected):
    assert told(dbt(shop(), shop(orders, reader))) == expected


@pytest.mark.parametrize(
    "rewritten",
    [
        "-- Orders\nselect ID,\n  (AMOUNT*2) gross, STATUS from db.raw.raw where id>0",
        "SELECT r.status, r.id, r.amount * 2 AS gross FROM db.raw.raw r WHERE r.id > 0",
        """WITH source AS (SELECT * FROM db.raw.raw), final AS (
            SELECT id, amount * 2 AS gross, status FROM source WHERE id > 0) SELECT * FROM final""",
    ],
)
def test_the_same_query_in_other_words_is_no_change(dbt, rewritten):
    assert told(dbt(shop(), shop(rewritten))) == []


@pytest.mark.parametrize(
    ("query", "before", "after", "changed"),
    [
        ("SELECT id, {} AS rate FROM t", "1", "2", "orders.rate"),
        ("WITH a AS (SELECT id, {} AS k FROM t) SELECT id FROM a WHERE k > 1", "x", "y", "orders"),
        (
            "WITH a AS (SELECT id, {} AS k FROM t) SELECT id, k + 1 AS n FROM a",
            "x",
            "y",
            "orders.n",
        ),
        ("SELECT {} AS k, count(*) AS n FROM t GROUP BY 1", "x", "y", "orders"),
        ("SELECT id, sum(x) OVER (ORDER BY {}) AS n FROM t", "x", "y", "orders.n"),
        ("SELECT {}.id FROM t JOIN u ON t.k = u.k", "t", "u", "orders.id"),
        ("SELECT t.id FROM t {} JOIN u ON t.k = u.k", "", "LEFT", "orders"),
        ("SELECT id, x FROM t UNION ALL SELECT id, {} FROM u", "x", "y", "orders.x"),
        ("SELECT id FROM t UNION {} SELECT id FROM u", "ALL", "", "orders"),
        ("SELECT id FROM t WHERE x IN (SELECT {} FROM u)", "x", "y", "orders"),
        ("SELECT id, (SELECT max({}) FROM u) AS n FROM t", "u.x", "u.y", "orders.n"),
        ("SELECT id, 'A{}' AS code FROM t", "a", "A", "orders.code"),
        ("SELECT id, e FROM t, unnest({}) AS z(e)", "x", "y", "orders"),
        ("SELECT id FROM t LIMIT {}", "5", "6", "orders"),
    ],
)
def test_new_logic_is_found_wherever_it_is_in_a_query(dbt, query, before, after, changed):
    old, new = (shop(query.format(each), None) for each in (before, after))

    assert told(dbt(old, new)) == [f"logic {changed}"]


def test_a_star_passes_a_change_on_to_models_that_were_not_edited(dbt):
    star = "SELECT * FROM db.main.orders"

    diff = dbt(shop(reader=star), shop(ORDERS.replace("gross, status", "total"), star))

    assert told(diff) == [
        *("rename orders.gross total +reader", "drop orders.status +reader"),
        *("rename reader.gross total", "drop reader.status"),
    ]


def test_a_reader_whose_star_has_an_unknown_end_is_not_taken_for_adapted(dbt):
    star = "SELECT * FROM db.main.orders JOIN other USING (id)"

    diff = dbt(shop(reader=star), shop(ORDERS.replace(", status", ""), star))

    assert told(diff)[0] == "drop orders.status"


def test_a_list_in_place_of_a_star_drops_columns_or_else_is_a_doubt(dbt):
    old, new = (shop(f"SELECT {each} FROM db.raw.raw", None) for each in ("*", "id"))

    unknown = dbt(old, new)
    known = dbt(old, new, [[(RAW, {"id": "int", "pay": "int"})]])

    assert told(unknown) == ["logic orders"] and "not all known" in unknown.doubts[0]
    assert told(known) == ["drop orders.pay"] and not known.doubts


def test_a_version_that_was_compiled_for_another_target_has_the_old_names(dbt):
    assert told(dbt(shop(), shop(schema="ci_42"))) == []
    (change,) = dbt(shop(), shop(ORDERS.replace(", status", ""), schema="ci_42")).differences
    assert (change.table.name, change.adapted[0].name) == ("db.main.orders", "db.main.reader")


def test_a_new_alias_renames_the_table_and_breaks_only_who_names_it_without_ref(dbt):
    outright = node("outright", sql="SELECT id FROM db.main.orders")
    moved = {"alias": "sales", "config": {"alias": "sales"}, "schema": "ci"}
    new = shop(reader=READER.replace("orders", "sales"), **moved)

    assert told(dbt(shop(), new)) == ["rename orders db.main.sales +reader"]
    edited = outright | {"compiled_code": "SELECT id, 1 AS one FROM db.main.orders"}
    assert "!outright" in told(dbt([*shop(), outright], [*new, edited]))[0]


def test_a_column_that_is_renamed_and_retyped_still_reaches_a_reader_that_follows_the_name(dbt):
    old = shop(ORDERS.replace("id,", "CAST(id AS bigint) AS id,"))
    new = shop(ORDERS.replace("id,", "CAST(id AS int) AS n,"), READER.replace("id", "n AS id"))

    assert told(dbt(old, new)) == ["rename orders.id n +reader", "retype orders.id BIGINT INT"]


@pytest.mark.parametrize(("spelt", "expected"), [("{{ by_target }}", []), ("v2", ["logic orders"])])
def test_a_source_has_moved_only_if_its_yaml_says_so(dbt, spelt, expected):
    def version(schema, spelt):
        raw = source(
            "raw", schema=schema, unrendered_schema=spelt, relation_name=f"db.{schema}.raw"
        )
        return [raw, shop(ORDERS.replace("db.raw.", f"db.{schema}."))[1]]

    assert told(dbt(version("raw", "{{ by_target }}"), version("v2", spelt))) == expected


def test_a_branch_that_only_the_run_chose_is_no_change(dbt):
    code = {"raw_code": "SELECT … {% if is_incremental() %} AND id > 9 {% endif %}"}

    assert told(dbt(shop(ORDERS + " AND id > 9", **code), shop(**code))) == []


def test_types_come_from_casts_contracts_and_catalogs(dbt):
    def contract(data_type):
        return {"columns": {"id": {"name": "id", "data_type": data_type}}}

    cast, logic = ORDERS.replace("id,", "CAST(id AS int) id,"), ORDERS.replace("2", "2.5")
    old = shop()
    listed = [[(old[1], {"id": "int4", "gross": each})] for each in ("bigint", "numeric")]

    assert told(dbt(shop(**contract("int")), shop(**contract("INTEGER")))) == []
    assert told(dbt(shop(**contract("int")), shop(**contract("text")))) == [
        "retype orders.id int text"
    ]
    assert told(dbt(old, shop(cast), listed[:1])) == []
    assert told(dbt(old, shop(logic), listed)) == [
        "retype orders.gross bigint numeric",
        "logic orders.gross",
    ]


def test_a_long_chain_of_stars_is_followed_to_its_end(dbt):
    def chain(first):
        nodes = [node("m0", sql=first)]
        for n in range(1, 1_200):
            nodes.append(node(f"m{n}", parents=nodes[-1:], sql=f"SELECT * FROM db.main.m{n - 1}"))
        return nodes

    assert told(dbt(chain("SELECT 1 a, 2 b"), chain("SELECT 1 a")))[-1] == "drop m1199.b"


def test_a_new_column_is_traced_to_the_existing_one_that_it_copies(dbt):
    new = shop(
        ORDERS.replace("status", "status, lower(email) AS mail"), READER.replace("id", "id, mail")
    )

    copies = {(each.table.name, each.column, each.into) for each in dbt(shop(), new).copies}

    assert copies == {("db.raw.raw", "email", f"db.main.{t}.mail") for t in ("orders", "reader")}


BASE = {
    "V1__start.sql": """CREATE TABLE orders (id int PRIMARY KEY, amount numeric(10, 2) NOT NULL,
        key text, note varchar(20) DEFAULT 'x');
        CREATE TABLE archive AS SELECT id, note FROM orders;
        CREATE VIEW totals AS SELECT id, amount FROM orders;"""
}


@pytest.fixture
def scripts(tmp_path):
    def scripts(old, new, platform="trino"):
        for folder, files in (("old", old), ("new", new)):
            for name, text in files.items():
                write(tmp_path / folder / name, text)
        return read_diff(tmp_path / "old", tmp_path / "new", [f"platform={platform}"])

    return scripts


@pytest.mark.parametrize(
    ("platform", "migration", "expected"),
    [
        ("trino", "ALTER TABLE orders DROP COLUMN amount", ["drop orders.amount +archive !totals"]),
        ("postgres", "ALTER TABLE orders DROP COLUMN key, DROP note",
         ["drop orders.key +archive +totals", "drop orders.note +archive +totals"]),
        ("trino", "ALTER TABLE orders RENAME COLUMN amount TO net",
         ["rename orders.amount net +archive !totals"]),
        ("postgres", "ALTER TABLE orders RENAME amount TO net",
         ["rename orders.amount net +archive +totals"]),
        ("trino", """ALTER TABLE orders RENAME COLUMN amount TO net;
            CREATE OR REPLACE VIEW totals AS SELECT id, net AS amount FROM orders""",
         ["rename orders.amount net +archive +totals"]),
        ("trino", "ALTER TABLE orders RENAME TO sales", ["rename orders sales +archive !totals"]),
        ("trino", "DROP VIEW totals; DROP TABLE orders",
         ["drop orders +archive +totals", "drop totals"]),
        ("postgres", "ALTER TABLE orders ALTER COLUMN id TYPE bigint USING id::bigint",
         ["retype orders.id int bigint +archive"]),
        ("trino", "ALTER TABLE orders ALTER COLUMN id SET DATA TYPE bigint",
         ["retype orders.id int bigint +archive"]),
        ("mysql", "ALTER TABLE orders MODIFY note varchar(5) CHARACTER SET utf8 NOT NULL",
         ["retype orders.note varchar(20) varchar(5) +archive +totals"]),
        ("mysql", "ALTER TABLE orders CHANGE note remark varchar(20)",
         ["rename orders.note remark +archive +totals"]),
        ("oracle", "ALTER TABLE orders DROP (note)", ["drop orders.note +archive +totals"]),
        ("mssql", "EXEC sp_rename 'orders.note', 'remark', 'COLUMN'",
         ["rename orders.note remark +archive +totals"]),
        ("postgres", "ALTER TABLE legacy DROP a, ALTER b TYPE date, ADD c int; DROP TABLE old",
         ["drop legacy.a", "retype legacy.b date", "drop old"]),
        ("postgres", "CREATE OR REPLACE VIEW totals AS SELECT id, -amount AS amount FROM orders",
         ["logic totals.amount"]),
        ("postgres", """ALTER TABLE orders ADD tax int, ALTER note SET NOT NULL, DROP CONSTRAINT c;
            CREATE INDEX i ON orders (id); CREATE TABLE scratch (a int); DROP TABLE scratch;
            CREATE TEMP TABLE t (a int); DROP TABLE t; UPDATE orders SET tax = amount / 5""", []),
    ],
)  # fmt: skip
def test_a_new_migration_is_checked_for_what_it_does(scripts, platform, migration, expected):
    base = {name: text.replace("key text", '"key" text') for name, text in BASE.items()}
    if platform == "mysql":
        base = {name: text.replace('"', "`") for name, text in base.items()}
    if platform == "mssql":
        base = {name: text.replace(";", "\nGO") for name, text in base.items()}

    diff = scripts(base, base | {"V2__next.sql": migration}, platform)

    assert (sorted(told(diff)), diff.doubts) == (sorted(expected), [])


def test_ddl_that_is_edited_in_place_is_compared_as_it_stands(scripts):
    old = {
        "orders.sql": "CREATE TABLE orders (id int, tags map<string, int>, note string)",
        "gone.sql": "CREATE TABLE gone (a int)",
        "all.sql": "CREATE VIEW everything AS SELECT * FROM orders",
        "load.sql": "INSERT INTO report (a) SELECT note FROM orders",
        "teardown.sql": "DROP TABLE orders",
    }
    new = old | {"orders.sql": "CREATE TABLE orders (id int, tags map<string, date>)"}
    del new["gone.sql"]

    assert sorted(told(scripts(old, new, "hive"))) == [
        "drop everything.note",
        "drop gone",
        "drop orders.note +everything !report",
        "retype orders.tags map<string, int> map<string, date> +report",
    ]


def test_a_new_statement_that_is_not_understood_is_a_doubt(scripts):
    diff = scripts(BASE, BASE | {"V2__next.sql": "SELECT 1;\nUPDATE orders SET SET ("})

    assert diff.doubts == ["V2__next.sql, line 2: The statement could not be parsed."]


def test_folders_with_nothing_in_common_are_refused(scripts):
    with pytest.raises(BadInput, match="no table or statement in common"):
        scripts(BASE, {"a.sql": "CREATE TABLE other (a int)"})


TOKENS = """ALTER TABLE orders ADD DROP RENAME CHANGE MODIFY REPLACE COLUMN COLUMNS TO TYPE SET ( )
    , . < > map id note int AFTER 'x' * SELECT FROM GROUP BY 1 UNION AS WITH"""


def test_any_scrambled_statement_is_compared_or_refused(scripts, dbt):
    chance = random.Random(5)
    words = TOKENS.split()
    for _ in range(150):
        noise = " ".join(chance.choices(words, k=chance.randint(0, 8)))
        migrated = scripts(BASE, BASE | {"V2__next.sql": f"ALTER TABLE orders {noise}"})
        compiled = dbt(shop(), shop(f"SELECT id {noise} FROM db.raw.raw"))

        assert "drop orders" not in told(migrated)
        assert compiled.differences
