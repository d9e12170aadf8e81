"""Publishes the library's enums. Any of them may gain values."""

from enum import Enum

import strawberry
from strawberry.types.enum import has_enum_definition

from lakegraph.catalog.service import LandingState
from lakegraph.model.annotations import Attribute, OwnerKind, OwnerStatus
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction, DeliveryState
from lakegraph.model.entities import ASSET_TYPES, EntityKind, RelationType, TableFormat
from lakegraph.model.errors import ErrorCode
from lakegraph.model.health import SyncState, SyncSubject
from lakegraph.model.impact import PlannedChange, TypeChange
from lakegraph.model.keys import KeyOrigin
from lakegraph.model.lineage import (
    Confidence,
    LineageDirection,
    LineageEdgeKind,
    RunState,
    UnmatchedReason,
)
from lakegraph.model.paging import WarningCode
from lakegraph.model.quality import QualityStatus, QualityTrigger, Severity
from lakegraph.model.search import CurationGap, FacetField, SearchOrder
from lakegraph.model.table_data import PreviewMode
from lakegraph.model.vocabulary import ContactKind, PropertyType
from lakegraph.model.workspace import AuditAction, ModelProfile, SourceOrigin


def publish(enum: type[Enum], description: str, **values: str) -> None:
    strawberry.enum(enum, description=description)
    assert has_enum_definition(enum)
    for value in enum.__strawberry_definition__.values:
        value.description = values[value.name]


