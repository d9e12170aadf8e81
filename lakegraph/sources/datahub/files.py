"""Replays the events, proposals and patches in metadata files, as GMS would on ingesting them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lakegraph.model.errors import BadInput, LakegraphError, unwrap
from lakegraph.runtime.files import Files
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.contract import Problem
from lakegraph.sources.datahub.entities import MAX_NESTING, TYPES, Entity, without_unions
from lakegraph.sources.datahub.urns import Urn
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.problems import cap_problems, line_problem, part_of

_CHANGE_TYPES = ("UPSERT", "RESTATE", "CREATE", "CREATE_ENTITY", "UPDATE", "PATCH", "DELETE")
# An event names an aspect by its class.
_BY_CLASS = {name.lower(): name for type_ in TYPES.values() for name in type_.aspects}
_BY_CLASS["trainingdata"] = "mlModelTrainingData"

_INSIDE = "\u241f"
_FINE_GRAINED = "fineGrainedLineages"
_Key = tuple[str, ...]
_Keys = Mapping[str, Sequence[str]]
# The key fields of each list, for a patch that gives none. With no fields, an item is its own key.
_KEYS: dict[str, Sequence[str]] = {
    "upstreams": ["dataset"],
    "tags": ["tag"],
    "owners": ["owner", "type", "typeUrn", f"attribution{_INSIDE}source"],
    "properties": ["propertyUrn", f"attribution{_INSIDE}source"],
    **dict.fromkeys(["fields", "editableSchemaFieldInfo"], ("fieldPath",)),
    **dict.fromkeys(["siblings", "inputs", "charts", "datasets"], ()),
    **dict.fromkeys(["inputDatasets", "outputDatasets"], ()),
    **dict.fromkeys(["inputEdges", "chartEdges", "datasetEdges"], ("destinationUrn",)),
    **dict.fromkeys(["dashboards", "inputDatasetEdges", "outputDatasetEdges"], ("destinationUrn",)),
}


class Replay:
    """The entities that result from the files read so far."""

    def __init__(self, reader: Files) -> None:
        self._reader = reader
        self.entities: dict[str, Entity] = {}
        # The files that are unreadable or not all JSON, and so may have said anything.
        self.damaged: set[str] = set()

    def read(self, file: Path) -> Iterator[Problem]:
        return cap_problems(file, self._read(file), "Records refused")

    def _read(self, file: Path) -> Iterator[Problem]:
        try:
            text = self._reader.read_text(file)
        except LakegraphError:
            self.damaged.add(part_of(file))
            raise
        for line, record in json_values(text):
            if isinstance(record, LakegraphError):
                self.damaged.add(part_of(file))
            try:
                self._apply(coerce.mapping(unwrap(record)), part_of(file))
            except BadInput as error:
                yield line_problem(file, line, error.message)

    def _apply(self, record: dict[str, Any], part: str) -> None:
        if "proposedSnapshot" in record:
            self._apply_event(coerce.mapping(record["proposedSnapshot"]), part)
        elif "entityUrn" in record:
            self._apply_proposal(record, part)
        elif "bucket" not in record:  # Usage, in its oldest form.
            raise BadInput("A record must have a proposedSnapshot or an entityUrn.")

    def _apply_event(self, wrapped: dict[str, Any], part: str) -> None:
        snapshot = coerce.mapping(next(iter(wrapped.values()), None))
        urn, aspects = _urn(snapshot.get("urn")), snapshot.get("aspects")
        if not isinstance(aspects, list) or len(coerce.mappings(aspects)) < len(aspects):
            raise BadInput("A snapshot's aspects must be a list of objects.")
        if urn.type not in TYPES:
            return
        entity = self.entities.setdefault(urn.text, Entity(urn, part))
        for class_name, value in (item for aspect in aspects for item in aspect.items()):
            name = _BY_CLASS.get(class_name.rpartition(".")[2].lower())
            if name and name in TYPES[urn.type].aspects:
                entity.put(name, _object(value))

    def _apply_proposal(self, proposal: dict[str, Any], part: str) -> None:
        urn = _urn(without_unions(proposal["entityUrn"]))
        name = without_unions(proposal.get("aspectName"))
        change = str(proposal.get("changeType") or "UPSERT").strip().upper()
        if change not in _CHANGE_TYPES:
            raise BadInput(f"The changeType must be one of {', '.join(_CHANGE_TYPES)}.")
        if change != "DELETE" and not coerce.text(name):
            raise BadInput("A proposal must have an aspectName.")
        if urn.type not in TYPES or (change == "CREATE_ENTITY" and urn.text in self.entities):
            return
        if change == "DELETE":
            if name in (None, f"{urn.type}Key"):
                self.entities.pop(urn.text, None)
            elif urn.text in self.entities:
                self.entities[urn.text].aspects.pop(str(name), None)
            return
        entity = self.entities.setdefault(urn.text, Entity(urn, part))
        if name in TYPES[urn.type].aspects and not (change == "CREATE" and name in entity.aspects):
            value = _payload(proposal.get("aspect"))
            if change == "PATCH":
                value = patched(entity[name], without_unions(value))
            entity.put(name, _object(value))


def _urn(text: object) -> Urn:
    if urn := Urn.parse(text):
        return urn
    raise BadInput("The entity's URN is not well formed.")


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput("An aspect must be an object.")
    return value


def _payload(aspect: object) -> object:
    wrapper = coerce.mapping(aspect)
    if "json" in wrapper:
        return wrapper["json"]
    try:
        return json.loads(without_unions(wrapper)["value"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadInput("An aspect must have `json`, or JSON text as its `value`.") from None


class _Items(dict[_Key, Any]):
    """A list's items by key, while the list is being patched."""


