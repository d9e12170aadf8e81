"""The commands of docs/guides/backups.md, with SQLite and with PostgreSQL's own programs."""

import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select, text, update

from gateway.cli.main import app
from lakegraph.store import tables
from lakegraph.store.connect import StoreSettings
from lakegraph.store.migrations.runner import VERSION_TABLE
from lakegraph.store.store import Store
from tests.changes.conftest import receiver  # noqa: F401
from tests.changes.test_notices import NOTICE, SECRET
from tests.connections.managing import do, refusal
from tests.harness import lakehouse
from tests.harness.command import invoke
from tests.harness.discovery import CHANGES, changes, connected, hits, received, subscribe
from tests.harness.events import event, jobs
from tests.harness.stores import only_on
from tests.lineage.test_order import EVERYTHING
from tests.services.process import eventually, free_port

TABLE = "lake.curated.orders"
NEWER = f"UPDATE {VERSION_TABLE} SET version_num = '9999'"


class Backups:
    def __init__(self, file, command, postgresql):
        self.file, self._command, self._postgresql = file, command, postgresql

    def take(self, url):
        if self._postgresql:
            self._postgresql.tool("pg_dump", "--format=custom", f"--file={self.file}", url)
        else:
            assert self._command(url, "backup", self.file)[0] == 0

    def restore(self, url, replace=False):
        if self._postgresql:
            flags = ["--single-transaction", "--no-owner", *["--clean", "--if-exists"] * replace]
            self._postgresql.tool("pg_restore", *flags, f"--dbname={url}", self.file)
        else:
            assert self._command(url, "restore", self.file, *["--replace"] * replace)[0] == 0


@pytest.fixture
def backups(request, new_store, command, tmp_path):
    is_sqlite = request.node.callspec.params["new_store"] == "sqlite"
    postgresql = None if is_sqlite else request.getfixturevalue("postgresql")
    return Backups(tmp_path / "backup", command, postgresql)


def url_of(gateway):
    return gateway.config.store.url.get_secret_value().replace("+psycopg", "")


def tag(client, name):
    client.mutate("addTags", TABLE, tags=[name])
    return changes(client)[-1]["cursor"]


def test_a_backup_taken_during_writes_restores_one_state_that_can_be_written_on(
    gateway, start, new_store, backups
):
    admin, is_taken, posted = gateway.admin, threading.Event(), []
    admin.mutate("setDescription", TABLE, description="Zebras")
    cursor = tag(admin, "kept")

    def pair(number):
        return [event(f"{job}{number}", ["raw.orders"], ["marts.revenue"]) for job in "ab"]

    def write():
        while not is_taken.wait(0.02):
            admin.post(*(events := pair(len(posted))))
            posted.append(events)

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            acknowledged = eventually(lambda: len(posted))
            backups.take(url_of(gateway))
        finally:
            is_taken.set()
        writing.result()
    backups.restore(url := new_store(migrated=False))
    restored, expected = start(store={"url": url}).admin, start(store={"url": new_store()}).admin

    pairs = len(jobs(restored)) // 2
    assert pairs >= acknowledged
    expected.mutate("setDescription", TABLE, description="Zebras")
    expected.post(*(each for events in posted[:pairs] for each in events))
    assert restored.ask(EVERYTHING) == expected.ask(EVERYTHING)
    assert (hits(restored, "zebras"), changes(restored)) == (["curated.orders"], changes(admin))
    tag(restored, "later")
    assert [each["after"] for each in changes(restored, after=cursor)] == [["kept", "later"]]


def test_a_running_server_goes_back_with_its_store_and_lost_places_in_the_log_say_so(
    gateway, backups
):
    admin = gateway.admin
    kept = tag(admin, "kept")
    backups.take(url_of(gateway))

    with connected(admin) as socket:
        subscribe(socket, after=kept)
        lost = tag(admin, "lost")
        assert (received(socket, 1)[0]["cursor"], admin.tags(TABLE)) == (lost, ["kept", "lost"])
        backups.restore(url_of(gateway), replace=True)
        assert admin.tags(TABLE) == ["kept"]
        # It takes the id that the lost entry had.
        tag(admin, "new")
        ending = socket.receive_json()

    assert ending["type"] == "error"
    assert "before the store was restored" in ending["payload"][0]["message"]
    assert "before the store was restored" in admin.error(CHANGES, after=lost)["message"]
    assert [each["after"] for each in changes(admin, after=kept)] == [["kept", "new"]]


