"""The real dbt, on a copy of a project, against the test Trino."""

import json
import shutil
import subprocess

from tests.services.install import installed_venv

OFFLINE = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DBT_VERSION_CHECK": "false",
}


class Dbt:
    def __init__(self, folder, project, trino, catalog, schema):
        self.program = installed_venv("dbt") / "bin/dbt"
        self.project = shutil.copytree(project, folder / "project")
        output = {
            "type": "trino",
            **trino.dbt_login,
            "user": "root",
            "host": "127.0.0.1",
            "port": trino.port,
            "database": catalog,
            "schema": schema,
            "threads": 2,
        }
        profiles = {"tests": {"target": "trino", "outputs": {"trino": output}}}
        (self.project / "profiles.yml").write_text(json.dumps(profiles))

    def invoke(self, *command):
        """Answers the target folder, which is a new one for each command."""
        target = self.project / f"target-{len(list(self.project.glob('target-*')))}"
        ended = subprocess.run(
            [self.program, "--no-use-colors", *command, "--target-path", target],
            cwd=self.project,
            # Nothing is inherited: a proxy, a CA bundle or a DBT_ setting would win over these.
            env={"HOME": str(self.project), **OFFLINE},
            capture_output=True,
            text=True,
            timeout=300,
        )
        if ended.returncode:
            raise RuntimeError(f"dbt {' '.join(command)} failed:\n{ended.stdout}{ended.stderr}")
        return target
