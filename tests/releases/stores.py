"""The stores that releases wrote, and the installation that they belong to."""

from pathlib import Path

from tests.harness import lakehouse

FOLDER = Path(__file__).parent
EVERYTHING = (FOLDER / "everything.graphql").read_text()


def sections(lake):
    """The config, without the store. Nothing may be pruned, however old the stores become."""
    return {
        "engines": {"lake": lakehouse.settings(lake)},
        "connections": {"keys": ["only for tests: thirty-two bytes"]},
        "retention": {"run_days": 0, "notice_days": 0},
    }
