"""Sorts the files under `path` into connectors and schemas."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.model.text import made_storable
from lakegraph.runtime.files import Files, files_under
from lakegraph.sources.contract import Problem
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.connectors.mirror import dedicated_mirrors
from lakegraph.sources.kafka.properties import read_properties
from lakegraph.sources.kafka.schemas.documents import Document, Format, without_comments
from lakegraph.sources.loose import mapping
from lakegraph.sources.problems import PROBLEMS_SHOWN

Saved: TypeAlias = Connector | Document | Problem

_FORMATS = {".avsc": Format.AVRO, ".proto": Format.PROTOBUF}
_SCHEMA_KEYWORDS = {"$schema", "$ref", "$defs", "definitions", "properties", "oneOf", "allOf"}
_NOTHING = "It holds no connector and no schema."


def read_saved(path: Path, reader: Files) -> Iterator[Saved]:
    """No problem has a part: what one file says fills in the others, so none may be retired."""
    try:
        files = files_under(path, [".json", ".properties", *_FORMATS])
    except BadInput as error:
        yield Problem(str(path), error.message)
        return
    for file in files:
        try:
            yield from _read(file, reader.read_text(file))
        except (BadInput, LimitExceeded) as error:
            yield Problem(str(file), error.message)


def _read(file: Path, text: str) -> list[Saved]:
    name = Path(made_storable(file.name.removesuffix(".gz")))
    suffix = name.suffix.lower()
    if suffix in _FORMATS:
        return [Document(name.stem, _FORMATS[suffix], text, file=file, is_bare=True)]
    if suffix == ".json" or text.lstrip().startswith(("{", "[")):
        return _of_json(file, name.stem, without_comments(text))
    values = read_properties(text)
    if connector := Connector.of(values, name.stem, file):
        return [connector]
    if "clusters" in values:
        return [*dedicated_mirrors(values, file)]
    if "name" in values and "tasks.max" in values:
        raise BadInput("The connector has no connector.class.")
    return [Problem(str(file), _NOTHING, is_minor=True)]


def _of_json(file: Path, stem: str, text: str) -> list[Saved]:
    found: list[Saved] = []
    problems: list[Saved] = []
    is_recognised = True
    for line, value in json_values(text):
        try:
            if isinstance(value, BadInput):
                raise value
            held = _held(file, stem, text, value)
        except BadInput as error:
            problems.append(Problem(f"{file}, line {line}", error.message))
        else:
            found += held or ()
            is_recognised &= held is not None
    if not (is_recognised or problems):
        cause = "Some of it is no connector and no schema." if found else _NOTHING
        problems.append(Problem(str(file), cause, is_minor=True))
    return [*found, *problems[:PROBLEMS_SHOWN]]


def _held(file: Path, stem: str, text: str, value: object) -> list[Saved] | None:
    if not isinstance(value, dict):
        return None
    if one := Connector.of(value, stem, file) or Document.of_reply({"subject": stem} | value, file):
        return [one]
    if "error_code" in value:
        raise BadInput("It is a server's error, saved in place of its reply.")
    if "name" in value and ("config" in value or "tasks.max" in value):
        raise BadInput("The connector has no connector.class.")
    if value.get("type") == "record":
        return [Document(stem, Format.AVRO, text, file=file, is_bare=True)]
    if not _SCHEMA_KEYWORDS.isdisjoint(value) or isinstance(value.get("type"), str):
        return [Document(stem, Format.JSON, text, file=file, is_bare=True)]
    listed = [Connector.of(each, name, file) for name, each in value.items()]
    if all(listed):
        return list(filter(None, listed))
    if any(listed) or any("status" in mapping(each) for each in value.values()):
        raise BadInput("A connector in the listing has no config. Save it with ?expand=info.")
    return None