def test_a_running_server_notices_a_restore_even_after_others_have_written_past_it(
    gateway, start, backups, lake
):
    admin, analyst, other = gateway.admin, gateway.analyst, start().admin
    admin.sync()
    backups.take(url_of(gateway))
    tag(admin, "lost")
    shutil.copytree(lake / "curated/orders", lake / "curated/shown")
    admin.sync()
    assert (admin.tags(TABLE), hits(analyst, "shown")) == (["lost"], ["curated.shown"])

    with gateway.recording_statements():
        backups.restore(url_of(gateway), replace=True)
        # Each revision counts up to where it was, and a hidden table takes the lost one's id.
        other.mutate("addTags", "lake.marts.revenue", tags=["new"])
        shutil.move(lake / "curated/shown", lake / "raw/secret")
        other.sync()
        assert hits(other, "secret") == ["raw.secret"]

    assert admin.tags(TABLE) == []
    assert (hits(analyst, "secret"), hits(analyst, "shown")) == ([], [])
    assert "secret" in admin.tables("lake.raw") and "shown" not in admin.tables("lake.curated")


@only_on("postgresql")
def test_a_new_replica_takes_no_visibility_from_before_a_restore_out_of_the_shared_cache(
    start, backups, lake, valkey
):
    cache = {"url": valkey.url}
    first, other = start(cache=cache), start().admin
    first.admin.sync()
    backups.take(url_of(first))
    shutil.copytree(lake / "curated/orders", lake / "curated/shown")
    first.admin.sync()
    assert hits(first.analyst, "shown") == ["curated.shown"]

    with first.recording_statements():
        backups.restore(url_of(first), replace=True)
        shutil.move(lake / "curated/shown", lake / "raw/secret")
        other.sync()

    assert hits(start(cache=cache).analyst, "secret") == []


@pytest.fixture
def store_url(tmp_path):
    """Where `launch` keeps its store."""
    return f"sqlite:///{tmp_path}/lakegraph.db"


def test_a_delivery_that_was_pending_is_sent_again_under_its_id(
    launch,
    lake,
    command,
    store_url,
    tmp_path,
    receiver,  # noqa: F811
):
    hook = {"url": f"http://127.0.0.1:{receiver.server_port}", "secret": SECRET}
    gateway = launch(engines={"lake": lakehouse.settings(lake)}, webhooks={"chat": hook})
    admin, installation = gateway.admin, gateway.installation
    admin.post(event("j", ["curated.orders"], ["marts.revenue"]))
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "GROUP", "name": "finance"}])
    receiver.statuses.append(503)
    id_ = admin.mutate("sendChangeNotice", TABLE, "notice { id }", change="DROP")["notice"]["id"]
    eventually(lambda: admin.ask(NOTICE, id=id_)["deliveries"][0]["attempts"])
    command(store_url, "backup", tmp_path / "backup")

    def skip_the_pause(tx):
        tx.db.execute(update(tables.deliveries).values(due_at=tx.now))

    def deliver():
        gateway.call(installation.store.write, skip_the_pause)
        gateway.call(installation.services.changes.notices.outbox.wake)
        eventually(lambda: "DELIVERED" in str(admin.ask(NOTICE, id=id_)))

    deliver()
    command(store_url, "restore", tmp_path / "backup", "--replace")
    assert "PENDING" in str(admin.ask(NOTICE, id=id_))
    deliver()

    first, *others = (headers["webhook-id"] for _, headers in receiver.posts)
    assert others == [first, first]


def test_secrets_are_not_in_a_backup_and_open_only_with_the_key_file(
    launch, command, store_url, tmp_path
):
    closed = {"host": "127.0.0.1", "port": free_port(), "database": "d", "user": "u"}
    settings = closed | {"password": "correct horse"}
    do(launch().admin, "createConnection", name="shop", kind="postgresql", settings=settings)
    backup, key = tmp_path / "backup", tmp_path / "lakegraph-sealing.key"

    printed = command(store_url, "backup", backup)[1]
    assert f"{key}. Keep that too" in printed
    assert f"{tmp_path}/lakegraph.key. Keep that too" in printed
    assert b"correct horse" not in backup.read_bytes()
    assert backup.stat().st_mode & 0o777 == 0o600

    command(url := f"sqlite:///{tmp_path}/new/store.db", "restore", backup)
    admin = launch(store={"url": url}, connections={"key_file": "kept.key"}).admin
    assert refusal(admin, "testConnection", name="shop")["dependency"] == "sealing key"
    shutil.copy(key, tmp_path / "kept.key")
    assert do(admin, "testConnection", "succeeded", name="shop") == {"succeeded": False}


