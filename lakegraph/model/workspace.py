"""A workspace's sources and models, and the audit log of configuration changes."""

from collections.abc import Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class AuditEntry:
    number: int
    at: datetime
    actor: str
    action: AuditAction
    before: Any
    after: Any
