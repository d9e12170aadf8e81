"""Renames, deletions and the removal of a source, on a store that they are free to change."""

import statistics
from collections.abc import Iterator

from benchmarks.company import Company
from benchmarks.deployment import Deployment, Served, urn_of, write_files
from benchmarks.figures import Figure, as_long, ms
from benchmarks.fleet import SIZES, new_folder, new_store
from benchmarks.servers import Ask

CHANGED = 50
SYNC = Ask("mutation { sync(input: {}) { __typename } }", {})
REMOVE = Ask('mutation { removeSource(input: {name: "openlineage"}) { __typename } }', {})
BY_URN = {
    "addTags": 'addTags(input: {ref: {urn: $urn}, tags: ["t"]})',
    "deleteEntity": "deleteEntity(input: {ref: {urn: $urn}})",
    "restoreEntity": "restoreEntity(input: {urn: $urn})",
}


def measure() -> Iterator[Figure]:
    for size in SIZES:
        write_files(company := Company(size), files := new_folder())
        deployment, folder = Deployment(company, files, new_store("PostgreSQL")), new_folder()
        deployment.run(folder, "setup")
        deployment.run(folder, "sync")
        loading = deployment.run(folder, *deployment.loads()["ingest openlineage"]).seconds
        with deployment.serving() as served:
            yield from _renames(served)
            yield from _deletions(served)
            removing = served.steward.seconds(REMOVE)
            yield as_long(f"`removeSource` against loading it, {deployment}", removing, loading, 1)


def _renames(served: Served) -> Iterator[Figure]:
    served.steward.seconds(SYNC)
    unchanged = served.steward.seconds(SYNC)
    for table in served.company.lake_tables[-CHANGED:]:
        folder = served.deployment.files / "lake" / table.schema / table.name
        folder.rename(folder.with_name(f"{table.name}_renamed"))
    name = f"A sync that finds {CHANGED} renames, against one that finds none, {served.deployment}"
    yield as_long(name, served.steward.seconds(SYNC), unchanged)


def _deletions(served: Served) -> Iterator[Figure]:
    urns = [urn_of(table) for table in served.company.tables if not table.is_in_lake][-CHANGED:]
    for name, field in BY_URN.items():
        text = f"mutation($urn: String!) {{ {field} {{ __typename }} }}"
        seconds = statistics.median(served.steward.seconds(Ask(text, {"urn": urn})) for urn in urns)
        yield Figure(f"`{name}`, {served.deployment}", ms(seconds))
