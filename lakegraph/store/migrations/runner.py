"""Brings a store to this version's format."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from lakegraph.model.errors import BadConfig, DependencyUnavailable
from lakegraph.store.transaction import Transaction

FOLDER = Path(__file__).parent
VERSION_TABLE = "lakegraph_version"
# Read from the file names: importing Alembic would add half a second to every start.
VERSIONS = sorted(path.name[1:5] for path in (FOLDER / "versions").glob("v[0-9]*.py"))
_VERSION = text(f"SELECT version_num FROM {VERSION_TABLE}")


def is_current(db: Connection) -> bool:
    if not inspect(db).has_table(VERSION_TABLE):
        return False
    refuse_newer(version := _version(db))
    return version == VERSIONS[-1]


def refuse_newer(version: str | None, what: str = "store") -> None:
    if version is not None and version not in VERSIONS:
        raise BadConfig(
            f"The {what} is in format {version}, and this Lakegraph knows formats up to "
            f"{VERSIONS[-1]}. Upgrade Lakegraph. The store was left untouched."
        )


def require_current(db: Connection) -> None:
    """Raise if a newer process has migrated the store since this one started."""
    if _version(db) != VERSIONS[-1]:
        message = "The store is now in the format of another version of Lakegraph."
        raise DependencyUnavailable("store", message)


def upgrade(tx: Transaction) -> None:
    from alembic import command
    from alembic.config import Config

    # Another process, of any version, may have had its turn first.
    if is_current(tx.db):
        return
    config = Config(attributes={"connection": tx.db})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")


def _version(db: Connection) -> str | None:
    version: str | None = db.scalar(_VERSION)
    return version
