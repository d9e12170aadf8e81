"""A server is sent SIGKILL at random moments, while clients write as fast as it answers.

Each server writes in a workspace of its own, so that no later write can mend what a kill broke.
"""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import httpx
from sqlalchemy import select

from gateway.auth.tokens import LocalKey
from lakegraph.store.tables import edges, entities, entity_names
from tests.harness import lakehouse
from tests.harness.columns import fed
from tests.harness.command import write_config
from tests.harness.discovery import changes, hits
from tests.harness.events import dataset, event, outside
from tests.harness.forking import Forks
from tests.harness.gateway import Client, Gateway
from tests.lineage.test_order import EVERYTHING, intervals

KILLS = 50
# After each writer's first acknowledgement: time for a few more writes.
LATEST_KILL_SECONDS = 0.1
TABLE = "lake.curated.orders"
# Edits are checked apart.
GRAPH = EVERYTHING.replace(" description", "")


def batch(number):
    """Makes a job, merges two names, maps a column, and retires an input of another job."""
    table = outside(f"db.s.t{number}")
    files = dataset(f"t{number}", "s3://files", symlink=table)
    return [
        event(f"load{number}", ["raw.orders"], [fed(files, ("raw.orders", "id", "id"))], number),
        event("report", [table], ["marts.revenue"], number),
    ]


def ingest(client, number):
    client.post(*batch(number))


def edit(client, number):
    client.mutate("setDescription", TABLE, description=f"edition{number}")


def write_until_killed(client, write, has_begun):
    """Answers how many writes were acknowledged. One more may have been under way."""
    try:
        for number in count():
            write(client, number)
            has_begun.set()
    except httpx.TransportError:
        return number
    finally:
        has_begun.set()


def kill_one(forks, http, token, writes, delay):
    begun = {write: threading.Event() for write in writes}
    with ThreadPoolExecutor() as pool, forks.server_to_kill() as url:
        http.base_url = url
        client = Client(http, token)
        writing = {w: pool.submit(write_until_killed, client, w, begun[w]) for w in writes}
        assert all(event.wait(60) for event in begun.values())
        time.sleep(delay)
    return {write: done.result() for write, done in writing.items()}


def check_events(gateway, workspace, acknowledged):
    """It equals a workspace that was given the same batches, and never killed."""
    twin = f"{workspace}-spared"
    killed, spared = (gateway.user("ada", "platform_admin", workspace=w) for w in (workspace, twin))
    graph = killed.ask(GRAPH)
    applied = sum(",load" in node["urn"] for node in graph["nodes"] if "runs" in node)
    assert applied in (acknowledged, acknowledged + 1)

    spared.post(*(each for number in range(applied) for each in batch(number)))
    assert graph == spared.ask(GRAPH)
    read = gateway.installation.store.read_blocking
    assert read(intervals, workspace) == read(intervals, twin)


def check_edits(gateway, workspace, acknowledged):
    """The description, the log and the search index tell of the same edits."""
    killed = gateway.user("ada", "platform_admin", workspace=workspace)
    log = [(each["before"], each["after"]) for each in changes(killed, TABLE)]
    assert len(log) in (acknowledged, acknowledged + 1)

    texts = [f"edition{number}" for number in range(len(log))]
    assert log == list(zip([None, *texts], texts, strict=False))
    assert killed.table(TABLE, "description") == {"description": texts[-1]}
    assert hits(killed, texts[-1]) == ["curated.orders"]


def derived_layer(db):
    """With URNs in the place of ids, which a rebuild changes."""
    rows = db.execute(select(entities)).all()
    urns = {row.id: (row.workspace, row.urn) for row in rows} | {None: None}
    links = {"flow_id", "entity_id", "from_id", "to_id"}
    return {
        str([urns[v] if k in links else v for k, v in row._mapping.items() if k != "id"])
        for row in (*rows, *db.execute(select(entity_names)), *db.execute(select(edges)))
    }


def test_no_kill_loses_an_acknowledged_write_or_leaves_one_half_applied(new_store, lake, tmp_path):
    sections = {"store": {"url": new_store()}, "engines": {"lake": lakehouse.settings(lake)}}
    with Gateway(tmp_path, sections) as gateway:
        gateway.admin.sync()
        key = LocalKey(gateway.config.auth.key_file)
    chance, acknowledged = random.Random(0), {}

    # Nothing else has the store open, so each server is the one to recover it.
    with (
        closing(Forks(write_config(tmp_path, **sections))) as forks,
        httpx.Client(timeout=60) as http,
    ):
        for number in range(KILLS):
            token = key.sign("ada", ["platform_admin"], ["staff"], f"w{number}")
            writes = [[ingest], [edit], [ingest, edit]][number % 3]
            delay = chance.uniform(0, LATEST_KILL_SECONDS)
            acknowledged[f"w{number}"] = kill_one(forks, http, token, writes, delay)

    with Gateway(tmp_path, sections) as gateway:
        store = gateway.installation.store
        for workspace, counts in acknowledged.items():
            for write, amount in counts.items():
                assert amount > 0
                (check_events if write is ingest else check_edits)(gateway, workspace, amount)
        as_left = store.read_blocking(derived_layer)
        gateway.call(store.write, gateway.installation.entity_resolver.rebuild)
        assert as_left == store.read_blocking(derived_layer)
