"""Edits to a real dbt project, checked against what a real Trino has seen."""

import json
import os
from pathlib import Path
from unittest import mock

import pytest

from tests.harness.command import invoke
from tests.harness.events import label
from tests.listener.asking import column_counts, soon
from tests.services.dbt import Dbt

PROJECT = Path(__file__).with_name("pull_request_project")


@pytest.fixture(scope="module")
def check_edit(listening, tmp_path_factory):
    """Builds the project in production. An edit is compiled for another schema, as CI does."""
    s, admin = listening.new_schema(), listening.user("root", "platform_admin", "ingester")
    for table in ("orders", "customers"):
        listening.run(f"CREATE TABLE {s}.{table} AS SELECT * FROM {table}")
    production, branch = (
        Dbt(tmp_path_factory.mktemp("dbt"), PROJECT, listening.trino, "lake", schema)
        for schema in (s, "pull_request")
    )
    for dbt in (production, branch):
        sources = dbt.project / "models/sources.yml"
        sources.write_text(sources.read_text().replace("tables:", f"schema: {s}\n    tables:"))
    production.invoke("run")
    old = production.invoke("docs", "generate")
    listening.run("CREATE TABLE markets AS SELECT DISTINCT country FROM sales", "carol", s)
    for user, column in (("alice", "country"), ("bob", "country"), ("bob", "gross")):
        listening.run(f"SELECT {column} FROM sales", user, s)
    # The build of `revenue` reads every column, with its `*`.
    counts = {"id": 1, "day": 1, "gross": 2, "country": 4, "status": 1}
    soon(lambda: column_counts(admin, f"{s}.sales"), counts)
    admin.mutate("addOwners", f"lake.{s}.markets", owners=[{"kind": "USER", "name": "carol"}])
    admin.mutate("addTags", f"lake.{s}.customers.email", tags=["PII"])

    def run(*arguments):
        with mock.patch.dict(os.environ, LAKEGRAPH_TOKEN=admin.headers["Authorization"].split()[1]):
            return invoke(*arguments, "--url", listening.server.url)

    def check_edit(*edits):
        texts = {file: file.read_text() for file in branch.project.glob("m*/*.sql")}
        for name, before, after in edits:
            (file,) = (each for each in texts if each.stem == name)
            assert before in texts[file]
            file.write_text(file.read_text().replace(before, after))
        new = branch.invoke("compile")
        for file, text in texts.items():
            file.write_text(text)
        status, printed = run("check", "diff", old, new, "--format", "json")
        assert printed.startswith("{"), printed
        return status, json.loads(printed.replace(f"lake.{s}.", "").replace(f"{s}.", ""))

    assert run("ingest", "dbt", old, "--name", "reviewed")[0] == 0
    return check_edit


def told(change):
    check = change["check"]
    reached = [each["node"] for key in ("breaks", "mayBreak", "affected") for each in check[key]]
    return (
        f"{change['verdict']} {change['change']} {change['table']}.{change['column']}",
        sorted(label(node) for node in reached if node["kind"] != "DATA_JOB"),
        [owner["name"] for owner in check["owners"]],
        change["readers"].removesuffix(" in the last 7 days"),
    )


@pytest.mark.parametrize(
    ("edits", "status", "expected"),
    [
        pytest.param(
            [("sales", "c.country,", "")],
            1,
            [("BREAKS DROP sales.country", ["markets"], ["carol"], "4 people (4 queries)")],
            id="drop",
        ),
        pytest.param(
            [("sales", "as day", "as sold_on")],
            1,
            [
                (
                    "BREAKS RENAME sales.day",
                    ["revenue", "weekly"],
                    ["fay", "finance"],
                    "1 person (1 query)",
                )
            ],
            id="rename",
        ),
        pytest.param(
            [("sales", "as day", "as sold_on"), ("revenue", "select day", "select sold_on as day")],
            0,
            [("SAFE RENAME sales.day", [], [], "1 person (1 query)")],
            id="adapted rename",
        ),
        pytest.param(
            [("sales", "integer", "smallint")],
            1,
            [
                (
                    "MAY_BREAK RETYPE sales.day",
                    ["revenue", "weekly"],
                    ["fay", "finance"],
                    "1 person (1 query)",
                )
            ],
            id="narrowing",
        ),
        pytest.param(
            [("sales", "integer", "bigint")],
            0,
            [
                (
                    "SAFE RETYPE sales.day",
                    ["revenue", "weekly"],
                    ["fay", "finance"],
                    "1 person (1 query)",
                )
            ],
            id="widening",
        ),
        pytest.param(
            [("with_tax", "1.25", "1.2")],
            1,
            [
                (
                    "MAY_BREAK LOGIC sales.gross",
                    ["revenue", "weekly"],
                    ["fay", "finance"],
                    "2 people (2 queries)",
                )
            ],
            id="new logic",
        ),
        pytest.param(
            [("sales", "o.id,", "-- The order.\n O.ID, c.name,"), ("sales", ",\n    o.status", "")],
            0,
            [("SAFE DROP sales.status", [], [], "1 person (1 query)")],
            id="harmless",
        ),
    ],
)
def test_an_edit_gets_its_verdict_owners_and_readers(check_edit, edits, status, expected):
    actual, report = check_edit(*edits)

    assert [told(change) for change in report["changes"]] == expected
    assert (actual, report["carriedTags"], report["doubts"]) == (status, [], [])


def test_a_new_column_that_copies_a_governed_one_is_a_warning(check_edit):
    status, report = check_edit(("sales", "o.id,", "o.id, lower(c.email) as contact,"))

    origin = {"qualifiedName": "customers.email"}
    assert (status, report["changes"]) == (1, [])
    assert report["carriedTags"] == [{"origin": origin, "into": "sales.contact", "tags": ["PII"]}]
