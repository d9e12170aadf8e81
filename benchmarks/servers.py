"""The servers under test, each in a process of its own, and a client that adds little."""

import http.client
import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from benchmarks.queries import Ask
from benchmarks.stores import PLUGIN, ROOT, STATE, sections, sqlite_store
from gateway.auth.tokens import LocalKey
from gateway.cli.serving import KEEP_ALIVE_SECONDS
from tests.harness.command import LAKEGRAPH, write_config
from tests.services.process import Process, free_port, listens

PEERS = Path(__file__).parent / "peers"
NODE_KEEP_ALIVE_SECONDS = 5


class Client:
    """One kept-alive connection, with no compression."""

    def __init__(self, port: int, token: str = "", keep_alive: float = KEEP_ALIVE_SECONDS) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        self._used_at, self._keep_alive = -math.inf, keep_alive

    def post(self, path: str, body: bytes) -> tuple[float, bytes]:
        """With the seconds until its last byte."""
        if time.perf_counter() - self._used_at > self._keep_alive / 2:
            # The server may be about to close it.
            self._connection.close()
            self._connection.connect()
        began = time.perf_counter()
        self._connection.request("POST", path, body, self._headers)
        response = self._connection.getresponse()
        reply = response.read()
        self._used_at = time.perf_counter()
        if response.status != 200 or b'"errors":' in reply:
            raise RuntimeError(reply[-2000:])
        return self._used_at - began, reply

    def seconds(self, ask: Ask) -> float:
        return self.post("/graphql", orjson.dumps(ask._asdict()))[0]

    def data(self, ask: Ask) -> Any:
        return orjson.loads(self.post("/graphql", orjson.dumps(ask._asdict()))[1])["data"]


class Gateway:
    def __init__(self, process: Process, port: int, folder: Path) -> None:
        self.port, self.folder, self._process = port, folder, process

    def token(self, user: str, *roles: str) -> str:
        return LocalKey(self.folder / "lakegraph.key").sign(user, roles)

    def client(self, user: str, *roles: str) -> Client:
        return Client(self.port, self.token(user, *roles))

    def peak_megabytes(self) -> float:
        return self._megabytes("VmHWM")

    def resident_megabytes(self) -> float:
        return self._megabytes("VmRSS")

    def logged_problems(self) -> list[str]:
        return re.findall(r'.*"level":"(?:WARNING|ERROR)".*', self._process.output())

    def _megabytes(self, key: str) -> float:
        status = Path(f"/proc/{self._process.child.pid}/status").read_text()
        return int(re.findall(rf"{key}:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serving(
    config: Mapping[str, Any], program: Sequence[object] = (LAKEGRAPH,)
) -> Iterator[Gateway]:
    port = free_port()
    with tempfile.TemporaryDirectory(dir=STATE) as name:
        folder = Path(name)
        write_config(folder, **config)
        command = [*program, "serve", "--port", port]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, PLUGIN]))}
        process = Process(command, folder / "log", cwd=folder, env=environment)
        try:
            process.wait_until(lambda: "/graphql" in process.output(), 600)
            yield Gateway(process, port, folder)
        finally:
            process.stop()


def on_sqlite(regions: int, file: Path | None = None) -> dict[str, Any]:
    return sections(regions, f"sqlite:///{file or sqlite_store(regions)}")


@contextmanager
def on_a_copy(regions: int) -> Iterator[Gateway]:
    """For what writes."""
    with tempfile.TemporaryDirectory(dir=STATE) as folder:
        file = shutil.copyfile(sqlite_store(regions), Path(folder) / "copy.db")
        os.sync()
        with serving(on_sqlite(regions, file)) as gateway:
            yield gateway


@contextmanager
def peer(name: str) -> Iterator[Client]:
    port = free_port()
    given = {"STORE": str(sqlite_store(1)), "PORT": str(port), "NODE_ENV": "production"}
    process = Process(["node", PEERS / f"{name}.js"], STATE / f"{name}.log", env=os.environ | given)
    try:
        process.wait_until(lambda: listens(port))
        yield Client(port, keep_alive=NODE_KEEP_ALIVE_SECONDS)
    finally:
        process.stop()
