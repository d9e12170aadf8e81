"""Reads a Delta table's metadata and commits from its log."""

import hashlib
import json
import logging
import os
import re
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from lakegraph.connectors.commit_details import delta_details
from lakegraph.connectors.engine import ObjectIds
from lakegraph.connectors.lake.folders import LOG_FOLDER
from lakegraph.connectors.lake.worker import is_unsupported
from lakegraph.connectors.reading import TableReplaced, UnsupportedTable
from lakegraph.model.entities import Field
from lakegraph.model.errors import BrokenTable
from lakegraph.model.intervals import EPOCH
from lakegraph.model.paths import column_path
from lakegraph.model.table_data import Commit
from lakegraph.model.text import made_storable
from lakegraph.sql.types import distinct_members

# What `deltalake` decodes once too often in a path, or refuses.
_MISREAD = re.compile(r"%[0-9A-Fa-f]{2}|[\\\x00-\x1f\x7f]")
_FIELD_NAME = re.compile(r'("(?:[^"]|"")*"|\w+):')
_CHECKPOINT = ".checkpoint.parquet"
# The coarsest file times in use are this far apart.
SETTLE_SECONDS = 2

log = logging.getLogger(__name__)
_COMMIT_FILE = re.compile(r"[0-9]{20}\.json")


@contextmanager
def table_uri(table: Path) -> Iterator[str]:
    """Yield a URI at which `deltalake` opens exactly this table.

    It would read the log of `a b` for a folder named `a%20b`. It also resolves a link to the table,
    so such a table is opened through a temporary folder of links to its contents.
    """
    if not _MISREAD.search(table.resolve().as_posix()):
        yield table.as_uri()
        return
    with TemporaryDirectory(prefix="lakegraph-") as links:
        for entry in table.iterdir():
            Path(links, entry.name).symlink_to(entry)
        yield Path(links).as_uri()


class DeltaMetadata(NamedTuple):
    description: str
    columns: tuple[Field, ...]
    partition_columns: tuple[str, ...]
    created_at: datetime | None
    # Whether reading its rows takes features that the library may lack.
    has_reader_features: bool
    version: str | None
    ids: ObjectIds


class _LogState(NamedTuple):
    """A digest of a log's files, which changes with any commit, repair or replacement."""

    digest: str
    changed_at: float

    @property
    def version(self) -> str | None:
        """The digest, unless the log is so new that it could change again within one tick."""
        return self.digest if time.time() - self.changed_at > SETTLE_SECONDS else None


def _state_of(table: Path | str) -> _LogState:
    folder = f"{table}/{LOG_FOLDER}"
    # Paths as text, since `pathlib` would take longer than the calls do.
    names = sorted(os.listdir(folder))  # noqa: PTH208
    # Nothing before the last checkpoint is read, and a log can have tens of thousands of files.
    start = next((name[:20] for name in reversed(names) if name.endswith(_CHECKPOINT)), "")
    files = []
    for name in names[bisect_left(names, start) :]:
        # A writer's temporary file can be gone by now.
        with suppress(FileNotFoundError):
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116
            files.append((status.st_ctime_ns, status.st_mtime_ns, status.st_size))
    digest = hashlib.blake2b(os.fsencode("/".join([*names, str(files)])), digest_size=16)
    return _LogState(digest.hexdigest(), max(files, default=[0])[0] / 1e9)


def is_at_version(table: Path | str, version: str | None) -> bool:
    """Check, without opening a table, that its log is as when its metadata had that version."""
    try:
        return version is not None and _state_of(table).digest == version
    except OSError:
        return False


def read_metadata(engine: str, table: Path) -> DeltaMetadata | BrokenTable:
    """Read a table's metadata. A broken log or an unknown feature is returned as an error."""
    # Imported on first use, to keep a start on an existing snapshot quick and small.
    from deltalake.exceptions import DeltaError

    try:
        state = _state_of(table)
        return _read_version(table, state.digest, state.version)
    except (DeltaError, OSError) as error:
        log.warning("Cannot open the Delta table at %s: %s", table, error)
        return UnsupportedTable(engine) if is_unsupported(error) else BrokenTable(engine)


