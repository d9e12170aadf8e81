"""An event costs the same whatever its job's history, and leaves what all events at once would."""

import random

import pytest
from sqlalchemy import select

from lakegraph.lineage.writing.runs import RunFacts
from lakegraph.store import tables
from tests.harness.columns import fed
from tests.harness.events import ends, event, outside
from tests.harness.stores import stores_in_turn

A, B, X, Y = map(outside, "abxy")
NAME_COLUMNS = {"from_id", "to_id", "job_id", "input_id", "output_id"}
STORED = {
    tables.edge_facts: ["from_id", "to_id", "intervals", "last_seen_at", "last_completed_at"],
    tables.kept_inputs: ["input_id", "job_id", "output_id", "intervals"],
    tables.column_facts: ["from_id", "to_id", "digest", "intervals", "is_current"],
    tables.runs: ["job_id", "run_id", "superseded_at"],
}


def stored(db, workspace):
    """The API shows the graph at one time, so this reads all its times from the store."""
    rows = db.execute(select(tables.names).filter_by(workspace=workspace))
    names = {row.id: row.name for row in rows}
    return {
        str([names[v] if k in NAME_COLUMNS else v for k, v in row._mapping.items()])
        for table, columns in STORED.items()
        for row in db.execute(select(*table.c[*columns]))
        if row[0] in names
    }


def random_event(chance):
    """Runs overlap, tie, end twice, and change their datasets and mappings."""
    run, inputs = chance.randrange(25), chance.sample([A, B], chance.randrange(3))
    outputs = [
        fed(output, (A, chance.choice("pq"), "c")) if chance.random() < 0.4 else output
        for output in chance.sample([X, Y, outside(f"of_{run}")], chance.choice([0, 1, 1, 2]))
    ]
    hour = run + chance.choice([0, 0, 1, 2, 9])
    kind = chance.choice(["START", "OTHER", "FAIL", "COMPLETE", "COMPLETE"])
    return event("j", inputs, outputs, hour, kind, f"r{run}")


@stores_in_turn("seed", range(6))
def test_events_in_any_order_and_batches_leave_what_all_at_once_do(gateway, seed):
    chance = random.Random(seed)
    events = [random_event(chance) for _ in range(60)]
    at_once, in_steps = (gateway.user("ada", "platform_admin", workspace=name) for name in "ab")

    at_once.post(*events)
    while events:
        in_steps.post(*(events.pop() for _ in range(min(len(events), chance.choice([1, 1, 6])))))

    read = gateway.installation.store.read_blocking
    assert read(stored, "b") == read(stored, "a")
    assert ends(in_steps, "j") == ends(at_once, "j")


HISTORIES = {
    "the same each run": lambda hour: event("j", [A], [fed(X, (A, "p", "c"))], hour),
    "always fails": lambda hour: event("j", [A], [X], hour, "FAIL"),
    "a new output each run": lambda hour: event("j", [A], [outside(f"to_{hour}")], hour),
    "new inputs too": lambda hour: event(
        "j", [outside(f"of_{hour}")], [outside(f"to_{hour}")], hour
    ),
}


@pytest.mark.parametrize("history", HISTORIES)
def test_a_late_event_and_a_new_one_read_only_the_runs_beside_them(gateway, monkeypatch, history):
    run_at, read, of_row = HISTORIES[history], [], RunFacts.of_row
    gateway.admin.post(*map(run_at, range(0, 200, 2)))
    monkeypatch.setattr(RunFacts, "of_row", lambda row: read.append(row.run_id) or of_row(row))

    gateway.admin.post(run_at(21), run_at(200))

    assert set(read) <= {"j-18", "j-20", "j-22", "j-196", "j-198"}
    assert bool(read) == (history != "always fails")
