"""Checks a connection's values, from the config file or the API, and makes its configuration."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import create_model
from sqlalchemy import make_url

from lakegraph.connectors.config import ConnectionConfig, DirectEngineOptions, EngineOptions
from lakegraph.connectors.contract import (
    CONNECTORS,
    Connector,
    ConnectorContext,
    ConnectorSettings,
    RangerSettings,
)
from lakegraph.model.connections import ConnectionProfile
from lakegraph.model.errors import BadConfig, BadInput, input_at
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach
from lakegraph.runtime.plugins import validate_settings
from lakegraph.store.connect import StoreSettings
from lakegraph.topology.secrets import SecretCipher
from lakegraph.topology.settings import ConnectionsSettings

# A name becomes a catalog in SQL, and a part of an environment variable that `__` ends.
_NAME = re.compile(r"[a-z](?:_?[a-z0-9])*")
MAX_NAME_CHARACTERS = 63


def checked_name(name: str, at: str = "name") -> str:
    if len(name) > MAX_NAME_CHARACTERS or not _NAME.fullmatch(name):
        raise BadInput(
            f"A name is up to {MAX_NAME_CHARACTERS} lower-case letters and digits, beginning with "
            "a letter, with single underscores between them.",
            ["input", at],
        )
    return name


@cache
def section_model(settings: type[ConnectorSettings], *, is_engine: bool) -> Any:
    """Return the model of an `[engines.NAME]` section: a connector's settings and the options."""
    options = EngineOptions if is_engine else DirectEngineOptions
    return create_model(settings.__name__, __base__=(settings, options))


@dataclass(frozen=True)
class ConnectionLoader:
    """Makes a `ConnectionConfig`. Its methods import connectors and read files, so they block."""

    settings: ConnectionsSettings
    reach: Reach
    limits: Limits
    store: StoreSettings
    # Where relative paths start.
    folder: Path

    @property
    def cipher(self) -> SecretCipher:
        return SecretCipher(self.settings)

    def from_file(
        self, name: str, values: Mapping[str, Any], ranger: RangerSettings | None
    ) -> ConnectionConfig:
        """Load an `[engines.NAME]` section. `[reach]` does not bound the operator's own file."""
        try:
            connector = _installed(values.get("kind"))
            if not connector.is_engine:
                checked_name(name)
        except BadInput as error:
            raise BadConfig(f"engines.{name}: {error.message}") from None
        if "ranger" in values:
            raise BadConfig(f"engines.{name}.ranger: write this section as [ranger.{name}].")
        model = section_model(connector.settings, is_engine=connector.is_engine)
        with_defaults = {**model.file_defaults, **values}
        section = validate_settings(model, with_defaults, self.folder, "engines", name)
        context = ConnectorContext(name, self.limits, Reach())
        config = ConnectionConfig(connector, section, context, section, ranger)
        if config.declared_grants and not config.takes_grants:
            raise BadConfig(
                f"engines.{name}.grants: they would have no effect. The rules of the database, or "
                "of the engine that hosts it, decide who sees this catalog."
            )
        try:
            self._require_other_than_store(section)
        except BadInput as error:
            raise BadConfig(f"engines.{name}.{error.message}") from None
        return config

    def from_store(self, connection: ConnectionProfile) -> ConnectionConfig:
        secrets = self.cipher.decrypt(connection.name, connection.encrypted_secrets)
        return self.from_api(connection.name, connection.kind, {**connection.settings, **secrets})

    def from_api(self, name: str, kind: str, values: Mapping[str, Any]) -> ConnectionConfig:
        """Load an admin's values. Raises `BadInput` at `kind`, or at `settings` and the key."""
        with input_at("kind"):
            connector = _installed(kind)
            if connector.is_file_only:
                raise BadInput(f"A {kind} can only be declared in the config file.")
        with input_at("settings"):
            for key in values.keys() & connector.settings.file_only_keys:
                raise BadInput(f"{key}: only the config file can set this.", [key])
            settings = validate_settings(connector.settings, values, self.folder)
            self._require_allowed(settings)
        context, options = ConnectorContext(name, self.limits, self.reach), EngineOptions(kind=kind)
        return ConnectionConfig(connector, settings, context, options, settings.policy_engine)

    def _require_allowed(self, settings: ConnectorSettings) -> None:
        self.reach.check(settings)
        # Any file on the gateway's machine may be private, so none is served by default.
        if settings.data_files and self.reach.folders is None:
            key = _key_of(settings, settings.data_files[0])
            raise BadInput(f"{key}: the operator has not set reach.folders.", [key])
        self._require_other_than_store(settings, self.reach)
        if settings.needs_issuer and not self.settings.forward_tokens:
            message = "identity: the operator has not set connections.forward_tokens."
            raise BadInput(message, ["identity"])

    def _require_other_than_store(
        self, settings: ConnectorSettings, reach: Reach | None = None
    ) -> None:
        """Refuse the gateway's own store, which holds what every engine hides."""
        store = make_url(self.store.url.get_secret_value())
        for file in settings.data_files:
            if (reach and not reach.holds(file)) or is_same_file(file, Path(store.database or "")):
                key = _key_of(settings, file)
                raise BadInput(f"{key}: that file cannot be served.", [key])
        if settings.lineage_address and settings.lineage_address.database == store.database:
            for key, host, port in settings.endpoints():
                if (host, port) == (store.host, store.port or 5432):
                    raise BadInput(f"{key}: that database is the gateway's own store.", [key])


def _installed(kind: object) -> Connector:
    connector = CONNECTORS.load(kind)
    if extra := connector.missing_extra:
        raise BadInput(f"Its driver is not installed. Install the extra `{extra}`.")
    return connector


def _key_of(settings: ConnectorSettings, file: Path) -> str:
    return next((key for key, value in settings if value == file), "path")


def is_same_file(file: Path, other: Path) -> bool:
    if file.exists() and other.exists():
        return file.samefile(other)
    return file.resolve() == other.resolve()
