"""A table that SQL files create shows no column name that only a hidden column gave it."""

from tests.harness.discovery import hits
from tests.harness.gateway import names
from tests.harness.stores import only_on

COLUMNS = """query($name: String!) { openLineageDataset(namespace: "hive://hms:9083", name: $name) {
    columns { nodes { name } } } }"""


@only_on("sqlite")
def test_a_created_table_has_the_copied_columns_that_the_caller_sees(start, tmp_path):
    (folder := tmp_path / "sql").mkdir()
    (folder / "a.sql").write_text("CREATE TABLE marts.first (id int, ssn text)")
    source = {"kind": "sql", "path": folder, "platform": "hive", "namespace": "hive://hms:9083"}
    gateway = start(sources={"etl": source})
    gateway.admin.sync()
    (folder / "a.sql").write_text(
        """CREATE TABLE marts.first AS SELECT *, 1 AS extra FROM curated.customers;
        CREATE TABLE marts.alike (LIKE curated.customers);"""
    )
    (folder / "b.sql").write_text("CREATE TABLE marts.second AS SELECT * FROM marts.first")
    gateway.admin.sync()
    # Only an admin sees a name that matches no table.
    limited = gateway.user("analyst", "platform_admin", groups=())

    def columns(client, name):
        found = client.ask(COLUMNS, name=f"marts.{name}")
        return {each.lower() for each in names(found["columns"])}

    for name in ("first", "second"):
        assert columns(limited, name) == {"id", "email", "address", "extra"}
        assert columns(gateway.admin, name) == {"id", "email", "address", "extra", "ssn"}
    assert "ssn" not in columns(limited, "alike")
    assert hits(limited, "ssn") == []
