"""What a look at a dependency finds."""

from enum import StrEnum
from typing import NamedTuple


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Finding(NamedTuple):
    health: Health
    detail: str
    remedy: str = ""


class ProbeResult(NamedTuple):
    """A dependency that answered a probe."""

    version: str | None = None
