"""A leak report, as the catalog and the denied part of it grow: on a lake, and on a real Trino."""

import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import orjson

from benchmarks.deployment import STEWARD, Deployment
from benchmarks.figures import Figure, ms
from benchmarks.fleet import SIZES, company_with_files, new_folder, new_store
from benchmarks.measures.trino import NAMESPACE, RULES, TrinoWithCatalogs
from benchmarks.servers import Ask, Client, serving
from tests.harness.columns import fed
from tests.harness.events import dataset, event
from tests.services.issuer import AUDIENCE, Issuer
from tests.services.s3 import S3
from tests.services.warehouse import engine_settings

COLUMNS = ["Usual size", "Ten times the tables", "Ratio"]
ROUNDS = 3
REPORT = """query($user: String!, $groups: [String!]) { accessLeaks(user: $user, groups: $groups) {
    totalCount restrictedColumnCount gaps { code }
    nodes { originName copyName flow tags hasRead owners { name }
        path { column { urn } job { name } } }
} }"""
SYNC = Ask("mutation { sync(input: {}) { syncs { state } } }", {})
# The first group is denied one schema of 50 tables at any size, and the second a tenth of all.
GROUPS = {"one schema": "nearly-all", "a tenth": "team-0"}
TRINO_TABLES, DENIED_TABLES = 100, 5


class _Taken(NamedTuple):
    value: float
    text: str


def measure() -> Iterator[Figure]:
    small, large = map(_on_a_lake, SIZES)
    for name in small:
        yield _compared(name, small[name], large[name])
    yield from _on_trino()


def _compared(name: str, small: _Taken, large: _Taken, target: float | None = None) -> Figure:
    ratio = large.value / small.value
    return Figure(name, f"{small.text} | {large.text} | {ratio:.1f}×", None, target, ratio)


def _timed(seconds: float) -> _Taken:
    return _Taken(seconds, ms(seconds))


def _counted(count: int) -> _Taken:
    return _Taken(count, f"{count:,}")


class _WithOneSchemaDenied(Deployment):
    @property
    def config(self) -> dict[str, Any]:
        config = super().config
        tables = [f"{schema}.*" for schema in self._schemas if schema != "raw_0"]
        config["engines"]["lake"]["grants"].append({"groups": ["nearly-all"], "tables": tables})
        return config


def _on_a_lake(size: int) -> dict[str, _Taken]:
    deployment = _WithOneSchemaDenied(*company_with_files(size), new_store("PostgreSQL"))
    folder, taken = new_folder(), {}
    deployment.run(folder, "setup")
    for load in ("sync", "ingest openlineage"):
        deployment.run(folder, *deployment.loads()[load])
    for denied, group in GROUPS.items():
        ask, about = Ask(REPORT, {"user": "ann", "groups": [group]}), f"Denied {denied}"
        command = ("leaks", "ann", "--their-group", group)
        with deployment.serving() as served:
            served.gateway.seconds_until_idle()
            first, data = served.steward.ask(ask)
            warm = statistics.median(served.steward.seconds(ask) for _ in range(ROUNDS))
            url = f"http://127.0.0.1:{served.gateway.port}"
            token = {"LAKEGRAPH_TOKEN": served.gateway.token(STEWARD, "steward")}
            remote = deployment.run(folder, *command, "--url", url, env=token)
        local = deployment.run(folder, *command, "--user", STEWARD)
        taken |= {
            f"{about}: columns followed": _counted(data["accessLeaks"]["restrictedColumnCount"]),
            f"{about}: leaks": _counted(data["accessLeaks"]["totalCount"]),
            f"{about}: the first page, the first time": _timed(first),
            f"{about}: the first page, warm": _timed(warm),
            f"{about}: all, with `leaks --url`": _timed(remote.seconds),
            f"{about}: all, with `leaks` on the store": _timed(local.seconds),
        }
    return taken


def _on_trino() -> Iterator[Figure]:
    """Each table has one copy. In a few, one column is hidden from Ann, and one is masked."""
    columns = [{"name": "c0", "allow": False}, {"name": "c1", "mask": "'***'"}]
    denied = {"user": "ann", "table": f"original_[0-{DENIED_TABLES - 1}]", "columns": columns}
    tables = [denied | {"privileges": ["SELECT"]}, {"privileges": ["SELECT", "OWNERSHIP"]}]
    with ExitStack() as stack:
        folder = new_folder()
        stack.callback((issuer := Issuer()).stop)
        stack.callback((s3 := S3(folder)).stop)
        rules = RULES | {"tables": tables}
        stack.callback((server := TrinoWithCatalogs(folder, issuer, s3, rules)).stop)
        own = {"metastores": [], "namespaces": [NAMESPACE], "identity": "impersonate"}
        auth = {"issuer": issuer.url, "audience": AUDIENCE}
        config = {"engines": {"trino": engine_settings(server) | own}, "auth": auth}
        admin = Client(
            stack.enter_context(serving(config)).port, issuer.token("admin", ["platform_admin"])
        )
        few, more = range(TRINO_TABLES // 2), range(TRINO_TABLES // 2, TRINO_TABLES * 5)

        def ask() -> dict[str, _Taken]:
            admin.data(SYNC)
            report = Ask(REPORT, {"user": "ann"})
            first, data = admin.ask(report)
            if (
                data["accessLeaks"]["totalCount"] != 2 * DENIED_TABLES
                or data["accessLeaks"]["gaps"]
            ):
                raise RuntimeError(f"The report is wrong: {data}")
            ((latest,),) = server.run("SELECT max(query_id) FROM system.runtime.queries")
            warm = statistics.median(admin.seconds(report) for _ in range(ROUNDS))
            since = f"user = 'ann' AND query_id > '{latest}'"
            ((count,),) = server.run(f"SELECT count(*) FROM system.runtime.queries WHERE {since}")
            return {
                "statements": _counted(count // ROUNDS),
                "first": _timed(first),
                "warm": _timed(warm),
            }

        _create_pairs(server, few)
        _post_copies(admin, few)
        usual = ask()
        _create_pairs(server, more)
        for name, each in ask().items():
            yield _compared(f"Trino, more tables with no lineage: {name}", usual[name], each, 2)
        _post_copies(admin, more)
        for name, each in ask().items():
            yield _compared(f"Trino, all with lineage: {name}", usual[name], each)


def _pair(number: int) -> list[str]:
    return [f"sales.s{number // 25}.{name}_{number}" for name in ("original", "copy")]


def _create_pairs(server: TrinoWithCatalogs, numbers: range) -> None:
    columns = ", ".join(f"c{at} varchar" for at in range(30))
    for schema in sorted({_pair(number)[0].rpartition(".")[0] for number in numbers}):
        server.run(f"CREATE SCHEMA {schema}")
    for name in (name for number in numbers for name in _pair(number)):
        server.run(f"CREATE TABLE {name} ({columns})")


def _post_copies(client: Client, numbers: range) -> None:
    events = []
    for number in numbers:
        origin, copy = (dataset(name, NAMESPACE) for name in _pair(number))
        links = ((origin, f"c{at}", f"c{at}") for at in range(30))
        events.append(event(f"copy_{number}", [origin], [fed(copy, *links)]))
    client.post("/api/v1/lineage/batch", orjson.dumps(events))
