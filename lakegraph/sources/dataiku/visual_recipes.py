"""Traces each type of visual recipe whose payload says where its columns go."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import orjson

from lakegraph.model.batches import grouped
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.dataiku.documents import Recipe
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.dataiku.rows import Rows, Untraceable, column_names, items, prepare
from lakegraph.sources.pipelines import Pipeline, Port
from lakegraph.sources.records import Transfer

# For each aggregate's flag, the suffix of the column that it creates.
_AGGREGATES = {
    **{flag: flag for flag in ("min", "max", "sum", "avg", "count", "stddev", "concat")},
    **{flag: flag for flag in ("median", "mode", "first", "last")},
    "countDistinct": "distinct",
}
_RANKS = {"rowNumber": "_row_number", "rank": "_rank", "denseRank": "_dense_rank"}

T = TypeVar("T")
_AUTOMATIC = ("ALL", "AUTO_NON_CONFLICTING")


def _filter(rows: Rows, payload: Json) -> None:
    if not payload.keys() & {"enabled", "uiData"}:
        raise Untraceable
    rows.filter(payload)


def _split(rows: Rows, payload: Json) -> None:
    rows.prepare(payload)
    match payload.get("mode"):
        case "VALUES" | "RANGE":
            rows.restrict([payload.get("column")])
        case "RANDOM_COLUMNS":
            rows.restrict(column_names(payload.get("randomColumns")))
        case "CENTILE":
            rows.restrict(column_names(payload.get("centileOrders")))
        case "FILTERS":
            for each in coerce.mappings(payload.get("filterSplits")):
                rows.filter(coerce.mapping(each.get("filter")) | {"enabled": True})
        case mode if mode != "RANDOM":
            raise Untraceable


def _order(rows: Rows, payload: Json) -> None:
    rows.prepare(payload)
    rows.restrict([*column_names(payload.get("orders")), *column_names(payload.get("keys"))])
    for flag, name in _RANKS.items():
        if payload.get(flag):
            rows.derive(name)
    rows.finish(payload)


def _distinct(rows: Rows, payload: Json) -> None:
    rows.prepare(payload)
    keys = [] if payload.get("selectAllColumns") else list(column_names(payload.get("keys")))
    rows.restrict(keys or rows.ports)
    if payload.get("globalCount"):
        rows.derive("count")
    rows.finish(payload)


def _group(rows: Rows, payload: Json) -> None:
    rows.prepare(payload)
    rows.restrict(keys := list(column_names(payload.get("keys"))))
    made = [(key, [rows.port(key)]) for key in keys]
    for value in coerce.mappings(payload.get("values")):
        if value.get("customExpr"):
            rows.mark_opaque()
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


_OF_ONE_INPUT: dict[str, Callable[[Rows, Json], None]] = {
    "sampling": _filter,
    "split": _split,
    "sort": _order,
    "topn": _order,
    "distinct": _distinct,
    "grouping": _group,
    "shaker": prepare,
}


def join(pipeline: Pipeline, inputs: Sequence[Node], payload: Json) -> Rows:
    sides = _sides(pipeline, inputs, payload)
    rows = Rows(pipeline, *(side for side, _ in sides))
    for each in coerce.mappings(payload.get("joins")):
        is_by_columns = each.get("conditionsMode", "AND") in ("AND", "OR")
        if not is_by_columns or each.get("type") == "ADVANCED":
            rows.mark_opaque()
        elif each.get("type") != "CROSS":
            for condition in coerce.mappings(each.get("on")):
                for column in (coerce.mapping(condition.get(k)) for k in ("column1", "column2")):
                    _at(sides, column.get("table"))[0].restrict([column.get("name")])
        if coerce.mapping(each.get("rightLimit")).get("enabled"):
            rows.mark_opaque()
    _select(rows, sides, payload)
    rows.compute(payload.get("computedColumns"))
    rows.finish(payload)
    return rows


def stack(pipeline: Pipeline, inputs: Sequence[Node], payload: Json) -> Rows:
    sides = _sides(pipeline, inputs, payload)
    rows = Rows(pipeline, *(side for side, _ in sides))
    mode, names = payload.get("mode"), items(payload.get("selectedColumns"))
    if mode == "REMAP":
        origins = [
            (name, side.port(match))
            for side, settings in sides
            for name, match in zip(names, items(settings.get("columnsMatch")), strict=False)
            if match and isinstance(name, str)
        ]
    elif mode in ("UNION", "INTERSECT", "FROM_DATASET", "CUSTOM"):
        origins = [each for side, _ in sides for each in side.ports.items()]
    else:
        raise Untraceable
    for name, pairs in grouped(origins, lambda pair: pair[0]).items():
        rows.derive(name, *(port for _, port in pairs))
    if payload.get("addOriginColumn"):
        rows.derive(payload.get("originColumnName"))
    rows.finish(payload)
    return rows


_OF_SEVERAL = {"join": join, "vstack": stack}
# The types that have a payload. A sync recipe has none: it copies columns by name.
VISUAL_TYPES = frozenset({*_OF_ONE_INPUT, *_OF_SEVERAL})


def visual_lineage(recipe: Recipe, inputs: list[Node], outputs: list[Node]) -> list[Transfer]:
    """Return a visual recipe's column lineage, or an empty list if it is unknown."""
    type_, pipeline = recipe.document.type, Pipeline()
    payload = coerce.mapping(orjson.loads(recipe.payload or "{}")) if type_ in VISUAL_TYPES else {}
    if type_ != "sync" and not payload:
        return []
    try:
        if type_ in _OF_SEVERAL:
            rows = _OF_SEVERAL[type_](pipeline, inputs, payload)
        elif len(inputs) == 1:
            rows = Rows.of(pipeline, inputs[0])
            if type_ != "sync":
                _OF_ONE_INPUT[type_](rows, payload)
        else:
            return []
        _sample(rows, coerce.mapping(recipe.document.params.get("selection")))
        for output in outputs:
            rows.write(output)
    except Untraceable:
        return []
    return pipeline.traced().transfers


