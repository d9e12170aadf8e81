"""Runs data-rentgen, an OpenLineage server on FastAPI and PostgreSQL, in its own environment."""

import os
import secrets
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from benchmarks.company_files import write_lines
from benchmarks.servers import Client
from tests.services.install import installed
from tests.services.process import Process, free_port, listens

REQUIREMENT = "data-rentgen[server,consumer,postgres]==0.7.2"
KEEP_ALIVE_SECONDS = 5


class Rentgen:
    def __init__(self, port: int, loader: "subprocess.Popen[str]", folder: Path) -> None:
        self._loader, self._batch_file = loader, folder / "batch.jsonl"
        login = {"username": "reader", "password": "any"}
        reply = httpx.post(f"http://127.0.0.1:{port}/v1/auth/token", data=login).raise_for_status()
        self.client = Client(port, reply.json()["access_token"], KEEP_ALIVE_SECONDS)

    def load(self, events: Sequence[dict[str, Any]]) -> float:
        """Store a batch of events, and return the seconds that it took."""
        assert self._loader.stdin and self._loader.stdout
        write_lines(self._batch_file, events)
        print(self._batch_file, file=self._loader.stdin, flush=True)
        return float(self._loader.stdout.readline())


@contextmanager
def running(database_url: str, folder: Path) -> Iterator[Rentgen]:
    python, port = installed("rentgen", "python=3.12") / "bin/python", free_port()
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", REQUIREMENT], check=True, capture_output=True
    )
    # It wants a password, which the server does not check.
    url = database_url.replace("postgresql://postgres", "postgresql+asyncpg://postgres:unused")
    settings = {
        "DATABASE__URL": url,
        "AUTH__ACCESS_TOKEN__SECRET_KEY": secrets.token_hex(32),
        "AUTH__PERSONAL_TOKENS__ENABLED": "false",
        "SERVER__STATIC_FILES__ENABLED": "false",
    }
    environment = os.environ | {f"DATA_RENTGEN__{key}": value for key, value in settings.items()}
    options: dict[str, Any] = {"cwd": folder, "env": environment}
    for step in (["db.migrations", "upgrade", "head"], ["db.scripts.create_partitions"]):
        command = [python, "-m", f"data_rentgen.{step[0]}", *step[1:]]
        subprocess.run(command, check=True, capture_output=True, **options)
    command = [python, "-m", "data_rentgen.server", "--host", "127.0.0.1", "--port", port]
    server = Process(command, folder / "rentgen.log", **options)
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    script = Path(__file__).with_name("rentgen_loader.py")
    try:
        with subprocess.Popen([python, script], **pipes, **options) as loader:
            server.wait_until(lambda: listens(port))
            yield Rentgen(port, loader, folder)
    finally:
        server.stop()
