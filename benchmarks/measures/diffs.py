"""`check diff` of a dbt project in which 20 models change, and the list of unused tables."""

import random
import re
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

from benchmarks import company_files
from benchmarks.company import DATABASE_NAMESPACE, LAKE, SEED
from benchmarks.deployment import STEWARD, Deployment
from benchmarks.figures import Figure, as_long, in_turns, medians, ms
from benchmarks.fleet import SIZES, company_with_files, new_folder, new_store
from benchmarks.servers import Ask
from gateway.cli.diff_check import read_diff
from lakegraph.model.limits import Limits
from lakegraph.runtime.files import Files
from lakegraph.sources.dbt.manifest import Manifest
from lakegraph.sources.dbt.source import read_artifact
from lakegraph.sources.table_names import TableNamer

CHANGED = 20
METASTORE = "hive://metastore:9083"
# A pattern in a model's SQL, and what replaces it, for a drop, a rename, a retype and new logic.
EDITS = [
    (r", \w+\.\w+ FROM", " FROM"),
    (r" FROM", " AS renamed FROM"),
    (r"SELECT (\w)\.(\w+)", r"SELECT CAST(\1.\2 AS smallint) AS \2"),
    (r" JOIN", " LEFT JOIN"),
]
UNUSED = Ask("{ unusedDatasets { nodes { isWhole dataset { urn } columns { name } } } }", {})


class _WithMetastore(Deployment):
    """A deployment whose lake is also known by the names that its query log has."""

    @property
    def config(self) -> dict[str, Any]:
        config = super().config
        config["engines"][LAKE]["namespaces"] = [METASTORE]
        return config


def measure() -> Iterator[Figure]:
    for size in SIZES:
        deployment = _WithMetastore(*company_with_files(size), new_store("PostgreSQL"))
        folder = new_folder()
        deployment.run(folder, "sync")
        yield from _diffs(deployment, folder)
        yield _unused(deployment, folder)


def _diffs(deployment: Deployment, folder: Path) -> Iterator[Figure]:
    old, new = folder / "old/manifest.json", folder / "new/manifest.json"
    _write_versions(deployment, old, new)
    place, name = f"namespace={DATABASE_NAMESPACE}", f"{deployment.company.size:,} models"
    timers = {"read": _timer(_read, old, new), "diff": _timer(read_diff, old, new, [place])}
    taken = medians(in_turns(timers, [None], rounds=3))
    yield as_long(f"{name}: comparing, against reading both", taken["diff"], taken["read"], 2)
    loaded = deployment.run(folder, "ingest", "dbt", old, "--set", place).seconds
    command = ("check", "diff", old, new, "--set", place)
    here = deployment.run(folder, *command, "--user", STEWARD, statuses=(1,)).seconds
    yield as_long(f"{name}: on the store, against `ingest dbt` of one", here, loaded)
    with deployment.serving() as served:
        url = ["--url", f"http://127.0.0.1:{served.gateway.port}"]
        env = {"LAKEGRAPH_TOKEN": served.gateway.token(STEWARD)}
        runs = [deployment.run(folder, *command, *url, env=env, statuses=(1,)) for _ in "12"]
    yield Figure(f"{name}: `--url`, first and warm", ", ".join(ms(run.seconds) for run in runs))


def _unused(deployment: Deployment, folder: Path) -> Figure:
    place = ["--set", "platform=trino", "--set", f"namespace={METASTORE}"]
    deployment.run(folder, "ingest", "sql", _log(deployment, folder), *place)
    with deployment.serving() as served:
        pages = [served.user(1).ask(UNUSED) for _ in "12"]
    assert pages[0][1]["unusedDatasets"]["nodes"]
    name = f"A page of `unusedDatasets`, {deployment}: first and warm"
    return Figure(name, ", ".join(ms(seconds) for seconds, _ in pages))


def _timer(work: Callable[..., object], *arguments: object) -> Callable[[None], float]:
    def timed(_: None) -> float:
        began = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - began

    return timed


def _read(*files: Path) -> list[Manifest]:
    """Read manifests as far as their nodes, and parse no SQL."""
    contents = (read_artifact(file, "manifest", Files(Limits()))[1] for file in files)
    return [Manifest(content, TableNamer("postgres")) for content in contents]


def _write_versions(deployment: Deployment, old: Path, new: Path) -> None:
    """Write a project with as many models as the company has datasets, and a copy with edits."""
    for file in (old, new):
        file.parent.mkdir()
    company_files.write_manifest(deployment.company, old, deployment.company.size)
    content = orjson.loads(old.read_bytes())
    for number, model in enumerate(
        random.Random(SEED).sample([*content["nodes"].values()], CHANGED)
    ):
        edited = re.sub(*EDITS[number % len(EDITS)], model["compiled_code"], count=1)
        assert edited != model["compiled_code"]
        model["compiled_code"] = model["raw_code"] = edited
    new.write_bytes(orjson.dumps(content))


def _log(deployment: Deployment, folder: Path) -> Path:
    """Write a log of 90 days, whose queries read one column of every other table of the lake."""
    now = datetime.now(UTC)
    rows = [
        {
            "query": f"SELECT {table.columns[0]} FROM {LAKE}.{table.schema}.{table.name}",
            "created": (now - timedelta(days=number % 90)).isoformat(),
        }
        for number, table in enumerate(deployment.company.lake_tables[::2])
    ]
    (file := folder / "log.json").write_bytes(orjson.dumps(rows))
    return file
