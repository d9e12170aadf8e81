"""The outside systems that the config file names, besides its engines. None is called yet."""

from collections.abc import Iterator, Mapping
from functools import partial
from urllib.parse import urlsplit

from gateway.config import Config
from lakegraph.annotations.editor import WriteBack
from lakegraph.cache.shared import SharedCache
from lakegraph.model.errors import BadConfig
from lakegraph.operations.health import Dependency, DependencyKind
from lakegraph.runtime.blocking import GuardedPool
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.store import Store


def dependencies_of(
    config: Config,
    store: Store,
    shared: SharedCache | None,
    write_backs: Mapping[str, WriteBack],
) -> Iterator[Dependency]:
    yield Dependency(DependencyKind.STORE, "store", store.address, store.probe)
    if shared and config.cache.url:
        address = urlsplit(config.cache.url.get_secret_value())
        endpoint = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        yield Dependency(DependencyKind.CACHE, "cache", endpoint, shared.probe)
    if issuer := config.auth.issuer:
        from gateway.auth.oidc import OidcIssuer

        yield Dependency(DependencyKind.ISSUER, "issuer", issuer, OidcIssuer(config.auth).probe)
    for workspace, (name, authority, threads) in write_backs.items():
        url, probe = dict(config.sources[name]).get("url"), partial(threads.run, authority.probe)
        yield Dependency(DependencyKind.WRITE_BACK, name, url, probe, workspace)


def write_backs_of(config: Config) -> dict[str, WriteBack]:
    """Find the source that each workspace's edits are written back to, if it has one."""
    found: dict[str, WriteBack] = {}
    for name, settings in config.sources.items():
        if authority := SOURCE_KINDS.load(settings.kind).authority(settings, config.limits):
            if other := found.get(settings.workspace):
                raise BadConfig(f"Edits can be written back to {other.source} or {name}, not both.")
            found[settings.workspace] = WriteBack(name, authority, GuardedPool(name))
    return found
