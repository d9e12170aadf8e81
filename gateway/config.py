"""The configuration: a TOML file, overlaid by the environment, checked by each package's model."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from gateway.auth.settings import AuthSettings
from gateway.mcp.settings import McpSettings
from gateway.routes.origins import Origin
from lakegraph.access.settings import PolicySettings
from lakegraph.cache.settings import CacheSettings
from lakegraph.changes.channels import Channels, EmailSettings, SmtpSettings, WebhookSettings
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.connectors.contract import RangerSettings
from lakegraph.model.errors import BadConfig, LakegraphError
from lakegraph.model.limits import MIB, Limits
from lakegraph.model.lineage import BUILT_IN_SOURCES
from lakegraph.model.reach import Reach
from lakegraph.model.settings import Name, Settings, WebAddress, parsed_value
from lakegraph.operations.retention.settings import RetentionSettings
from lakegraph.runtime.files import Files
from lakegraph.runtime.plugins import validate_section, validate_settings
from lakegraph.runtime.telemetry import TelemetrySettings
from lakegraph.sources.contract import SourceSettings
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.connect import StoreSettings
from lakegraph.topology.loader import ConnectionLoader
from lakegraph.topology.router import Router
from lakegraph.topology.settings import ConnectionsSettings

DEFAULT_FILE = Path("lakegraph.toml")
ENVIRONMENT_PREFIX = "LAKEGRAPH_"


def _section() -> Any:
    # An absent section is validated too, so that its default paths start at the file's folder.
    return Field(default_factory=dict)


class ServerSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    public_url: WebAddress | None = None
    workers: int = Field(1, ge=1)
    executor: Literal["planned", "stock"] = "planned"
    compress: bool = True
    drain_seconds: NonNegativeFloat = 0
    shutdown_seconds: PositiveInt = 20
    cors_origins: tuple[Origin, ...] = ()
    persisted_query_bytes: int = Field(32 * MIB, ge=0)


class Sections(Settings):
    server: ServerSettings = _section()
    store: StoreSettings = _section()
    cache: CacheSettings = _section()
    auth: AuthSettings = _section()
    mcp: McpSettings = _section()
    policy: PolicySettings = _section()
    limits: Limits = _section()
    connections: ConnectionsSettings = _section()
    reach: Reach = _section()
    telemetry: TelemetrySettings = _section()
    retention: RetentionSettings = _section()
    webhooks: dict[Name, WebhookSettings] = _section()
    email: dict[Name, EmailSettings] = _section()
    smtp: SmtpSettings | None = None
    # By the name of the engine that it guards.
    ranger: dict[Name, RangerSettings] = _section()
    # Each is checked by the model of its own kind.
    engines: dict[Name, dict[str, Any]] = _section()
    sources: dict[Name, dict[str, Any]] = _section()


@dataclass(frozen=True)
class Config:
    server: ServerSettings
    store: StoreSettings
    cache: CacheSettings
    auth: AuthSettings
    mcp: McpSettings
    policy: PolicySettings
    limits: Limits
    connections: ConnectionsSettings
    reach: Reach
    telemetry: TelemetrySettings
    retention: RetentionSettings
    channels: Channels
    engines: Mapping[str, ConnectionConfig]
    sources: Mapping[str, SourceSettings]
    # Where relative paths start.
    folder: Path

    def new_router(self) -> Router:
        """Make the clients of the file's engines. None is asked anything yet."""
        loader = ConnectionLoader(
            self.connections, self.reach, self.limits, self.store, self.folder
        )
        return Router(self.engines, loader)


def load_config(file: Path | None, environment: Mapping[str, str] = os.environ) -> Config:
    """Load a config file and the environment. With no file given, it tries `lakegraph.toml`."""
    if file is None and not DEFAULT_FILE.exists():
        return config_with_environment({}, Path(), environment)
    file = file or DEFAULT_FILE
    try:
        values = tomllib.loads(Files(Limits()).read_unicode(file))
        return config_with_environment(values, file.parent, environment)
    except (tomllib.TOMLDecodeError, LakegraphError) as error:
        raise BadConfig(f"{file}: {error}") from None


def config_with_environment(
    values: dict[str, Any], folder: Path, environment: Mapping[str, str] = os.environ
) -> Config:
    return config_from(_overlaid(values, environment), folder)


def config_from(values: Mapping[str, Any], folder: Path) -> Config:
    sections = validate_settings(Sections, values, folder)
    if shared := sections.engines.keys() & sections.sources.keys():
        raise BadConfig(f"{min(shared)} names both an engine and a source. Rename one.")
    if taken := BUILT_IN_SOURCES.intersection(sections.sources):
        raise BadConfig(f"{min(taken)} is the name of a built-in source. Choose another.")
    if strays := sections.ranger.keys() - sections.engines.keys():
        raise BadConfig(
            f"ranger.{min(strays)}: it must have the name of the engine that it guards. "
            "A Trino that is added over the API takes `ranger` in its settings."
        )
    if shared := sections.webhooks.keys() & sections.email.keys():
        raise BadConfig(f"{min(shared)} names both a webhook and a mail channel. Rename one.")
    if sections.email and not sections.smtp:
        raise BadConfig(f"email.{min(sections.email)}: it needs a mail server in [smtp].")
    if sections.mcp.audiences and not sections.auth.issuer:
        raise BadConfig("mcp.audiences: they need auth.issuer.")
    loader = ConnectionLoader(
        sections.connections, sections.reach, sections.limits, sections.store, folder
    )
    engines = {
        name: loader.from_file(name, values, sections.ranger.get(name))
        for name, values in sections.engines.items()
    }
    sources = {
        n: validate_section(SOURCE_KINDS, v, folder, "sources", n)
        for n, v in sections.sources.items()
    }
    checked: dict[str, Any] = {**dict(sections), "engines": engines, "sources": sources}
    del checked["ranger"]
    by_name = checked.pop("webhooks") | checked.pop("email")
    channels = Channels(by_name, checked.pop("smtp"), sections.server.public_url)
    return Config(**checked, channels=channels, folder=folder)


def _overlaid(values: dict[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    """Apply each `LAKEGRAPH_SECTION__KEY` variable to the file's values.

    pydantic-settings is not used: it ignores a variable whose section is misspelt, and takes
    `ENGINES__MY_LAKE` for a second engine beside the file's `my-Lake`.
    """
    # Each named section that only variables make, with the first of them.
    unwritten: dict[tuple[str, ...], str] = {}
    for variable, text in environment.items():
        *sections, key = variable.removeprefix(ENVIRONMENT_PREFIX).lower().split("__")
        # A variable with no section is not ours. Kubernetes, for one, sets LAKEGRAPH_PORT.
        if not variable.startswith(ENVIRONMENT_PREFIX) or not sections:
            continue
        table = values
        for depth, section in enumerate(sections):
            # A variable's name has no case and no hyphens, and an engine's name may have both.
            spellings = {name.lower().replace("-", "_"): name for name in table}
            if depth == 1 and section not in spellings and sections[0] in ("engines", "sources"):
                unwritten[sections[0], section] = variable
            table = table.setdefault(spellings.get(section, section), {})
            if not isinstance(table, dict):
                raise BadConfig(f"{variable}: `{section}` is not a section.")
        table[key] = parsed_value(text)
    for (group, name), variable in unwritten.items():
        if "kind" not in values[group][name]:
            raise BadConfig(f"{variable} is set, and there is no section [{group}.{name}].")
    return values