@lru_cache(maxsize=1_000)
def _read_version(table: Path, _digest: str, version: str | None) -> DeltaMetadata:
    from deltalake import DeltaTable

    with table_uri(table) as address:
        opened = DeltaTable(address)
    metadata, schema = opened.metadata(), json.loads(opened.schema().to_json())
    is_dated = metadata.created_time and 0 < metadata.created_time < 2**47
    return DeltaMetadata(
        made_storable(metadata.description or ""),
        _members(schema),
        tuple(metadata.partition_columns),
        EPOCH + timedelta(milliseconds=metadata.created_time) if is_dated else None,
        bool(opened.protocol().reader_features),
        version,
        ObjectIds(made_storable(str(metadata.id)), dict(_column_ids(schema, ()))),
    )


def field_names_in(data_type: str) -> list[str]:
    """Return the names of a type's fields, at every depth."""
    return [name.replace('"', "") for name in _FIELD_NAME.findall(data_type)]


def _members(type_: Any) -> tuple[Field, ...]:
    match type_:
        case {"type": "struct", "fields": fields}:
            return tuple(map(_field, fields))
        case {"type": "array", "elementType": element}:
            return _members(element)
        case {"type": "map", "keyType": key, "valueType": value}:
            return distinct_members(_members(key), _members(value))
    return ()


def _column_ids(type_: Any, within: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each field's id and path. Only a table with column mapping has such ids."""
    match type_:
        case {"type": "struct", "fields": fields}:
            for field in fields:
                path = (*within, made_storable(field["name"]))
                if id_ := field["metadata"].get("delta.columnMapping.physicalName"):
                    yield made_storable(str(id_)), path
                yield from _column_ids(field["type"], path)
        case {"elementType": inner} | {"valueType": inner}:
            yield from _column_ids(inner, within)


def _field(field: Any) -> Field:
    comment = field["metadata"].get("comment")
    return Field(
        made_storable(field["name"]),
        made_storable(_type_text(field["type"])),
        field["nullable"],
        made_storable(comment) if isinstance(comment, str) else None,
        _members(field["type"]),
    )


def _type_text(type_: Any) -> str:
    match type_:
        case {"type": "struct", "fields": fields}:
            members = (f"{column_path([f['name']])}:{_type_text(f['type'])}" for f in fields)
            return f"struct<{','.join(members)}>"
        case {"type": "array", "elementType": element}:
            return f"array<{_type_text(element)}>"
        case {"type": "map", "keyType": key, "valueType": value}:
            return f"map<{_type_text(key)},{_type_text(value)}>"
    return str(type_)


def read_commits(table: Path, after: Commit | None, count: int) -> list[Commit]:
    """Read up to `count` commits that are older than `after`, newest first."""
    names = filter(_COMMIT_FILE.fullmatch, (file.name for file in (table / LOG_FOLDER).iterdir()))
    versions = sorted((int(name[:20]) for name in names), reverse=True)
    if after:
        same = _read_commit(table, after.number)
        if after.number > max(versions, default=-1) or (same and same.key != after.key):
            raise TableReplaced
        versions = [version for version in versions if version < after.number]
    return list(filter(None, (_read_commit(table, version) for version in versions[:count])))


def _read_commit(table: Path, version: int) -> Commit | None:
    """Read one commit, or None if it was cleaned up. Without a time, its file's is used."""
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
    parameters = info.get("operationParameters")
    query_id = parameters.get("queryId") if isinstance(parameters, dict) else None
    details = delta_details(operation, query_id, info.get("operationMetrics"))
    at = EPOCH + timedelta(milliseconds=milliseconds)
    return Commit(version, at, operation, user_name, details)


def _commit_info(line: bytes) -> dict[str, Any] | None:
    if b'"commitInfo"' in line:
        with suppress(ValueError, LookupError, TypeError):
            return dict(json.loads(line)["commitInfo"])
    return None
