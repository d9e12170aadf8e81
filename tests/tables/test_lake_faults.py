"""Folders and tables of a lake that are not as expected."""

import json
import os
import shutil
import sys

import pytest
from deltalake import DeltaTable

from tests.access.edits import can
from tests.harness.command import LAKEGRAPH, invoke, running, write_config
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table, settings, struct
from tests.tables.asking import code_of, history, preview, preview_error


def amend(site, table, **actions):
    log = site.log_folder(table)
    version = len(list(log.glob("*.json")))
    lines = (json.dumps({kind: action}) for kind, action in actions.items())
    (log / f"{version:020}.json").write_text("\n".join(lines))


def needing(*features):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return versions | {"readerFeatures": features, "writerFeatures": features}


def test_a_preview_just_after_a_column_was_dropped_shows_the_new_rows(site):
    table = site.create("t", "SELECT 1 AS id, 'x' AS old")
    admin = site.start()
    assert preview(admin, table)["rows"] == [["1", "x"]]

    site.replace("t", "SELECT 2 AS id, 'y' AS new")

    shown = preview(admin, table)
    assert (shown["columns"], shown["rows"]) == ([{"path": "id"}, {"path": "new"}], [["2", "y"]])
    assert preview_error(admin, table, columns=["old"])["code"] == "BAD_INPUT"


def test_a_delta_feature_that_cannot_be_read_is_unsupported_and_no_outage(on_lake):
    widened, unknown, broken = (on_lake.create(n, "SELECT 1 AS id") for n in ("w", "u", "b"))
    amend(on_lake, "w", protocol=needing("typeWidening"))
    amend(on_lake, "u", protocol=needing("fromTheFuture"))
    (on_lake.log_folder("b") / f"{1:020}.json").write_text('{"protocol": {"minReaderVersion": []}}')
    admin = on_lake.start()

    for table in (widened, unknown):
        error = preview_error(admin, table)
        assert (error["code"], error["retryable"]) == ("UNSUPPORTED", False)
        assert can(admin, table, "PREVIEW") == "UNSUPPORTED"
    assert code_of(admin, widened, "rowCount") == "UNSUPPORTED"
    assert code_of(admin, unknown, "columns { nodes { name } }") == "UNSUPPORTED"
    assert (admin.columns(widened), len(history(admin, widened)["nodes"])) == (["id"], 2)
    assert preview_error(admin, broken)["code"] == "DEPENDENCY_UNAVAILABLE"
    assert "lake.made.u" in admin.listed("DATASET")
    admin.mutate("addTags", unknown, tags=["new"])
    for field in ('search(text: "id")', "tags", "tagSuggestions", "changes"):
        assert "errors" not in admin.reply(f"{{ {field} {{ pageInfo {{ hasNextPage }} }} }}")


def test_a_variant_is_shown_as_json(on_lake):
    # The keys `a` and `b`, and an object of -5 and an array of a text, null, true and 12.34.
    keys = "01020001026162"
    value = "02020001000214" + "0cfb" + "0304000304050b" + "096869" + "00" + "04" + "2002d2040000"
    pair = f"named_struct('metadata', X'{keys}', 'value', X'{value}')"
    table = on_lake.create("t", f"SELECT {pair} AS v, named_struct('inner', {pair}) AS s")
    metadata = {"id": DeltaTable(on_lake.lake / "made/t").metadata().id, "configuration": {}}
    metadata |= {"format": {"provider": "parquet", "options": {}}, "partitionColumns": []}
    metadata["schemaString"] = json.dumps(struct(v="variant", s=struct(inner="variant")))
    amend(on_lake, "t", protocol=needing("variantType"), metaData=metadata)

    text = '{"a":-5,"b":["hi",null,true,12.34]}'
    assert preview(on_lake.start(), table)["rows"] == [[text, f'{{"inner":{text}}}']]


def test_a_folder_whose_name_looks_escaped_opens_as_itself(on_lake):
    on_lake.create("a b", "SELECT 'other' AS secret")
    on_lake.create("t", "SELECT 1 AS id, 'x y' AS part", ["part"])
    paths = [["made", "a%20b"], ["50%25", "a\\b"]]
    for path in paths:
        shutil.copytree(on_lake.lake / "made/t", on_lake.lake.joinpath(*path))
    admin = on_lake.start()

    for path in paths:
        table = {"path": ["lake", *path]}
        assert preview(admin, table)["rows"] == [["1", "x y"]]
        assert len(history(admin, table)["nodes"]) == 1


def test_tables_that_are_not_two_levels_deep_are_named_in_a_warning(lake, tmp_path):
    for name in ("shallow", "raw/2026/q1/deep"):
        create_table(lake, name)
    config = write_config(tmp_path, engines={"lake": settings(lake)})

    for command in ("doctor", "sync"):
        status, printed = invoke(command, "--config", config)
        assert status == 0
        assert "shallow" in printed and "raw/2026/q1/deep" in printed
        assert "orders" not in printed
    one_table = write_config(tmp_path, engines={"lake": settings(lake / "shallow")})
    assert "is itself a Delta table" in " ".join(invoke("doctor", "--config", one_table)[1].split())


@pytest.fixture
def unprivileged(tmp_path):
    """The command, without root's right to read every folder."""
    if os.geteuid():
        return LAKEGRAPH
    if not shutil.which("setpriv"):
        pytest.skip("as root, needs setpriv")
    script = tmp_path / "lakegraph"
    lowered = "setpriv --bounding-set=-dac_override,-dac_read_search"
    script.write_text(f'#!/bin/sh\nexec {lowered} "{sys.executable}" "{LAKEGRAPH}" "$@"\n')
    script.chmod(0o700)
    return script


def test_an_unreadable_folder_is_skipped_with_a_warning_unless_it_held_tables(
    lake, tmp_path, unprivileged
):
    for name in ("lost+found", "raw/private"):
        (lake / name).mkdir(mode=0)

    with running(tmp_path, "serve", "--lake", lake, program=unprivileged) as server:
        (user,) = server.signed_in
        assert "lost+found" in server.process.output()
        assert "raw/private" in server.process.output()
        assert [each["state"] for each in user.sync()] == ["SUCCEEDED"]
        assert (user.get("lake.lost+found"), user.tables("lake.raw")) == (None, ["orders"])

        for name in ("marts", "curated/orders"):
            (lake / name).chmod(0)
        assert [each["state"] for each in user.sync()] == ["FAILED"]

    with running(tmp_path, "serve", "--lake", lake, program=unprivileged) as server:
        (user,) = server.signed_in
        for table in ("lake.marts.revenue", "lake.curated.orders"):
            reply = user.entity_reply(table, "columns { nodes { name } }", "Table")
            assert only_error(reply)["code"] == "DEPENDENCY_UNAVAILABLE"
