"""`lakegraph serve` and `lakegraph demo`, with the first look that needs no config file."""

import asyncio
import gc
import getpass
import hashlib
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.applications import Starlette

from gateway.app import create_app
from gateway.auth.tokens import LocalKey
from gateway.cli.console import err, out, start_logging
from gateway.config import Config, config_from, load_config
from gateway.demo.build import EXAMPLES, PEOPLE, prepare_demo
from gateway.logs import log_as_a_server
from gateway.routes.monitoring import WORKERS_FOLDER
from gateway.wiring import open_installation, token_authority
from lakegraph.connectors.engine import Service
from lakegraph.model.caller import Role
from lakegraph.model.errors import BadInput, CredentialsRefused, LakegraphError, outcome_of
from lakegraph.model.health import Health
from lakegraph.model.settings import is_loopback
from lakegraph.runtime.telemetry import exporting_spans

STATE_FOLDER = Path(".lakegraph")
# How a worker process learns which file its parent read.
WORKER_CONFIG = "LAKEGRAPH_WORKER_CONFIG"
# Longer than a load balancer keeps an idle connection, or it could send into one that is closing.
KEEP_ALIVE_SECONDS = 75
# A large reply makes tens of thousands of objects and no cycles. At the default of 700, each
# reply would have the collector look through its objects, and then through every cached record.
YOUNG_OBJECTS = 100_000
# How long the event loop waits for a busy thread, each time that it has used a socket.
SWITCH_SECONDS = 0.0002


@dataclass(frozen=True)
class FirstLook:
    """The configuration for `serve --trino` and `serve --lake`: one user, and no config file."""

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


def run_demo(state: Path, port: int | None) -> None:
    with _listening("127.0.0.1", 8000 if port is None else port) as listener:
        config = asyncio.run(prepare_demo(state))
        key = LocalKey(config.auth.key_file)
        tokens = {
            about: key.sign(who.username, who.roles, who.groups) for about, who in PEOPLE.items()
        }
        _serve(config, create_app(config, EXAMPLES), listener, tokens)


def run_first_look(look: FirstLook, host: str | None, port: int | None) -> None:
    if host and not is_loopback(host):
        raise BadInput("A first look listens on loopback only. To share it, write a config file.")
    with _listening(host or "127.0.0.1", 8000 if port is None else port) as listener:
        config = look.checked_config()
        asyncio.run(_prepare(config))
        token = LocalKey(config.auth.key_file).sign(look.username, [Role.PLATFORM_ADMIN])
        out.print(f"Edits are kept in {look.state}")
        _serve(config, create_app(config), listener, {look.username: token})


def run_configured(
    file: Path | None, host: str | None, port: int | None, workers: int | None
) -> None:
    config = load_config(file)
    log_as_a_server(config.telemetry)
    host, workers = host or config.server.host, workers or config.server.workers
    with _listening(host, config.server.port if port is None else port) as listener:
        asyncio.run(_prepare(config))
        if not config.engines:
            out.print(
                "No engine is configured. Try `lakegraph demo`, --trino or --lake.", style="yellow"
            )
        if workers == 1:
            _serve(config, create_app(config), listener, {})
            return
        os.environ[WORKER_CONFIG] = str(file or "")
        _announce(listener, {})
        options: dict[str, Any] = _options(config) | {"fd": listener.fileno(), "workers": workers}
        with TemporaryDirectory(prefix="lakegraph-metrics-") as counts:
            os.environ[WORKERS_FOLDER] = counts
            uvicorn.run(f"{__name__}:worker_app", factory=True, **options)


def worker_app() -> Starlette:
    start_logging()
    tune_interpreter()
    file = os.environ[WORKER_CONFIG]
    config = load_config(Path(file) if file else None)
    log_as_a_server(config.telemetry)
    return create_app(config)


def _options(config: Config) -> dict[str, Any]:
    return {
        "log_config": None,
        # Its access log would hold the queries that are sent by GET.
        "access_log": False,
        "server_header": False,
        "lifespan": "on",
        # The route refuses a long message and names the limit. A far longer one is never read.
        "ws_max_size": 2 * config.limits.body_bytes,
        "timeout_keep_alive": KEEP_ALIVE_SECONDS,
        "timeout_graceful_shutdown": config.server.shutdown_seconds,
    }


async def _prepare(config: Config) -> None:
    """Open the store before the server starts, which would bury an error in a traceback."""
    token_authority(config.auth)
    with exporting_spans(config.telemetry.traces_url):
        async with open_installation(config):
            pass


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise BadInput(f"Cannot listen on {host}:{port}: {cause}. Choose another --port.") from None
    # Connections inherit this. Workers take the socket for a Unix one, and would not set it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _serve(
    config: Config, app: Starlette, listener: socket.socket, tokens: Mapping[str, str]
) -> None:
    # The socket is listening, so a request made from here on waits for the server and is answered.
    _announce(listener, tokens)
    tune_interpreter()
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, **_options(config))).run([listener])


def _announce(listener: socket.socket, tokens: Mapping[str, str]) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    out.print(f"Lakegraph is serving {url}/graphql", style="green")
    for who, token in tokens.items():
        out.print(f"\nSign in as {who}:\n{url}/#token={token}")


def tune_interpreter() -> None:
    gc.collect()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS, 20, 10)
    sys.setswitchinterval(SWITCH_SECONDS)
