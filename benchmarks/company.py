"""A seeded company's data platform of any size: its tables, jobs, dbt models and SQL scripts.

Half of its datasets are Delta tables in a lake, and half are PostgreSQL tables that are known only
from OpenLineage. Half are raw, and a job builds each of the others from two of the layer before.
Columns share words with tables, as real ones do.
"""

import os
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Any
from uuid import UUID

# Another seed gives other names, lineage and requests.
SEED = int(os.environ.get("BENCH_SEED", "0"))
LAKE, LAKE_LOCATION = "lake", "s3://company/warehouse"
DATABASE, DATABASE_NAMESPACE = "shop", "postgres://db.example.com:5432"
PRODUCER = "https://example.com/benchmark"
BEGAN_AT = datetime(2026, 1, 1, tzinfo=UTC)
LAYERS = ("raw", "staging", "clean", "core", "marts", "reports")
COLUMNS, MAPPED_COLUMNS = 30, 20
TABLES_PER_SCHEMA = 50
BUSY_JOB = "refresh_every_minute"

_words = str.split
SUBJECTS = _words("""
    order customer payment product invoice account user session event shipment store supplier
    campaign refund contract employee ticket device region visit price stock basket coupon
    review vendor warehouse carrier route parcel claim policy loan deposit transfer card
    merchant ledger budget forecast lead quote partner channel banner click search page video
    lesson course survey answer badge reward voucher tax currency rate fee plan seat licence
    asset meter sensor alert incident outage release build team shift payroll expense travel
    hotel flight vehicle driver trip fuel repair part batch recipe menu table booking guest
""")
ASPECTS = _words("""
    id name date status amount type code count total key source created updated score level
    group number reason country city note version flag weight
""")
SUFFIXES = _words("""
    daily hourly history summary detail snapshot latest archive weekly monthly facts lookup
""")
PERSONAL_COLUMNS = ("email", "phone", "ssn")
_TYPES = {"id": "long", "date": "date", "amount": "double", "count": "long", "flag": "boolean"}
# A word's frequency falls with its rank.
_SUBJECT_WEIGHTS = list(accumulate(1 / (rank + 5) for rank in range(len(SUBJECTS))))


@dataclass(eq=False)
class Table:
    is_in_lake: bool
    layer: int
    schema: str
    name: str
    columns: list[str] = field(default_factory=list)
    inputs: list["Table"] = field(default_factory=list)
    # The input that each mapped column is copied from.
    origins: dict[str, "Table"] = field(default_factory=dict)

    @property
    def path(self) -> list[str]:
        return [LAKE if self.is_in_lake else DATABASE, self.schema, self.name]

    @property
    def job(self) -> str:
        return f"build_{self.schema}_{self.name}"

    def reported(self) -> dict[str, Any]:
        """Return its name as an OpenLineage producer gives it."""
        if self.is_in_lake:
            bucket, _, folder = LAKE_LOCATION.rpartition("/")
            return {"namespace": bucket, "name": f"{folder}/{self.schema}/{self.name}"}
        return {"namespace": DATABASE_NAMESPACE, "name": ".".join(self.path)}

    def schema_facet(self) -> dict[str, Any]:
        return {"schema": {"fields": [{"name": c, "type": type_of(c)} for c in self.columns]}}


def type_of(column: str) -> str:
    return _TYPES.get(column.rpartition("_")[2], "string")


class Company:
    def __init__(self, size: int, seed: int = SEED) -> None:
        self.size, self.seed = size, seed
        self._chance = random.Random(seed)
        self._names: set[str] = set()
        self.layers: list[list[Table]] = []
        for layer in range(len(LAYERS)):
            count = size // 2 if layer == 0 else size // 2 // (len(LAYERS) - 1)
            self.layers.append([self._table(layer, number) for number in range(count)])
        self.tables = [table for layer in self.layers for table in layer]
        self.lake_tables = [table for table in self.tables if table.is_in_lake]
        self.built_tables = [table for table in self.tables if table.inputs]

    def events(self) -> Iterator[dict[str, Any]]:
        """Yield the events that describe it all, and then the runs of one busy job."""
        for table in self.layers[0]:
            if not table.is_in_lake:
                dataset = table.reported() | {"facets": table.schema_facet()}
                yield {"eventTime": BEGAN_AT.isoformat(), "producer": PRODUCER, "dataset": dataset}
        for number, table in enumerate(self.built_tables):
            yield run_event(table, BEGAN_AT + timedelta(seconds=number))
        busy = self.built_tables[0]
        for number in range(self.size * 5 // 2):
            at = BEGAN_AT + timedelta(minutes=number)
            yield run_event(busy, at, job=BUSY_JOB, has_columns=False)

    def _table(self, layer: int, number: int) -> Table:
        chance = self._chance
        name = ""
        while not name or name in self._names:
            words = chance.choices(SUBJECTS, cum_weights=_SUBJECT_WEIGHTS, k=2)
            name = "_".join([*words, chance.choice(SUFFIXES)])
        self._names.add(name)
        schema = f"{LAYERS[layer]}_{number // (2 * TABLES_PER_SCHEMA)}"
        table = Table(number % 2 == 0, layer, schema, name)
        if layer:
            table.inputs = chance.sample(self.layers[layer - 1], 2)
            for origin in table.inputs:
                unused = [column for column in origin.columns if column not in table.origins]
                table.origins |= dict.fromkeys(chance.sample(unused, MAPPED_COLUMNS // 2), origin)
        columns = dict.fromkeys(table.origins)
        if chance.random() < 0.15:
            columns[f"{words[0]}_{chance.choice(PERSONAL_COLUMNS)}"] = None
        while len(columns) < COLUMNS:
            others = chance.choices(SUBJECTS, cum_weights=_SUBJECT_WEIGHTS, k=2)
            columns[f"{chance.choice(words + others)}_{chance.choice(ASPECTS)}"] = None
        table.columns = list(columns)
        return table


def run_event(
    table: Table, at: datetime, *, job: str | None = None, has_columns: bool = True
) -> dict[str, Any]:
    """Return the event of a completed run that builds the table."""
    job = job or table.job
    mapped = {
        column: {"inputFields": [origin.reported() | {"field": column}]}
        for column, origin in table.origins.items()
    }
    facets = table.schema_facet() | {"columnLineage": {"fields": mapped}} if has_columns else {}
    return {
        "eventType": "COMPLETE",
        "eventTime": at.isoformat(),
        "producer": PRODUCER,
        "run": {"runId": _run_id(job, at)},
        "job": {"namespace": "spark", "name": job},
        "inputs": [origin.reported() for origin in table.inputs],
        "outputs": [table.reported() | {"facets": facets}],
    }


def _run_id(job: str, at: datetime) -> str:
    """Return a UUID of version 7, which begins with its time."""
    noise = random.Random(f"{job} {at}").getrandbits(62)
    return str(UUID(int=int(at.timestamp() * 1000) << 80 | 7 << 76 | 2 << 62 | noise))
