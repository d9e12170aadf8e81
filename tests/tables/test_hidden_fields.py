"""`hide_columns` patterns that name a nested field, or nothing at all."""

from tests.connections.managing import EVERYONE, serve_directly
from tests.harness.command import invoke, write_config
from tests.harness.lakehouse import array, create_table, settings, struct
from tests.services.flight_sql import FlightSql
from tests.tables.asking import preview, preview_error

DEEP = struct(a=struct(b=struct(deepfield="string")))
PATTERNS = ["deepfield", "DEEP*", "b.deepfield", "*.deepfield", "*.a.b.deepfield", '"deepfield"']


def hiding(*patterns, user="analyst"):
    return {"users": [user], "tables": ["made.*"], "hide_columns": list(patterns)}


def test_naming_a_nested_field_hides_each_column_around_it(on_lake):
    in_map = {"type": "map", "keyType": "string", "valueType": DEEP, "valueContainsNull": True}
    columns = {"st": DEEP, "many": array(DEEP), "keyed": in_map, "other": struct(b="string")}
    create_table(on_lake.lake, "made/t", id="long", **columns)
    on_lake.start({"grants": [hiding(each, user=f"u{n}") for n, each in enumerate(PATTERNS)]})

    for number in range(len(PATTERNS)):
        user = on_lake.gateway.user(f"u{number}")
        assert user.columns("lake.made.t") == ["id", "other"], PATTERNS[number]
    assert preview_error(user, "lake.made.t", columns=["st.a.b.deepfield"])["code"] == "BAD_INPUT"


def test_a_hidden_field_does_not_show_just_after_it_is_added(on_lake):
    table = on_lake.create("t", "SELECT 1 AS id, named_struct('a', 2) AS st")
    on_lake.start({"grants": [hiding("deepfield")]})
    analyst = on_lake.gateway.analyst
    assert analyst.columns(table) == ["id", "st"]

    on_lake.replace("t", "SELECT 1 AS id, named_struct('a', 2, 'deepfield', 'secret') AS st")
    assert preview(analyst, table)["rows"] == [["1"]]


def test_doctor_reports_a_pattern_that_matches_nothing(lake, tmp_path):
    create_table(lake, "made/t", st=DEEP)
    grant = hiding("deepfield", "deepfeild", "ssn") | {"tables": ["made.*", "mrats.*"]}
    config = write_config(tmp_path, engines={"lake": settings(lake) | {"grants": [grant]}})

    status, printed = invoke("doctor", "--config", config)

    assert status == 0
    # The lake has an ssn, in no table that the grant covers.
    assert [p for p in ("deepfield", "deepfeild", "ssn", "made.*", "mrats.*") if p in printed] == [
        "deepfeild",
        "ssn",
        "mrats.*",
    ]


def test_a_catalog_grant_hides_a_nested_field_and_doctor_checks_its_patterns(launch, tmp_path):
    grant = {"users": ["analyst"], "tables": ["main.*"], "hideColumns": ["deepfield", "deepfeild"]}
    with FlightSql() as server:
        server.db.execute("CREATE TABLE t AS SELECT 1 id, {a: {deepfield: 2}} st, {b: 3} late")
        gateway = launch()
        given = server.settings | {"dialect": "duckdb"}
        serve_directly(gateway.admin, "duck", "flightsql", given, [grant, *EVERYONE])

        assert gateway.analyst.columns("duck.main.t") == ["id", "late"]
        server.db.execute("CREATE OR REPLACE TABLE t AS SELECT 1 id, {deepfield: 3} late")
        assert preview(gateway.analyst, "duck.main.t")["rows"] == [["1"]]
        _, printed = invoke("doctor", "--config", write_config(tmp_path))
    assert "deepfeild" in printed and "deepfield" not in printed
