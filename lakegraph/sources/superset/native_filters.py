"""Finds what a dashboard's filters read: their own datasets, and those of the filtered charts."""

from collections.abc import Iterator, Mapping

from lakegraph.sources import loose
from lakegraph.sources.superset.content import Dashboard, Dataset, Json, dataset_key
from lakegraph.sources.superset.usage import Usage

_ON_A_COLUMN = ("filter_select", "filter_range")
_ON_TIME = "filter_time"
_READING_NOTHING = ("filter_timegrain",)


def datasets_targeted(dashboard: Dashboard) -> set[str]:
    return {key for each in _filters(dashboard) for key, _ in _targets(each) if key}


def filter_usages(
    dashboard: Dashboard, datasets: Mapping[str, Dataset], charts: Mapping[str, Usage]
) -> list[Usage]:
    """Return a usage for each dataset that a filter reads. `charts` has each chart's, by key."""
    usages: dict[Dataset, Usage] = {}

    def usage_of(dataset: Dataset) -> Usage:
        return usages.get(dataset) or usages.setdefault(dataset, Usage(dataset))

    shown = [(charts[key], place) for key, place in dashboard.charts.items() if key in charts]
    if dashboard.metadata is None:
        for chart, _ in shown:
            usage_of(chart.dataset).unclear()
    for entry in _filters(dashboard):
        kind, targets = entry.get("filterType"), list(_targets(entry))
        for key, column in targets:
            if key and key in datasets:
                _read_choices(usage_of(datasets[key]), entry, column)
        for chart, place in shown:
            if not _is_in_scope(entry, place):
                continue
            if kind == _ON_TIME:
                columns = chart.idle_time_columns
            elif kind in _ON_A_COLUMN:
                # A chart takes a filter if its own dataset has a column of that name.
                columns = [name for _, name in targets if name in chart.dataset.columns]
            else:
                columns = []
                usage_of(chart.dataset).unclear()
            for name in columns:
                usage_of(chart.dataset).column(name)
    return list(usages.values())


def _filters(dashboard: Dashboard) -> list[Json]:
    metadata = dashboard.metadata or {}
    return [
        entry
        for key in ("native_filter_configuration", "chart_customization_config")
        for entry in loose.mappings(metadata.get(key))
        if not str(entry.get("type")).endswith("DIVIDER")
        and entry.get("filterType") not in _READING_NOTHING
    ]


def _targets(entry: Json) -> Iterator[tuple[str | None, str | None]]:
    """Yield each target of a filter as a dataset's key and a column."""
    for target in loose.mappings(entry.get("targets")):
        key = dataset_key(target.get("datasetUuid") or target.get("datasetId"))
        yield key, loose.text(loose.mapping(target.get("column")).get("name"))


def _read_choices(usage: Usage, entry: Json, column: str | None) -> None:
    """Record what is read by the query for the values that a filter offers."""
    if column:
        usage.column(column)
    if not column or entry.get("filterType") not in _ON_A_COLUMN:
        usage.unclear()
    for condition in loose.mappings(entry.get("adhoc_filters")):
        usage.ad_hoc_filter(condition)
    if entry.get("granularity_sqla"):
        usage.time_column(entry["granularity_sqla"])
    for holder in (entry, loose.mapping(entry.get("controlValues"))):
        if holder.get("sortMetric"):
            usage.metric(holder["sortMetric"])


def _is_in_scope(entry: Json, place: Json) -> bool:
    scope = loose.mapping(entry.get("scope"))
    chart = loose.mapping(place.get("meta")).get("chartId")
    if chart is not None and chart in loose.flattened([scope.get("excluded")]):
        return False
    within = ["ROOT_ID", *loose.flattened([place.get("parents", [])])]
    return any(root in within for root in loose.flattened([scope.get("rootPath", "ROOT_ID")]))