publish(
    ErrorCode,
    "The value of `extensions.code` on every error. The extensions also have "
    "`retryable` and `requestId` and, where they apply, `dependency`, `limit`, "
    "`inputPath` and `candidates`.",
    UNAUTHENTICATED="The token is missing or bad.",
    FORBIDDEN="You see the object, and may not do this.",
    NOT_FOUND="The object is missing, or hidden from you.",
    RESERVED_SCHEMA="The object is in a system or internal schema.",
    UNSUPPORTED="This kind of object, or its format, does not offer this.",
    BAD_INPUT="The request is malformed.",
    CONFLICT="Someone else changed it first.",
    LIMIT_EXCEEDED="The request is over the limit named in `limit`.",
    RATE_LIMITED="Too many requests.",
    TIMEOUT="The deadline passed, and there is no result.",
    CANCELLED="The request was cancelled.",
    DEPENDENCY_UNAVAILABLE="The system named in `dependency` did not answer.",
    INTERNAL="A fault in the gateway. Its log has the details, under `requestId`.",
)
publish(
    WarningCode,
    "Why a list may be incomplete.",
    ENGINE_UNAVAILABLE="An engine did not answer, so which of its catalogs you see is unknown.",
    CATALOG_UNAVAILABLE="A catalog did not answer, or did not list the schemas in `names`.",
    COLUMNS_UNAVAILABLE="The columns of the tables in `names` cannot be read.",
    STORE_FULL="The store's disk is full, so the list may be behind the latest changes.",
)
publish(
    EntityKind,
    "What sort of thing an entity is.",
    CATALOG="The top of the tree, which holds schemas.",
    SCHEMA="A namespace of tables in a catalog.",
    DATASET="A table, view, topic or set of files.",
    COLUMN="A column or a nested field.",
    DATA_JOB="A job that reads and writes datasets.",
    DATA_FLOW="A pipeline of jobs.",
    **{kind: type_.summary for kind, type_ in ASSET_TYPES.items()},
)
publish(
    Capability,
    "Something that a caller can do with an entity.",
    COLUMNS="List its columns.",
    PREVIEW="Read some of its rows.",
    HISTORY="Read its commits.",
    READ_SQL="Read the SQL that defines it.",
    LINEAGE="Walk its lineage and impact.",
    LIST_READERS="See who queries it. Only its owners can.",
    READ_QUALITY="Read its quality rules and profiles.",
    EDIT_QUALITY="Change its quality rules, and profile it.",
    EDIT_DESCRIPTION="Change its description.",
    EDIT_TAGS="Change its tags.",
    EDIT_OWNERS="Change its owners.",
    EDIT_LINEAGE="Change its upstreams.",
    EDIT_METADATA="Change its terms, domain, properties and deprecation, confirm it, and give "
    "notice of a change to it.",
    CERTIFY="Certify it.",
    CLASSIFY="See the governed tags that are suggested for it, and add and remove those.",
    DECIDE_ACCESS="Decide requests for access to it.",
    MANAGE_ACCESS="Read its policies, and grant and revoke access to it.",
)
publish(
    OwnerKind,
    "What an owner's name refers to.",
    USER="A user name.",
    GROUP="A group, spelt as in the token.",
)
publish(
    LandingState,
    "Which first page to show.",
    ONE_CATALOG="Open the one catalog.",
    MANY_CATALOGS="Show a directory of catalogs.",
    NO_ACCESS="The engines answered, and list no catalog for you.",
)
publish(
    RelationType,
    "What sort of relation a table is.",
    TABLE="It stores rows.",
    VIEW="A stored query.",
    MATERIALIZED_VIEW="A stored query whose result is kept.",
)
publish(
    TableFormat,
    "How a table is stored, as verified by the connector that opens it.",
    DELTA="Delta Lake.",
    ICEBERG="Apache Iceberg.",
    HIVE="Hive.",
    HUDI="Apache Hudi.",
    NATIVE="A database's own storage.",
    UNKNOWN="Not verified. Never guessed from a catalog's name.",
)
publish(
    RunState,
    "The state of a run. One that has ended stays ended.",
    RUNNING="It has started.",
    COMPLETED="It succeeded.",
    FAILED="It failed.",
    ABORTED="It was stopped.",
    UNKNOWN="None of its events gave a state.",
)
publish(
    LineageDirection,
    "Which way to walk.",
    UPSTREAM="Towards where the data comes from.",
    DOWNSTREAM="Towards where the data goes.",
    BOTH="The upstream walk plus the downstream walk.",
)
publish(
    LineageEdgeKind,
    "What an edge says about its two ends.",
    INPUT="Dataset to DataJob.",
    OUTPUT="DataJob to Dataset.",
    DERIVES="Dataset to the Dataset derived from it, with no job between.",
    REPLICATES="Dataset to its copy.",
    FEEDS="Dataset or chart to the chart, dashboard or ML asset that reads it.",
)
publish(
    Confidence,
    "How an edge is known.",
    OBSERVED="Reported by the system that ran it.",
    DECLARED="Stated in a definition, or by a person.",
    PARSED="Parsed from SQL.",
)
publish(
    Severity,
    "How much a rule's failure matters.",
    ERROR="The data should not be trusted.",
    WARNING="Someone should look.",
)
publish(
    QualityStatus,
    "How a rule, or a run of several, went.",
    RUNNING="It has not ended.",
    PASSED="The data meets it.",
    FAILED="The data does not.",
    WITHHELD="It passed or failed, and you are not told which: the engine masks or filters the "
    "values for you, or did for whoever it ran as.",
    ERRORED="It could not be evaluated. Never reported as passed.",
)
publish(
    QualityTrigger,
    "What started a quality run.",
    REQUEST="Someone asked for it.",
    SCHEDULE="The table's cron line.",
    SOURCE="Another tool ran it, and a source reported it.",
)
publish(
    PreviewMode,
    "Which rows a preview has.",
    FIRST_ROWS="An arbitrary prefix. Not random, not representative.",
    APPROXIMATE_SAMPLE="Sampled by data segment: may be biased, may return fewer rows.",
)
publish(
    ChangeAction,
    "What a change did, and what its `before` and `after` hold.",
    CREATED="A sync found a new table. Both are null.",
    REMOVED="A sync found a table gone. Both are null.",
    COLUMNS_CHANGED="The `name` and `dataType` of the columns that were dropped or retyped, and "
    "of those that were added or retyped. Both are null for a column that you may "
    "not have seen.",
    LINEAGE_CHANGED="The URNs of its manual upstreams or of merged datasets, or an edge's `from` "
    "and `suppressed`. A URN that you do not see is null.",
    METADATA_MOVED="It was given the metadata of something that is gone. Both are null.",
    RENAME_REJECTED="The renames that were suggested for it were rejected. Both are null.",
    QUALITY_FAILED="A rule began to fail. Both list the failing rules that you are shown, each "
    "with its `rule`, `status` and `failedRowCount`.",
    QUALITY_RECOVERED="The last failing rule that you are shown ceased to fail. Both are as for "
    "QUALITY_FAILED.",
    JOB_FAILED="A run failed, and the one before had not. After: its `runId` and `endedAt`.",
    JOB_RECOVERED="The `runId` and `endedAt` of the last failed run, and of the completed one.",
    SYNC_STALE="A sync failed or is overdue. After: its `subject`, `name`, `succeededAt` and "
    "`reason`. Only `platform_admin` is shown it.",
    SYNC_RECOVERED="After: as for SYNC_STALE. Only `platform_admin` is shown it.",
    ACCESS_REQUESTED="After: the request's `id`, `requester`, `askedFor`, `reason`, `state` and "
    "`note`. Only its requester and its deciders are shown it.",
    ACCESS_DECIDED="After: as for ACCESS_REQUESTED.",
    ACCESS_WITHDRAWN="After: as for ACCESS_REQUESTED.",
    TAG_SUGGESTED="After: each `column`, `tag` and `basis` that still waits for a decision. Only "
    "`steward` is shown it.",
    MONITOR_FIRED="After: the `monitor`, FRESHNESS or VOLUME, and the id of its `incident`.",
    INCIDENT_OPENED="It is the cause of a new incident. After: the `incident` id, its `kind`, "
    "and the names of what it has `affected` by now.",
    INCIDENT_ACKNOWLEDGED="After: as for INCIDENT_OPENED, and the `note`.",
    INCIDENT_CLOSED="After: as for INCIDENT_OPENED, and the `resolution`.",
    NOTICE_SENT="After: the notice's `change`, `message` and `effectiveAt`.",
    DEFINITION_CHANGED="The fields of a term, domain or property, or an owner's `contacts`.",
    VALUES_SAMPLED="Nothing: a steward had its values looked at for personal data.",
    ACCESS_GRANTED="After: the `principal` and `privileges`. Only `platform_admin` is shown it.",
    ACCESS_REVOKED="Before: the `principal` and `privileges`. Only `platform_admin` is shown it.",
    **{kind.action: kind.logged_values for kind in Attribute if kind.action},
)
publish(
    DeliveryState,
    "The state of a delivery to a channel.",
    PENDING="It is to be posted, or posted again.",
    DELIVERED="The webhook or the mail server accepted it.",
    FAILED="It was given up, after about a day of attempts or, for an alert, when it was rejected.",
)
publish(
    PropertyType,
    "What a property's values are. They travel as text.",
    TEXT="Any text.",
    NUMBER="An exact decimal, with no exponent and no trailing zeros.",
    BOOLEAN="`true` or `false`.",
    DATE="As in 2026-01-31.",
    URL="An http(s) link.",
)
publish(
    ContactKind,
    "A kind of contact for an owner.",
    EMAIL="An email address.",
    CHAT="A channel or handle.",
    ON_CALL="A pager rota.",
    WEBSITE="A page about them.",
)
publish(
    CurationGap,
    "What an entity lacks.",
    UNOWNED="Neither it nor anything that holds it has an owner.",
    UNDOCUMENTED="It has no description.",
    UNCONFIRMED="It has an owner, and its confirmation is overdue or was never given.",
    UNKNOWN_OWNER="An owner of it, or of what holds it, has the status UNKNOWN.",
    DEPARTED_OWNER="An owner of it, or of what holds it, has the status DEPARTED.",
)
publish(
    OwnerStatus,
    "What this workspace knows of an owner.",
    KNOWN="A token has named them, or the identity provider has sent them.",
    UNKNOWN="Neither has happened. The name may be misspelt.",
    DEPARTED="The identity provider has deactivated, deleted or renamed them.",
)
publish(
    FacetField,
    "What matches can be counted by. Each has a field in `SearchFilter`.",
    KIND="An `EntityKind`.",
    PLATFORM="A platform, as in `Entity.platform`.",
    TAG="The name of a tag on the hit, or on a column that you see.",
    OWNER="An owner, as `KIND:name`.",
    TERM="The name of a glossary term.",
    DOMAIN="The name of a domain.",
    CERTIFIED="`true` or `false`.",
    DEPRECATED="`true` or `false`.",
    GAP="A `CurationGap`.",
    QUALITY="The status of a table's `qualitySummary`.",
)
publish(
    KeyOrigin,
    "Who declares a primary or foreign key.",
    ENGINE="The table's database or, for Iceberg's identifier fields, its catalog.",
    SOURCE="A constraint in a dbt project.",
)
publish(
    SearchOrder,
    "The order of a search's hits.",
    RELEVANCE="The best match first. With no text, the most trusted and used.",
    NAME="By `name`, in any case, and then by URN.",
    LAST_WRITTEN="By the UTC day of a job's last write to it, latest first, then by relevance.",
    MOST_USED="By its level of use in the last 30 days, of which there are five, and then by "
    "relevance.",
)
publish(
    SyncSubject,
    "What a sync refreshes.",
    ENGINE="An engine's catalogs, schemas, tables and columns.",
    CATALOG="The schemas, tables and columns of a connection's catalog.",
    SOURCE="A source's lineage.",
)
publish(
    SyncState,
    "How a sync ended.",
    SUCCEEDED="All was read.",
    HELD="All was read, and a large removal waits to be accepted.",
    FAILED="Some or all could not be read. What was stored for that part is kept.",
)
publish(
    PlannedChange,
    "A planned change to a table or column.",
    DROP="It is dropped.",
    RENAME="It is renamed.",
    RETYPE="Its type changes.",
    LOGIC="Its values, or which rows it has, are worked out in another way.",
)
publish(
    TypeChange,
    "How a new type compares with the old one.",
    WIDENING="It holds every value of the old one, and is of the same kind.",
    NARROWING="It is of the same kind, and some values no longer fit.",
    CONVERSION="It is of another kind, as a number is to text.",
    UNKNOWN="One of the two is not known, or they cannot be compared.",
)
publish(
    UnmatchedReason,
    "Why a reported name is no engine's table.",
    NOT_LISTED="It is under an engine's namespaces or locations, and no such table is listed.",
    OTHER_SYSTEM="No engine declares its namespace.",
)
publish(
    SourceOrigin,
    "How a source came to be in a workspace.",
    CONFIG_FILE="It is in the config file, and is changed there.",
    API="It was saved with `setSources`.",
    INGEST="It was loaded with `lakegraph ingest`, and is not synced.",
)
publish(
    ModelProfile,
    "Where a workspace's models come from.",
    DBT="The models, seeds and snapshots in its dbt manifests.",
    NATIVE="The engines' tables and views.",
)
publish(
    AuditAction,
    "What an admin or a steward did.",
    SOURCES_CHANGED="Sources were added, changed or removed.",
    MODEL_PROFILE_CHANGED="The model profile was switched.",
    CONNECTION_CHANGED="A connection was made, changed or deleted. Secrets are only named.",
    CONNECTION_TESTED="A connection was tested.",
    ENGINE_CHANGED="An engine was made or deleted.",
    CATALOG_CHANGED="A catalog was registered or deleted, or its grants changed.",
    BINDING_CHANGED="A catalog was bound or unbound, or its binding was repaired.",
    TARGET_CHANGED="A workspace's target was set or removed.",
    KEY_CHANGED="An API key was made or revoked.",
    ENTITY_DELETED="An entity was deleted. `before` has its `kind`, and its `urn` if you see it.",
    ENTITY_RESTORED="A deletion was undone. `after` has the same fields.",
    LEAKS_CHECKED="A leak report was made. `after` has its `user`, `roles` and `groups`.",
    LEAK_ACCEPTANCE_CHANGED="A leak was accepted, or that was withdrawn. Each side has `user` "
    "and, if you see both ends, `origin`, `copy`, `flow` and `reason`.",
)
