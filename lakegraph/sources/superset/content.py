"""The charts, dashboards and datasets of a Superset, in one shape for its API and its export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import EntityKind
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.contract import Problem


class Connection(NamedTuple):
    """What Superset calls a database."""

    name: str
    # The URI is None if the account may not read it.
    uri: str | None
    backend: str | None = None


class Dataset:
    """A table or a query, with the calculated columns and metrics that are saved on it."""

    def __init__(
        self, entry: Json, connection: Connection, row_filters: Sequence[object] = ()
    ) -> None:
        self.connection = connection
        self.row_filters = row_filters
        self.catalog = coerce.text(entry.get("catalog"))
        self.schema = coerce.text(entry.get("schema"))
        self.table = coerce.text(entry.get("table_name")) or ""
        self.sql = coerce.text(entry.get("sql"))
        columns = _by_name(entry.get("columns"), "column_name")
        # The columns by name, with the expression of each that is calculated.
        self.columns = {name: coerce.text(each.get("expression")) for name, each in columns.items()}
        self.time_columns = {name for name, each in columns.items() if each.get("is_dttm")}
        metrics = _by_name(entry.get("metrics"), "metric_name")
        self.metrics = {name: each.get("expression") for name, each in metrics.items()}
        self.main_time_column = coerce.text(entry.get("main_dttm_col"))
        self.always_filters_main_time = bool(entry.get("always_filter_main_dttm"))
        self.currency_column = coerce.text(entry.get("currency_code_column"))


@dataclass(frozen=True)
class Asset:
    """What a chart and a dashboard have in common."""

    # The asset's UUID, or its number if Superset gives no UUID.
    key: str
    # The numeric id that links and other charts use. An export has it only in a file's name.
    number: int | None
    # The asset's JSON from the API or the export, which use the same keys.
    entry: Json
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()


@dataclass(frozen=True, kw_only=True)
class Chart(Asset):
    # A key of `Content.datasets`.
    dataset: str | None


@dataclass(frozen=True, kw_only=True)
class Dashboard(Asset):
    # Each chart's entry in the layout, by chart key. It is empty for a chart that has none.
    charts: Mapping[str, Json]
    metadata: Json | None


@dataclass
class Content:
    """Everything that one sync read from a Superset."""

    charts: dict[str, Chart] = field(default_factory=dict)
    dashboards: dict[str, Dashboard] = field(default_factory=dict)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    # Keys of the charts and datasets that exist, and could not be read this time.
    unread: set[str] = field(default_factory=set)
    # Each chart's key by its number, whether or not the chart could be read.
    chart_keys: dict[int, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def embedded(value: object) -> Json | None:
    """Return an object that Superset may keep as JSON text, or None if it is damaged."""
    if value is None or value == "":
        return {}
    try:
        found = orjson.loads(value) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        return None
    return found if isinstance(found, dict) else None


def number(value: object) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        return int(value)
    return value if type(value) is int and 0 <= value < 2**63 else None


def uuid(value: object) -> str | None:
    return (coerce.first_label(value) or "").lower() or None


def dataset_key(id_: object) -> str | None:
    """Return a dataset's key from its number (in the API) or its UUID (in an export)."""
    found = number(id_)
    return uuid(id_) if found is None else f"dataset/{found}"


def part(kind: EntityKind, key: str) -> str:
    return f"{kind.name.lower()}/{key}"


def placed_charts(position: object) -> list[Json]:
    entries = coerce.mappings(list((embedded(position) or {}).values()))
    return [entry for entry in entries if entry.get("type") == "CHART"]


def _by_name(entries: object, key: str) -> dict[str, Json]:
    return {name: each for each in coerce.mappings(entries) if (name := coerce.text(each.get(key)))}
