"""`lakegraph init`, which writes a first config file, and the file for Trino's event listener."""

import json
import os
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import typer
from pydantic import TypeAdapter, ValidationError

from gateway.cli.console import err, out
from gateway.cli.keys import create_key
from gateway.config import Config, config_with_environment
from lakegraph.model.caller import DEFAULT_WORKSPACE, Role
from lakegraph.model.errors import BadInput
from lakegraph.model.settings import WebAddress, is_confidential, is_loopback
from lakegraph.workspaces.keys import KeyRequest

LISTENER_FILE = "lakegraph-listener.properties"

CONFIG = """\
# Lakegraph's configuration. docs/reference/configuration.md has every key.
# An environment variable overrides a key, as LAKEGRAPH_SERVER__PORT does.

[server]
{server}

[store]
# With no url, the store is the SQLite file lakegraph.db, beside this one.
{store}

[auth]
# With no issuer, `lakegraph token USER` signs tokens with a local key.
{auth}

[auth.roles]
# The groups or roles in a token that give each of Lakegraph's roles.
# platform_admin = ["data-platform"]
# steward = ["data-stewards"]

[engines.{engine_key}]
kind = "trino"
url = {trino}
{ca_file}
# Trino decides who sees what. The gateway asks it in each caller's name, so Trino must let
# service_user impersonate them. With an issuer that Trino trusts too, "forward" sends their tokens.
identity = "impersonate"
# This user must see every table. If it has a password, put that in the environment, as
# LAKEGRAPH_ENGINES__{engine_variable}__SERVICE_PASSWORD.
service_user = {service_user}
"""

LISTENER = """\
# Sends Trino's finished queries to Lakegraph. It holds a key, so keep it private.
# Copy it to the coordinator, and add it to event-listener.config-files in config.properties.
event-listener.name=http
http-event-listener.connect-ingest-uri={url}/api/v1/trino/{engine}/events
http-event-listener.connect-http-headers=Authorization:Bearer {key}
http-event-listener.log-completed=true
# By default Trino never retries. These outlast about five minutes of the gateway being down.
http-event-listener.connect-retry-count=10
http-event-listener.connect-retry-delay=1s
http-event-listener.connect-max-delay=1m
"""


class Answers(NamedTuple):
    trino: str
    url: str
    engine: str
    service_user: str
    ca_file: Path | None
    issuer: str | None
    audience: str
    store: str | None


def ask(file: Path, defaults: Answers) -> Answers:
    _refuse_to_overwrite(file)
    return defaults._replace(
        trino=typer.prompt("Trino's address", "http://127.0.0.1:8080"),
        service_user=typer.prompt("The gateway's own user in Trino", defaults.service_user),
        url=typer.prompt("The gateway's address, as Trino reaches it", defaults.url),
        issuer=typer.prompt("Your OpenID provider's issuer, if any", defaults.issuer or "") or None,
    )


async def write_files(file: Path, answers: Answers) -> None:
    """Check the answers and make the key first, so that a failure leaves no file behind."""
    _refuse_to_overwrite(file)
    url, text = answers.url.rstrip("/"), _config_text(answers)
    config = config_with_environment(tomllib.loads(text), file.parent)
    listener = file.with_name(LISTENER_FILE)
    key_name = await write_listener_file(config, listener, url, answers.engine)
    _write_private(file, text)
    if not is_confidential(url):
        err.print("Trino will send the key and its queries unencrypted. Prefer an https:// --url.")
    flag = "" if file == Path("lakegraph.toml") else f" --config {file}"
    out.print(
        f"Wrote {file}, and {listener} with the new key {key_name}.\n"
        f"1. Copy {LISTENER_FILE} to etc/ on Trino's coordinator, readable by Trino's user.\n"
        f"2. Add event-listener.config-files=etc/{LISTENER_FILE} to its config.properties, "
        "and restart it.\n"
        f"3. Run: lakegraph doctor{flag}\n"
        f"4. Run: lakegraph serve{flag}"
    )


async def write_listener_file(config: Config, file: Path, url: str, engine: str) -> str:
    """Make a key, and write the file that has Trino post with it. Returns the key's name."""
    request = KeyRequest(f"{engine}-events", [Role.INGESTER])
    key = await create_key(config, DEFAULT_WORKSPACE, request)
    _write_private(file, LISTENER.format(url=url, engine=engine, key=key))
    return request.name


def _refuse_to_overwrite(file: Path) -> None:
    if not os.access(file.parent, os.W_OK):
        raise BadInput(f"The folder {file.parent} does not exist, or cannot be written.")
    for each in (file, file.with_name(LISTENER_FILE)):
        if each.exists():
            raise BadInput(f"{each} exists, and init overwrites nothing. Run it in another folder.")


def _config_text(answers: Answers) -> str:
    issuer = _key("issuer", answers.issuer, "https://login.example.com/realms/main")
    audience = _key("audience", answers.issuer and answers.audience, answers.audience)
    return CONFIG.format(
        server=_server_keys(answers.url),
        store=_key("url", answers.store, "postgresql://lakegraph@db.example.com/lakegraph"),
        auth=f"{issuer}\n{audience}",
        engine_key=answers.engine
        if answers.engine.isidentifier() and answers.engine.isascii()
        else _quoted(answers.engine),
        engine_variable="".join(c if c.isalnum() else "_" for c in answers.engine.upper()),
        trino=_quoted(answers.trino),
        ca_file=_key("ca_file", answers.ca_file and answers.ca_file.resolve(), "company-ca.pem"),
        service_user=_quoted(answers.service_user),
    )


def _server_keys(url: str) -> str:
    """Listen where Trino will post. An https address is a proxy's, which passes requests on."""
    try:
        address = urlsplit(TypeAdapter(WebAddress).validate_python(url))
    except ValidationError:
        address = None
    if not address or not url.isascii() or not url.isprintable() or {*url} & {*" \\?#"}:
        raise BadInput("--url must look like https://lakegraph.example.com or http://host:8000.")
    if address.scheme == "https":
        return '# Have your proxy pass requests on to here.\nhost = "127.0.0.1"\nport = 8000'
    host = "127.0.0.1" if is_loopback(address.hostname or "") else "0.0.0.0"
    return f'host = "{host}"\nport = {address.port or 80}'


def _key(name: str, value: object, example: str) -> str:
    """Return a key's line, or an example of it as a comment."""
    return f"{name} = {_quoted(str(value))}" if value else f"# {name} = {_quoted(example)}"


def _quoted(text: str) -> str:
    if not text.isprintable():
        raise BadInput(f"{text!a} has a control character.")
    return json.dumps(text, ensure_ascii=False)


def _write_private(file: Path, text: str) -> None:
    file.touch(0o600, exist_ok=False)
    file.write_text(text, encoding="utf-8")
