"""`accessLeaks` equals a naive model, on random column lineage with cycles and random grants."""

import os
import random
from itertools import pairwise

from tests.harness.columns import fed
from tests.harness.events import event
from tests.harness.lakehouse import create_table
from tests.harness.leaks import closure, gaps, leak_report, pairs
from tests.harness.stores import stores_in_turn

SEEDS = range(int(os.environ.get("LEAK_SEEDS", "6")))
TABLES = [f"s{schema}.t{table}" for schema in range(3) for table in range(4)]
COLUMNS = "abcd"
USERS = ("ann", "bob", "cy")


class World:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        # For each job, its output and links. A link that feeds None is a filter.
        self.jobs = {}
        for number in range(16):
            target, *origins = chance.sample(TABLES, chance.randint(2, 3))
            self.jobs[f"j{number}"] = (
                target,
                [
                    (origin, chance.choice(COLUMNS), chance.choice([*COLUMNS, None]))
                    for origin in origins * 2
                ],
            )
        self.grants = [
            self._grant(user, 5, 2) for user in USERS for _ in range(chance.randint(1, 2))
        ]
        self.grants += [self._grant("sam", 10, 1), self._grant("sam", 6, 1)]

    def _grant(self, user, tables, most_hidden):
        hidden = self.chance.sample(COLUMNS, self.chance.randint(0, most_hidden))
        return {
            "users": [user],
            "tables": self.chance.sample(TABLES, tables),
            "hide_columns": hidden,
        }

    def events(self):
        return [
            event(job, {origin for origin, *_ in links}, [fed(target, *links)])
            for job, (target, links) in self.jobs.items()
        ]

    def readable_by(self, user):
        return {
            f"{table}.{column}"
            for grant in self.grants
            if user in grant["users"]
            for table in grant["tables"]
            for column in set(COLUMNS).difference(grant["hide_columns"])
        }

    def steps_among(self, seen):
        steps = {
            (f"{origin}.{column}", f"{target}.{to}")
            for target, links in self.jobs.values()
            for origin, column, to in links
            if to
        }
        return {step for step in steps if seen >= {*step}}

    def unseen_steps(self, seen, readable):
        """The ways from a table with denied values, through hidden ones, towards a readable one."""
        shown, denied = tables_of(seen), seen - readable
        holding = tables_of(denied | {b for a, b in closure(self.steps_among(seen)) if a in denied})
        hops = {(origin, target) for target, links in self.jobs.values() for origin, *_ in links}
        ends = shown & tables_of(readable)
        leading = ends | {a for a, b in closure(hops) if b in ends}
        from_hidden = closure({hop for hop in hops if hop[0] not in shown})
        return sorted(
            {
                f"lake.{a} > lake.{d}"
                for a, b in hops
                for c, d in from_hidden
                if a in holding and b == c and d in shown & leading
            }
        )


def tables_of(columns):
    return {column.rpartition(".")[0] for column in columns}


def distance(steps, origin, copy):
    reached, count = {origin}, 0
    while copy not in reached:
        reached, count = {b for a, b in steps if a in reached}, count + 1
    return count


@stores_in_turn("seed", SEEDS)
def test_the_leaks_are_those_of_a_naive_model_each_with_a_shortest_path(
    launch, new_store, tmp_path, seed
):
    world, lake = World(seed), tmp_path / "lake"
    for table in TABLES:
        create_table(lake, table.replace(".", "/"), **dict.fromkeys(COLUMNS, "string"))
    grants = [{"groups": ["staff"], "tables": ["*"]}, *world.grants]
    engine = {"kind": "lake", "path": lake, "namespaces": ["hive://hms:9083"], "grants": grants}
    gateway = launch(store={"url": new_store()}, engines={"lake": engine})
    gateway.admin.sync()
    gateway.admin.post(*world.events())
    everything = {f"{table}.{column}" for table in TABLES for column in COLUMNS}
    sam = gateway.user("sam", "steward", groups=())
    total = 0

    for client, seen in ((gateway.admin, everything), (sam, world.readable_by("sam"))):
        steps = world.steps_among(seen)
        for user in USERS:
            readable, report = world.readable_by(user), leak_report(client, user, groups=[])
            wanted = [(a, b) for a, b in closure(steps) if a not in readable and b in readable]
            assert pairs(report) == sorted(map(" > ".join, wanted))
            assert report["totalCount"] == len(wanted)
            unseen = world.unseen_steps(seen, readable)
            assert gaps(report) == ({"UNSEEN_STEP": unseen[:20]} if unseen else {})
            assert report["restrictedColumnCount"] == len({a for a, _ in steps} - readable)
            for leak in report["nodes"]:
                names = [leak["originName"], *(s["column"]["qualifiedName"] for s in leak["path"])]
                path = [name.removeprefix("lake.") for name in names]
                assert set(pairwise(path)) <= steps
                assert (names[-1], len(path) - 1) == (
                    leak["copyName"],
                    distance(steps, path[0], path[-1]),
                )
            total += len(wanted)
    assert total
