"""A store on a small file system of its own, which a test can really fill."""

import errno
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


class SmallDisk:
    def __init__(self, folder, store_url):
        self.store_url = store_url
        self._ballast = folder / "ballast"

    def fill(self):
        with pytest.raises(OSError) as failure, self._ballast.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        assert failure.value.errno == errno.ENOSPC

    def free(self):
        self._ballast.unlink(missing_ok=True)


@pytest.fixture
def small_disk(request, new_store, _at_the_end):
    """Start a gateway with `store={"url": small_disk.store_url}`."""
    # PostgreSQL's own user must reach it, so it is not under pytest's folder.
    folder = Path(_at_the_end.enter_context(tempfile.TemporaryDirectory(prefix="lakegraph-disk-")))
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m,mode=755", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    _at_the_end.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    url = new_store()
    if url.startswith("sqlite"):
        url = f"sqlite:///{shutil.copy(url.removeprefix('sqlite:///'), folder)}"
    else:
        (tablespace := folder / "tablespace").mkdir()
        request.getfixturevalue("postgresql").move_database(url, tablespace)
    disk = SmallDisk(folder, url)
    _at_the_end.callback(disk.free)
    return disk
