"""The servers under test, each in a process of its own, and a client that adds little."""

import http.client
import math
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from gateway.auth.tokens import LocalKey
from gateway.cli.serving import KEEP_ALIVE_SECONDS
from tests.harness.command import LAKEGRAPH, write_config
from tests.services.process import Process, free_port, listens

ROOT = Path(__file__).parent.parent
STATE = ROOT / ".lakegraph" / "bench"
# Registers the generated engine, as an installed package would.
PLUGIN = Path(__file__).parent / "large/plugin"
PEERS = Path(__file__).parent / "peers"
NODE_KEEP_ALIVE_SECONDS = 5
# The indexer and the preloader each look for work once a second.
BACKGROUND_PERIOD_SECONDS = 1.2


class Ask(NamedTuple):
    query: str
    variables: dict[str, Any]


class Client:
    """One kept-alive connection, with no compression."""

    def __init__(self, port: int, token: str = "", keep_alive: float = KEEP_ALIVE_SECONDS) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        self._used_at, self._keep_alive = -math.inf, keep_alive

    def post(self, path: str, body: bytes, headers: Mapping[str, str] = {}) -> tuple[float, bytes]:
        return self.send("POST", path, body, headers)

    def send(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> tuple[float, bytes]:
        """Return the seconds until a reply's last byte, and the reply."""
        if time.perf_counter() - self._used_at > self._keep_alive / 2:
            # The server may be about to close it.
            self._connection.close()
            self._connection.connect()
        began = time.perf_counter()
        self._connection.request(method, path, body, {**self._headers, **headers})
        response = self._connection.getresponse()
        reply = response.read()
        self._used_at = time.perf_counter()
        if response.status != 200 or b'"errors":' in reply:
            raise RuntimeError(reply[-2000:])
        return self._used_at - began, reply

    def seconds(self, ask: Ask) -> float:
        return self.post("/graphql", orjson.dumps(ask._asdict()))[0]

    def data(self, ask: Ask) -> Any:
        return self.ask(ask)[1]

    def ask(self, ask: Ask) -> tuple[float, Any]:
        seconds, reply = self.post("/graphql", orjson.dumps(ask._asdict()))
        return seconds, orjson.loads(reply)["data"]


class Gateway:
    def __init__(self, process: Process, port: int, folder: Path) -> None:
        self.port, self.folder, self._process = port, folder, process
        self.pid = process.child.pid

    def token(self, user: str, *roles: str, groups: Sequence[str] = ()) -> str:
        return LocalKey(self.folder / "lakegraph.key").sign(user, roles, groups)

    def client(self, user: str, *roles: str) -> Client:
        return Client(self.port, self.token(user, *roles))

    def seconds_until_idle(self) -> float:
        """Wait for background work to end, and return the CPU time that it took."""
        began = last = cpu_seconds(self.pid)
        while True:
            time.sleep(BACKGROUND_PERIOD_SECONDS)
            before, last = last, cpu_seconds(self.pid)
            if last - before < BACKGROUND_PERIOD_SECONDS / 50:
                return last - began

    def peak_megabytes(self) -> float:
        return self._megabytes("VmHWM")

    def resident_megabytes(self) -> float:
        return self._megabytes("VmRSS")

    def logged_problems(self) -> list[str]:
        return re.findall(r'.*"level":"(?:WARNING|ERROR)".*', self._process.output())

    def _megabytes(self, key: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{key}:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serving(
    config: Mapping[str, Any], program: Sequence[object] = (LAKEGRAPH,)
) -> Iterator[Gateway]:
    port = free_port()
    STATE.mkdir(parents=True, exist_ok=True)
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


def new_key(gateway: Gateway) -> str:
    """Make a key with which a machine can send lineage."""
    command = [LAKEGRAPH, "key", "create", "producer", "--role", "ingester"]
    return subprocess.check_output(command, cwd=gateway.folder, text=True).strip()


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process and its threads, or 0 if it has ended."""
    # This is the id that Linux's clock_getcpuclockid gives.
    try:
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0


@contextmanager
def node_peer(name: str, store: Path) -> Iterator[Client]:
    port = free_port()
    given = {"STORE": str(store), "PORT": str(port), "NODE_ENV": "production"}
    process = Process(["node", PEERS / f"{name}.js"], STATE / f"{name}.log", env=os.environ | given)
    try:
        process.wait_until(lambda: listens(port))
        yield Client(port, keep_alive=NODE_KEEP_ALIVE_SECONDS)
    finally:
        process.stop()
