"""Servers that start in a moment, each forked from a process that has imported everything.

As a program it forks a server for each line that it reads, and prints its pid and port, and
later how it ended.
"""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path


class Forks:
    def __init__(self, config_file):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        command = [sys.executable, "-u", "-m", __name__, config_file]
        self._parent = subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes)

    @contextmanager
    def server_to_kill(self):
        """Yields its URL, and sends it SIGKILL when the block ends."""
        print(file=self._parent.stdin)
        pid, port = map(int, self._line().split())
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            os.kill(pid, signal.SIGKILL)
        assert int(self._line()) == -signal.SIGKILL, "it had ended by itself"

    def close(self):
        self._parent.communicate()

    def _line(self):
        return self._parent.stdout.readline().strip()


def _fork_servers(config_file):
    import uvicorn

    from gateway.app import create_app
    from gateway.cli.serving import tune_interpreter
    from gateway.config import load_config
    from lakegraph.store.connect import open_database

    # These import the rest, and neither connects nor starts a thread.
    config = load_config(config_file)
    server = uvicorn.Config(create_app(config), lifespan="on", log_level="warning")
    server.load()
    open_database(config.store)
    tune_interpreter()
    for _ in sys.stdin:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if (pid := os.fork()) == 0:
                uvicorn.Server(server).run([listener])
                return
            print(pid, listener.getsockname()[1])
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


if __name__ == "__main__":
    _fork_servers(Path(sys.argv[1]))
