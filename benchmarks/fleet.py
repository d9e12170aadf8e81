"""The deployments that the measures share: each size on each store, built once in a run."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psycopg

from benchmarks.company import Company
from benchmarks.deployment import Cost, Deployment, counting_postgresql, write_files
from benchmarks.servers import STATE
from tests.services.postgresql import PostgreSQL

STORES = ("SQLite", "PostgreSQL")
SIZES = (2_000, 20_000)


class Built(NamedTuple):
    deployment: Deployment
    # The cost of each command that filled its store: the first time, and with nothing changed.
    first: dict[str, Cost]
    unchanged: dict[str, Cost]


def new_folder() -> Path:
    folder = tempfile.mkdtemp(dir=STATE)
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


@cache
def postgresql() -> PostgreSQL:
    atexit.register((server := counting_postgresql()).stop)
    return server


def new_store(store: str) -> str:
    """Return the URL of an empty store of this kind."""
    if store == "PostgreSQL":
        return postgresql().create_database()
    return f"sqlite:///{new_folder() / 'store.db'}"


@cache
def company_with_files(size: int) -> tuple[Company, Path]:
    write_files(company := Company(size), folder := new_folder())
    return company, folder


@cache
def built(store: str, size: int) -> Built:
    deployment, folder = Deployment(*company_with_files(size), new_store(store)), new_folder()
    deployment.run(folder, "setup")
    first, unchanged = {}, {}
    for name, arguments in deployment.loads().items():
        first[name] = deployment.run(folder, *arguments)
        unchanged[name] = deployment.run(folder, *arguments)
    if deployment.is_on_postgresql:
        # Autovacuum would do this within a minute, in the middle of some measure.
        with psycopg.connect(deployment.store_url, autocommit=True) as db:
            db.execute("VACUUM ANALYZE")
    return Built(deployment, first, unchanged)
