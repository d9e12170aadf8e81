"""The policy engines that are configured, and what they call things."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from lakegraph.access.capabilities import binding_of
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.governance.policy_engine import PolicyEngine, Resource
from lakegraph.governance.ranger.settings import RangerSettings
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Entity, Schema, Table
from lakegraph.runtime.blocking import Threads


@dataclass(frozen=True, eq=False)
class Enforcer:
    engine: ConfiguredEngine
    settings: RangerSettings
    client: PolicyEngine
    threads: Threads = field(default_factory=lambda: Threads("policy engine"))


# By the engine's name.
Enforcers: TypeAlias = Mapping[str, Enforcer]


def enforcer_of(enforcers: Enforcers, caller: Caller, entity: Entity) -> Enforcer | None:
    """Policies are the installation's, so only one workspace may change them."""
    binding = binding_of(caller, entity)
    found = enforcers.get(binding.engine) if binding else None
    return found if found and found.settings.workspace == caller.workspace else None


def resource_of(engine: ConfiguredEngine, entity: Entity) -> Resource:
    """A policy engine knows no members, so a column stands for those inside it."""
    match entity:
        case Catalog() if engine_name := entity.name_in(engine.name):
            return (engine_name,)
        case Schema():
            return (*resource_of(engine, entity.catalog), engine.kind.fold(entity.name))
        case Table():
            return (*resource_of(engine, entity.schema), engine.kind.fold(entity.name))
        case Column():
            return (*resource_of(engine, entity.dataset), entity.parts[0])
    raise TypeError(f"No engine lists a {type(entity).__name__}.")
