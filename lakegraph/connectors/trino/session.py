"""The HTTP side of one statement: its trust, its retries, and giving it up."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from lakegraph.runtime.retries import FIRST_PAUSE_SECONDS, send_with_retries

# The longest Retry-After that is waited out, plus its jitter.
LONGEST_PAUSE_SECONDS = 5 + FIRST_PAUSE_SECONDS


class Abandoned(Exception):
    pass


class Session(requests.Session):
    """One for each statement, since the client keeps the user and token on it."""

    def __init__(self, sockets: HTTPAdapter, ca_file: Path | None, *, writes: bool) -> None:
        super().__init__()
        self.abandoned = threading.Event()
        self.last_status: int | None = None
        self._ca_file = ca_file
        self._writes = writes
        # Any auth keeps requests from sending a login out of ~/.netrc.
        self.auth = lambda request: request
        for scheme in ("http://", "https://"):
            self.mount(scheme, sockets)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if self._ca_file:
            # Set here because REQUESTS_CA_BUNDLE would win over `self.verify`.
            options["verify"] = str(self._ca_file)
        if request.method == "DELETE":
            return super().send(request, **options)
        # Asking for the next page again is harmless, whatever the statement does.
        may_repeat = not (self._writes and request.method == "POST")
        return send_with_retries(
            partial(self._send_once, request, options),
            _is_connection_error,
            lambda pause: may_repeat and pause <= LONGEST_PAUSE_SECONDS,
            sleep=self.abandoned.wait,
        )

    def _send_once(self, request: requests.PreparedRequest, options: Any) -> requests.Response:
        if self.abandoned.is_set():
            raise Abandoned
        response = super().send(request, **options)
        self.last_status = response.status_code
        return response


def _is_connection_error(error: BaseException) -> bool:
    if isinstance(error, requests.Timeout | requests.exceptions.SSLError):
        return False
    return isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError)
