"""The official client and the conformance suite, against a real server."""

import asyncio
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
import uvicorn
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from gateway.app import create_app
from gateway.auth.tokens import LocalKey
from gateway.config import config_from
from gateway.execution import SCHEMA
from tests.harness import lakehouse
from tests.harness.mcp import VERSION, message
from tests.services.install import installed, installed_node_modules

pytestmark = pytest.mark.xdist_group("mcp")
# The others call tools, prompts and resources that only the suite's own sample server has.
SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
    "2026-07-28": [
        "server-stateless",
        "tools-list",
        "caching",
        "http-header-validation",
        "dns-rebinding-protection",
    ],
}

# The same is true of these checks in them.
NOT_APPLICABLE = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
}


@pytest.fixture(scope="module")
def url(tmp_path_factory, _lake_template):
    """A gateway behind a proxy that signs everyone in, since the suite can send no token."""
    engines = {"lake": lakehouse.settings(_lake_template)}
    config = config_from({"engines": engines}, tmp_path_factory.mktemp("mcp"))
    app, token = create_app(config), LocalKey(config.auth.key_file).sign("analyst")

    async def signed_in(scope, receive, send):
        if scope["type"] == "http":
            scope["headers"].append((b"authorization", f"Bearer {token}".encode()))
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(signed_in, log_config=None, lifespan="on"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_lists_and_calls_the_tools(url, mode, version):
    async def converse():
        async with (
            httpx2.AsyncClient(timeout=60) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            tools = (await client.list_tools()).tools
            table = {"name": "lake.curated.customers"}
            given = {"search": {"text": "customers"}, "check_change": table | {"change": "drop"}}
            # The client checks each result against the tool's output schema.
            results = {
                t.name: await client.call_tool(t.name, given.get(t.name, table)) for t in tools
            }
            hidden = await client.call_tool("get_entity", {"name": "lake.raw.orders"})
            with pytest.raises(MCPError, match="The tools are search, "):
                await client.call_tool("edit_metadata", table)
            return client.protocol_version, tools, results, hidden

    spoken, tools, results, hidden = asyncio.run(converse())

    assert spoken == version
    assert all(t.annotations.read_only_hint and not t.annotations.open_world_hint for t in tools)
    assert [name for name, result in results.items() if result.is_error] == []
    columns = results["get_entity"].structured_content["columns"]
    assert [column["name"] for column in columns] == ["id", "Email", "address"]
    assert (hidden.is_error, json.loads(hidden.content[0].text)["code"]) == (True, "NOT_FOUND")


@pytest.mark.services
def test_the_conformance_suite_finds_no_fault(url, tmp_path):
    modules = installed_node_modules(Path(__file__).parent / "conformance")
    suite = [installed("nodejs") / "bin/node", modules / ".bin/conformance", "server", "--url", url]

    def checks(version, scenario):
        folder = tmp_path / f"{version}-{scenario}"
        command = [*suite, "--spec-version", version, "--scenario", scenario, "-o", folder]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=tmp_path)
        files = list(folder.glob("**/checks.json"))
        assert files, ended.stdout + ended.stderr
        return json.loads(files[0].read_text())

    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(checks, v, each) for v, some in SCENARIOS.items() for each in some]
    results = [check for run in runs for check in run.result()]

    assert all(any(check["status"] == "SUCCESS" for check in run.result()) for run in runs)
    faults = (check for check in results if check["status"] in ("FAILURE", "WARNING"))
    assert [check for check in faults if check["id"] not in NOT_APPLICABLE] == []


@pytest.mark.parametrize("version", SCENARIOS)
def test_a_call_ends_when_its_client_leaves(url, version, monkeypatch, caplog):
    began, ended = threading.Event(), threading.Event()

    async def never_answering(*_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    monkeypatch.setattr(SCHEMA, "execute", never_answering)
    headers, body = message("tools/call", name="search", arguments={})
    if version != VERSION:
        del body["params"]["_meta"]
    headers |= {"MCP-Protocol-Version": version, "Content-Type": "application/json"}
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("POST", "/mcp", json.dumps(body), headers)
        assert began.wait(60)

    assert ended.wait(60)
    headers, body = message("tools/list")
    assert httpx2.post(url, json=body, headers=headers).is_success
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_the_server_starts_without_importing_the_sdk():
    program = "import sys, gateway.app; assert 'mcp' not in sys.modules"

    subprocess.run([sys.executable, "-c", program], check=True)
