"""Finds the real programs that the tests run against, installing them if needed.

As a program it installs them all at once. It imports only the standard library, so that it can do
so while the venv is being built.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import SkipTest

# Under root, PostgreSQL runs as `nobody`, who may not enter root's home folder.
CACHE = (Path("/var/cache") if os.geteuid() == 0 else Path.home() / ".cache") / "lakegraph-tests"
INSTALLERS = ("micromamba", "mamba", "conda")
REQUIREMENTS = Path(__file__).parents[2] / "requirements"
PACKAGES = {
    "trino": "trino-server=434",
    "postgresql": "postgresql=18",
    "valkey": "valkey-server=9",
    "mysql": "mysql-server=9",
    "seaweedfs": "seaweedfs=4.18",
    # For the conformance suite of MCP, which does not start on Node.js 20.
    "nodejs": "nodejs=22",
}
# What conda-forge lacks.
DEBIAN_PACKAGES = {"mariadb": "mariadb-server-core"}
# Each has its pins in `requirements/`.
VENVS = ("clickhouse", "dbt", "metastore", "superset")
NPM_PROJECTS = [
    REQUIREMENTS.parent / each
    for each in (
        "examples/apollo",
        "tests/clients/audit",
        "tests/mcp/conformance",
        "tests/clients/federation",
        "tests/services/oidc",
    )
]


def installed(name, package=None):
    """The prefix that holds `package`, or one of `PACKAGES`. Skips if nothing can install it."""
    package = package or PACKAGES[name]

    def install(prefix):
        installer = next(filter(None, map(shutil.which, INSTALLERS)), None)
        if installer is None:
            raise SkipTest(
                f"needs {package}: put micromamba, mamba or conda on PATH "
                "(https://mamba.readthedocs.io) and the tests will install it"
            )
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run(
            [installer, "create", "-y", "-q", "-p", prefix, *channel, package], check=True
        )

    return _once(name, install)


def unpacked(name):
    """A folder with one of `DEBIAN_PACKAGES`, and the libraries for it that this machine lacks.

    Nothing is installed, so it needs no root and starts no service.
    """
    package = DEBIAN_PACKAGES[name]

    def install(prefix):
        if not shutil.which("apt-get"):
            raise SkipTest(f"needs {package}, which the tests fetch with apt-get")
        state = prefix / "apt"
        for folder in ("lists", "archives"):
            (state / folder / "partial").mkdir(parents=True)
        options = [f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}", "Debug::NoLocking=1"]
        apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
        only = ["--download-only", "--reinstall", "--no-install-recommends"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", *only, package], check=True)
        for archive in state.glob("archives/*.deb"):
            subprocess.run(["dpkg-deb", "-x", archive, prefix], check=True)
        shutil.rmtree(state)

    return _once(name, install)


def installed_venv(name):
    """A venv that holds `requirements/<name>.txt`. It is built anew when the pins change."""
    pins = REQUIREMENTS / f"{name}.txt"

    def install(prefix):
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        pip = [prefix / "bin/python", "-m", "pip", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", "--no-deps", "-r", pins], check=True)

    return _once(name, install, stamp=f"{sys.base_prefix}\n{pins.read_text()}")


def installed_node_modules(project):
    """The packages of a folder's lock file. They are installed anew when that changes."""

    def install(prefix):
        prefix.mkdir()
        for name in ("package.json", "package-lock.json"):
            shutil.copy(project / name, prefix)
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        subprocess.run(["npm", "ci", "--ignore-scripts", *quiet], cwd=prefix, check=True)

    if not (shutil.which("node") and shutil.which("npm")):
        raise SkipTest("needs Node.js 20 or newer, with npm")
    lock = (project / "package-lock.json").read_text()
    return _once(f"npm-{project.name}", install, stamp=lock) / "node_modules"


def _once(folder, install, stamp=""):
    prefix = CACHE / folder
    complete = prefix / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists() or complete.read_text() != stamp:
            shutil.rmtree(prefix, ignore_errors=True)
            install(prefix)
            complete.write_text(stamp)
    return prefix


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        others = [pool.submit(installed_venv, name) for name in VENVS]
        others += [pool.submit(unpacked, name) for name in DEBIAN_PACKAGES]
        others += [pool.submit(installed_node_modules, each) for each in NPM_PROJECTS]
        # In turn, since they share the installer's package cache.
        for name in PACKAGES:
            installed(name)
        for other in others:
            other.result()
