"""The outside systems that the gateway writes to, or that admins add. None is called yet."""

from collections.abc import Mapping

from gateway.config import Config
from lakegraph.annotations.editor import WriteBack
from lakegraph.connections.opening import Opener
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.governance.enforcers import Enforcer, Enforcers
from lakegraph.model.errors import BadConfig
from lakegraph.runtime.blocking import Threads
from lakegraph.sources.registry import SOURCE_KINDS


def opener_of(config: Config) -> Opener:
    return Opener(config.connections, config.reach, config.limits, config.store, config.folder)


def enforcers_of(config: Config, engines: Mapping[str, ConfiguredEngine]) -> Enforcers:
    if not config.ranger:
        return {}
    from lakegraph.governance.ranger.engine import Ranger

    return {
        name: Enforcer(engines[name], settings, Ranger(settings, config.limits))
        for name, settings in config.ranger.items()
    }


def write_backs_of(config: Config) -> dict[str, WriteBack]:
    """By workspace."""
    found: dict[str, WriteBack] = {}
    for name, settings in config.sources.items():
        if authority := SOURCE_KINDS.load(settings.kind).authority(settings, config.limits):
            if other := found.get(settings.workspace):
                raise BadConfig(f"Edits can be written back to {other.source} or {name}, not both.")
            found[settings.workspace] = WriteBack(name, authority, Threads(name))
    return found
