"""The graph is a function of the set of events."""

import random

from sqlalchemy import select

from lakegraph.store.tables import edge_facts, names
from tests.harness.events import GRAPH, dataset, event, outside
from tests.harness.stores import stores_in_turn

EVERYTHING = f"""{{ entities(kinds: [DATASET, DATA_JOB, DATA_FLOW], first: 1000) {{ nodes {{
  urn platform description
  ... on Dataset {{ aliases {{ name reason }} }}
  ... on Traceable {{ lineage(depth: 1) {{ {GRAPH} }} }}
  ... on DataJob {{ flow {{ urn }} runs {{ nodes {{ runId state startedAt endedAt }} }} }}
}} }} }}"""


def random_dataset(chance):
    letter = chance.choice("abcd")
    match chance.randrange(8):
        case 0:
            return dataset(letter, "s3://files")
        case 1:
            table = dataset(
                chance.choice(["db.x", "db.y"]), chance.choice(["hive://other", "s3://warehouse"])
            )
            return dataset(
                letter, "s3a://files", chance.choice([table, "raw.orders", "curated.orders"])
            )
        case 2:
            return outside(
                letter,
                lifecycleStateChange={"lifecycleStateChange": chance.choice(["DROP", "CREATE"])},
            )
        case 3:
            return outside(letter.upper(), documentation={"description": chance.choice("pq")})
    return outside(letter)


def random_event(chance):
    def some_datasets():
        return [random_dataset(chance) for _ in range(chance.randrange(3))]

    run = chance.randrange(5)
    made = event(
        chance.choice("jkl"),
        some_datasets(),
        some_datasets(),
        hour=run * 300 + chance.choice([0, 0, 1, 400]),
        kind=chance.choice(
            ["START", "RUNNING", "COMPLETE", "COMPLETE", "COMPLETE", "FAIL", "OTHER"]
        ),
        run=f"r{run}",
        parent=chance.choice([None, None, None, "f", "g", "j", "k"]),
        root=chance.choice([None, None, None, "f"]),
        jobType={"integration": chance.choice([None, "SPARK", "DBT"])},
    )
    return made | {"run": None} if chance.random() < 0.05 else made


def intervals(db, workspace):
    """The API does not show when an edge held, so this reads the store."""
    named = {
        row.id: row[2:] for row in db.execute(select(names).where(names.c.workspace == workspace))
    }
    rows = db.execute(select(edge_facts))
    return {
        (named[r.from_id], named[r.to_id]): (r.intervals, r.last_completed_at)
        for r in rows
        if r.from_id in named
    }


@stores_in_turn("seed", range(6))
def test_order_repeats_and_a_rebuild_change_nothing(gateway, seed):
    chance = random.Random(seed)
    events = [random_event(chance) for _ in range(40)]
    store, entity_resolver = gateway.installation.store, gateway.installation.entity_resolver
    at_once, one_by_one = (gateway.user("ada", "platform_admin", workspace=name) for name in "ab")
    at_once.sync()

    at_once.post(*events)
    for each in chance.sample(events + events[:10], 50):
        one_by_one.post(each)

    expected = at_once.ask(EVERYTHING)
    assert one_by_one.ask(EVERYTHING) == expected
    assert gateway.call(store.read, intervals, "b") == gateway.call(store.read, intervals, "a")
    gateway.call(store.write, entity_resolver.rebuild)
    assert one_by_one.ask(EVERYTHING) == expected
