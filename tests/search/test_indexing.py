"""Keeping the index up to date costs a search little, and never makes it wait for a writer."""

import threading

from sqlalchemy import select

from lakegraph.search import indexer
from lakegraph.store import tables
from tests.harness.discovery import SEARCH, hits, reasons, search
from tests.harness.events import event, now, outside
from tests.harness.gateway import only_error
from tests.harness.lakehouse import urn
from tests.harness.stores import only_on

ORDERS = "lake.raw.orders"


def index(gateway):
    gateway.call(gateway.installation.services.search.indexer.catch_up)


class HeldWriteLock:
    """Another process's write, which lasts as long as the block."""

    def __init__(self, gateway):
        self._taken, self._done = threading.Event(), threading.Event()
        write = gateway.installation.store.write
        self._thread = threading.Thread(target=gateway.call, args=(write, self._hold))

    def _hold(self, _):
        self._taken.set()
        self._done.wait()

    def __enter__(self):
        self._thread.start()
        self._taken.wait()

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()


def test_a_search_finds_an_edit_while_another_process_holds_the_write_lock(start):
    gateway, other = start(), start()
    gateway.admin.sync()
    with gateway.recording_statements(), other.recording_statements():
        gateway.admin.mutate("setDescription", ORDERS, description="Walrus")
        with HeldWriteLock(other):
            assert hits(gateway.member, "walrus") == ["raw.orders"]


def test_a_long_backlog_is_waited_for_no_longer_than_the_limit(start, monkeypatch):
    monkeypatch.setattr(indexer, "MOST_UNSAVED", 1)
    gateway, other = start(limits={"index_seconds": 0.3}), start()
    with gateway.recording_statements(), other.recording_statements():
        gateway.admin.sync()
        gateway.admin.mutate("setDescription", ORDERS, description="Walrus")
        with HeldWriteLock(other):
            assert only_error(gateway.member.reply(SEARCH, text="walrus"))["retryable"]
        index(gateway)
        assert hits(gateway.member, "walrus") == ["raw.orders"]


def test_edits_are_found_whoever_stores_them_and_whenever(start):
    gateway, other = start(), start()
    gateway.admin.sync()
    words = ("walrus", "penguin")

    def found():
        return [word for word in words if hits(gateway.member, word)]

    with gateway.recording_statements(), other.recording_statements():
        for step in range(12):
            word = words[step % 2]
            other.admin.mutate("setDescription", ORDERS, description=word)
            if step % 3 == 0:
                index(other)
            assert found() == [word]
            if step % 4 == 0:
                index(gateway)
                assert found() == [word]


def test_a_write_that_changes_no_cached_entity_is_found_at_once(gateway):
    def record_a_query(tx):
        name_id = tx.db.scalar(select(tables.entities.c.name_id).filter_by(urn=urn("raw.orders")))
        tx.insert(tables.reads, [{"name_id": name_id, "source": "log", "query": "q", "at": tx.now}])

    gateway.admin.mutate("setDescription", ORDERS, description="Walrus")
    with gateway.recording_statements():
        before = reasons(gateway.member, "walrus")["raw.orders"]
        gateway.call(gateway.installation.store.write, record_a_query)
        after = reasons(gateway.member, "walrus")["raw.orders"]

    assert after == [*before, "It was queried in the last 30 days."]


@only_on("sqlite")
def test_events_leave_the_words_of_the_index_cached(gateway):
    def run():
        outputs = [outside("shop.public.orders", schema={"fields": [{"name": "amount"}]})]
        gateway.admin.post(event("j", outputs=outputs, run=now()) | {"eventTime": now()})

    gateway.admin.post(event("j", outputs=[outside("shop.public.orders")]))
    with gateway.recording_statements() as statements:
        run()
        gateway.admin.sync()
        index(gateway)
        search(gateway.member, "orders amount")
        gateway.admin.post(event("k", outputs=[outside("zoo.z.walrus")]))
        index(gateway)
        search(gateway.member, "")
        run()
        statements.clear()
        assert len(hits(gateway.member, "orders amount")) == 3
        assert not [each for each in statements if "postings" in each or "INSERT" in each]
        statements.clear()
        search(gateway.member, "orders amount")
        assert statements == []
