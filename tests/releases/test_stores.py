"""What each release stored opens, whole, in this version."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import MetaData, create_engine, make_url, select

from tests.changes.test_notices import NOTICE
from tests.connections.managing import do
from tests.harness.command import invoke, write_config
from tests.harness.discovery import changes
from tests.harness.events import arrows, event
from tests.releases.stores import EVERYTHING, FOLDER, sections
from tests.tables.asking import summary

RELEASES = sorted(folder.name for folder in FOLDER.glob("[0-9]*"))
# A process works these out from the others, or only counts in them.
DERIVED = re.compile("entities|entity_names|edges|search_.*|touches|revisions|lakegraph_version")


def saved(release, name):
    return gzip.decompress((FOLDER / release / f"{name}.gz").read_bytes()).decode()


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def kind(request):
    return request.node.callspec.params["new_store"]


@pytest.fixture
def old_store(request, release, kind, new_store, tmp_path):
    url, script = new_store(migrated=False), saved(release, f"{kind}.sql")
    if kind == "sqlite":
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as db:
            db.executescript(script)
    else:
        (file := tmp_path / "dump.sql").write_text(script)
        request.getfixturevalue("postgresql").tool("psql", "-vON_ERROR_STOP=1", "-f", file, url)
    return url


def ids_in(url):
    """The rows of each table that holds something of its own."""
    address = make_url(url.replace("postgresql:", "postgresql+psycopg:"))
    (tables := MetaData()).reflect(database := create_engine(address))
    with database.connect() as db:
        found = {
            name: set(db.scalars(select(table.c.key if name == "installation" else table.c.id)))
            for name, table in tables.tables.items()
            if not DERIVED.fullmatch(name)
        }
    database.dispose()
    return found


def test_a_released_store_gives_back_all_that_it_held_and_takes_more(
    release, kind, old_store, launch, lake
):
    before, answers = ids_in(old_store), json.loads(saved(release, f"{kind}.json"))
    gateway = launch(**sections(lake), store={"url": old_store})
    admin, (notice, deliveries) = gateway.admin, answers["notice"]

    reply = admin.reply(EVERYTHING)

    assert "errors" not in reply
    now, then = (under_current_names(admin, it) for it in (reply["data"], answers["everything"]))
    old_cursors, _ = ([each.pop("cursor") for each in it["changes"]["nodes"]] for it in (then, now))
    assert len(changes(admin, after=old_cursors[0])) == len(old_cursors) - 1
    # A dataset that an event dropped still opens by its id, and is no longer listed.
    (dropped,) = (each for each in then["entities"]["nodes"] if "a.b.d" in each["urn"])
    assert admin.get({"id": dropped["id"]}) == {"urn": dropped["urn"]}
    then["entities"]["nodes"].remove(dropped)
    assert now == then
    assert admin.ask(NOTICE, id=notice) == deliveries
    after = ids_in(old_store)
    assert {name: ids - after[name] for name, ids in before.items() if ids - after[name]} == {}
    unused = {"cancellations", "leases", "run_horizons", "tag_syncs"}
    assert {name for name, ids in before.items() if not ids} <= unused
    assert [name for name in admin.listed("DATA_JOB", field="name") if "MARTS" in name] == []
    assert summary(gateway.member, "lake.marts.revenue") == {"status": "ERRORED", "errored": 1}
    admin.post(event("later", ["curated.customers"], ["raw.orders"]))
    assert "curated.customers > later" in arrows(admin, "lake.raw.orders")
    do(admin, "saveDomain", name="Returns")


def test_the_secrets_in_a_released_store_still_open(old_store, lake, tmp_path):
    config = write_config(tmp_path, **sections(lake), store={"url": old_store})

    status, printed = invoke("reseal", "--config", config)

    assert (status, re.findall(r"\d+", printed)) == (0, ["1"])


def under_current_names(client, answers):
    """A migration may give an entity another URN, as long as its old id leads there."""
    text = json.dumps(answers)
    for old in answers["entities"]["nodes"]:
        for key, value in client.get({"id": old["id"]}, "id urn").items():
            text = text.replace(json.dumps(old[key]), json.dumps(value))
    answers = json.loads(text)
    answers["entities"]["nodes"].sort(key=lambda node: node["urn"])
    return answers
