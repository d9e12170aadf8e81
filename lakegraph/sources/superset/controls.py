"""Lists the controls of Superset's built-in charts that name a column or a metric."""

import re
from collections.abc import Callable
from contextlib import suppress

import orjson

from lakegraph.sources import loose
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


def _sorted_column(usage: Usage, value: object) -> None:
    """Read a sort key: a column and a direction, which a chart saves as JSON text."""
    if isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(value)
    usage.ordering(value[0] if isinstance(value, list) and value else None)


def _place(usage: Usage, value: object) -> None:
    place = loose.mapping(value)
    keys = {"latlong": "lonCol latCol", "delimited": "lonlatCol", "geohash": "geohashCol"}
    for key in keys.get(str(place.get("type")), "unknown").split():
        usage.column(place.get(key))


def _size(usage: Usage, value: object) -> None:
    if loose.mapping(value).get("type") == "metric":
        usage.metric(loose.mapping(value).get("value"))


def _radius(usage: Usage, value: object) -> None:
    if value != "Auto":
        usage.column(value)


def _tooltip(usage: Usage, value: object) -> None:
    item = loose.mapping(value)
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
