"""Stores names as sources reported them, and each source's latest facts about them."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, bindparam, select

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import Field
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import fields_from_json
from lakegraph.store.tables import entities, entity_names, name_facts, names
from lakegraph.store.transaction import Transaction

_BY_TEXT = select(names).where(among(names.c.name))
_BY_ID = select(names).where(among(names.c.id))
_FACTS = select(*name_facts.c["name_id", "value", "observed_at"]).where(
    among(name_facts.c.name_id), name_facts.c.attribute == bindparam("fact")
)


class NameKind(StrEnum):
    DATASET = "dataset"
    # A name reported as a table's, even if its namespace is a folder.
    TABLE = "table"
    # A dataset that only a column mapping names. That alone does not make it exist.
    MENTION = "mention"
    JOB = "job"
    # For these two the name is the URN, and the namespace holds the platform.
    DEFINED_JOB = "defined_job"
    DEFINED_FLOW = "defined_flow"
    # An asset's kind is its `EntityKind` in lower case, and its namespace holds the platform. For
    # an ML asset, its URN's type and a colon come first.
    ML_ASSET = "ml_asset"
    # A catalog object's own URN. The namespace holds its EntityKind.
    URN = "urn"


class Name(NamedTuple):
    """A name as a source reported it. Several names can belong to one entity."""

    kind: str
    namespace: str
    name: str


class Fact(StrEnum):
    COLUMNS = "columns"
    # Only the columns that somebody documented.
    SOME_COLUMNS = "some_columns"
    MODEL = "model"
    # See `DeclaredKeys`.
    KEYS = "keys"
    # Free-form objects by folded column path, which is empty for the dataset's own.
    META = "meta"
    ASSET = "asset"
    DEFINITION = "definition"
    # Whether a source that lists what exists still has it.
    IS_LISTED = "is_listed"
    # The part of its source that last reported it.
    PART = "part"
    # A digest of the upstreams that an event last declared for a dataset.
    UPSTREAMS = "upstreams"
    # The name to show for a job.
    TITLE = "title"
    SQL = "sql"
    SQL_DIALECT = "sql_dialect"
    SCHEDULE = "schedule"
    # The URNs of the jobs that a routine calls, and of those that call it.
    CALLS = "calls"
    CALLED_BY = "called_by"
    CODE = "code"
    PLATFORM = "platform"
    # What a job's children run on: all that is known of a parent that sends no events.
    CHILD_PLATFORM = "child_platform"


class ReportedValue(NamedTuple):
    """The value that a source reported for one fact, and when."""

    value: Any
    observed_at: datetime

    @property
    def recency(self) -> tuple[datetime, bytes]:
        """A sort key by time. Ties go by value, so that the order of arrival never decides."""
        return self.observed_at, orjson.dumps(self.value, option=orjson.OPT_SORT_KEYS)


def latest_of(values: Sequence[ReportedValue]) -> ReportedValue:
    """Return the greatest by `recency`, which is worked out only for a tie."""
    if len(values) == 1:
        return values[0]
    at = max(each.observed_at for each in values)
    first, *tied = (each for each in values if each.observed_at == at)
    return max(first, *tied, key=attrgetter("recency")) if tied else first


def find_names(db: Connection, workspace: str, wanted: Iterable[Name]) -> dict[Name, int]:
    wanted = set(wanted)
    rows = db.execute(_BY_TEXT, {"keys": {name.name for name in wanted}}).all()
    found = {Name(*name): id_ for id_, its_workspace, *name in rows if its_workspace == workspace}
    return {name: id_ for name, id_ in found.items() if name in wanted}


def ensure_names(
    tx: Transaction, workspace: str, wanted: Iterable[Name]
) -> tuple[dict[Name, int], set[int]]:
    """Insert any missing names. Returns the id of each name, and which of those ids are new."""
    wanted = set(wanted)
    ids = find_names(tx.db, workspace, wanted)
    missing = sorted(wanted - ids.keys())
    new = tx.insert_for_ids(names, [{"workspace": workspace, **name._asdict()} for name in missing])
    return ids | dict(zip(missing, new, strict=True)), set(new)


def read_names(db: Connection, ids: Iterable[int]) -> dict[int, Name]:
    return {id_: Name(*name) for id_, _, *name in db.execute(_BY_ID, {"keys": ids}).all()}


def read_facts(db: Connection, name_ids: Iterable[int], fact: Fact) -> dict[int, ReportedValue]:
    """Read the latest value of a fact for each name, whichever source reported it."""
    keys = list(name_ids)
    rows = db.execute(_FACTS, {"keys": keys, "fact": fact}).all() if keys else ()
    reported = [(name_id, ReportedValue(value, at)) for name_id, value, at in rows]
    return {name_id: latest_of(values) for name_id, values in grouped_pairs(reported).items()}


def read_reported_columns(
    db: Connection, ids: Collection[int], fact: Fact = Fact.COLUMNS
) -> dict[int, tuple[Field, ...]]:
    """Read the latest column list of each entity that has one."""
    query = select(entity_names.c.name_id, entity_names.c.entity_id)
    entity_of = dict(db.execute(query.where(among(entity_names.c.entity_id, ids))).all())
    reported = sorted(read_facts(db, entity_of, fact).items(), key=lambda pair: pair[1].recency)
    latest = {entity_of[name_id]: each.value for name_id, each in reported}
    return {id_: fields_from_json(value) for id_, value in latest.items() if value}


def read_facts_by_urn(
    db: Connection, workspace: str, urns: Collection[str], fact: Fact
) -> dict[str, Any]:
    """Read the latest value of a fact for each entity that has one, under any of its names."""
    query = select(entities.c.urn, name_facts.c.value, name_facts.c.observed_at).select_from(
        entities.join(entity_names).join(name_facts, name_facts.c.name_id == entity_names.c.name_id)
    )
    query = query.where(entities.c.workspace == workspace, among(entities.c.urn, urns))
    rows = db.execute(query.where(name_facts.c.attribute == fact))
    reported = grouped_pairs((urn, ReportedValue(value, at)) for urn, value, at in rows)
    return {urn: latest_of(values).value for urn, values in reported.items()}
