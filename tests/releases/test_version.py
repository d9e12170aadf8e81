import re
import tomllib

from tests.conftest import ROOT
from tests.harness.command import invoke


def test_the_command_and_the_changelog_name_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert invoke("--version") == (0, f"lakegraph {version}\n")
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == version
