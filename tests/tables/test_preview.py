import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.harness.gateway import names
from tests.tables.asking import code_of, preview, preview_error

DAYS = """SELECT * FROM (VALUES (1, DATE '2025-01-01', 'it''s; --'), (2, DATE '2025-01-02', 'b\\'),
    (3, CAST(NULL AS date), 'a=b')) AS t (id, "day", region)"""
ORDERS = "lake.curated.orders"


def ids(shown):
    return sorted(int(row[0]) for row in shown["rows"])


def test_values_keep_their_exact_spelling(site):
    table = site.create(
        "values",
        """SELECT 9007199254740993 AS big, X'00ff' AS bytes, true AS flag, '' AS empty,
            CAST('1234567890123456789012345678.0000000010' AS decimal(38, 10)) AS exact,
            CAST(0.1 AS real) AS small, DATE '2025-01-31' AS "day", CAST(NULL AS int) AS nothing""",
    )

    assert preview(site.start(), table)["rows"] == [
        [
            *("9007199254740993", "0x00ff", "true", ""),
            *("1234567890123456789012345678.0000000010", "0.1", "2025-01-31", None),
        ]
    ]


def test_on_trino_nested_values_are_json_and_a_plain_timestamp_gets_no_zone(on_trino, trino):
    view = f"delta.{on_trino.schema}.nested"
    trino.run(
        f"""CREATE VIEW {view} AS SELECT TIMESTAMP '2025-03-30 02:30:00.123' AS wall,
            CAST(ROW(1.50, X'01', ARRAY[DATE '2025-01-31', NULL])
                AS ROW(price decimal(5, 2), code varbinary, days array(date))) AS item,
            MAP(ARRAY[1], ARRAY[ARRAY[TIMESTAMP '2025-01-31 09:00:00.000']]) AS times,
            CAST(NULL AS ROW(x int)) AS nothing"""
    )
    trino.run(
        f"""CREATE TABLE delta.{on_trino.schema}.zoned AS SELECT at, CAST(ROW(at, 'x')
            AS ROW(at timestamp(3) with time zone, "post code" varchar)) AS visit
            FROM (VALUES TIMESTAMP '2025-01-31 10:00:00.000 Europe/Paris') AS t (at)"""
    )
    admin = on_trino.start()

    assert preview(admin, view)["rows"] == [
        [
            "2025-03-30 02:30:00.123",
            '{"price":1.50,"code":"0x01","days":["2025-01-31",null]}',
            '{"1":["2025-01-31 09:00:00.000"]}',
            None,
        ]
    ]
    zoned = preview(admin, on_trino.path("zoned"), columns=["at", "visit", 'visit."post code"'])
    instant = "2025-01-31 09:00:00.000 UTC"
    assert zoned["rows"] == [[instant, f'{{"at":"{instant}","post code":"x"}}', "x"]]
    assert zoned["queryId"]


def test_on_trino_rows_of_many_fields_and_odd_names_and_keys_are_json_too(on_trino, trino):
    fields = ", ".join(f"f{at} varchar" for at in range(1, 300))
    wide = f"CAST(JSON '{{}}' AS ROW(f0 varchar, {fields}))"
    names = '"last, first" varchar, "a)" varbinary, "5"" disk" int, "date, time" int'
    view = f"delta.{on_trino.schema}.odd"
    trino.run(
        f"""CREATE VIEW {view} AS SELECT {wide} AS wide,
            CAST({wide} AS ROW(f0 varbinary, {fields})) AS with_bytes,
            CAST(ROW('é', X'01', 2, 3) AS ROW({names})) AS names,
            MAP(ARRAY[CAST('a"' AS char(2))], ARRAY[1]) AS keys"""
    )

    shown = preview(on_trino.start(), view)

    nulls = json.dumps(dict.fromkeys(f"f{at}" for at in range(300)), separators=(",", ":"))
    assert shown["rows"] == [
        [
            *(nulls[:1024], nulls[:1024]),
            r'{"last, first":"é","a)":"0x01","5\" disk":2,"date, time":3}',
            r'{"a\"":1}',
        ]
    ]
    assert [cell["column"] for cell in shown["truncatedCells"]] == [0, 1]


