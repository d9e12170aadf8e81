"""Brings a store to this version's format."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from lakegraph.model.errors import BadConfig
from lakegraph.store.transaction import Transaction

FOLDER = Path(__file__).parent
VERSION_TABLE = "lakegraph_version"
# Read from the file names: importing Alembic would add half a second to every start.
VERSIONS = sorted(path.name[1:5] for path in (FOLDER / "versions").glob("v[0-9]*.py"))


def is_current(db: Connection) -> bool:
    if not inspect(db).has_table(VERSION_TABLE):
        return False
    version = db.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if version is not None and version not in VERSIONS:
        raise BadConfig(
            f"The store is in format {version}, and this Lakegraph knows formats up to "
            f"{VERSIONS[-1]}. Upgrade Lakegraph. The store was left untouched."
        )
    return bool(version == VERSIONS[-1])


def upgrade(tx: Transaction) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx.db})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
