"""Child processes on loopback ports."""

import socket
import subprocess
import time


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=20):
    """Polls until `condition` answers something true, and returns that."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (answer := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(pause)
        # Asking takes processor time from what is awaited.
        pause = min(pause * 1.25, 0.25)
    return answer


class Process:
    def __init__(self, command, log, stdin=subprocess.DEVNULL, **options):
        self.log = log
        with log.open("ab") as output:
            self.child = subprocess.Popen(
                [str(word) for word in command],
                stdin=stdin,
                stdout=output,
                stderr=subprocess.STDOUT,
                **options,
            )

    def wait_until(self, ready, seconds=60):
        def alive_and_ready():
            if self.child.poll() is not None:
                raise RuntimeError(f"{self.child.args[0]} ended:\n{self.output()[-4000:]}")
            return ready()

        try:
            eventually(alive_and_ready, seconds)
        except BaseException:
            self.stop()
            raise
        return self

    def output(self):
        return self.log.read_text(errors="replace")

    def stop(self, signal=15):
        self.child.send_signal(signal)
        try:
            self.child.wait(10)
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()
