"""Finds the real servers that the tests run against, installing them if needed."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

# Under root, PostgreSQL runs as `nobody`, who may not enter root's home folder.
CACHE = (Path("/var/cache") if os.geteuid() == 0 else Path.home() / ".cache") / "lakegraph-tests"
INSTALLERS = ("micromamba", "mamba", "conda")


def installed(folder, package):
    """The prefix that holds `package`. Skips the test where nothing can install it."""
    prefix = CACHE / folder
    complete = prefix / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists():
            return prefix
        installer = next(filter(None, map(shutil.which, INSTALLERS)), None)
        if installer is None:
            pytest.skip(
                f"needs {package}: put micromamba, mamba or conda on PATH "
                "(https://mamba.readthedocs.io) and the tests will install it"
            )
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run(
            [installer, "create", "-y", "-q", "-p", prefix, *channel, package], check=True
        )
        complete.touch()
    return prefix