def test_on_a_lake_nested_values_are_json_and_a_plain_timestamp_gets_no_zone(on_lake):
    def at(zone):
        return f"arrow_cast('2025-03-30T02:30:00', 'Timestamp(Microsecond, {zone})')"

    zoned = at('Some("UTC")')
    table = on_lake.create(
        "nested",
        f"""SELECT {at(None)} AS wall, {zoned} AS instant, map([1], [[{zoned}]]) AS times,
            named_struct('post code', CAST(1.5 AS decimal(5, 2)), 'code', X'01') AS item""",
    )

    shown = preview(
        on_lake.start(), table, columns=["wall", "instant", "times", "item", "item.code"]
    )
    assert shown["rows"] == [
        [
            *("2025-03-30T02:30:00", "2025-03-30T02:30:00Z", '{"1":["2025-03-30T02:30:00Z"]}'),
            *('{"post code":1.50,"code":"0x01"}', "0x01"),
        ]
    ]


def test_on_a_lake_nested_floats_and_far_dates_are_spelt_like_plain_ones(on_lake):
    table = on_lake.create(
        "t",
        """SELECT small, far, map([small], [named_struct('float', [small], 'date', far)]) AS nested
            FROM (SELECT CAST(0.1 AS real) AS small, arrow_cast(3000000, 'Date32') AS far)""",
    )

    assert preview(on_lake.start(), table)["rows"] == [
        ["0.1", "+10183-09-21", '{"0.1":{"float":[0.1],"date":"+10183-09-21"}}']
    ]


def test_partition_filters_are_typed_and_their_values_stay_values(site):
    table = site.create("days", DAYS, ["day", "region"])
    admin = site.start()

    def matching(column, **wanted):
        return ids(preview(admin, table, partitions=[{"column": column, **wanted}]))

    assert matching("region", values=["it's; --", "a=b", "表"]) == [1, 3]
    assert matching("region", values=["b\\", "\\' OR ''='"]) == [2]
    assert matching("day", values=["2025-01-02", None]) == [2, 3]
    assert matching("day", min="2024-12-31", max="2025-01-01") == [1]
    error = preview_error(admin, table, partitions=[{"column": "id", "values": ["1"]}])
    assert (error["code"], error["candidates"]) == ("BAD_INPUT", ["day", "region"])


def test_odd_names_stay_names(site):
    table = site.create(
        "it's; a b" if site.kind == "lake" else "t", """SELECT 1 AS "x.y""--", 2 AS "表" """
    )

    shown = preview(site.start(), table, columns=["表", '"x.y""--"', "表"])
    assert shown["rows"] == [["2", "1", "2"]]


def test_on_trino_a_schema_and_a_table_can_have_odd_names_too(on_trino):
    admin = on_trino.start({"exclude_catalogs": ["hive", "iceberg", "redirecting"]})

    shown = preview(admin, {"path": ["memory", "it's; odd", 'a.b "c" 表']})
    assert shown["rows"] == [["1", '{"field0":1,"field1":2}']]


def test_a_sample_of_a_small_table_is_not_taken_for_an_empty_one(site):
    table = site.create("one", "SELECT 1 AS id")

    shown = preview(site.start(), table, mode="APPROXIMATE_SAMPLE")
    assert (shown["rows"], shown["samplePercent"] in (10, 50, 100)) == ([["1"]], True)


def test_cells_columns_and_bytes_are_cut_visibly(on_lake):
    table = on_lake.create(
        "long",
        """SELECT 'ééé' AS fits, 'éééé' AS cut, ['abcdefgh'] AS items, 1 AS omitted
            FROM generate_series(1, 1000)""",
    )
    limits = {"preview_cell_bytes": 7, "preview_columns": 3, "preview_bytes": 5_000}
    admin = on_lake.start(limits=limits)

    few, many = preview(admin, table, limit=1), preview(admin, table, limit=1000)

    assert few["rows"] == [["ééé", "ééé", '["abcde']]
    assert few["truncatedCells"] == [{"row": 0, "column": 1}, {"row": 0, "column": 2}]
    assert (few["omittedColumnCount"], few["truncated"], many["truncated"]) == (1, False, True)
    assert 3_000 < len(json.dumps(many, ensure_ascii=False, separators=(",", ":")).encode()) < 5_000


