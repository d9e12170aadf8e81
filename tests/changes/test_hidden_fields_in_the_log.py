"""The log does not spell out a nested field that grants hide."""

from tests.harness.lakehouse import create_table, settings, struct
from tests.harness.stores import only_on


@only_on("sqlite")
def test_an_earlier_type_does_not_show_a_hidden_field(start, lake):
    hiding = {"users": ["analyst"], "tables": ["*"], "hide_columns": ["deepfield"]}
    gateway = start({"grants": [settings(lake)["grants"][0], hiding]})
    plain, secret = struct(a="long"), struct(a="long", deepfield="string")
    for nested in ({"st": secret, "gone": secret}, {"st": plain}):
        create_table(lake, "made/t", id="long", **nested)
        gateway.admin.sync()

    log = "{ changes { nodes { before after } } }"
    assert "deepfield" in str(gateway.admin.ask(log))
    assert gateway.analyst.ask(log)["nodes"] == [
        {
            "before": [{"name": "st", "dataType": None}],
            "after": [{"name": "st", "dataType": "struct<a:long>"}],
        }
    ]
