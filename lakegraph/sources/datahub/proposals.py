"""Replays the change events and proposals of metadata files, as GMS would on ingesting them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lakegraph.model.errors import BadInput, LakegraphError, LimitExceeded
from lakegraph.runtime.files import Files
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem
from lakegraph.sources.datahub.entities import TYPES, Entity, without_unions
from lakegraph.sources.datahub.patches import patched
from lakegraph.sources.datahub.urns import Urn
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.problems import file_problem, line_problem, part_of

_CHANGE_TYPES = ("UPSERT", "RESTATE", "CREATE", "CREATE_ENTITY", "UPDATE", "PATCH", "DELETE")
# An event names an aspect by its class.
_BY_CLASS = {name.lower(): name for type_ in TYPES.values() for name in type_.aspects}
_BY_CLASS["trainingdata"] = "mlModelTrainingData"


class Replay:
    def __init__(self) -> None:
        self.entities: dict[str, Entity] = {}
        # The files that are unreadable or not all JSON, and so may have said anything.
        self.damaged: set[str] = set()

    def read(self, file: Path, reader: Files) -> Iterator[Problem]:
        try:
            text = reader.read_text(file)
        except (BadInput, LimitExceeded) as error:
            self.damaged.add(part_of(file))
            yield file_problem(file, error.message)
            return
        for line, record in json_values(text):
            try:
                if isinstance(record, LakegraphError):
                    self.damaged.add(part_of(file))
                    raise record
                self._apply(loose.mapping(record), part_of(file))
            except BadInput as error:
                yield line_problem(file, line, error.message)

    def _apply(self, record: dict[str, Any], part: str) -> None:
        if "proposedSnapshot" in record:
            self._apply_event(loose.mapping(record["proposedSnapshot"]), part)
        elif "entityUrn" in record:
            self._apply_proposal(record, part)
        elif "bucket" not in record:  # Usage, in its oldest form.
            raise BadInput("A record must have a proposedSnapshot or an entityUrn.")

    def _apply_event(self, wrapped: dict[str, Any], part: str) -> None:
        snapshot = loose.mapping(next(iter(wrapped.values()), None))
        urn, aspects = _urn(snapshot.get("urn")), snapshot.get("aspects")
        if not isinstance(aspects, list) or len(loose.mappings(aspects)) < len(aspects):
            raise BadInput("A snapshot's aspects must be a list of objects.")
        if urn.type not in TYPES:
            return
        entity = self._entity(urn, part)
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
        if change != "DELETE" and not loose.text(name):
            raise BadInput("A proposal must have an aspectName.")
        if urn.type not in TYPES or (change == "CREATE_ENTITY" and urn.text in self.entities):
            return
        if change == "DELETE":
            if name in (None, f"{urn.type}Key"):
                self.entities.pop(urn.text, None)
            elif urn.text in self.entities:
                self.entities[urn.text].aspects.pop(str(name), None)
            return
        entity = self._entity(urn, part)
        if name in TYPES[urn.type].aspects and not (change == "CREATE" and name in entity.aspects):
            value = _payload(proposal.get("aspect"))
            if change == "PATCH":
                value = patched(entity[name], without_unions(value))
            entity.put(name, _object(value))

    def _entity(self, urn: Urn, part: str) -> Entity:
        return self.entities.setdefault(urn.text, Entity(urn, part))


def _urn(text: object) -> Urn:
    if urn := Urn.parse(text):
        return urn
    raise BadInput("The entity's URN is not well formed.")


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput("An aspect must be an object.")
    return value


def _payload(aspect: object) -> object:
    held = loose.mapping(aspect)
    if "json" in held:
        return held["json"]
    try:
        return json.loads(without_unions(held)["value"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadInput("An aspect must have `json`, or JSON text as its `value`.") from None
