"""The HTTP side of one statement: its trust, its retries, and giving it up."""

import random
import threading
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter

RETRIES = 2
FIRST_PAUSE_SECONDS = 0.2
LONGEST_PAUSE_SECONDS = 5
_PASSING_STATUSES = (408, 502, 503, 504)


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
        retries = 0 if self._writes and request.method == "POST" else RETRIES
        for attempt in range(retries):
            pause: float | None = FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1.5)
            try:
                response = self._send_once(request, options)
            except (requests.Timeout, requests.exceptions.SSLError):
                raise
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                pass
            else:
                if response.status_code == 429:
                    pause = _asked_pause(response)
                elif response.status_code not in _PASSING_STATUSES:
                    pause = None
                if pause is None:
                    return response
            self.abandoned.wait(pause)
        return self._send_once(request, options)

    def _send_once(self, request: requests.PreparedRequest, options: Any) -> requests.Response:
        if self.abandoned.is_set():
            raise Abandoned
        response = super().send(request, **options)
        self.last_status = response.status_code
        return response


def _asked_pause(response: requests.Response) -> float | None:
    """None where none is asked for, or too long a one."""
    asked, seconds = response.headers.get("Retry-After", "").strip(), None
    with suppress(ValueError, TypeError):
        until = None if asked.isdecimal() else parsedate_to_datetime(asked)
        seconds = (until - datetime.now(UTC)).total_seconds() if until else int(asked)
    if seconds is None or seconds > LONGEST_PAUSE_SECONDS:
        return None
    return max(seconds, 0) + random.uniform(0, FIRST_PAUSE_SECONDS)
