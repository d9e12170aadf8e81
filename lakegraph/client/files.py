"""Metadata as files: the report of applying them, and where an export is written."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from lakegraph.client.errors import BadInput
from lakegraph.client.transport import Json

ROUTE = "/api/v1/metadata"
# The longer suffixes come first.
_FORMATS = {
    ".odcs.yaml": "odcs",
    ".odcs.yml": "odcs",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".csv": "csv",
    ".xlsx": "xlsx",
}


@dataclass(frozen=True)
class FieldChange:
    """How one field of an entity or a definition changes."""

    # The file and line that ask for it.
    place: str
    subject: str
    field: str
    removed: list[str]
    added: list[str]


@dataclass(frozen=True)
class Problem:
    """Why a row or a file cannot be applied."""

    place: str
    message: str
    code: str


@dataclass(frozen=True)
class ApplyReport:
    """What applying files changed or, unless `applied`, would change."""

    applied: bool
    changes: list[FieldChange]
    problems: list[Problem]
    # What could not be carried over, and the like.
    notes: list[str]
    unchanged_count: int

    @classmethod
    def read(cls, given: Json) -> Self:
        changes = [
            FieldChange(it["place"], it["subject"], it["field"], it["removed"], it["added"])
            for it in given["changes"]
        ]
        problems = [Problem(it["place"], it["message"], it["code"]) for it in given["problems"]]
        return cls(given["applied"], changes, problems, given["notes"], given["unchangedCount"])


def format_of(file: Path) -> str:
    """Return the format that a file's suffix stands for."""
    for suffix, name in _FORMATS.items():
        if file.name.lower().endswith(suffix):
            return name
    raise BadInput(f"{file}: Its name must end in .csv, .xlsx, .yaml or .odcs.yaml.")


def read_file(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}.") from None


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `file` only once it is whole."""
    unfinished = file.with_name(f".{file.name}.{secrets.token_hex(4)}")
    try:
        with unfinished.open("xb") as opened:
            yield opened
            opened.flush()
            os.fsync(opened.fileno())
        unfinished.replace(file)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}.") from None
    finally:
        unfinished.unlink(missing_ok=True)
