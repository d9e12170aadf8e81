"""Renames, deletions and the removal of a source, on a store that they are free to change."""

import shutil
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
LEFT_BEHIND = Ask("{ leftBehind { nodes { urn suggestions { urn } } } }", {})
MOVE = """mutation($a: String!, $b: String!) {
    moveMetadata(input: {from: {urn: $a}, to: {urn: $b}}) { __typename } }"""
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
            yield from _moves(served)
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


def _moves(served: Served) -> Iterator[Figure]:
    steward, tables = served.steward, served.company.lake_tables[: 2 * CHANGED]
    gone, kept = tables[:CHANGED], tables[CHANGED:]
    for table in tables:
        steward.seconds(_by_urn("addTags", urn_of(table)))
    for table in gone:
        shutil.rmtree(served.deployment.files / "lake" / table.schema / table.name)
    steward.seconds(SYNC)
    first, second = (ms(steward.seconds(LEFT_BEHIND)) for _ in "12")
    yield Figure(f"`leftBehind`, {CHANGED} tables, {served.deployment}", f"{first}, then {second}")
    moves = (Ask(MOVE, {"a": urn_of(a), "b": urn_of(b)}) for a, b in zip(gone, kept, strict=True))
    seconds = statistics.median(map(steward.seconds, moves))
    yield Figure(f"`moveMetadata`, {served.deployment}", ms(seconds))


def _by_urn(mutation: str, urn: str) -> Ask:
    return Ask(f"mutation($urn: String!) {{ {BY_URN[mutation]} {{ __typename }} }}", {"urn": urn})


def _deletions(served: Served) -> Iterator[Figure]:
    urns = [urn_of(table) for table in served.company.tables if not table.is_in_lake][-CHANGED:]
    for name in BY_URN:
        seconds = statistics.median(served.steward.seconds(_by_urn(name, urn)) for urn in urns)
        yield Figure(f"`{name}`, {served.deployment}", ms(seconds))
