import json
import shutil
import socket
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import (
    DatasetEvent,
    InputDataset,
    Job,
    JobEvent,
    OutputDataset,
    Run,
    RunEvent,
    RunState,
    StaticDataset,
)
from openlineage.client.facet_v2 import documentation_dataset, parent_run

from tests.harness import lakehouse
from tests.harness.command import invoke, running, write_config
from tests.harness.events import METASTORE, arrows, event, jobs, lineage
from tests.harness.gateway import Client


@pytest.fixture
def config(tmp_path, lake):
    return write_config(tmp_path, engines={"lake": lakehouse.settings(lake)})


def token(config, *arguments):
    status, printed = invoke("token", *arguments, "--config", config)
    assert status == 0
    return printed.strip()


def test_the_official_client_posts_a_chain_that_reads_back_typed(tmp_path, config):
    now = datetime.now(UTC).isoformat()
    parent = parent_run.ParentRunFacet(
        run=parent_run.Run(runId=str(uuid4())), job=parent_run.Job("etl", "daily_orders_flow")
    )
    run, job = Run(str(uuid4()), {"parent": parent}), Job("etl", "daily_orders")
    datasets = {
        "inputs": [InputDataset(METASTORE, "raw.orders")],
        "outputs": [OutputDataset(METASTORE, "curated.orders")],
    }
    documented = {"documentation": documentation_dataset.DocumentationDatasetFacet("Cleaned")}

    with running(tmp_path, "serve", "--workers", 2) as server:
        auth = {"type": "api_key", "apiKey": token(config, "spark", "--role", "ingester")}
        client = OpenLineageClient(
            config={
                "transport": {
                    "type": "http",
                    "url": server.url,
                    "auth": auth,
                    "compression": "gzip",
                }
            }
        )
        for state in (RunState.START, RunState.COMPLETE):
            client.emit(RunEvent(eventType=state, eventTime=now, run=run, job=job, **datasets))
        client.emit(
            DatasetEvent(
                eventTime=now, dataset=StaticDataset(METASTORE, "curated.orders", facets=documented)
            )
        )
        client.emit(JobEvent(eventTime=now, job=Job("etl", "declared")))
        reader = Client(server.http, token(config, "mel", "--group", "staff"))

        assert arrows(reader, "lake.curated.orders") == [
            "daily_orders > curated.orders",
            "raw.orders > daily_orders",
        ]
        assert [edge["kind"] for edge in lineage(reader, "lake.curated.orders")["edges"]] == [
            "INPUT",
            "OUTPUT",
        ]
        assert reader.get("lake.curated.orders", "description") == {"description": "Cleaned"}
        assert jobs(reader, "flow { name } runs { nodes { state } }") == {
            "daily_orders": {
                "name": "daily_orders",
                "flow": {"name": "daily_orders_flow"},
                "runs": {"nodes": [{"state": "COMPLETED"}]},
            },
            "declared": {"name": "declared", "flow": None, "runs": {"nodes": []}},
        }


def test_sync_summarizes_and_fails_if_anything_did(tmp_path, lake):
    (tmp_path / "events.json").write_text(json.dumps(event("j")))
    (lake / "raw/orders/_delta_log/00000000000000000001.json").write_text("{broken")
    engines = {"lake": lakehouse.settings(lake), "gone": {"kind": "lake", "path": "nowhere"}}
    config = write_config(
        tmp_path, engines=engines, sources={"files": {"kind": "openlineage", "path": "events.json"}}
    )

    assert invoke("sync", "lake", "files", "--config", config) == (
        0,
        "lake.raw.orders is listed and cannot be opened.\n"
        "lake succeeded. Catalogs: 1, schemas: 4, tables: 5\n"
        "files succeeded. Records: 1\n",
    )
    status, output = invoke("sync", "--config", config)
    assert (status, "gone failed" in output, "No such file or directory" in output) == (
        1,
        True,
        True,
    )


