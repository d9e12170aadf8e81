"""The `[reach]` section: what connections and sources that are saved over the API may access."""

import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field

from lakegraph.model.errors import BadInput
from lakegraph.model.settings import OUT_OF_REACH, LocalPath, Name, Settings

# A DNS resolver reads a last label of digits, or of hex, as part of an IP address.
_HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?!\d+$|0x[0-9a-f]*$)[a-z0-9_-]{1,63}")
_RULE = re.compile(r"(?P<host>[\w.*-]+|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}))?", re.ASCII)
# Clouds hand out their machines' credentials here, and on link-local addresses.
_METADATA_HOSTS = ("metadata", "metadata.google.internal", "fd00:ec2::254", "100.100.100.200")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _host(text: str) -> str:
    host = text.lower().removeprefix("[").removesuffix("]").removesuffix(".")
    if address := "%" not in host and _address(host):
        return str(address)
    if len(host) > 253 or not _HOST_NAME.fullmatch(host):
        raise ValueError("must be a host's name or address, with no scheme, port or path")
    return host


def _rule(text: str) -> str:
    if "/" in text:
        return str(ipaddress.ip_network(text, strict=False))
    if not _RULE.fullmatch(text.lower()):
        raise ValueError("must be like db.example.com, *.example.com:5432 or 10.0.0.0/8")
    return text.lower()


Host = Annotated[str, AfterValidator(_host)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Endpoint(NamedTuple):
    """A host and port that some settings would connect to."""

    # The setting that names it.
    key: str
    host: str
    port: int

    @classmethod
    def of_url(cls, key: str, url: str) -> "Endpoint":
        try:
            address = urlsplit(url)
            port = address.port or (443 if address.scheme == "https" else 80)
            return cls(key, _host(address.hostname or ""), port)
        except ValueError:
            raise BadInput(f"{key}: its host or port is not valid.", [key]) from None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Reaching(Settings):
    """Settings that lead somewhere. Each kind adds what its keys' names do not tell."""

    def endpoints(self) -> Iterator[Endpoint]:
        values = dict(self)
        if values.get("host"):
            yield Endpoint("host", values["host"], values["port"])
        for key, url in leaves(self):
            if isinstance(url, str) and key[-1].rpartition("_")[2] == "url":
                yield Endpoint.of_url(".".join(key), url)


def leaves(value: object, key: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    """Yield each plain value in some settings, however deeply nested, with its path of keys."""
    if isinstance(value, BaseModel | Mapping):
        for name, inner in dict(value).items():
            yield from leaves(inner, (*key, str(name)))
    elif isinstance(value, list | tuple | set | frozenset):
        for inner in value:
            yield from leaves(inner, key)
    else:
        yield key, value


class Allowance(Settings):
    """The hosts, folders and credentials that settings may name."""

    # None allows any host, except a cloud's metadata service.
    hosts: tuple[Annotated[str, AfterValidator(_rule)], ...] | None = None
    folders: tuple[LocalPath, ...] | None = None
    ambient_credentials: bool = False

    def check(self, settings: Reaching) -> None:
        """Raise `BadInput`, naming the key, if the settings name anything that is not allowed."""
        for endpoint in settings.endpoints():
            self.check_endpoint(endpoint)
        for key, value in leaves(settings):
            name = ".".join(key)
            if key[-1] == "use_ambient_credentials" and value and not self.ambient_credentials:
                raise BadInput(f"{name}: the operator has not set reach.ambient_credentials.", key)
            if isinstance(value, Path) and not self.holds(value):
                raise BadInput(f"{name}: it {OUT_OF_REACH}.", key)

    def check_endpoint(self, endpoint: Endpoint) -> None:
        key, address = endpoint.key, _address(endpoint.host)
        if self.hosts is None:
            is_refused = endpoint.host in _METADATA_HOSTS or (address and address.is_link_local)
        else:
            is_refused = not any(_matches(rule, endpoint) for rule in self.hosts)
        if is_refused:
            raise BadInput(f"{key}: reach.hosts does not allow {endpoint}.", [key])

    def holds(self, path: Path) -> bool:
        return self.folders is None or any(map(path.resolve().is_relative_to, self.folders))


class Reach(Allowance):
    """What connections, and the sources of every workspace, may name."""

    # What one workspace's sources may name as well.
    workspaces: dict[Name, Allowance] = Field(default_factory=dict)


class WorkspaceReach(Allowance):
    """What one workspace's saved sources may name."""

    # The files and folders that belong to this workspace, and those that belong only to others.
    own: tuple[Path, ...]
    foreign: tuple[Path, ...]

    def holds(self, path: Path) -> bool:
        """Check whether this workspace may read a path. Of nested owners, the inner decides."""
        path = path.resolve()
        around = (each for each in (path, *path.parents) if each in (*self.own, *self.foreign))
        return (
            super().holds(path)
            and next(around, None) not in self.foreign
            and not any(each.is_relative_to(path) for each in self.foreign)
        )


@dataclass(frozen=True)
class SourceReach:
    """Works out what the sources that a workspace saves over the API may name."""

    reach: Reach
    # The installation's own workspace, and the config file's folder, which it has by default.
    home: str
    folder: Path
    # Pairs of a workspace and a path that one of its sources in the config file reads.
    inputs: Sequence[tuple[str, Path]]

    def of(self, workspace: str) -> WorkspaceReach:
        shared, given = self.reach, self.reach.workspaces.get(workspace, Allowance())
        is_home = workspace == self.home
        folders = [self.folder] if is_home and shared.folders is None else shared.folders
        has_any_host = is_home and shared.hosts is None and given.hosts is None
        owned = [*self.inputs]
        owned += [(name, f) for name, its in shared.workspaces.items() for f in its.folders or ()]
        own = {path for owner, path in owned if owner == workspace}
        return WorkspaceReach(
            hosts=None if has_any_host else (*(shared.hosts or ()), *(given.hosts or ())),
            folders=(*(folders or ()), *(given.folders or ())),
            ambient_credentials=shared.ambient_credentials or given.ambient_credentials,
            own=tuple(own),
            foreign=tuple({path for _, path in owned} - own),
        )


def _matches(rule: str, endpoint: Endpoint) -> bool:
    address = _address(endpoint.host)
    if not (parts := _RULE.fullmatch(rule)):
        return address is not None and address in ipaddress.ip_network(rule)
    host = parts["host"].strip("[]")
    is_host = address == _address(host) if _address(host) else fnmatchcase(endpoint.host, host)
    return is_host and int(parts["port"] or endpoint.port) == endpoint.port
