"""Encrypts connections' secrets for the store, under a key that is kept outside it."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any

import orjson
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from sqlalchemy import select

from lakegraph.model.errors import BadConfig, DependencyUnavailable, Outcome, attempt
from lakegraph.runtime.key_files import prepend_key, read_key_file
from lakegraph.store.tables import connections
from lakegraph.store.transaction import Transaction
from lakegraph.topology.settings import MIN_KEY_CHARACTERS, ConnectionsSettings
from lakegraph.topology.stored import publish_topology

DEPENDENCY = "sealing key"


class SecretCipher:
    def __init__(self, settings: ConnectionsSettings) -> None:
        self._settings = settings

    def encrypt(self, connection: str, secrets: Mapping[str, Any]) -> str | None:
        if not secrets:
            return None
        return self._keys(may_make=True).encrypt(orjson.dumps([connection, secrets])).decode()

    def decrypt(self, connection: str, sealed: str | None) -> dict[str, Any]:
        if sealed is None:
            return {}
        try:
            owner, secrets = orjson.loads(self._keys(may_make=False).decrypt(sealed))
        except InvalidToken:
            owner = None
        if owner != connection:
            message = f"No configured key opens the secrets of the connection {connection}."
            raise DependencyUnavailable(DEPENDENCY, message, retryable=False)
        return dict(secrets)

    def add_key(self) -> None:
        if self._settings.keys:
            raise BadConfig("connections.keys is set, so put the new key first in that list.")
        try:
            prepend_key(self._settings.key_file)
        except OSError as error:
            raise BadConfig(f"connections.key_file cannot be written: {error.strerror}.") from None

    def reseal(self, tx: Transaction) -> dict[str, Outcome[None]]:
        """Encrypt all secrets again under the first key. Those that no key opens are left."""

        def one(row: Any) -> None:
            sealed = self.encrypt(row.name, self.decrypt(row.name, row.sealed))
            tx.update(connections, {row.id: {"sealed": sealed}})

        publish_topology(tx)
        rows = tx.db.execute(select(connections).where(connections.c.sealed.is_not(None))).all()
        return {row.name: attempt(one, row) for row in rows}

    def _keys(self, *, may_make: bool) -> MultiFernet:
        """Load the keys. The file is read each time, so that a server follows a rotation."""
        keys = [key.get_secret_value().encode() for key in self._settings.keys]
        file = self._settings.key_file
        try:
            keys = keys or (read_key_file(file) if may_make else file.read_bytes()).split()
            if not keys or min(map(len, keys)) < MIN_KEY_CHARACTERS:
                raise ValueError(f"each line of {file} needs {MIN_KEY_CHARACTERS} characters")
        except (OSError, ValueError) as error:
            message = "connections.key_file cannot be used."
            raise DependencyUnavailable(DEPENDENCY, message, cause=error, retryable=False) from None
        return MultiFernet(
            Fernet(base64.urlsafe_b64encode(hashlib.sha256(key).digest())) for key in keys
        )