def patched(aspect: Mapping[str, Any], patch: object) -> dict[str, Any]:
    """Return a patched copy of an aspect. DataHub's JSON Patch addresses list items by key.

    `patch` is a list of operations, or an object that holds them with their keys.
    """
    envelope = coerce.mapping(patch)
    operations = envelope.get("patch", patch)
    if not isinstance(operations, list):
        raise BadInput("A patch must be a list of operations.")
    given_keys = coerce.mapping(envelope.get("arrayPrimaryKeys"))
    keys = _KEYS | {name: coerce.labels(fields) for name, fields in given_keys.items()}
    result = _plain(aspect)
    for operation in map(coerce.mapping, operations):
        op, pointer = operation.get("op"), operation.get("path")
        if op not in ("add", "replace", "remove") or not isinstance(pointer, str):
            raise BadInput("A patch's operation must be add, replace or remove, with a path.")
        path = [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]
        value = None if op == "remove" else operation.get("value")
        if not 0 < len(path) <= MAX_NESTING or (value is None and op != "remove"):
            raise BadInput("A patch's operation must name a field, and give what it adds.")
        _set(result, path, value, keys)
    return coerce.mapping(_plain(result))


def _set(holder: Json, path: list[str], value: Any, keys: _Keys) -> None:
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
        _set_item(items, name, rest, value, keys)
    else:
        holder[name] = coerce.mapping(holder.get(name))
        _set(holder[name], rest, value, keys)


def _set_item(items: _Items, name: str, path: list[str], value: Any, keys: _Keys) -> None:
    fields = keys[name]
    size = max(len(fields), 1)
    key, inside = tuple(path[:size]), path[size:]
    if inside and (value is not None or key in items):
        items[key] = coerce.mapping(items.get(key)) or dict(zip(fields, key, strict=False))
        _set(items[key], inside, value, keys)
    elif value is None:
        _remove(items, key, size)
    else:
        item = dict(zip(fields, key, strict=False)) | value if isinstance(value, dict) else value
        items[_key(item, fields)] = item


def _set_link(holder: dict[str, Any], path: list[str], value: Any) -> None:
    """Set or remove the column link at: transformation, column, query (if any), origin."""
    if not isinstance(links := holder.get(_FINE_GRAINED), _Items):
        links = holder[_FINE_GRAINED] = _Items(
            (_link_key(entry, to, origin), entry | {"downstreams": [to], "upstreams": [origin]})
            for entry in coerce.mappings(links)
            for to in coerce.flattened([entry.get("downstreams") or []])
            for origin in coerce.flattened([entry.get("upstreams") or []])
        )
    if len(path) == 3 and path[2].startswith("urn:li:schemaField:"):
        path = [*path[:2], "NONE", path[2]]
    if value is None:
        _remove(links, tuple(path), 4)
    elif len(path) == 4:
        transform, to, query, origin = path
        link = {"downstreams": [to], "upstreams": [origin], "transformOperation": transform}
        entry = coerce.mapping(value) | link | {"query": None if query == "NONE" else query}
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
            value = coerce.mapping(value).get(name)
        return str(value or "")

    return tuple(map(value_of, fields)) or (str(item),)


def _plain(value: Any) -> Any:
    """Return a deep copy in which every `_Items` is a list again."""
    if isinstance(value, _Items | list):
        return [_plain(each) for each in (value.values() if isinstance(value, dict) else value)]
    return {key: _plain(each) for key, each in value.items()} if isinstance(value, dict) else value
