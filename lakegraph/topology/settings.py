"""The `[connections]` section."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr

from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.settings import LocalPath, Name, Settings

MIN_KEY_CHARACTERS = 32


class ConnectionsSettings(Settings):
    # Connections belong to the installation, so only this workspace's admins manage them.
    workspace: Name = DEFAULT_WORKSPACE
    # The first key encrypts, and any key decrypts. With none, the lines of `key_file` are used.
    keys: tuple[Annotated[SecretStr, Field(min_length=MIN_KEY_CHARACTERS)], ...] = ()
    key_file: LocalPath = Path("lakegraph-sealing.key")
    send_secrets: bool = False
    forward_tokens: bool = False
