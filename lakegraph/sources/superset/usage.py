"""Records which of a dataset's columns and expressions a chart or a dashboard's filter uses."""

from collections.abc import Iterator, Mapping

from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.superset.content import Content, Dashboard, Dataset, dataset_key

# Superset's alias for the query's time column, which is named elsewhere.
_TIME_ALIAS = "__timestamp"
_ALL_TIME = (None, "", "No filter")

_ON_A_COLUMN = ("filter_select", "filter_range")
_ON_TIME = "filter_time"
_READING_NOTHING = ("filter_timegrain",)


class Usage:
    """The columns and SQL used from one dataset. Its methods take saved values of any shape."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        # The columns used from the table, or from the query's result.
        self.columns: set[str] = set()
        self.expressions: set[str] = set()
        # Time columns with no range, which are read only where a dashboard sets one.
        self.idle_time_columns: list[object] = []
        # The names of the dataset's columns and metrics that were referred to.
        self.names: set[str] = set()
        self._labels: set[str] = set()
        # Why more columns may be read than are listed.
        self.uncertainty: str | None = None
        for clause in dataset.row_filters:
            self.sql(clause)

    def sql(self, expression: object) -> None:
        if text := coerce.text(expression):
            self.expressions.add(text)
        elif expression is not None and not isinstance(expression, str):
            self.mark_unclear()

    def column(self, value: object) -> None:
        if isinstance(value, dict):
            self._ad_hoc_column(value)
        elif not isinstance(value, str):
            self.mark_unclear()
        elif value in self.dataset.columns:
            self.names.add(value)
            if expression := self.dataset.columns[value]:
                self.sql(expression)
            else:
                self.columns.add(value)
        elif value != _TIME_ALIAS:
            self.uncertainty = "it names a column that its dataset does not have"

    def metric(self, value: object) -> None:
        if isinstance(value, str):
            self.names.add(value)
            if value in self.dataset.metrics:
                self.sql(self.dataset.metrics[value])
            else:
                self.uncertainty = "it names a metric that its dataset does not have"
            return
        metric = coerce.mapping(value)
        self._label(metric)
        # A metric keeps the leftovers of the editor's other tab, so only its own kind is read.
        if metric.get("expressionType") == "SIMPLE":
            self.column(coerce.mapping(metric.get("column")).get("column_name"))
        elif metric.get("expressionType") == "SQL":
            self.sql(metric.get("sqlExpression"))
        else:
            self.mark_unclear()

    def either(self, value: object) -> None:
        """Record a value that may be a metric or a column. Superset tries the metric first."""
        if isinstance(value, dict):
            is_metric = "column" in value or value.get("expressionType") == "SIMPLE"
        else:
            is_metric = isinstance(value, str) and value in self.dataset.metrics
        (self.metric if is_metric else self.column)(value)

    def ordering(self, value: object) -> None:
        """Record a sort key. It may be the label of a selected item, so record selections first."""
        labels = self._labels - {*self.dataset.columns, *self.dataset.metrics}
        if not (isinstance(value, str) and value in labels):
            self.either(value)

    def time_column(self, value: object) -> None:
        dataset = self.dataset
        is_replaced = isinstance(value, str) and value not in dataset.time_columns
        if not (is_replaced and dataset.main_time_column):
            self.column(value)
        if dataset.main_time_column and (is_replaced or dataset.always_filters_main_time):
            self.column(dataset.main_time_column)

    def ad_hoc_filter(self, value: object) -> None:
        entry = coerce.mapping(value)
        if entry.get("expressionType") == "SQL":
            self.sql(entry.get("sqlExpression"))
        else:
            self._condition(entry.get("subject"), entry.get("operator"), entry.get("comparator"))

    def query_filter(self, value: object) -> None:
        entry = coerce.mapping(value)
        self._condition(entry.get("col"), entry.get("op"), entry.get("val"))

    def mark_unclear(self) -> None:
        self.uncertainty = "one of its settings is not understood"

    def _condition(self, subject: object, operator: object, operand: object) -> None:
        if operator == "TEMPORAL_RANGE" and operand in _ALL_TIME:
            self.idle_time_columns.append(subject)
        elif isinstance(subject, str) and subject in self.dataset.columns:
            self.column(subject)
        else:
            self.either(subject)

    def _ad_hoc_column(self, column: Json) -> None:
        expression = coerce.text(column.get("sqlExpression"))
        self._label(column)
        if expression and expression not in self.dataset.columns:
            self.sql(expression)
        else:
            self.column(expression or coerce.text(column.get("column_name")))

    def _label(self, entry: Json) -> None:
        self._labels.update(filter(None, [coerce.text(entry.get("label"))]))


def datasets_targeted(dashboard: Dashboard) -> set[str]:
    return {key for each in _filters(dashboard) for key, _ in _targets(each) if key}


def datasets_used(content: Content) -> set[str]:
    of_charts = {chart.dataset for chart in content.charts.values() if chart.dataset}
    return of_charts.union(*map(datasets_targeted, content.dashboards.values()))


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
            usage_of(chart.dataset).mark_unclear()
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
                usage_of(chart.dataset).mark_unclear()
            for name in columns:
                usage_of(chart.dataset).column(name)
    return list(usages.values())


def _filters(dashboard: Dashboard) -> list[Json]:
    metadata = dashboard.metadata or {}
    return [
        entry
        for key in ("native_filter_configuration", "chart_customization_config")
        for entry in coerce.mappings(metadata.get(key))
        if not str(entry.get("type")).endswith("DIVIDER")
        and entry.get("filterType") not in _READING_NOTHING
    ]


def _targets(entry: Json) -> Iterator[tuple[str | None, str | None]]:
    """Yield each target of a filter as a dataset's key and a column."""
    for target in coerce.mappings(entry.get("targets")):
        key = dataset_key(target.get("datasetUuid") or target.get("datasetId"))
        yield key, coerce.text(coerce.mapping(target.get("column")).get("name"))


def _read_choices(usage: Usage, entry: Json, column: str | None) -> None:
    """Record what is read by the query for the values that a filter offers."""
    if column:
        usage.column(column)
    if not column or entry.get("filterType") not in _ON_A_COLUMN:
        usage.mark_unclear()
    for condition in coerce.mappings(entry.get("adhoc_filters")):
        usage.ad_hoc_filter(condition)
    if entry.get("granularity_sqla"):
        usage.time_column(entry["granularity_sqla"])
    for holder in (entry, coerce.mapping(entry.get("controlValues"))):
        if holder.get("sortMetric"):
            usage.metric(holder["sortMetric"])


def _is_in_scope(entry: Json, place: Json) -> bool:
    scope = coerce.mapping(entry.get("scope"))
    chart = coerce.mapping(place.get("meta")).get("chartId")
    if chart is not None and chart in coerce.flattened([scope.get("excluded")]):
        return False
    within = ["ROOT_ID", *coerce.flattened([place.get("parents", [])])]
    return any(root in within for root in coerce.flattened([scope.get("rootPath", "ROOT_ID")]))
