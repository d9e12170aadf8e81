"""The stores that releases wrote, and the installation that they belong to."""

from pathlib import Path

from tests.harness import lakehouse

FOLDER = Path(__file__).parent
# Stores hold the paths of their sources' files.
HOME = Path("/srv/lakegraph")
EVERYTHING = (FOLDER / "everything.graphql").read_text()


def sections(lake):
    """The config, without the store. Nothing may be pruned, however old the stores become."""
    return {
        "engines": {"lake": lakehouse.settings(lake)},
        "connections": {"keys": ["only for tests: thirty-two bytes"]},
        # A source that is out of bounds would be tried at the start, and change its health.
        "reach": {"folders": [HOME, lake.parent]},
        "retention": {"run_days": 0, "notice_days": 0},
    }