def test_long_types_count_towards_the_size_of_a_reply(on_lake):
    fields = ", ".join(f"'field_number_{at}', 1" for at in range(100))
    columns = ", ".join(f"named_struct({fields}) AS c{at}" for at in range(10))
    table = on_lake.create("t", f"SELECT {columns} FROM generate_series(1, 10)")
    admin = on_lake.start(limits={"preview_bytes": 20_000})

    asked = "columns { path dataType } rows truncatedCells { row column } omittedColumnCount sql"
    shown = admin.table(table, f"preview {{ {asked} }}")["preview"]

    assert len(json.dumps(shown, separators=(",", ":"))) < 20_000
    assert shown["rows"]
    assert len(shown["columns"]) + shown["omittedColumnCount"] == 10


def test_a_hidden_column_is_absent_and_cannot_be_named(on_lake):
    on_lake.start()
    analyst, customers = on_lake.gateway.analyst, "lake.curated.customers"

    shown = preview(analyst, customers)

    assert [column["path"] for column in shown["columns"]] == ["id", "Email", "address"]
    assert (shown["rows"], shown["omittedColumnCount"], "ssn" in shown["sql"]) == ([], 0, False)
    assert preview_error(analyst, customers, columns=["ssn"])["message"] == (
        "There is no column 'ssn'."
    )


@pytest.mark.parametrize(
    ("arguments", "code", "place"),
    [
        ({"limit": 1001}, "LIMIT_EXCEEDED", None),
        ({"limit": 0}, "BAD_INPUT", ["limit"]),
        ({"columns": []}, "BAD_INPUT", ["columns"]),
        ({"columns": ["id", "nothing"]}, "BAD_INPUT", ["columns", 1]),
        ({"columns": ["lines.sku"]}, "BAD_INPUT", ["columns", 0]),
        ({"partitions": [{"column": "day"}]}, "BAD_INPUT", ["partitions", 0]),
        ({"partitions": [{"column": "day", "min": "1/2"}]}, "BAD_INPUT", ["partitions", 0, "min"]),
    ],
)
def test_a_bad_preview_is_refused_by_its_place(on_lake, arguments, code, place):
    error = preview_error(on_lake.start(), ORDERS, **arguments)

    assert (error["code"], error.get("inputPath")) == (code, place)


def test_a_preview_is_never_cached_and_a_broken_table_is_no_empty_one(on_lake):
    table = on_lake.create("t", "SELECT 1 AS id")
    admin = on_lake.start()
    assert preview(admin, table)["rows"] == [["1"]]

    for file in (on_lake.lake / "made" / "t").glob("*.parquet"):
        file.unlink()

    assert preview_error(admin, table)["code"] == "DEPENDENCY_UNAVAILABLE"
    assert code_of(admin, "lake.information_schema.tables", "preview { sql }") == "RESERVED_SCHEMA"


def test_the_editor_link_has_the_uncut_sql_and_needs_a_superset(on_lake):
    fields = 'sqlEditorUrl(columns: ["status"], limit: 5)'
    assert on_lake.start().table(ORDERS, fields) == {"sqlEditorUrl": None}
    admin = on_lake.start({"superset": {"url": "https://bi.example.com/", "database_id": 2}})

    link = urlsplit(admin.table(ORDERS, fields)["sqlEditorUrl"])

    assert (link.netloc, link.path) == ("bi.example.com", "/sqllab/")
    assert parse_qs(link.query) == {
        "dbid": ["2"],
        "catalog": ["lake"],
        "schema": ["curated"],
        "name": ["orders"],
        "sql": ['SELECT t."status" AS "status"\nFROM "curated.orders" AS t\nLIMIT 5'],
    }


def test_one_request_reads_only_so_many_tables(on_lake):
    admin = on_lake.start(limits={"table_reads": 1})

    reply = admin.entity_reply("lake.curated", "tables { nodes { rowCount } }", "Schema")

    assert sorted(names(reply["data"]["entity"]["tables"], "rowCount"), key=str) == [0, None]
    assert reply["errors"][0]["extensions"]["limit"] == "table_reads"
