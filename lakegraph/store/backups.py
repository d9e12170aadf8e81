"""Backs up and restores a SQLite store. For PostgreSQL, its own tools do this."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import make_url

from lakegraph.model.errors import BadInput, LakegraphError
from lakegraph.store.connect import LOCK_WAIT_SECONDS, StoreSettings
from lakegraph.store.migrations.runner import VERSION_TABLE, refuse_newer


def back_up(settings: StoreSettings, file: Path) -> None:
    """Copy one committed state to a file, whole or not at all, while others go on writing."""
    store_file = _sqlite_file(settings, "pg_dump")
    if file.exists():
        raise BadInput(f"{file} exists, and a backup replaces nothing.")
    with (
        _errors_as(f"Cannot back {store_file} up to {file}"),
        _open_checked(store_file, "store") as store,
        tempfile.NamedTemporaryFile(dir=file.parent, prefix=f".{file.name}.") as draft,
    ):
        with closing(sqlite3.connect(draft.name)) as copy:
            store.backup(copy)
            # This makes the backup a single file, which also opens on a read-only disk.
            copy.execute("PRAGMA journal_mode = DELETE")
            _check_integrity(copy, store_file)
        os.fsync(draft)
        # Unlike a rename, a link fails if the name has been taken meanwhile.
        os.link(draft.name, file)


def restore(settings: StoreSettings, file: Path, *, replace: bool) -> None:
    """Restore a backup into the store, in one transaction.

    Copying the file instead would pair it with the old store's write-ahead log.
    """
    store_file = _sqlite_file(settings, "pg_restore")
    with (
        _errors_as(f"Cannot restore {file} to {store_file}"),
        _open_checked(file, "backup") as backup,
    ):
        _check_integrity(backup, file)
        if store_file.exists() and store_file.samefile(file):
            raise BadInput(f"{file} is the store itself.")
        if store_file.exists() and not replace:
            raise BadInput(f"{store_file} exists. Give --replace to lose what it holds now.")
        if not store_file.exists():
            store_file.parent.mkdir(parents=True, exist_ok=True)
            store_file.touch()
        with _open_checked(store_file, "store", may_be_empty=True) as store:
            backup.backup(store)


def _sqlite_file(settings: StoreSettings, tool: str) -> Path:
    url = make_url(settings.url.get_secret_value())
    if url.get_backend_name() != "sqlite":
        raise BadInput(f"The store is PostgreSQL: use {tool}, as docs/guides/backups.md shows.")
    return Path(str(url.database))


@contextmanager
def _open_checked(
    file: Path, what: str, *, may_be_empty: bool = False
) -> Iterator[sqlite3.Connection]:
    if not file.is_file():
        raise BadInput(f"There is no {what} at {file}.")
    with closing(sqlite3.connect(file, LOCK_WAIT_SECONDS)) as db:
        try:
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise BadInput(f"{file} is damaged, or is no {what}: {error}.") from None
        if VERSION_TABLE in tables:
            for (version,) in db.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchall():
                refuse_newer(version, what)
        elif tables or not may_be_empty:
            raise BadInput(f"{file} is not a Lakegraph {what}.")
        yield db


def _check_integrity(db: sqlite3.Connection, origin: Path) -> None:
    if (problem := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise LakegraphError(f"{origin} is damaged: {' '.join(problem.split())}")


@contextmanager
def _errors_as(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LakegraphError(f"{failure}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise LakegraphError(f"{failure}: {error}.") from None
