"""Other people's clients, against the demo on a real server."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.harness.command import running
from tests.services.install import installed_node_modules

# One worker takes them all, so that one demo is started.
pytestmark = [pytest.mark.services, pytest.mark.xdist_group("clients")]
HERE, EXAMPLES = ROOT / "tests/clients", ROOT / "examples"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with running(folder, "demo") as server:
        server.config = folder / ".lakegraph/demo/lakegraph.toml"
        yield server


@pytest.fixture
def run(demo, tmp_path):
    """Runs a command as the admin, or as the analyst, and answers what it printed."""

    def run(*command, as_admin=True):
        token = demo.signed_in[0 if as_admin else 1].headers["Authorization"].split()[1]
        given = {"GRAPHQL_URL": f"{demo.url}/graphql", "TOKEN": token}
        quiet = {"NPM_CONFIG_UPDATE_NOTIFIER": "false", "NO_PROXY": "127.0.0.1"}
        quiet["APOLLO_TELEMETRY_DISABLED"] = "true"
        options = {"cwd": tmp_path, "env": os.environ | given | quiet, "timeout": 240}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def project(tmp_path):
    """Copies an npm project to where commands run, with its packages, and more files."""

    def project(folder, *files):
        (tmp_path / "node_modules").symlink_to(installed_node_modules(folder))
        made = shutil.ignore_patterns("node_modules", "gql", "dist")
        shutil.copytree(folder, tmp_path, ignore=made, dirs_exist_ok=True)
        for file in files:
            shutil.copy(HERE / file, tmp_path)

    return project


def test_the_graphql_http_audit_passes(project, run):
    project(HERE / "audit")

    results = json.loads(run("node", "audit.js"))

    assert {each["name"].split()[0] for each in results} == {"MUST", "SHOULD", "MAY"}
    assert [each for each in results if each["status"] != "ok"] == []


def test_the_apollo_example_compiles_against_generated_types_and_runs(project, run):
    project(EXAMPLES / "apollo")
    run("npm", "run", "build")

    table, *columns, change = run("node", "dist/main.js").splitlines()

    assert (table, columns[0], len(columns)) == ("lake.curated.orders", "  order_id long", 3)
    assert change.startswith("TAGS_CHANGED by admin: [")
    assert '"apollo-' in change


def test_apollos_link_persists_a_query_on_replicas_that_share_nothing(project, run, demo, tmp_path):
    project(EXAMPLES / "apollo", "persisted.js")
    with running(tmp_path, "serve", "--config", demo.config) as replica:
        a, b = demo.url, replica.url
        seen = json.loads(run("node", "persisted.js", a, b, b, a, a, a))

    miss, hit = ["GET hash", "POST text", "lake"], ["GET hash", "lake"]
    assert seen == [*miss, *hit, *miss, *hit]


def test_graphql_ws_follows_the_changes_and_understands_refusals(project, run):
    project(EXAMPLES / "apollo", "subscribing.js")

    met = json.loads(run("node", "subscribing.js"))

    assert [each["data"]["changes"]["after"][-1] for each in met["heard"]] == ["one", "two", "zero"]
    assert [each["extensions"]["cost"]["objects"] for each in met["heard"]] == [1, 1, 1]
    assert (met["invalid"][0]["extensions"]["code"], met["closed"]) == ("BAD_INPUT", 4403)


def test_a_federation_gateway_joins_other_subgraphs_as_the_caller(project, run, demo):
    project(HERE / "federation")
    admin, analyst = demo.signed_in
    shown = "lake.curated.orders"
    hidden = min(name for name in admin.listed("DATASET") if name.startswith("lake.raw."))
    assert analyst.get(hidden) is None
    admin.mutate("addOwners", shown, owners=[{"kind": "USER", "name": "pat"}])
    queries = (
        f"""{{ invoices(tables: {json.dumps([shown, hidden, "lake.no.such"])}) {{ nodes {{ table {{
            stars owners {{ desk }}
            columns(first: 1) {{ nodes {{ name costCentre }} }} }} }} }} }}""",
        f'{{ rated(urn: "{admin.get(shown)["urn"]}") {{ __typename name stars }} }}',
    )

    for as_admin in (True, False):
        joined, rated = json.loads(run("node", "supergraph.js", *queries, as_admin=as_admin))

        assert joined.keys() == {"data"}, joined
        first, second, missing = (node["table"] for node in joined["data"]["invoices"]["nodes"])
        assert {"desk": "USER pat"} in first["owners"] and first["stars"] == 5
        assert first["columns"]["nodes"] == [{"name": "order_id", "costCentre": "for order_id"}]
        assert (second != missing, missing["columns"]) == (as_admin, None)
        assert rated == {"data": {"rated": {"__typename": "Table", "name": "orders", "stars": 5}}}


def test_the_python_example_runs_as_either_user(run, demo):
    example = (sys.executable, EXAMPLES / "python/main.py")

    *tables, tagged = run(*example).splitlines()
    *fewer, refused = run(*example, as_admin=False).splitlines()

    assert [tables, fewer] == [client.listed("DATASET") for client in demo.signed_in]
    assert len(tables) > len(fewer) > 3
    assert ("from-python" in tagged.split(), refused) == (True, "Not tagged: FORBIDDEN")


def test_the_examples_of_the_python_guide_run_and_are_well_typed(run, demo, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.S)
    (tmp_path / "guide.py").write_text("\n".join(blocks))
    monkeypatch.setenv("LAKEGRAPH_URL", demo.url)
    monkeypatch.setenv("LAKEGRAPH_TOKEN", demo.signed_in[0].headers["Authorization"].split()[1])
    monkeypatch.setenv("MYPYPATH", str(ROOT))

    printed = run(sys.executable, "-W", "error", "guide.py")

    assert "lake.raw.orders" in printed and "flowchart LR" in printed
    run(sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "guide.py")
