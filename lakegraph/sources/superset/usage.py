"""Records what a chart or filter asks of its dataset, resolving saved metrics and columns."""

from lakegraph.sources import loose
from lakegraph.sources.superset.content import Dataset, Json

# Superset's alias for the query's time column, which is named elsewhere.
_TIME_ALIAS = "__timestamp"
_ALL_TIME = (None, "", "No filter")


class Usage:
    """The columns and SQL expressions that are used from one dataset.

    Each method takes a value as Superset saved it, of any shape.
    """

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
        self.doubt: str | None = None
        for clause in dataset.row_filters:
            self.sql(clause)

    def sql(self, expression: object) -> None:
        if text := loose.text(expression):
            self.expressions.add(text)
        elif expression is not None and not isinstance(expression, str):
            self.unclear()

    def column(self, value: object) -> None:
        if isinstance(value, dict):
            self._ad_hoc_column(value)
        elif not isinstance(value, str):
            self.unclear()
        elif value in self.dataset.columns:
            self.names.add(value)
            if expression := self.dataset.columns[value]:
                self.sql(expression)
            else:
                self.columns.add(value)
        elif value != _TIME_ALIAS:
            self.doubt = "it names a column that its dataset does not have"

    def metric(self, value: object) -> None:
        if isinstance(value, str):
            self.names.add(value)
            if value in self.dataset.metrics:
                self.sql(self.dataset.metrics[value])
            else:
                self.doubt = "it names a metric that its dataset does not have"
            return
        metric = loose.mapping(value)
        self._label(metric)
        # A metric keeps the leftovers of the editor's other tab, so only its own kind is read.
        if metric.get("expressionType") == "SIMPLE":
            self.column(loose.mapping(metric.get("column")).get("column_name"))
        elif metric.get("expressionType") == "SQL":
            self.sql(metric.get("sqlExpression"))
        else:
            self.unclear()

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
        entry = loose.mapping(value)
        if entry.get("expressionType") == "SQL":
            self.sql(entry.get("sqlExpression"))
        else:
            self._condition(entry.get("subject"), entry.get("operator"), entry.get("comparator"))

    def query_filter(self, value: object) -> None:
        entry = loose.mapping(value)
        self._condition(entry.get("col"), entry.get("op"), entry.get("val"))

    def unclear(self) -> None:
        self.doubt = "one of its settings is not understood"

    def _condition(self, subject: object, operator: object, operand: object) -> None:
        if operator == "TEMPORAL_RANGE" and operand in _ALL_TIME:
            self.idle_time_columns.append(subject)
        elif isinstance(subject, str) and subject in self.dataset.columns:
            self.column(subject)
        else:
            self.either(subject)

    def _ad_hoc_column(self, column: Json) -> None:
        expression = loose.text(column.get("sqlExpression"))
        self._label(column)
        if expression and expression not in self.dataset.columns:
            self.sql(expression)
        else:
            self.column(expression or loose.text(column.get("column_name")))

    def _label(self, entry: Json) -> None:
        self._labels.update(filter(None, [loose.text(entry.get("label"))]))
