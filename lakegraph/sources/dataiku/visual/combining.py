"""Traces the visual recipes that have several inputs: join and stack."""

from collections.abc import Sequence
from typing import Any, TypeVar

from lakegraph.model.batches import grouped
from lakegraph.sources import loose
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.dataiku.visual.rows import Rows, Untraceable, items
from lakegraph.sources.pipelines import Pipeline, Port

T = TypeVar("T")
_AUTOMATIC = ("ALL", "AUTO_NON_CONFLICTING")


def join(pipeline: Pipeline, inputs: Sequence[Node], payload: dict[str, Any]) -> Rows:
    sides = _sides(pipeline, inputs, payload)
    rows = Rows(pipeline, *(side for side, _ in sides))
    for each in loose.mappings(payload.get("joins")):
        is_by_columns = each.get("conditionsMode", "AND") in ("AND", "OR")
        if not is_by_columns or each.get("type") == "ADVANCED":
            rows.obscure()
        elif each.get("type") != "CROSS":
            for condition in loose.mappings(each.get("on")):
                for column in (loose.mapping(condition.get(k)) for k in ("column1", "column2")):
                    _at(sides, column.get("table"))[0].restrict([column.get("name")])
        if loose.mapping(each.get("rightLimit")).get("enabled"):
            rows.obscure()
    _select(rows, sides, payload)
    rows.compute(payload.get("computedColumns"))
    rows.finish(payload)
    return rows


def _select(rows: Rows, sides: Sequence[tuple[Rows, Any]], payload: dict[str, Any]) -> None:
    chosen = loose.mappings(payload.get("selectedColumns"))
    candidates: list[tuple[str, Port, bool]] = []
    for position, (side, settings) in enumerate(sides):
        mode = settings.get("outputColumnsSelectionMode")
        if mode in _AUTOMATIC or (not mode and settings.get("autoSelectColumns")):
            columns = [{"name": name} for name in side.ports]
        else:
            columns = [each for each in chosen if each.get("table") == position]
            columns = columns or [{"name": n} for n in items(settings.get("selectedColumns"))]
        prefix = f"{given}_" if (given := loose.text(settings.get("prefix"))) else ""
        for column in columns:
            name = loose.text(column.get("alias")) or f"{prefix}{column.get('name')}"
            candidates.append((name, side.port(column.get("name")), mode == _AUTOMATIC[1]))
    for name, rivals in grouped(candidates, lambda candidate: candidate[0]).items():
        # The first input keeps a contested name only if all later ones drop conflicting columns.
        if all(gives_way for _, _, gives_way in rivals[1:]):
            rows.derive(name, rivals[0][1])
        else:
            rows.obscure()


def stack(pipeline: Pipeline, inputs: Sequence[Node], payload: dict[str, Any]) -> Rows:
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


def _sides(
    pipeline: Pipeline, inputs: Sequence[Node], payload: dict[str, Any]
) -> list[tuple[Rows, dict[str, Any]]]:
    """Return each virtual input with its settings. A self-join uses one input several times."""
    sides = []
    for settings in loose.mappings(payload.get("virtualInputs")):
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
