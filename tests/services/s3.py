"""An S3 server (moto), for the Delta tables that Trino writes to."""

import sys

import httpx

from tests.services.process import Process, free_port, listens


class S3:
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
        self.process = Process(command, folder / "s3.log").wait_until(lambda: listens(port))
        httpx.put(f"{self.url}/lake").raise_for_status()

    def stop(self):
        self.process.stop()
