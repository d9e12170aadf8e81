"""Fills a store with the generated lakehouse, through the gateway's own sync and writer."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.large import lakehouse
from benchmarks.servers import PLUGIN, STATE, Gateway, serving
from gateway.config import config_from
from gateway.wiring import open_installation
from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.batches import batched
from lakegraph.model.lineage import Confidence, LineageEdgeKind, RunState
from lakegraph.sources.records import (
    ColumnLineage,
    ColumnLink,
    DatasetRecord,
    EdgeRecord,
    JobRecord,
    Record,
    ReportedName,
)
from tests.services.postgresql import PostgreSQL

sys.path.append(str(PLUGIN))


def sections(regions: int, url: str) -> dict[str, Any]:
    engine = {"kind": "generated", "tables": regions * lakehouse.REGION, "sync_interval_seconds": 0}
    return {"store": {"url": url}, "engines": {"generated": engine}}


def sqlite_store(regions: int, *, with_links: bool = True) -> Path:
    """Return the file of a store, which is built once and kept."""
    file = STATE / f"regions-{regions}{'' if with_links else '-plain'}.db"
    if not file.exists():
        for leftover in STATE.glob(f"building-{regions}.db*"):
            leftover.unlink()
        draft = STATE / f"building-{regions}.db"
        print(f"Building {regions * lakehouse.REGION:,} tables in {file}", file=sys.stderr)
        asyncio.run(fill(f"sqlite:///{draft}", regions, with_links=with_links))
        draft.rename(file)
    return file


def on_sqlite(regions: int, file: Path | None = None) -> dict[str, Any]:
    return sections(regions, f"sqlite:///{file or sqlite_store(regions)}")


@contextmanager
def on_a_copy(regions: int) -> Iterator[Gateway]:
    """For what writes."""
    with tempfile.TemporaryDirectory(dir=STATE) as folder:
        file = shutil.copyfile(sqlite_store(regions), Path(folder) / "copy.db")
        os.sync()
        with serving(on_sqlite(regions, file)) as gateway:
            yield gateway


@contextmanager
def postgresql_store() -> Iterator[str]:
    """The URL of one region with no column lineage, in a server that is started for it."""
    server = PostgreSQL()
    try:
        asyncio.run(fill(url := server.create_database(), 1, with_links=False))
        with psycopg.connect(url, autocommit=True) as db:
            db.execute("VACUUM ANALYZE")
        yield url
    finally:
        server.stop()


async def fill(url: str, regions: int, *, with_links: bool) -> None:
    """Only the first region has column lineage."""
    async with open_installation(config_from(sections(regions, url), STATE)) as installation:
        services = installation.services
        for syncable in await services.catalog.syncs.syncables():
            if failures := (await services.catalog.syncs.run(syncable)).failures:
                raise RuntimeError(failures)
        for region in range(regions):
            builds = lakehouse.builds(region, with_links=with_links and region == 0)
            for some in batched(builds, 1_000):
                records = [record for build in some for record in records_of(build)]
                await services.lineage.ingest.load("default", "generated", records)
        await services.search.indexer.catch_up()


def reported(table: int) -> ReportedName:
    return ReportedName(lakehouse.NAMESPACE, ".".join(lakehouse.path_of(table)))


def records_of(build: lakehouse.Build) -> Iterator[Record]:
    at, target = lakehouse.BUILT_AT, reported(build.target)
    origins = list(map(reported, build.origins))
    fed_by = {
        origin: ColumnLineage(
            frozenset(ColumnLink((column,), (to,), False) for column, to in links),
            True,
            Confidence.OBSERVED,
        )
        for origin, links in zip(origins, build.links, strict=False)
    }
    if build.target % 4 == 0:
        owner = Owner(OwnerKind.GROUP, f"team-{build.target % 23}")
        yield DatasetRecord(target, at, tags=["certified"], owners=[owner])
    if build.has_job:
        yield JobRecord(
            ReportedName("etl", f"build_{build.target}"),
            at,
            run_id=f"first-{build.target}",
            state=RunState.COMPLETED,
            inputs=[DatasetRecord(origin, at) for origin in origins],
            outputs=[DatasetRecord(target, at, fed_by=fed_by)],
            platform="spark",
        )
        return
    for origin in origins:
        kind = LineageEdgeKind.DERIVES
        yield EdgeRecord(origin, target, kind, Confidence.DECLARED, fed_by.get(origin))
