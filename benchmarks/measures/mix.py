"""The CPU time and the statements of a working day's requests, once a server has preloaded."""

import statistics
from collections.abc import Iterator

from benchmarks import explorer
from benchmarks.deployment import Served, urn_of
from benchmarks.figures import Figure, ms
from benchmarks.fleet import SIZES, STORES, built
from benchmarks.mix import SHARES, VIEWER, Mix

COLUMNS = [*map(str.title, SHARES), "Mean", "Against `viewer`", "Preloading"]
WARM_UP, ROUNDS, REQUESTS_PER_ROUND = 200, 10, 100


def measure() -> Iterator[Figure]:
    for store in STORES:
        for size in SIZES:
            with built(store, size).deployment.serving() as served:
                yield from of_server(served)


def of_server(served: Served) -> Iterator[Figure]:
    mix, mixed, viewer = Mix(served), [], []
    preloading = ms(served.gateway.seconds_until_idle())
    for _ in range(WARM_UP):
        mix.send()
    mix.costs.clear()
    for _ in range(ROUNDS):
        before = served.totals()
        for _ in range(REQUESTS_PER_ROUND):
            mix.send()
        mixed.append(served.since(before))
        before = served.totals()
        for _ in range(REQUESTS_PER_ROUND):
            served.steward.data(VIEWER)
        viewer.append(served.since(before))
    count = ROUNDS * REQUESTS_PER_ROUND
    # The mean of the mix includes background work. The median of `viewer` leaves that out.
    mean = sum(cost.cpu_seconds for cost in mixed) / count
    yardstick = statistics.median(cost.cpu_seconds for cost in viewer) / REQUESTS_PER_ROUND
    by_kind = [statistics.mean(cost.cpu_seconds for cost in mix.costs[kind]) for kind in SHARES]
    cells = [*map(ms, [*by_kind, mean]), f"{mean / yardstick:.1f}× {ms(yardstick)}", preloading]
    yield Figure(f"CPU, {served.deployment}", " | ".join(cells), None, 10, mean / yardstick)
    if served.deployment.is_on_postgresql:
        yield from statements(served, mix, sum(cost.statements for cost in mixed) / count)


def statements(served: Served, mix: Mix, mean: float) -> Iterator[Figure]:
    by_kind = [statistics.mean(cost.statements for cost in mix.costs[kind]) for kind in SHARES]
    cells = [f"{each:.1f}" for each in [*by_kind, mean]]
    yield Figure(f"Statements, {served.deployment}", " | ".join([*cells, "", ""]), None, 10, mean)
    page, counts = explorer.table_page(urn_of(served.company.lake_tables[-1])), []
    for _ in range(20):
        before = served.totals()
        served.steward.data(page)
        counts.append(served.since(before).statements)
    warm = statistics.median(counts)
    yield Figure(
        "The same, for a warm table page", f"{warm:g}{' |' * (len(COLUMNS) - 1)}", None, 2, warm
    )