def test_a_backup_or_restore_that_would_do_harm_is_refused(
    _sqlite_template, command, store_url, tmp_path
):
    store, good = tmp_path / "lakegraph.db", tmp_path / "good"
    assert "There is no store at" in command(store_url, "backup", good)[1]
    shutil.copy(_sqlite_template, store)
    assert command(store_url, "backup", good)[0] == 0
    (tmp_path / "text").write_text("no database " * 20)
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(good.read_bytes()[:200_000])
    with closing(sqlite3.connect(shutil.copy(good, tmp_path / "newer"))) as db, db:
        db.execute(NEWER)
    before = store.read_bytes()

    for *arguments, cause in (
        ("backup", "good", "a backup replaces nothing"),
        ("backup", "no/folder", "No such file or directory"),
        ("restore", "good", "Give --replace"),
        ("restore", "lakegraph.db", "--replace", "is the store itself"),
        ("restore", "missing", "--replace", "There is no backup at"),
        ("restore", "text", "--replace", "is damaged, or is no backup"),
        ("restore", "cut", "--replace", "is damaged"),
        ("restore", "empty", "--replace", "is not a Lakegraph backup"),
        ("restore", "newer", "--replace", "The backup is in format 9999"),
    ):
        name, file, *flags = arguments
        status, printed = command(store_url, name, tmp_path / file, *flags)
        assert status != 0 and cause in printed, printed
    assert store.read_bytes() == before
    assert not list(tmp_path.glob(".good*"))
    assert "use pg_dump" in command("postgresql://127.0.0.1/x", "backup", tmp_path / "x")[1]


def everything_in(url):
    def rows(db):
        return [db.execute(select(table)).all() for table in tables.metadata.tables.values()]

    with closing(Store(StoreSettings(url=url))) as store:
        return store.read_blocking(rows)


def test_a_store_from_a_newer_version_is_refused_untouched_by_all(
    gateway, command, _sqlite_template, tmp_path, lake
):
    url, admin = url_of(gateway), gateway.admin
    tag(admin, "kept")
    (tmp_path / "events.json").write_text("[]")
    with gateway.recording_statements():
        gateway.call(gateway.installation.store.write, lambda tx: tx.db.execute(text(NEWER)))
    before = everything_in(url)
    commands = {
        "serve": ["--port", 0],
        "check": ["drop", TABLE],
        "leaks": ["mel"],
        "apply": [tmp_path / "events.json"],
        "export": [tmp_path / "metadata.csv"],
        "ingest": ["openlineage", tmp_path / "events.json"],
        "reseal": ["--new-key"],
        **{name: [] for name in ("sync", "setup", "prune", "doctor")},
    }
    of_sqlite = {
        "backup": [tmp_path / "backup"],
        "restore": [shutil.copy(_sqlite_template, tmp_path / "older"), "--replace"],
    }
    untried = {each.callback.__name__ for each in app.registered_commands} - {*commands, *of_sqlite}

    for name, arguments in (commands | (of_sqlite if url.startswith("sqlite") else {})).items():
        status, printed = command(url, name, *arguments)
        assert status != 0 and "format 9999" in printed, (name, printed)
    refused = admin.mutation_reply("addTags", TABLE, tags=["more"])["errors"][0]

    assert "format of another version" in refused["message"]
    assert gateway.http.get("/readyz").status_code == 503
    assert everything_in(url) == before
    assert not (tmp_path / "lakegraph-sealing.key").exists()
    # The demo has a test of its own, init is for a new store, and the others open none.
    over_http = {"search", "get", "lineage", "query"}
    assert untried - over_http == {"demo", "init", "bootstrap", "schema", "token"}


def test_the_demo_refuses_its_store_from_a_newer_version(_sqlite_template, tmp_path):
    (tmp_path / ".demo").touch()
    (tmp_path / "lakegraph.toml").touch()
    with closing(sqlite3.connect(shutil.copy(_sqlite_template, tmp_path / "lakegraph.db"))) as db:
        db.execute(NEWER)
        db.commit()

    status, printed = invoke("demo", "--state", tmp_path, "--port", 0)

    assert status == 2 and "format 9999" in printed
