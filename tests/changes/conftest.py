import pytest

from lakegraph.changes import alerts
from tests.services.receivers import Receiver
from tests.tables.conftest import on_lake, on_trino, scratch, table_rule  # noqa: F401


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(alerts, "POLL_SECONDS", 0.05)
    server = Receiver()
    yield server
    server.stop()
