"""Tells a full disk from the store's other failures."""

import errno
import sqlite3
import tempfile
from pathlib import Path

from sqlalchemy import Connection, text

from lakegraph.model.errors import StoreFull
from lakegraph.model.limits import MIB

# SQLite gives the second code when it cannot create the index of its write-ahead log.
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
_POSTGRESQL_FULL = "53100"


def is_disk_full(driver_error: object) -> bool:
    return (
        getattr(driver_error, "sqlite_errorcode", None) in _SQLITE_FULL
        or getattr(driver_error, "sqlstate", None) == _POSTGRESQL_FULL
    )


def require_room(db: Connection) -> None:
    """Write a scratch file of about 1 MiB beside the data, which fails if the disk is full.

    It changes nothing in the store, and does not wait for the writers' lock.
    """
    if db.dialect.name == "postgresql":
        # PostgreSQL cannot be asked for its free space, but it spills a large result to a file.
        db.execute(text("SET LOCAL work_mem = '64kB'; SET LOCAL temp_tablespaces = ''"))
        db.execute(text("SELECT count(*) FROM unnest(array_fill(repeat('x', 1024), '{1024}'))"))
        return
    try:
        with tempfile.TemporaryFile(dir=Path(str(db.engine.url.database)).parent) as scratch:
            scratch.write(bytes(MIB))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StoreFull(error.strerror) from None
