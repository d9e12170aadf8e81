"""Random events give the graph of a naive model, in any order, at any date, and after a rebuild."""

import math
import random

from tests.harness.columns import EDGES, fed, mappings_in
from tests.harness.events import at, dataset, event, label, outside
from tests.harness.renames import changed, rename
from tests.harness.stores import stores_in_turn
from tests.lineage import naive_model

PROJECT = f"query($at: DateTime) {{ projectLineage(asOf: $at) {{ {EDGES} }} }}"
JOBS = "{ entities(kinds: [DATA_JOB]) { nodes { name urn } } }"
COLUMNS = {"raw.orders": ["id", "status"], "marts.revenue": ["day", "total"]}
# Each dataset by its label, and the ways that producers name it.
SPELLINGS = {
    "raw.orders": [
        dataset("raw.orders"),
        dataset("RAW.Orders"),
        dataset("wh/raw/orders", "s3a://lake"),
    ],
    "marts.revenue": [
        dataset("marts.revenue"),
        dataset("exports/revenue", "s3://elsewhere", symlink="marts.revenue"),
    ],
    **{name: [outside(name), outside(name.upper())] for name in ("db.s.a", "db.s.b", "db.s.c")},
}
# Runs are 300 hours apart, so that an output can be taken over.
HOURS = [run * 300 + late for run in range(6) for late in (0, 0, 1, 400)]


def random_event(chance):
    inputs, outputs = (tuple(chance.sample(sorted(SPELLINGS), chance.randrange(3))) for _ in "io")

    def column(name):
        return name, chance.choice(COLUMNS.get(name, "xy"))

    hour, job = chance.randrange(len(HOURS)), chance.choice("jkl")
    return naive_model.Event(
        job=job,
        run=f"r{hour // 4}",
        hour=HOURS[hour],
        kind=chance.choice(["START", "RUNNING", "FAIL", "ABORT", *["COMPLETE"] * 5]),
        inputs=inputs,
        outputs=outputs,
        dropped=tuple(name for name in outputs if chance.random() < 0.08 and job != "l"),
        overwritten=tuple(name for name in outputs if job == "l" and name not in inputs),
        links=tuple(
            (*column(i), *column(o)) for i in inputs for o in outputs if chance.random() < 0.4
        ),
    )


def as_posted(said, chance):
    spelt = {name: chance.choice(spellings) for name, spellings in SPELLINGS.items()}

    def output(name):
        links = [(spelt[i], column, to) for i, column, o, to in said.links if o == name]
        made = fed(spelt[name], *links)
        if name in said.dropped:
            return changed(made, "DROP")
        return changed(made, "OVERWRITE") if name in said.overwritten else made

    inputs, outputs = [spelt[name] for name in said.inputs], list(map(output, said.outputs))
    return event(said.job, inputs, outputs, said.hour, said.kind, said.run)


def served(client, hour):
    graph = client.ask(PROJECT, at=None if hour == math.inf else at(hour))
    labels = {node["key"]: label(node).lower() for node in graph["nodes"]}
    edges = {f"{labels[edge['fromKey']]} > {labels[edge['toKey']]}" for edge in graph["edges"]}
    return edges | set(map(str.lower, mappings_in(graph)))


def expected(events, hour):
    edges, links = naive_model.graph(events, hour)
    return {*map(" > ".join, edges), *("{}.{} > {}.{}".format(*link) for link in links)}


@stores_in_turn("seed", range(8))
def test_any_order_with_repeats_gives_the_naive_graph_at_every_date(gateway, seed):
    chance = random.Random(seed)
    events = [random_event(chance) for _ in range(24)]
    posted = [as_posted(each, chance) for each in events]
    hours = [math.inf, *chance.sample(sorted(set(HOURS)), 3), chance.randrange(2000)]
    admin = gateway.admin

    for each in chance.sample(posted + posted[:8], 32):
        admin.post(each)

    for hour in hours:
        assert served(admin, hour) == expected(events, hour), f"at hour {hour}"
    gateway.call(gateway.installation.store.write, gateway.installation.entity_resolver.rebuild)
    for hour in hours[:2]:
        assert served(admin, hour) == expected(events, hour), f"rebuilt, at hour {hour}"


@stores_in_turn("seed", range(10))
def test_renames_swaps_and_deletes_in_any_order_give_the_naive_graph(gateway, seed):
    chance, admin = random.Random(seed), gateway.admin
    tables, hours = [f"db.s.{name}" for name in "abcde"], iter(chance.sample(range(99), 99))
    events = [
        naive_model.Event(f"j{n}", "r", next(hours), "COMPLETE", (read,), (written,), (), ())
        for n, (read, written) in enumerate(chance.sample(tables, 2) for _ in range(6))
    ]
    renames = [(next(hours), *chance.sample(tables, 2)) for _ in range(3)]
    old, aside, new = chance.sample(tables, 3)
    renames += [(100, old, aside), (101, new, old)][: seed % 3]
    posted = [
        event(e.job, map(outside, e.inputs), map(outside, e.outputs), e.hour, run=e.run)
        for e in events
    ]
    posted += [rename(outside(old), outside(new), hour) for hour, old, new in renames]
    order = chance.sample(posted, len(posted))

    admin.post(*order[:6])
    deleted = chance.choice(admin.ask(JOBS)["nodes"])
    admin.mutate("deleteEntity", {"urn": deleted["urn"]})
    for each in order[6:] + order[:4]:
        admin.post(each)

    present = naive_model.present_names(renames, events)
    edges = {tuple(map(present, edge)) for edge in naive_model.graph(events, math.inf)[0]}
    wanted = set(map(" > ".join, naive_model.without({deleted["name"]}, edges)))
    assert served(admin, math.inf) == wanted
    gateway.call(gateway.installation.store.write, gateway.installation.entity_resolver.rebuild)
    assert served(admin, math.inf) == wanted
