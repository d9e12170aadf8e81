"""The results of checking a dependency's health."""

from enum import StrEnum
from typing import NamedTuple


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Finding(NamedTuple):
    """The result of one health check, with what to do about it."""

    health: Health
    detail: str
    remedy: str = ""


class ProbeResult(NamedTuple):
    """What a dependency reported when it answered a probe."""

    version: str | None = None
