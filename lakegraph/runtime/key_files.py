"""Files of secret keys, readable by their owner alone, and never seen half written."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

KEY_BYTES = 32


def read_key_file(file: Path) -> bytes:
    """Read a key file, creating it if it is missing. Two processes that race get the same key."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
            print(secrets.token_hex(KEY_BYTES), file=draft, flush=True)
            os.fsync(draft)
            with suppress(FileExistsError):
                os.link(draft.name, file)
    return file.read_bytes()


def prepend_key(file: Path) -> None:
    earlier = read_key_file(file)
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(f"{secrets.token_hex(KEY_BYTES)}\n".encode() + earlier)
        draft.flush()
        os.fsync(draft)
    Path(draft.name).replace(file)
