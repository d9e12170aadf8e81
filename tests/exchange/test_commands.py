"""`lakegraph apply` and `lakegraph export`, on the store and on a server."""

import re
from pathlib import Path

import httpx
import pytest

from lakegraph import client as api
from tests.exchange.test_importers import CONTRACT
from tests.harness import lakehouse
from tests.harness.command import invoke, running, write_config
from tests.harness.exchange import apply
from tests.harness.stores import only_on

ORDERS = "lake.curated.orders"
LOCALLY = ("--user", "ann", "--group", "staff")


@pytest.fixture
def folder(tmp_path, lake, monkeypatch):
    write_config(tmp_path, engines={"lake": lakehouse.settings(lake)})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_sheet_is_previewed_applied_and_exported_on_the_store_and_a_server(folder, monkeypatch):
    Path("a.csv").write_text(f'name,description\n{ORDERS},"Two\nlines\x1b[2J"\nlake.raw.order,x\n')

    assert invoke("apply", "a.csv", "--dry-run", *LOCALLY) == (
        1,
        f"{ORDERS}\n  + description: Two\\nlines\\x1b[2J\n"
        "a.csv, line 4: Nothing that you can see is called 'lake.raw.order'. "
        "Did you mean 'lake.raw.orders'?\n"
        "Would change: 1. Unchanged: 0. Problems: 1.\n",
    )
    assert "Nothing was applied." in invoke("apply", "a.csv", *LOCALLY)[1]
    assert "Changed: 1." in invoke("apply", "a.csv", "--partial", *LOCALLY)[1]
    assert invoke("export", "local.xlsx", *LOCALLY)[0] == 0
    assert invoke("apply", "missing.csv", *LOCALLY)[0] == invoke("export", "a.pdf")[0] == 2

    token = invoke("token", "ann", "--group", "staff")[1].strip()
    with running(folder, "serve") as server:
        monkeypatch.setenv("LAKEGRAPH_TOKEN", token)
        assert invoke("export", "remote.xlsx", "--url", server.url)[0] == 0
        assert Path("remote.xlsx").read_bytes() == Path("local.xlsx").read_bytes()
        unchanged = invoke("apply", "remote.xlsx", "--url", server.url)
        assert unchanged == (0, "Changed: 0. Unchanged: 1.\n")
        status, printed = invoke("export", "remote.xlsx", "--within", "nil", "--url", server.url)
        assert (status, "Nothing that you can see" in printed) == (2, True)
    assert Path("remote.xlsx").read_bytes() == Path("local.xlsx").read_bytes()


def test_an_export_that_is_cut_short_leaves_the_old_file(tmp_path):
    def cut_short():
        yield b"name\n"
        raise httpx.RemoteProtocolError("incomplete chunked read")

    reply = httpx.Response(200, headers={"Content-Disposition": "attachment"}, content=cut_short())
    http = httpx.Client(transport=httpx.MockTransport(lambda _: reply))
    (file := tmp_path / "all.csv").write_text("old")

    with pytest.raises(api.Unreachable, match="broke off"):
        api.Client("https://lakegraph.test", "t", http=http).export(file)

    assert ([*tmp_path.iterdir()], file.read_text()) == ([file], "old")


def test_check_fails_for_a_change_that_breaks_a_contract(folder):
    Path("c.yaml").write_text(CONTRACT)
    assert invoke("apply", "c.yaml", *LOCALLY)[0] == 0
    for name, statement in (("old", "amount decimal(12,2), day date"), ("new", "day date")):
        Path(name).mkdir()
        Path(name, "a.sql").write_text(f"CREATE TABLE curated.orders ({statement});")
    flags = ("--allow-maybe", *LOCALLY)

    status, printed = invoke("check", "drop", ORDERS, "amount", *flags)
    assert (status, "Breaks (1):\n  data contract Orders 1.10.0\n" in printed) == (1, True)
    assert invoke("check", "drop", ORDERS, "day", *flags)[0] == 0
    status, printed = invoke("check", "diff", "old", "new", "--set", "platform=hive", *flags)
    assert (status, "  Breaks: data contract Orders 1.10.0\n" in printed) == (1, True)


@only_on("sqlite")
def test_the_guide_s_yaml_applies(gateway):
    guide = (Path(__file__).parents[2] / "docs/guides/files.md").read_text()
    (example,) = re.findall(r"```yaml\n(.*?)```", guide, re.DOTALL)
    fields = {each["field"] for each in apply(gateway.admin, {"a.yaml": example})["changes"]}
    assert fields >= {"parent", "terms", "property: Tier", "upstreams", "quality rules"}
