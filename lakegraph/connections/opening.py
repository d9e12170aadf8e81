"""Turns a connection's values into checked settings, by what the operator allows now."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from pydantic import BaseModel, SecretBytes, SecretStr
from sqlalchemy import make_url

from lakegraph.connections.providers.contract import (
    PROVIDER_KINDS,
    ConnectionSettings,
    ConnectorContext,
    ProviderKind,
)
from lakegraph.connections.sealing import Seal
from lakegraph.connections.settings import ConnectionsSettings
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach
from lakegraph.model.register import Place
from lakegraph.model.text import made_storable
from lakegraph.runtime.validation import validated
from lakegraph.store.settings import StoreSettings

CAUSE_CHARACTERS = 500


@dataclass(frozen=True)
class Opened:
    provider: ProviderKind
    settings: ConnectionSettings
    connector_context: ConnectorContext

    @property
    def platform(self) -> str:
        platform = self.provider.platform
        return platform if isinstance(platform, str) else platform(self.settings)

    @property
    def places(self) -> list[Place]:
        own = self.settings.place
        others = (Place(each, own and own.database) for each in self.settings.namespaces)
        return list(dict.fromkeys(filter(None, [own, *others])))

    @property
    def secret_keys(self) -> set[str]:
        fields = type(self.settings).model_fields
        return {fields[key].alias or key for key, value in self.settings if [*secrets_in(value)]}


def secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, SecretBytes):
        yield value.get_secret_value().decode(errors="replace")
    elif isinstance(value, BaseModel | Mapping):
        yield from secrets_in(list(dict(value).values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for each in value:
            yield from secrets_in(each)


def redact(text: str, settings: ConnectionSettings) -> str:
    """Another system's words, made fit for the log and for an admin."""
    for secret in sorted(filter(None, secrets_in(settings)), key=len, reverse=True):
        in_sql, in_python = secret.replace("'", "''"), repr(secret)[1:-1]
        for spelling in (in_sql, in_python, quote(secret, safe=""), quote_plus(secret), secret):
            text = text.replace(spelling, "***")
    return made_storable(" ".join(text.split())[:CAUSE_CHARACTERS])


def missing_extra(provider: ProviderKind) -> str | None:
    missing = [name for name in provider.drivers if not find_spec(name.partition(".")[0])]
    return (provider.extra or missing[0]) if missing else None


@dataclass(frozen=True)
class Opener:
    """Its methods import providers and read files, so they run on a thread."""

    settings: ConnectionsSettings
    reach: Reach
    limits: Limits
    store: StoreSettings
    # Where relative paths start.
    folder: Path

    @property
    def seal(self) -> Seal:
        return Seal(self.settings)

    def stored(self, row: Any) -> Opened:
        return self.open(row.name, row.kind, row.settings | self.seal.open(row.name, row.sealed))

    def open(self, name: str, kind: str, values: Mapping[str, Any]) -> Opened:
        """Raises BadInput, at `kind`, or at `settings` and the key."""
        try:
            provider = PROVIDER_KINDS.load(kind)
        except BadInput as error:
            raise error.under("kind") from None
        if extra := missing_extra(provider):
            raise BadInput(f"Its driver is not installed. Install the extra `{extra}`.", ["kind"])
        try:
            settings = validated(provider.settings, values, self.folder)
            self.reach.check(settings)
            self._check_own_data(settings)
        except BadInput as error:
            raise error.under("settings") from None
        engine = provider.engine_settings and provider.engine_settings(settings)
        if engine and engine.needs_issuer and not self.settings.forward_tokens:
            message = "identity: the operator has not set connections.forward_tokens."
            raise BadInput(message, ["settings", "identity"])
        return Opened(provider, settings, ConnectorContext(name, self.limits, self.reach))

    def _check_own_data(self, settings: ConnectionSettings) -> None:
        """The store holds what every engine hides, and any other file may be as private."""
        store = make_url(self.store.url.get_secret_value())
        for file in settings.data_files:
            key = next((key for key, value in settings if value == file), "path")
            if self.reach.folders is None:
                raise BadInput(f"{key}: the operator has not set reach.folders.", [key])
            if not self.reach.holds(file) or is_same_file(file, Path(store.database or "")):
                raise BadInput(f"{key}: that file cannot be served.", [key])
        if settings.place and settings.place.database == store.database:
            for key, host, port in settings.endpoints():
                if (host, port) == (store.host, store.port or 5432):
                    raise BadInput(f"{key}: that database is the gateway's own store.", [key])


def is_same_file(file: Path, other: Path) -> bool:
    if file.exists() and other.exists():
        return file.samefile(other)
    return file.resolve() == other.resolve()
