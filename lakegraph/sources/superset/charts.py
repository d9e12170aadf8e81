"""Finds what a chart reads, from its controls and the queries that were saved with it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress

import orjson

from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.superset.content import Chart, Dataset, embedded, number
from lakegraph.sources.superset.usage import Usage

Reader = Callable[[Usage, object], None]

TABLES = ("table", "ag-grid-table", "handlebars")
KINDS = frozenset(
    """area bar big_number big_number_total box_plot bubble bubble_v2 bullet cal_heatmap chord
    compare country_map deck_arc deck_contour deck_geojson deck_grid deck_heatmap deck_hex
    deck_multi deck_path deck_polygon deck_scatter deck_screengrid dist_bar echarts_area
    echarts_timeseries echarts_timeseries_bar echarts_timeseries_line echarts_timeseries_scatter
    echarts_timeseries_smooth echarts_timeseries_step funnel gantt_chart gauge_chart graph_chart
    heatmap heatmap_v2 histogram histogram_v2 horizon line mapbox mixed_timeseries paired_ttest
    para partition pie pivot_table_v2 pop_kpi radar rose sankey sankey_v2 sunburst_v2 time_pivot
    time_table tree_chart treemap_v2 waterfall word_cloud world_map""".split()  # noqa: SIM905
).union(TABLES)
# A table chart keeps the saved controls of the query mode that it is not in.
RAW_ONLY = ("all_columns", "order_by_cols")
AGGREGATE_ONLY = ("groupby", "metrics", "percent_metrics", "timeseries_limit_metric")
# These controls only say how a result is drawn, though their text can equal a column's name.
DRAWING = re.compile(
    r"title|label$|_type$|[fF]ormat|subheader|_sort|^sort_[xy]_axis|^viz_type$|^queryFields$"
    r"|^column_config$|^label_colors$|^temporal_columns_lookup$|^url_params$|^annotation_layers$"
)


def usage_of(chart: Chart, dataset: Dataset) -> Usage:
    usage, kind = Usage(dataset), coerce.text(chart.entry.get("viz_type"))
    params, context = (embedded(chart.entry.get(key)) for key in ("params", "query_context"))
    queries = coerce.mappings((context or {}).get("queries"))
    if params is None or context is None or not (params or queries):
        usage.uncertainty = "its settings are missing or damaged"
    params = _active_controls(params or {}, kind)
    is_known = kind in KINDS
    if not is_known and not queries:
        usage.uncertainty = "its kind of chart is not known, and no query was saved with it"
    # A plugin can give a control's name any meaning, so its saved queries are more reliable.
    readers = CONTROLS if is_known or not queries else {}
    _read(usage, params, readers)
    for query in queries:
        _read(usage, query, QUERY_FIELDS)
        _read(usage, coerce.mapping(query.get("extras")), QUERY_FIELDS)
    if coerce.mapping(params.get("currency_format")).get("symbol") == "AUTO":
        _read(usage, {"column": dataset.currency_column}, CONTROLS)
    if params.get("include_time") and not params.get("granularity_sqla"):
        usage.mark_unclear()
    unused = {*dataset.columns, *dataset.metrics} - usage.names
    others = (v for k, v in params.items() if k not in readers and not _only_draws(k))
    if any(_may_read(value, unused, sees_sql=not queries) for value in others):
        usage.mark_unclear()
    return usage


def charts_drawn_in(chart: Chart) -> Iterator[int | None]:
    """Yield the ids of the charts that this one shows as annotations, or as a map's layers."""
    params = embedded(chart.entry.get("params")) or {}
    for layer in coerce.mappings(params.get("annotation_layers")):
        if layer.get("sourceType") not in (None, "", "NATIVE"):
            value = layer.get("value")
            yield number(coerce.mapping(value).get("value", value))
    if chart.entry.get("viz_type") == "deck_multi":
        yield from map(number, coerce.flattened([params.get("deck_slices") or []]))


def _active_controls(params: Json, kind: str | None) -> Json:
    if kind not in TABLES:
        return params
    mode = params.get("query_mode")
    is_raw = mode == "raw" or (mode != "aggregate" and params.get("all_columns"))
    idle = AGGREGATE_ONLY if is_raw else RAW_ONLY
    return {key: value for key, value in params.items() if key not in idle}


def _read(usage: Usage, entry: Json, readers: Mapping[str, Reader]) -> None:
    for key, reader in readers.items():
        for value in coerce.flattened([entry.get(key)]):
            if value not in (None, "", {}):
                reader(usage, value)


def _only_draws(key: object) -> bool:
    return isinstance(key, str) and DRAWING.search(key) is not None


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


def _sorted_column(usage: Usage, value: object) -> None:
    """Read a sort key: a column and a direction, which a chart saves as JSON text."""
    if isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(value)
    usage.ordering(value[0] if isinstance(value, list) and value else None)


def _place(usage: Usage, value: object) -> None:
    place = coerce.mapping(value)
    keys = {"latlong": "lonCol latCol", "delimited": "lonlatCol", "geohash": "geohashCol"}
    for key in keys.get(str(place.get("type")), "unknown").split():
        usage.column(place.get(key))


def _size(usage: Usage, value: object) -> None:
    if coerce.mapping(value).get("type") == "metric":
        usage.metric(coerce.mapping(value).get("value"))


def _radius(usage: Usage, value: object) -> None:
    if value != "Auto":
        usage.column(value)


def _tooltip(usage: Usage, value: object) -> None:
    item = coerce.mapping(value)
    usage.either(item.get("metric_name") or item.get("column_name") or value)


def _each(reader: Reader, keys: str) -> dict[str, Reader]:
    return dict.fromkeys(keys.split(), reader)


# Orderings are last, since they can refer to the labels of the others.
CONTROLS: dict[str, Reader] = {
    **_each(
        Usage.column,
        """all_columns all_columns_x all_columns_y column columns dimension end_time entity geojson
        groupby groupby_b groupbyColumns groupbyRows id js_columns line_column mapbox_label name
        parent series series_columns source source_category start_time target target_category
        tooltip_columns x_axis y_axis""",
    ),
    **_each(
        Usage.metric,
        """metric metric_2 metrics metrics_b percent_metrics secondary_metric size tooltip_metrics
        x y""",
    ),
    **_each(Usage.time_column, "granularity granularity_sqla"),
    **_each(Usage.ad_hoc_filter, "adhoc_filters adhoc_filters_b"),
    **_each(Usage.query_filter, "filters"),
    **_each(Usage.sql, "having where"),
    **_each(_place, "end_spatial spatial start_spatial"),
    **_each(_size, "point_radius_fixed"),
    **_each(_radius, "point_radius"),
    **_each(_tooltip, "tooltip_contents"),
    **_each(
        Usage.ordering,
        "orderby series_limit_metric timeseries_limit_metric timeseries_limit_metric_b",
    ),
    **_each(_sorted_column, "order_by_cols"),
}
# Readers for the fields of each query in a chart's `query_context`.
QUERY_FIELDS: dict[str, Reader] = {
    **_each(Usage.column, "columns groupby series_columns"),
    **_each(Usage.metric, "metrics"),
    **_each(Usage.time_column, "granularity granularity_sqla"),
    **_each(Usage.query_filter, "filters"),
    **_each(Usage.sql, "having where"),
    **_each(Usage.ordering, "series_limit_metric timeseries_limit_metric"),
    **_each(_sorted_column, "orderby"),
}
