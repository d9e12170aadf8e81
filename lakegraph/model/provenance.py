"""Where descriptions, tags and owners came from."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.annotations import Owner


class OriginKind(StrEnum):
    EDIT = "EDIT"
    SOURCE_EDIT = "SOURCE_EDIT"
    COMMENT = "COMMENT"
    SOURCE = "SOURCE"


class Origin(NamedTuple):
    kind: OriginKind
    source: str | None = None


class TagOrigins(NamedTuple):
    name: str
    origins: Sequence[Origin]


class OwnerOrigins(NamedTuple):
    owner: Owner
    origins: Sequence[Origin]


class Provenance(NamedTuple):
    description: Origin | None
    tags: Sequence[TagOrigins]
    owners: Sequence[OwnerOrigins]
