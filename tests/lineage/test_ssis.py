"""SSIS packages in the graph."""

from tests.harness.columns import check, impact, mappings
from tests.harness.events import dataset, event
from tests.sources.ssis_packages import copying, package, server, sql_task

ORDERS = {"name": "dw.raw.orders"}


def test_another_tools_column_is_followed_through_two_packages(start, tmp_path):
    (folder := tmp_path / "packages").mkdir()
    (folder / "Stage.dtsx").write_text(package(server(), copying("[RAW].[Orders]", "stage")))
    publish = sql_task("Publish", "INSERT INTO mart (order_id) SELECT [key] FROM stage")
    (folder / "Mart.dtsx").write_text(package(server(), publish, version=3))
    gateway = start(sources={"etl": {"kind": "ssis", "path": folder, "sync_interval_seconds": 0}})
    admin, fields = gateway.admin, [{"name": "id"}, {"name": "note"}]
    orders = dataset("dw.raw.orders", "mssql://SQL1:1433", schema={"fields": fields})
    admin.post(event("extract", [], [orders]))
    admin.sync()

    assert [each.lower() for each in mappings(admin, ORDERS)] == [
        "dw.dbo.stage.key > dw.dbo.mart.order_id",
        "dw.raw.orders.id > dw.dbo.stage.key",
    ]
    assert impact(admin, ORDERS, "id")["dw.dbo.mart"] == ["order_id"]
    assert "dw.dbo.mart" not in impact(admin, ORDERS, "note")


def test_a_task_whose_sql_is_not_understood_may_break_with_the_tables_that_it_names(
    start, tmp_path
):
    tasks = (copying("raw.orders", "stage"), sql_task("Tidy", "EXEC archive 'dbo.stage'"))
    (file := tmp_path / "Stage.dtsx").write_text(package(server(), *tasks))
    admin = start(sources={"etl": {"kind": "ssis", "path": file, "sync_interval_seconds": 0}}).admin
    admin.sync()

    checked = check(admin, {"name": "dw.dbo.stage"}, "DROP")

    assert (checked["safe"], checked["untraced"]) == (False, [{"source": "etl", "place": "Tidy"}])
