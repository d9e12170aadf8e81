"""A typed client for a Lakegraph server. It only speaks HTTP, and imports nothing of the server."""

from lakegraph.client.client import Client
from lakegraph.client.entities import Column, Dataset, Entity, SearchHit
from lakegraph.client.errors import (
    BadInput,
    Cancelled,
    Conflict,
    DependencyUnavailable,
    Forbidden,
    IncompleteResult,
    LakegraphError,
    LimitExceeded,
    NotFound,
    RateLimited,
    ReservedSchema,
    Timeout,
    Unauthenticated,
    Unreachable,
    Unsupported,
)
from lakegraph.client.files import ApplyReport
from lakegraph.client.lineage import (
    Breakage,
    ChangeCheck,
    ColumnMapping,
    Edge,
    Impact,
    Lineage,
    Node,
)
from lakegraph.client.results import Results
from lakegraph.client.transport import Reply
from lakegraph.client.values import Certification, Deprecation, Owner

__all__ = [
    "ApplyReport",
    "BadInput",
    "Breakage",
    "Cancelled",
    "Certification",
    "ChangeCheck",
    "Client",
    "Column",
    "ColumnMapping",
    "Conflict",
    "Dataset",
    "DependencyUnavailable",
    "Deprecation",
    "Edge",
    "Entity",
    "Forbidden",
    "Impact",
    "IncompleteResult",
    "LakegraphError",
    "LimitExceeded",
    "Lineage",
    "Node",
    "NotFound",
    "Owner",
    "RateLimited",
    "Reply",
    "ReservedSchema",
    "Results",
    "SearchHit",
    "Timeout",
    "Unauthenticated",
    "Unreachable",
    "Unsupported",
]
