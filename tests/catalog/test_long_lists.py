"""Lists and totals that are kept up to date in memory, as writes by any process arrive."""

import random

import pytest

from lakegraph.lineage import run_pages
from tests.harness.columns import fed
from tests.harness.events import event, outside
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on

KINDS = ("DATASET", "DATA_JOB", "DATA_FLOW")
LIST = """query($kind: EntityKind!, $first: Int!, $after: String) {
    entities(kinds: [$kind], first: $first, after: $after) {
        totalCount nodes { urn } pageInfo { hasNextPage endCursor } } }"""
SUMMARIES = """{
    lineageCoverage { platform datasetCount withLineageCount withColumnLineageCount }
    projectLineage(maxNodes: 9) { truncated nodes { key hops } edges { key } } }"""
RUNS = "runs(first: 1) { totalCount }"


def paged(client, kind):
    urns, after = [], None
    while True:
        page = client.ask(LIST, kind=kind, first=4, after=after)
        urns += [node["urn"] for node in page["nodes"]]
        if not page["pageInfo"]["hasNextPage"]:
            assert page["totalCount"] == len(urns)
            return urns
        after = page["pageInfo"]["endCursor"]


def random_event(chance, hour):
    pool = ["raw.orders", "curated.orders", "marts.revenue", "marts.new", "cogrion_system.x"]
    pool += [*map(outside, "abcd")]
    inputs, outputs = (chance.sample(pool, chance.randrange(3)) for _ in range(2))
    if inputs and chance.random() < 0.5:
        outputs = [fed(output, (inputs[0], "id", "id")) for output in outputs]
    name = chance.randrange(8)
    return event(f"job{name}", inputs, outputs, hour, parent=f"flow{name % 3}" * (name < 6))


@pytest.mark.parametrize("seed", range(2))
def test_lists_and_totals_agree_with_single_lookups_and_with_a_new_process(start, lake, seed):
    chance, gateway, writer = random.Random(seed), start(), start()
    writer.admin.sync()
    for step in range(6):
        writer.admin.post(*(random_event(chance, 3 * step + n) for n in range(3)))
        if step == 3:
            create_table(lake, "marts/new")
            writer.admin.sync()
        for kind in KINDS:
            every = paged(gateway.admin, kind)
            seen = [urn for urn in every if gateway.analyst.get({"urn": urn})]
            assert paged(gateway.analyst, kind) == seen
        summaries = [client.reply(SUMMARIES) for client in (gateway.admin, gateway.analyst)]

    assert len(seen) > 0
    fresh = start()
    assert [client.reply(SUMMARIES) for client in (fresh.admin, fresh.analyst)] == summaries


@only_on("sqlite")
def test_totals_are_not_read_again_while_nothing_is_written(gateway):
    gateway.admin.post(*(event(f"j{n}", [outside(f"a{n}")], ["raw.orders"]) for n in range(30)))
    query = "{ entities(first: 1) { totalCount } lineageCoverage { datasetCount } }"
    first = gateway.member.reply(query)

    with gateway.recording_statements() as statements:
        assert gateway.member.reply(query) == first

    assert [each for each in statements if "revisions" not in each] == []


def test_a_kept_total_of_runs_follows_new_and_repeated_runs(gateway, monkeypatch):
    monkeypatch.setattr(run_pages, "MANY_RUNS", 2)
    admin = gateway.admin
    admin.post(*(event("busy", hour=hour) for hour in range(5)))
    (urn,) = admin.listed("DATA_JOB", field="urn")
    assert admin.get({"urn": urn}, RUNS, "DataJob")["runs"]["totalCount"] == 5

    admin.post(event("busy", hour=9), event("busy", hour=8, run="busy-1"), event("other"))

    assert admin.get({"urn": urn}, RUNS, "DataJob")["runs"]["totalCount"] == 6
