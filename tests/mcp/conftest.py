import pytest

from tests.harness import lakehouse


@pytest.fixture
def start(launch, lake):
    """On SQLite alone: the tools send the store nothing that GraphQL's tests do not."""
    return lambda **sections: launch(**{"engines": {"lake": lakehouse.settings(lake)}} | sections)
