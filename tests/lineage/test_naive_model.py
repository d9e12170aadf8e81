"""Random events give the graph of a naive model, in any order, at any date, and after a rebuild."""

import math
import random

from tests.harness.columns import EDGES, fed, mappings_in
from tests.harness.events import at, dataset, event, label, outside
from tests.harness.stores import stores_in_turn
from tests.lineage import naive_model

PROJECT = f"query($at: DateTime) {{ projectLineage(asOf: $at) {{ {EDGES} }} }}"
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

    hour = chance.randrange(len(HOURS))
    return naive_model.Event(
        job=chance.choice("jkl"),
        run=f"r{hour // 4}",
        hour=HOURS[hour],
        kind=chance.choice(["START", "RUNNING", "FAIL", "ABORT", *["COMPLETE"] * 5]),
        inputs=inputs,
        outputs=outputs,
        dropped=tuple(name for name in outputs if chance.random() < 0.08),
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
            made["facets"]["lifecycleStateChange"] = {"lifecycleStateChange": "DROP"}
        return made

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
