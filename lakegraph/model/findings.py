"""What `lakegraph doctor` reports."""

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
