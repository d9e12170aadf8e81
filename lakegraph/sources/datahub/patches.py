"""Applies DataHub's dialect of JSON Patch, which addresses list items by key and not position."""

from collections.abc import Mapping, Sequence
from typing import Any

from lakegraph.model.errors import BadInput
from lakegraph.sources import loose
from lakegraph.sources.datahub.entities import MAX_NESTING

_INSIDE = "\u241f"
_FINE_GRAINED = "fineGrainedLineages"
_Key = tuple[str, ...]
# The key fields of each list, for a patch that gives none. With no fields, an item is its own key.
_KEYS: dict[str, Sequence[str]] = {
    "upstreams": ["dataset"],
    "tags": ["tag"],
    "owners": ["owner", "type", "typeUrn", f"attribution{_INSIDE}source"],
    "properties": ["propertyUrn", f"attribution{_INSIDE}source"],
    **dict.fromkeys(["fields", "editableSchemaFieldInfo"], ("fieldPath",)),
    **dict.fromkeys(["siblings", "inputs", "charts", "datasets"], ()),
    **dict.fromkeys(["inputDatasets", "outputDatasets"], ()),
    **dict.fromkeys(
        ["inputEdges", "chartEdges", "datasetEdges", "dashboards"], ("destinationUrn",)
    ),
    **dict.fromkeys(["inputDatasetEdges", "outputDatasetEdges"], ("destinationUrn",)),
}


class _Items(dict[_Key, Any]):
    """A list's items by key, while the list is being patched."""


def patched(aspect: Mapping[str, Any], patch: object) -> dict[str, Any]:
    """Return a patched copy of an aspect.

    `patch` is a list of operations, or an object that holds them with their keys.
    """
    envelope = loose.mapping(patch)
    operations = envelope.get("patch", patch)
    if not isinstance(operations, list):
        raise BadInput("A patch must be a list of operations.")
    own_keys = loose.mapping(envelope.get("arrayPrimaryKeys"))
    keys = _KEYS | {name: loose.labels(fields) for name, fields in own_keys.items()}
    result = _plain(aspect)
    for operation in map(loose.mapping, operations):
        op, pointer = operation.get("op"), operation.get("path")
        if op not in ("add", "replace", "remove") or not isinstance(pointer, str):
            raise BadInput("A patch's operation must be add, replace or remove, with a path.")
        path = [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]
        value = None if op == "remove" else operation.get("value")
        if not 0 < len(path) <= MAX_NESTING or (value is None and op != "remove"):
            raise BadInput("A patch's operation must name a field, and give what it adds.")
        _set(result, path, value, keys)
    return loose.mapping(_plain(result))


def _set(
    holder: dict[str, Any], path: list[str], value: Any, keys: Mapping[str, Sequence[str]]
) -> None:
    """Set the value at a path, or remove it if `value` is None."""
    name, *rest = path
    if not rest:
        holder[name] = value
    elif name == _FINE_GRAINED:
        _set_link(holder, rest, value)
    elif name in keys:
        if not isinstance(items := holder.get(name), _Items):
            listed = items if isinstance(items, list) else []
            items = holder[name] = _Items((_key(each, keys[name]), each) for each in listed)
        _set_item(items, keys[name], rest, value, keys)
    else:
        holder[name] = loose.mapping(holder.get(name))
        _set(holder[name], rest, value, keys)


def _set_item(
    items: _Items,
    fields: Sequence[str],
    path: list[str],
    value: Any,
    keys: Mapping[str, Sequence[str]],
) -> None:
    size = max(len(fields), 1)
    key, inside = tuple(path[:size]), path[size:]
    if inside and (value is not None or key in items):
        items[key] = loose.mapping(items.get(key)) or dict(zip(fields, key, strict=False))
        _set(items[key], inside, value, keys)
    elif value is None:
        _remove(items, key, size)
    else:
        item = dict(zip(fields, key, strict=False)) | value if isinstance(value, dict) else value
        items[_key(item, fields)] = item


def _set_link(holder: dict[str, Any], path: list[str], value: Any) -> None:
    """Set or remove one column lineage link.

    The path is a transformation, a column, its query (not in older clients) and its origin.
    """
    if not isinstance(links := holder.get(_FINE_GRAINED), _Items):
        links = holder[_FINE_GRAINED] = _Items(
            (_link_key(entry, to, origin), entry | {"downstreams": [to], "upstreams": [origin]})
            for entry in loose.mappings(links)
            for to in loose.flattened([entry.get("downstreams") or []])
            for origin in loose.flattened([entry.get("upstreams") or []])
        )
    if len(path) == 3 and path[2].startswith("urn:li:schemaField:"):
        path = [*path[:2], "NONE", path[2]]
    if value is None:
        _remove(links, tuple(path), 4)
    elif len(path) == 4:
        transform, to, query, origin = path
        ends = {"downstreams": [to], "upstreams": [origin], "transformOperation": transform}
        entry = loose.mapping(value) | ends | {"query": None if query == "NONE" else query}
        links[tuple(path)] = entry
    else:
        raise BadInput("A patch of column lineage must name a column and its origin.")


def _link_key(entry: Mapping[str, Any], to: object, origin: object) -> _Key:
    transform, query = (entry.get(key) or "NONE" for key in ("transformOperation", "query"))
    return str(transform), str(to), str(query), str(origin)


def _remove(items: _Items, key: _Key, size: int) -> None:
    """Remove the item with this key or, given a partial key, every item whose key starts so."""
    for each in [key] if len(key) >= size else [k for k in items if k[: len(key)] == key]:
        items.pop(each, None)


def _key(item: Any, fields: Sequence[str]) -> _Key:
    def value_of(field: str) -> str:
        value = item
        for name in field.split(_INSIDE):
            value = loose.mapping(value).get(name)
        return str(value or "")

    return tuple(map(value_of, fields)) or (str(item),)


def _plain(value: Any) -> Any:
    """Return a deep copy in which every `_Items` is a list again."""
    if isinstance(value, _Items | list):
        return [_plain(each) for each in (value.values() if isinstance(value, dict) else value)]
    return {key: _plain(each) for key, each in value.items()} if isinstance(value, dict) else value
