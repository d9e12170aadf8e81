"""Finds what a chart reads, from its controls and the queries that were saved with it."""

from collections.abc import Collection, Iterator, Mapping

from lakegraph.sources import loose
from lakegraph.sources.superset import controls
from lakegraph.sources.superset.content import Chart, Dataset, Json, embedded, number
from lakegraph.sources.superset.usage import Usage


def usage_of(chart: Chart, dataset: Dataset) -> Usage:
    usage, kind = Usage(dataset), loose.text(chart.entry.get("viz_type"))
    params, context = (embedded(chart.entry.get(key)) for key in ("params", "query_context"))
    queries = loose.mappings((context or {}).get("queries"))
    if params is None or context is None or not (params or queries):
        usage.doubt = "its settings are missing or damaged"
    params = _active_controls(params or {}, kind)
    is_known = kind in controls.KINDS
    if not is_known and not queries:
        usage.doubt = "its kind of chart is not known, and no query was saved with it"
    # A plugin can give a control's name any meaning, so its saved queries are more reliable.
    readers = controls.CONTROLS if is_known or not queries else {}
    _read(usage, params, readers)
    for query in queries:
        _read(usage, query, controls.QUERY_FIELDS)
        _read(usage, loose.mapping(query.get("extras")), controls.QUERY_FIELDS)
    if loose.mapping(params.get("currency_format")).get("symbol") == "AUTO":
        _read(usage, {"column": dataset.currency_column}, controls.CONTROLS)
    if params.get("include_time") and not params.get("granularity_sqla"):
        usage.unclear()
    unused = {*dataset.columns, *dataset.metrics} - usage.names
    others = (v for k, v in params.items() if k not in readers and not _only_draws(k))
    if any(_may_read(value, unused, sees_sql=not queries) for value in others):
        usage.unclear()
    return usage


def charts_drawn_in(chart: Chart) -> Iterator[int | None]:
    """Yield the ids of the charts that this one shows as annotations, or as a map's layers."""
    params = embedded(chart.entry.get("params")) or {}
    for layer in loose.mappings(params.get("annotation_layers")):
        if layer.get("sourceType") not in (None, "", "NATIVE"):
            value = layer.get("value")
            yield number(loose.mapping(value).get("value", value))
    if chart.entry.get("viz_type") == "deck_multi":
        yield from map(number, loose.flattened([params.get("deck_slices") or []]))


def _active_controls(params: Json, kind: str | None) -> Json:
    if kind not in controls.TABLES:
        return params
    mode = params.get("query_mode")
    is_raw = mode == "raw" or (mode != "aggregate" and params.get("all_columns"))
    idle = controls.AGGREGATE_ONLY if is_raw else controls.RAW_ONLY
    return {key: value for key, value in params.items() if key not in idle}


def _read(usage: Usage, entry: Json, readers: Mapping[str, controls.Reader]) -> None:
    for key, reader in readers.items():
        for value in loose.flattened([entry.get(key)]):
            if value not in (None, "", {}):
                reader(usage, value)


def _only_draws(key: object) -> bool:
    return isinstance(key, str) and controls.DRAWING.search(key) is not None


def _may_read(control: object, names: Collection[str], *, sees_sql: bool) -> bool:
    """Check whether an unknown control holds one of the names, or a SQL expression."""
    waiting = [control]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            if sees_sql and value.get("sqlExpression"):
                return True
            waiting.extend(value.values())
        elif isinstance(value, list):
            waiting.extend(value)
        elif isinstance(value, str) and value in names:
            return True
    return False
