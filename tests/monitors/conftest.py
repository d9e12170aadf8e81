import pytest

from lakegraph.monitors import checker
from tests.changes.conftest import receiver  # noqa: F401


@pytest.fixture(autouse=True)
def _no_pass_but_the_tests_own(monkeypatch):
    monkeypatch.setattr(checker, "POLL_SECONDS", 3_600)
