"""Column classification, the sync of tags to a policy engine, and access requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lakegraph.model.entities import Column, Entity, Table, dataset_or_self


class PersonalData(StrEnum):
    EMAIL = "EMAIL"
    PHONE = "PHONE"
    NATIONAL_ID = "NATIONAL_ID"
    PAYMENT_CARD = "PAYMENT_CARD"
    BANK_ACCOUNT = "BANK_ACCOUNT"
    IP_ADDRESS = "IP_ADDRESS"
    PERSON_NAME = "PERSON_NAME"
    POSTAL_ADDRESS = "POSTAL_ADDRESS"
    BIRTH_DATE = "BIRTH_DATE"


class SuggestionBasis(StrEnum):
    SOURCE = "SOURCE"
    VALUES = "VALUES"
    NAME = "NAME"
    LINEAGE = "LINEAGE"


@dataclass(frozen=True, slots=True)
class TagSuggestion:
    column: Column
    tag: str
    basis: SuggestionBasis
    personal_data: PersonalData | None = None
    origin: Column | None = None


class TagReviewState(StrEnum):
    UNREVIEWED = "UNREVIEWED"
    CONFIRMED = "CONFIRMED"
    REJECTED = "REJECTED"


@dataclass(frozen=True, slots=True)
class TagRejection:
    column: Column
    tag: str


@dataclass(frozen=True, slots=True)
class TagSummary:
    tag: str
    table_count: int
    confirmed_column_count: int
    suggested_column_count: int
    rejected_column_count: int


@dataclass(frozen=True, slots=True)
class Sample:
    row_count: int
    suggestions: Sequence[TagSuggestion]


class TagSyncState(StrEnum):
    PENDING = "PENDING"
    APPLIED = "APPLIED"
    FAILED = "FAILED"


@dataclass(frozen=True, slots=True)
class TagSync:
    """How far one governed tag has got on its way to the policy engine."""

    tag: str
    state: TagSyncState
    is_removal: bool = False
    problem: str | None = None
    applied_at: datetime | None = None


class DriftKind(StrEnum):
    MISSING = "MISSING"
    UNEXPECTED = "UNEXPECTED"


@dataclass(frozen=True, slots=True)
class TagDrift:
    """A governed tag on which the policy engine and the gateway differ."""

    entity: Entity
    tag: str
    kind: DriftKind
    found_at: datetime
    is_mended: bool


@dataclass(frozen=True, slots=True)
class Reconciliation:
    engine: str
    is_watching: bool
    finished_at: datetime | None
    problem: str | None
    drift: Sequence[TagDrift]


class AccessRequestState(StrEnum):
    OPEN = "OPEN"
    GRANTED = "GRANTED"
    APPROVED = "APPROVED"
    DECLINED = "DECLINED"
    WITHDRAWN = "WITHDRAWN"


class AccessDecision(StrEnum):
    GRANT = "GRANT"
    APPROVE = "APPROVE"
    DECLINE = "DECLINE"


@dataclass(frozen=True, slots=True)
class AccessRequest:
    id: str
    requester: str
    asked_for: str
    entity: Entity | None
    reason: str
    requested_at: datetime
    state: AccessRequestState
    decided_by: str | None
    decided_at: datetime | None
    note: str | None
    problem: str | None

    @property
    def table(self) -> Table | None:
        whole = self.entity and dataset_or_self(self.entity)
        return whole if isinstance(whole, Table) else None
