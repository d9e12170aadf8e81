"""GoldenGate's files in the graph."""

from tests.harness.columns import impact
from tests.harness.events import arrows, dataset, event

ORDERS = {"name": "ORCL.SHOP.ORDERS"}


def test_a_wildcard_joins_another_tools_table_to_the_lake_until_its_map_is_removed(start, tmp_path):
    (folder := tmp_path / "dirprm").mkdir()
    (folder / "rep.prm").write_text(
        "MAP shop.*, TARGET raw.*, COLMAP (USEDEFAULTS, amount = total);"
    )
    sides = {"source_namespace": "oracle://db", "target_namespace": "hive://hms:9083"}
    gateway = start(
        sources={"gg": {"kind": "ogg", "path": folder, "sync_interval_seconds": 0} | sides}
    )
    admin, fields = gateway.admin, [{"name": name} for name in ("ID", "TOTAL", "NOTE")]
    admin.post(
        event("j", [dataset("ORCL.SHOP.ORDERS", "oracle://db:1521", schema={"fields": fields})])
    )
    admin.sync()

    edge = "ORCL.SHOP.ORDERS > raw.orders"
    assert edge in arrows(gateway.member, ORDERS)
    assert [impact(admin, ORDERS, name) for name in ("ID", "TOTAL", "NOTE")] == [
        {"raw.orders": ["id"]},
        {"raw.orders": ["amount"]},
        {},
    ]
    assert "ORCL.SHOP.ORDERS > ?" in arrows(gateway.analyst, ORDERS)

    (folder / "rep.prm").write_text("REPLICAT rep")
    (folder / "ext.prm").write_text("TABLE (")
    assert admin.sync(names=["gg"])[0]["state"] == "FAILED"
    assert edge in arrows(admin, ORDERS)
    (folder / "ext.prm").unlink()
    assert admin.sync(names=["gg"])[0]["state"] == "SUCCEEDED"
    assert edge not in arrows(admin, ORDERS)
