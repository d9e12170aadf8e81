"""The `lakegraph` command: in this process where that is enough, and as a server of its own."""

import io
import json
import re
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import httpx
import pytest

from gateway.cli.main import main
from tests.harness.gateway import Client
from tests.services.process import Process

LAKEGRAPH = Path(sys.executable).with_name("lakegraph")


def invoke(*arguments):
    """The exit status, and all that was printed."""
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["lakegraph", *map(str, arguments)]),
        # It would change the log of every later test.
        mock.patch("gateway.cli.serving.log_as_a_server"),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return ending.value.code, printed.getvalue()


def write_config(folder, **sections):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f'"{key}" = {toml(each)}' for key, each in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(toml, value)) + "]"
        return json.dumps(value, default=str)

    file = folder / "lakegraph.toml"
    file.write_text("".join(f"{name} = {toml(values)}\n" for name, values in sections.items()))
    return file


class Server:
    def __init__(self, process, http):
        self.process, self.http = process, http
        self.url = str(http.base_url)

    @property
    def signed_in(self):
        """A client for each sign-in link that was printed."""
        return [
            Client(self.http, token) for token in re.findall(r"#token=(\S+)", self.process.output())
        ]


@contextmanager
def running(folder, *arguments, program=LAKEGRAPH, port=0, **options):
    log = folder / "server.log"
    log.unlink(missing_ok=True)
    process = Process([program, *arguments, "--port", port], log, cwd=folder, **options)
    try:
        process.wait_until(lambda: "/graphql" in process.output())
        with httpx.Client(
            base_url=re.search(r"http://[\d.:]+(?=/graphql)", process.output())[0], timeout=60
        ) as http:
            process.wait_until(lambda: _is_ready(http))
            yield Server(process, http)
    finally:
        process.stop()


def _is_ready(http):
    try:
        return http.get("/readyz").is_success
    except httpx.TransportError:
        return False
