"""Capabilities: the things that a caller may be able to do with an entity."""

from dataclasses import dataclass
from enum import StrEnum

from lakegraph.model.errors import ErrorCode, LakegraphError


class Capability(StrEnum):
    COLUMNS = "COLUMNS"
    PREVIEW = "PREVIEW"
    HISTORY = "HISTORY"
    READ_SQL = "READ_SQL"
    LINEAGE = "LINEAGE"
    LIST_READERS = "LIST_READERS"
    READ_QUALITY = "READ_QUALITY"
    EDIT_QUALITY = "EDIT_QUALITY"
    EDIT_DESCRIPTION = "EDIT_DESCRIPTION"
    EDIT_TAGS = "EDIT_TAGS"
    EDIT_OWNERS = "EDIT_OWNERS"
    EDIT_LINEAGE = "EDIT_LINEAGE"
    EDIT_METADATA = "EDIT_METADATA"
    CERTIFY = "CERTIFY"
    CLASSIFY = "CLASSIFY"
    DECIDE_ACCESS = "DECIDE_ACCESS"
    MANAGE_ACCESS = "MANAGE_ACCESS"


@dataclass(frozen=True, slots=True)
class CapabilityCheck:
    """Whether a caller has a capability and, if not, the error that using it would give."""

    allowed: bool
    code: ErrorCode | None = None
    reason: str | None = None

    @classmethod
    def of(cls, refusal: LakegraphError | None) -> "CapabilityCheck":
        return cls(False, refusal.code, refusal.message) if refusal else cls(True)
