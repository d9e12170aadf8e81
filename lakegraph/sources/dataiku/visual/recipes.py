"""Traces each type of visual recipe whose payload says where its columns go."""

from collections.abc import Callable, Sequence
from typing import Any

from lakegraph.sources import loose
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.dataiku.visual.combining import join, stack
from lakegraph.sources.dataiku.visual.prepare import prepare
from lakegraph.sources.dataiku.visual.rows import Rows, Untraceable, column_names
from lakegraph.sources.pipelines import Pipeline
from lakegraph.sources.records import Transfer

# For each aggregate's flag, the suffix of the column that it creates.
_AGGREGATES = {
    **{flag: flag for flag in ("min", "max", "sum", "avg", "count", "stddev", "concat")},
    **{flag: flag for flag in ("median", "mode", "first", "last")},
    "countDistinct": "distinct",
}
_RANKS = {"rowNumber": "_row_number", "rank": "_rank", "denseRank": "_dense_rank"}


def _filter(rows: Rows, payload: dict[str, Any]) -> None:
    if not payload.keys() & {"enabled", "uiData"}:
        raise Untraceable
    rows.filter(payload)


def _split(rows: Rows, payload: dict[str, Any]) -> None:
    rows.prepare(payload)
    match payload.get("mode"):
        case "VALUES" | "RANGE":
            rows.restrict([payload.get("column")])
        case "RANDOM_COLUMNS":
            rows.restrict(column_names(payload.get("randomColumns")))
        case "CENTILE":
            rows.restrict(column_names(payload.get("centileOrders")))
        case "FILTERS":
            for each in loose.mappings(payload.get("filterSplits")):
                rows.filter(loose.mapping(each.get("filter")) | {"enabled": True})
        case mode if mode != "RANDOM":
            raise Untraceable


def _order(rows: Rows, payload: dict[str, Any]) -> None:
    rows.prepare(payload)
    rows.restrict([*column_names(payload.get("orders")), *column_names(payload.get("keys"))])
    for flag, name in _RANKS.items():
        if payload.get(flag):
            rows.derive(name)
    rows.finish(payload)


def _distinct(rows: Rows, payload: dict[str, Any]) -> None:
    rows.prepare(payload)
    keys = [] if payload.get("selectAllColumns") else list(column_names(payload.get("keys")))
    rows.restrict(keys or rows.ports)
    if payload.get("globalCount"):
        rows.derive("count")
    rows.finish(payload)


def _group(rows: Rows, payload: dict[str, Any]) -> None:
    rows.prepare(payload)
    rows.restrict(keys := list(column_names(payload.get("keys"))))
    made = [(key, [rows.port(key)]) for key in keys]
    for value in loose.mappings(payload.get("values")):
        if value.get("customExpr"):
            rows.obscure()
        if (value.get("first") or value.get("last")) and value.get("orderColumn"):
            rows.restrict([value["orderColumn"]])
        column = value.get("column")
        endings = (ending for flag, ending in _AGGREGATES.items() if value.get(flag))
        made += ((f"{column}_{ending}", [rows.port(column)]) for ending in endings)
    if payload.get("globalCount"):
        made.append(("count", []))
    rows.ports = {}
    for name, origins in made:
        rows.derive(name, *origins)
    rows.finish(payload)


_OF_ONE_INPUT: dict[str, Callable[[Rows, dict[str, Any]], None]] = {
    "sampling": _filter,
    "split": _split,
    "sort": _order,
    "topn": _order,
    "distinct": _distinct,
    "grouping": _group,
    "shaker": prepare,
}
_OF_SEVERAL = {"join": join, "vstack": stack}
# The types that have a payload. A sync recipe has none: it copies columns by name.
VISUAL_TYPES = frozenset({*_OF_ONE_INPUT, *_OF_SEVERAL})


def visual_lineage(
    type_: str,
    params: dict[str, Any],
    payload: dict[str, Any],
    inputs: Sequence[Node],
    outputs: Sequence[Node],
) -> list[Transfer]:
    """Return a visual recipe's column lineage, or an empty list if it is unknown."""
    if type_ != "sync" and not payload:
        return []
    pipeline = Pipeline()
    try:
        if type_ in _OF_SEVERAL:
            rows = _OF_SEVERAL[type_](pipeline, inputs, payload)
        elif len(inputs) == 1:
            rows = Rows.of(pipeline, inputs[0])
            if type_ != "sync":
                _OF_ONE_INPUT[type_](rows, payload)
        else:
            return []
        _sample(rows, loose.mapping(params.get("selection")))
        for output in outputs:
            rows.write(output)
    except Untraceable:
        return []
    return pipeline.traced().transfers


def _sample(rows: Rows, selection: dict[str, Any]) -> None:
    """Apply a recipe's sampling. All methods but full, head, tail and random use a column."""
    method = str(selection.get("samplingMethod", "FULL"))
    if not method.startswith(("FULL", "HEAD", "TAIL", "RANDOM")):
        rows.restrict([selection.get("column")])
    if loose.mapping(selection.get("ordering")).get("enabled"):
        rows.obscure()
    rows.filter(selection.get("filter"))
