"""Finds the schemas and tables in a lake's folder, and reports what it has to skip."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lakegraph.connectors.engine import UnreadableName
from lakegraph.model.text import is_storable, made_storable

LOG_FOLDER = "_delta_log"
# What `deltalake` decodes once too often in a path, or refuses.
_MISREAD = re.compile(r"%[0-9A-Fa-f]{2}|[\\\x00-\x1f\x7f]")


def schemas_in(lake: Path) -> list[str]:
    """List a lake's schemas. A table that lies directly in the lake is not one."""

    def is_schema(folder: Path) -> bool:
        os.scandir(folder).close()
        return not is_table(folder) or bool(tables_in(folder))

    return list(_matching_folders(lake, is_schema))


def tables_in(schema: Path) -> list[str]:
    return list(_matching_folders(schema, is_table))


def _matching_folders(parent: Path, matches: Callable[[Path], bool]) -> Iterator[str]:
    for name in filter(is_storable, _folders(parent)):
        try:
            if matches(parent / name):
                yield name
        except PermissionError:
            yield UnreadableName(name)


def is_table(folder: Path) -> bool:
    """Check for a Delta log. Raises PermissionError if the folder cannot be read."""
    try:
        return stat.S_ISDIR((folder / LOG_FOLDER).stat().st_mode)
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


def _folders(folder: Path) -> list[str]:
    def may_be_folder(entry: os.DirEntry[str]) -> bool:
        try:
            return entry.is_dir()
        except PermissionError:
            return True

    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if may_be_folder(entry)]
    return sorted(n for n in names if not n.startswith(".") and n != LOG_FOLDER)