def _sample(rows: Rows, selection: Json) -> None:
    """Apply a recipe's sampling. All methods but full, head, tail and random use a column."""
    method = str(selection.get("samplingMethod", "FULL"))
    if not method.startswith(("FULL", "HEAD", "TAIL", "RANDOM")):
        rows.restrict([selection.get("column")])
    if coerce.mapping(selection.get("ordering")).get("enabled"):
        rows.mark_opaque()
    rows.filter(selection.get("filter"))


def _select(rows: Rows, sides: Sequence[tuple[Rows, Json]], payload: Json) -> None:
    chosen = coerce.mappings(payload.get("selectedColumns"))
    candidates: list[tuple[str, Port, bool]] = []
    for position, (side, settings) in enumerate(sides):
        mode = settings.get("outputColumnsSelectionMode")
        if mode in _AUTOMATIC or (not mode and settings.get("autoSelectColumns")):
            columns = [{"name": name} for name in side.ports]
        else:
            columns = [each for each in chosen if each.get("table") == position]
            columns = columns or [{"name": n} for n in items(settings.get("selectedColumns"))]
        prefix = f"{given}_" if (given := coerce.text(settings.get("prefix"))) else ""
        for column in columns:
            name = coerce.text(column.get("alias")) or f"{prefix}{column.get('name')}"
            candidates.append((name, side.port(column.get("name")), mode == _AUTOMATIC[1]))
    for name, namesakes in grouped(candidates, lambda candidate: candidate[0]).items():
        # The first input keeps a contested name only if all later ones drop conflicting columns.
        if all(is_optional for _, _, is_optional in namesakes[1:]):
            rows.derive(name, namesakes[0][1])
        else:
            rows.mark_opaque()


def _sides(pipeline: Pipeline, inputs: Sequence[Node], payload: Json) -> list[tuple[Rows, Json]]:
    """Return each virtual input with its settings. A self-join uses one input several times."""
    sides = []
    for settings in coerce.mappings(payload.get("virtualInputs")):
        side = Rows.of(pipeline, _at(inputs, settings.get("index")))
        side.prepare(settings)
        sides.append((side, settings))
    if not sides:
        raise Untraceable
    return sides


def _at(among: Sequence[T], index: object) -> T:
    if not isinstance(index, int) or not 0 <= index < len(among):
        raise Untraceable
    return among[index]
