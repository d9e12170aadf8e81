"""A workspace's sources and models, and the audit log of configuration changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from lakegraph.model.entities import Dataset
from lakegraph.model.health import SyncStatus


class SourceOrigin(StrEnum):
    CONFIG_FILE = "CONFIG_FILE"
    API = "API"
    INGEST = "INGEST"


@dataclass(frozen=True, slots=True)
class SourceDefinition:
    name: str
    kind: str
    settings: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Source(SourceDefinition):
    origin: SourceOrigin
    health: SyncStatus
    staleness: str | None


class ModelProfile(StrEnum):
    """Where a workspace's models come from."""

    DBT = "DBT"
    NATIVE = "NATIVE"


@dataclass(frozen=True, slots=True)
class Model:
    """A dataset that the workspace builds, in the same shape for both model profiles."""

    name: str
    dataset: Dataset
    layer: str | None
    project: str | None = None
    materialization: str | None = None


class AuditAction(StrEnum):
    SOURCES_CHANGED = "SOURCES_CHANGED"
    MODEL_PROFILE_CHANGED = "MODEL_PROFILE_CHANGED"
    CONNECTION_CHANGED = "CONNECTION_CHANGED"
    CONNECTION_TESTED = "CONNECTION_TESTED"
    ENGINE_CHANGED = "ENGINE_CHANGED"
    CATALOG_CHANGED = "CATALOG_CHANGED"
    BINDING_CHANGED = "BINDING_CHANGED"
    TARGET_CHANGED = "TARGET_CHANGED"
    KEY_CHANGED = "KEY_CHANGED"
    ENTITY_DELETED = "ENTITY_DELETED"
    ENTITY_RESTORED = "ENTITY_RESTORED"
    LEAKS_CHECKED = "LEAKS_CHECKED"
    LEAK_ACCEPTANCE_CHANGED = "LEAK_ACCEPTANCE_CHANGED"


@dataclass(frozen=True, slots=True)
class AuditEntry:
    number: int
    at: datetime
    actor: str
    action: AuditAction
    before: Any
    after: Any


@dataclass(frozen=True, slots=True)
class ApiKey:
    """All that is known of an API key. The key itself is stored only as a hash."""

    name: str
    # The user whose personal key it is. None for a machine's key.
    owner: str | None
    # The user that engines are asked as. None if it can only send lineage.
    user: str | None
    roles: Sequence[str]
    groups: Sequence[str]
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class NewKey:
    key: ApiKey
    secret: str = field(repr=False)
