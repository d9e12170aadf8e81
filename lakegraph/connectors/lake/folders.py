"""Finds the schemas and the Delta tables in a lake's folder."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lakegraph.connectors.engine import UnreadableName
from lakegraph.model.text import is_storable, made_storable

LOG_FOLDER = "_delta_log"
# A folder's times are coarse, so it can change again unnoticed for a moment after a change.
SETTLE_SECONDS = 5
# A table that loses only its log does not change its schema's folder, and is found out after this.
REUSE_SECONDS = 10


class _Listing(NamedTuple):
    # The folder's inode and time of last change.
    state: tuple[int, int]
    read_at: float
    matching: Sequence[str]
    # The subfolders that did not match, or could not be read. They are tried each time.
    others: Sequence[str]


class Folders:
    """Lists a lake for each caller, and does not read a folder again until it changes."""

    def __init__(self, lake: Path) -> None:
        self._lake = lake
        # By the schema's name, or by "" for the lake itself.
        self._listings: dict[str, _Listing] = {}

    def schemas(self, *, may_reuse: bool = True) -> Sequence[str]:
        """List the schemas. A table that lies directly in the lake is not one."""

        def is_schema(folder: Path) -> bool:
            os.scandir(folder).close()
            return not is_table(folder) or bool(self.tables(folder.name, may_reuse=may_reuse))

        return self._list("", is_schema, may_reuse)

    def tables(self, schema: str, *, may_reuse: bool = True) -> Sequence[str]:
        return self._list(schema, is_table, may_reuse)

    def _list(self, name: str, matches: Callable[[Path], bool], may_reuse: bool) -> Sequence[str]:
        status, now = (self._lake / name).stat(), time.monotonic()
        state, known = (status.st_ino, status.st_ctime_ns), self._listings.get(name)
        if may_reuse and known and known.state == state and now - known.read_at < REUSE_SECONDS:
            if not known.others:
                return known.matching
            return sorted([*known.matching, *_matching(self._lake / name, known.others, matches)])
        names = list(filter(is_storable, _folders(self._lake / name)))
        found = list(_matching(self._lake / name, names, matches))
        self._listings.pop(name, None)
        if time.time() - status.st_ctime > SETTLE_SECONDS:
            readable = [each for each in found if not isinstance(each, UnreadableName)]
            self._listings[name] = _Listing(state, now, readable, list({*names} - {*readable}))
        return found


def _matching(parent: Path, names: Sequence[str], matches: Callable[[Path], bool]) -> Iterator[str]:
    for name in names:
        try:
            if matches(parent / name):
                yield name
        except PermissionError:
            yield UnreadableName(name)


def is_table(folder: Path) -> bool:
    """Check for a Delta log. Raises PermissionError if the folder cannot be read."""
    try:
        return stat.S_ISDIR(os.stat(f"{folder}/{LOG_FOLDER}").st_mode)  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return False


def skipped_in(lake: Path) -> list[str]:
    """Return a warning for each unreadable folder, and each table that cannot be served."""
    if is_table(lake):
        return [f"{lake} is itself a Delta table, and not the folder above its schema."]
    return [
        f"Skipped {made_storable('/'.join(parts))}: {why}." for parts, why in _skipped(lake, ())
    ]


def _skipped(folder: Path, parts: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    try:
        if not is_table(folder):
            for name in _folders(folder):
                # Partitions can be countless, and a link this deep can lead in a circle.
                if len(parts) < 2 or not ("=" in name or (folder / name).is_symlink()):
                    yield from _skipped(folder / name, (*parts, name))
        elif len(parts) != 2:
            yield parts, "a Delta table is served only at <schema>/<table>"
        elif not all(map(is_storable, parts)):
            yield parts, "its name is not valid text"
    except OSError as error:
        yield parts, f"the folder cannot be read ({error.strerror})"


def _folders(folder: Path) -> list[str]:
    def may_be_folder(entry: os.DirEntry[str]) -> bool:
        try:
            return entry.is_dir()
        except PermissionError:
            return True

    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if may_be_folder(entry)]
    return sorted(n for n in names if not n.startswith(".") and n != LOG_FOLDER)
