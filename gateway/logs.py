"""The server's log format: one line for each record, with its request id and no credentials."""

import logging
import re
import sys
from datetime import UTC, datetime

import orjson

from lakegraph.model.text import made_storable
from lakegraph.runtime.telemetry import REQUEST_ID, TelemetrySettings

REQUESTS = "gateway.requests"
# Nothing logs these on purpose. Another system's error, or a library's, may quote them.
_CREDENTIALS = re.compile(
    r"eyJ[\w-]+\.[\w-]+\.[\w-]*|(?<=Bearer )[\w.~+/-]{16,}=*|(?<=://)[^\s/@:]*:[^\s/@]+(?=@)"
)

logging.getLogger(REQUESTS).disabled = True


class LineFormatter(logging.Formatter):
    def __init__(self, *, is_json: bool) -> None:
        super().__init__()
        self._is_json = is_json

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": at, "level": record.levelname, "message": _clean(record.getMessage())}
        fields = {"request_id": REQUEST_ID.get(), **getattr(record, "fields", {})}
        fields = {key: value for key, value in fields.items() if value not in (None, [])}
        trace = _clean(self.formatException(record.exc_info)) if record.exc_info else None
        if self._is_json:
            entry = {**head, "logger": record.name, **fields}
            return orjson.dumps(entry | ({"exception": trace} if trace else {})).decode()
        line = " ".join([*head.values(), *(f"{key}={value!r}" for key, value in fields.items())])
        # A name with a line break in it must not pass for a second record.
        return "\n    ".join([*line.splitlines(), *(trace or "").splitlines()])


def log_as_a_server(settings: TelemetrySettings) -> None:
    is_json = settings.log_format == "json" if settings.log_format else not sys.stderr.isatty()
    for handler in logging.getLogger().handlers:
        handler.setFormatter(LineFormatter(is_json=is_json))
    logging.getLogger(REQUESTS).disabled = not settings.log_requests
    logging.captureWarnings(True)


def _clean(text: str) -> str:
    return made_storable(_CREDENTIALS.sub("***", text))
