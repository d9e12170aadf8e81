"""Reads commits from the files of a Delta log."""

import json
import os
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from lakegraph.connectors.lake.folders import LOG_FOLDER
from lakegraph.connectors.reading import TableReplaced
from lakegraph.model.history import Commit
from lakegraph.model.intervals import EPOCH
from lakegraph.model.text import made_storable

_COMMIT_FILE = re.compile(r"[0-9]{20}\.json")


def read_commits(table: Path, after: Commit | None, count: int) -> list[Commit]:
    names = filter(_COMMIT_FILE.fullmatch, (file.name for file in (table / LOG_FOLDER).iterdir()))
    versions = sorted((int(name[:20]) for name in names), reverse=True)
    if after:
        same = _read_commit(table, after.number)
        if after.number > max(versions, default=-1) or (same and same.key != after.key):
            raise TableReplaced
        versions = [version for version in versions if version < after.number]
    return list(filter(None, (_read_commit(table, version) for version in versions[:count])))


def _read_commit(table: Path, version: int) -> Commit | None:
    """None once it is cleaned up. One that does not describe itself is dated by its file."""
    try:
        with (table / LOG_FOLDER / f"{version:020}.json").open("rb") as lines:
            written_at = os.fstat(lines.fileno()).st_mtime_ns // 1_000_000
            info = next(filter(None, map(_commit_info, lines)), {})
    except FileNotFoundError:
        return None
    times = (info.get("inCommitTimestamp"), info.get("timestamp"), written_at)
    milliseconds = next(each for each in times if isinstance(each, int) and 0 < each < 2**47)
    operation, user_name = (
        made_storable(text) if isinstance(text := info.get(key), str) else None
        for key in ("operation", "userName")
    )
    return Commit(version, EPOCH + timedelta(milliseconds=milliseconds), operation, user_name)


def _commit_info(line: bytes) -> dict[str, Any] | None:
    if b'"commitInfo"' in line:
        with suppress(ValueError, LookupError, TypeError):
            return dict(json.loads(line)["commitInfo"])
    return None
