"""`ingest --url` against a local `ingest` of the same files, each into an empty store."""

from collections.abc import Iterator

from benchmarks.deployment import Deployment
from benchmarks.figures import Figure, as_long
from benchmarks.fleet import SIZES, company_with_files, new_folder, new_store
from benchmarks.servers import new_key

LOADS = ("ingest dbt", "ingest sql")


def measure() -> Iterator[Figure]:
    for size in SIZES:
        local, remote = (
            Deployment(*company_with_files(size), new_store("PostgreSQL")) for _ in "12"
        )
        folder = new_folder()
        local.run(folder, "setup")
        with remote.serving() as served:
            key = new_key(served.gateway)
            url = ["--url", f"http://127.0.0.1:{served.gateway.port}"]
            for name in LOADS:
                arguments = local.loads()[name]
                here = local.run(folder, *arguments).seconds
                there = remote.run(folder, *arguments, *url, env={"LAKEGRAPH_TOKEN": key}).seconds
                yield as_long(f"`{name} --url`, {remote}", there, here)
