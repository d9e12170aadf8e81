"""`lakegraph key`, with which the operator makes, lists and revokes API keys."""

import getpass
from datetime import datetime

from gateway.cli.console import err, out
from gateway.config import Config
from gateway.wiring import open_installation
from lakegraph.model.caller import Caller, Role, is_name
from lakegraph.model.errors import BadInput
from lakegraph.model.workspace import ApiKey
from lakegraph.workspaces.keys import KeyRequest


async def create_key(config: Config, workspace: str, request: KeyRequest) -> str:
    """Make a key, and return it."""
    for name in (workspace, *filter(None, [request.user]), *request.roles, *request.groups):
        if not is_name(name):
            raise BadInput(f"{name!r} is not a plain name.")
    if not request.user and (request.groups or not request.roles):
        raise BadInput("Give it --role ingester to send lineage, or --user USER to read.")
    async with open_installation(config) as installation:
        service = installation.services.workspaces.keys
        return (await service.create_as_operator(operator(workspace), request)).secret


async def list_keys(config: Config, workspace: str) -> None:
    async with open_installation(config) as installation:
        keys = await installation.services.workspaces.keys.listed(operator(workspace))
    if not keys:
        err.print("There are no keys. Make one with `lakegraph key create`.")
        return
    rows = [("NAME", "OWNER", "READS AS", "ROLES", "EXPIRES", "LAST USED"), *map(_cells, keys)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        out.print("  ".join(map(str.ljust, row, widths)).rstrip())


async def revoke_key(config: Config, workspace: str, name: str, owner: str | None) -> None:
    async with open_installation(config) as installation:
        await installation.services.workspaces.keys.revoke(operator(workspace), name, owner)
    out.print(f"The key {name} is revoked.")


def operator(workspace: str) -> Caller:
    return Caller(f"{getpass.getuser()} (command line)", workspace, roles=(Role.PLATFORM_ADMIN,))


def _cells(key: ApiKey) -> tuple[str, ...]:
    names = (key.name, key.owner, key.user, ",".join(key.roles))
    return *(each or "-" for each in names), _time(key.expires_at), _time(key.last_used_at)


def _time(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC" if at else "never"
