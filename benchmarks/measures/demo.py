"""How soon a second `lakegraph demo` answers, and in how much memory. Linux only.

The yardstick, measured in the same run, is a process that only imports the libraries it needs.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks.figures import Figure, as_long

ROUNDS = 3
LAKEGRAPH = Path(sys.executable).with_name("lakegraph")
LIBRARIES = "strawberry, sqlalchemy, pydantic, starlette.applications, uvicorn, typer, joserfc.jwt"
TREE = (
    "{ catalogs { nodes { schemas { nodes { tables { nodes { columns { totalCount } } } } } } } }"
)


def start_demo(state: str, client: httpx.Client) -> tuple[float, float]:
    """Seconds until `/readyz` answers, and peak MiB once the whole tree has been read."""
    began = time.perf_counter()
    command = [LAKEGRAPH, "demo", "--port", "0", "--state", state]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            url, token = (
                next(line for line in server.stdout if "#token=" in line).strip().split("#token=")
            )
            client.get(f"{url}readyz").raise_for_status()
            seconds = time.perf_counter() - began
            reply = client.post(
                f"{url}graphql", json={"query": TREE}, headers={"Authorization": f"Bearer {token}"}
            )
            assert "errors" not in reply.json()
            status = Path(f"/proc/{server.pid}/status").read_text()
            return seconds, int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024
        finally:
            server.terminate()


def import_libraries() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import {LIBRARIES}"], check=True)
    return time.perf_counter() - began


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as state, httpx.Client(timeout=60) as client:
        start_demo(state, client)
        rounds = [(*start_demo(state, client), import_libraries()) for _ in range(ROUNDS)]
    seconds, mebibytes, yardstick = map(statistics.median, zip(*rounds, strict=True))
    yield as_long("A second start of `lakegraph demo`, against its imports", seconds, yardstick)
    yield Figure("Its peak memory, once the whole tree is read", f"{mebibytes:.0f} MiB")