def test_a_held_sync_says_how_to_accept_it(config, lake):
    invoke("sync", "--config", config)
    shutil.rmtree(lake)
    lake.mkdir()
    status, output = invoke("sync", "--config", config)

    assert (status, "lakegraph sync lake --accept-removals" in output) == (1, True)
    assert invoke("sync", "--accept-removals", "--config", config) == (
        0,
        "lake succeeded. Catalogs: 1, removed: 5\n",
    )


def test_a_token_makes_no_key_in_a_folder_that_is_no_gateways(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    status, output = invoke("token", "ann")
    assert (status, "pass --config" in output, list(tmp_path.iterdir())) == (2, True, [])

    write_config(tmp_path)
    assert invoke("token", "ann")[0] == 0
    # A gateway that runs with no config file has left its key there.
    (tmp_path / "lakegraph.toml").unlink()
    assert invoke("token", "ann")[0] == 0


@pytest.mark.parametrize(
    "command", ["export all.csv", "leaks ann", "key list", "key create ci --role ingester", "prune"]
)
def test_no_empty_store_answers_in_a_folder_that_is_no_gateways(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    status, output = invoke(*command.split())
    assert (status, "pass --config" in output, list(tmp_path.iterdir())) == (2, True, [])

    invoke("setup")
    assert invoke(*command.split())[0] == 0


def test_a_token_is_refused_when_an_issuer_is_configured(tmp_path):
    config = write_config(tmp_path, auth={"issuer": "https://sso.example", "audience": "a"})

    assert invoke("token", "ann", "--config", config) == (
        2,
        "lakegraph: Tokens come from https://sso.example, so one signed here would be refused. "
        "For a machine, run `lakegraph key create`.\n",
    )


def test_doctor_passes_a_sound_installation(config):
    status, output = invoke("doctor", "--config", config)

    assert (status, [line.split()[:2] for line in output.splitlines()]) == (
        0,
        [["ok", "store:"], ["ok", "auth:"], ["ok", "lake:"]],
    )


def test_doctor_says_how_to_mend_each_fault(tmp_path, issuer):
    issuer.is_down = True
    (tmp_path / "lakegraph.db").write_text("not a database, and long enough to be read as one")
    config = write_config(
        tmp_path,
        auth={"issuer": issuer.url, "audience": "a"},
        engines={"lake": {"kind": "lake", "path": "nowhere"}},
        sources={"files": {"kind": "openlineage", "path": "missing.json"}},
    )
    status, output = invoke("doctor", "--config", config)

    assert (status, output.count("failed  ")) == (1, 4)
    for remedy in (
        "Check store.url",
        "Set auth.issuer",
        "Set `path`",
        "Check the source's settings",
    ):
        assert remedy in output


def test_a_first_look_at_a_folder_needs_no_config_and_keeps_its_edits(tmp_path, lake):
    with running(tmp_path, "serve", "--lake", lake) as server:
        (me,) = server.signed_in
        assert me.tables("lake.raw") == ["orders"]
        me.mutate("addTags", "lake.raw.orders", tags=["seen"])
    with running(tmp_path, "serve", "--lake", "lake") as server:
        assert server.signed_in[0].tags("lake.raw.orders") == ["seen"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serve", "--lake", ".", "--host", "0.0.0.0"], "loopback only"),
        (["serve", "--lake", "nowhere", "--port", "0"], "cannot read its folder"),
        (["serve", "--trino", "https://127.0.0.1", "--port", "0"], "--trino needs --user"),
        (["serve", "--user", "u"], "go with --trino"),
        (["demo", "--state", ".", "--port", "0"], "holds other files"),
        (["ingest", "nope", "x"], "Installed kinds: datahub, dataiku, dbt,"),
        (["ingest", "openlineage", "x", "--set", "pth=y"], "The nearest is `path`"),
        (["sync"], "No engine or source is configured"),
    ],
)
def test_a_mistaken_command_says_what_is_wrong(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").touch()
    status, output = invoke(*arguments)

    assert status != 0
    assert cause in output


def test_a_port_in_use_is_named(config):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, output = invoke("serve", "--config", config, "--port", port)

    assert (status, f"Cannot listen on 127.0.0.1:{port}" in output) == (2, True)
