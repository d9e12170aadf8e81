"""The configuration for `serve --trino` and `serve --lake`: one user, and no config file."""

import asyncio
import getpass
import hashlib
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.cli.console import err
from gateway.config import Config, config_from
from lakegraph.connectors.engine import Service
from lakegraph.model.errors import BadInput, CredentialsRefused, LakegraphError, outcome_of
from lakegraph.model.health import Health

STATE_FOLDER = Path(".lakegraph")


@dataclass(frozen=True)
class FirstLook:
    trino: str | None
    lake: Path | None
    user: str | None
    ca_file: Path | None

    @property
    def username(self) -> str:
        if self.trino and not self.user:
            raise BadInput("--trino needs --user: Trino decides what that user sees.")
        return self.user or "local"

    @property
    def state(self) -> Path:
        """The folder for this target's store, which keeps edits between runs."""
        target = repr((self.trino, self.lake and self.lake.resolve(), self.user))
        return STATE_FOLDER / hashlib.sha256(target.encode()).hexdigest()[:12]

    def checked_config(self) -> Config:
        """Build the config and check its engines, asking for Trino's credentials if needed."""
        config = self._config({})
        if self.trino and isinstance(asyncio.run(_try(config, "trino")), CredentialsRefused):
            secret = _ask(f"Password or token for {self.username}: ")
            is_token = secret.startswith("eyJ") and secret.count(".") == 2
            config = self._config({"service_token" if is_token else "service_password": secret})
        for name in config.engines:
            asyncio.run(_require_working(config, name))
        return config

    def _config(self, credentials: dict[str, str]) -> Config:
        engines: dict[str, dict[str, Any]] = {}
        if self.lake:
            engines["lake"] = {"kind": "lake", "path": self.lake.resolve()}
        if self.trino:
            engines["trino"] = {
                "kind": "trino",
                "url": self.trino,
                "ca_file": self.ca_file and self.ca_file.resolve(),
                # The one user is the service user, so nobody is impersonated.
                "identity": "impersonate",
                "service_user": self.username,
                **credentials,
            }
        return config_from({"engines": engines}, self.state)


def _ask(prompt: str) -> str:
    secret = getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    if not secret:
        raise BadInput("Trino wants a password or token. Type it, or pipe it to standard input.")
    return secret


async def _try(config: Config, name: str) -> object:
    with closing(config.new_router()) as router:
        return await outcome_of(router.engines[name].client.list_catalogs(Service.IDENTITY))


async def _require_working(config: Config, name: str) -> None:
    with closing(config.new_router()) as router:
        findings = await router.engines[name].client.diagnose()
    problems = [f"{f.detail} {f.remedy}" for f in findings if f.health is not Health.OK]
    if findings[0].health is Health.FAILED:
        raise LakegraphError(problems[0])
    for problem in problems:
        err.print(problem, style="yellow")
