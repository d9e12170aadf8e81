import pytest

from tests.harness import lakehouse
from tests.harness.command import invoke, write_config


@pytest.fixture
def command(tmp_path, lake):
    """Runs `lakegraph` with the config of a gateway's store, or of a store's URL."""

    def command(store, *arguments, **sections):
        url = store if isinstance(store, str) else store.config.store.url.get_secret_value()
        engines = {"lake": lakehouse.settings(lake)}
        config = write_config(tmp_path, store={"url": url}, engines=engines, **sections)
        return invoke(*arguments, "--config", config)

    return command
