"""The `kafka` source: reads Schema Registry, Kafka Connect, and files saved from either."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TypeAlias

import javaproperties

from lakegraph.model.batches import grouped
from lakegraph.model.errors import BadInput, unwrap
from lakegraph.model.text import made_storable
from lakegraph.runtime.files import Files
from lakegraph.sources.coerce import mapping
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.connectors.jobs import jobs_of
from lakegraph.sources.kafka.connectors.mirror import dedicated_mirrors
from lakegraph.sources.kafka.connectors.regexes import Matcher
from lakegraph.sources.kafka.connectors.tracing import Cluster
from lakegraph.sources.kafka.schemas.documents import (
    Format,
    SchemaDocument,
    SchemaLibrary,
    without_comments,
)
from lakegraph.sources.kafka.schemas.topics import Topics
from lakegraph.sources.kafka.servers import KafkaSettings, SchemaRegistry, read_connectors
from lakegraph.sources.problems import PROBLEMS_SHOWN, part_of, read_files, without_part
from lakegraph.sources.records import DatasetRecord, Record, ReportedName, Snapshot

_FileItem: TypeAlias = Connector | SchemaDocument | Problem

_FORMATS = {".avsc": Format.AVRO, ".proto": Format.PROTOBUF}
_SCHEMA_KEYWORDS = {"$schema", "$ref", "$defs", "definitions", "properties", "oneOf", "allOf"}
_NOTHING = "It holds no connector and no schema."


def read(settings: KafkaSettings, context: ReadContext) -> Iterator[Record | Problem]:
    at, path = datetime.now(UTC), settings.path
    read_file = partial(_read_file, settings.files(context.limits))
    saved = list(read_files(path, [".json", ".properties", *_FORMATS], read_file)) if path else []
    # What one file says fills in the others, so a file that fails must retire nothing.
    yield from (without_part(each) for each in saved if isinstance(each, Problem))

    topics = _topics(
        [each for each in saved if isinstance(each, SchemaDocument)], settings, context
    )
    yield from topics.problems
    for name, topic in topics.by_name.items():
        yield DatasetRecord(
            ReportedName(settings.namespace, name),
            at,
            description=topic.description,
            columns=topic.fields,
            is_listed=True,
            part=topic.part,
        )

    connectors = _connectors([e for e in saved if isinstance(e, Connector)], settings, context)
    with closing(Matcher(context.limits.parse_seconds)) as matcher:
        yield from jobs_of(connectors, Cluster(settings, context, topics.by_name, matcher), at)
    is_live = settings.registry_url or settings.connect_url
    yield Snapshot(covers=part_of(path)) if path and not is_live else Snapshot()


def _topics(
    saved: Sequence[SchemaDocument], settings: KafkaSettings, context: ReadContext
) -> Topics:
    """Read the topics' schemas. For one subject, the registry's wins over a file's."""
    documents = sorted(saved, key=lambda each: (each.is_bare, each.version))
    seconds = context.limits.parse_seconds
    if not settings.registry_url:
        return Topics(SchemaLibrary(documents, lambda _: None), settings.namespace, seconds)
    with settings.api("registry", context.limits) as api:
        registry = SchemaRegistry(api, context.limits)
        library = SchemaLibrary([*documents, *registry.latest()], registry.version)
        return Topics(library, settings.namespace, seconds)


def _connectors(
    saved: Sequence[Connector], settings: KafkaSettings, context: ReadContext
) -> list[Connector]:
    """List the connectors. For one name, a running connector wins over a file's."""
    found: list[Connector] = []
    if settings.connect_url:
        with settings.api("connect", context.limits) as api:
            found += read_connectors(api)
    running = {each.name for each in found}
    for name, alike in grouped(saved, lambda each: each.name).items():
        if name not in running:
            found += _qualify_names(alike, settings.path or Path())
    return found


def _qualify_names(alike: Sequence[Connector], root: Path) -> list[Connector]:
    """Add their files' names to connectors that have one name and different configs."""
    distinct = list({str(sorted(each.config.values.items())): each for each in alike}.values())
    if len(distinct) == 1:
        return distinct
    found = []
    for file, in_file in grouped(distinct, lambda each: each.file or root).items():
        where = part_of(file.relative_to(root if root.is_dir() else root.parent)).replace("\\", "/")
        for number, each in enumerate(in_file, 1):
            found.append(replace(each, qualifier=f"{where} {number}" if number > 1 else where))
    return found


def _read_file(reader: Files, file: Path) -> list[_FileItem]:
    text = reader.read_text(file)
    name = Path(made_storable(file.name.removesuffix(".gz")))
    suffix = name.suffix.lower()
    if suffix in _FORMATS:
        return [SchemaDocument(name.stem, _FORMATS[suffix], text, file=file, is_bare=True)]
    if suffix == ".json" or text.lstrip().startswith(("{", "[")):
        return _read_json(file, name.stem, without_comments(text))
    values = read_properties(text)
    if connector := Connector.of(values, name.stem, file):
        return [connector]
    if "clusters" in values:
        return [*dedicated_mirrors(values, file)]
    if "name" in values and "tasks.max" in values:
        raise BadInput("The connector has no connector.class.")
    return [Problem(str(file), _NOTHING, is_minor=True)]


def _read_json(file: Path, stem: str, text: str) -> list[_FileItem]:
    found: list[_FileItem] = []
    problems: list[_FileItem] = []
    is_recognised = True
    for line, value in json_values(text):
        try:
            contents = _recognise(file, stem, text, unwrap(value))
        except BadInput as error:
            problems.append(Problem(f"{file}, line {line}", error.message))
        else:
            found += contents or ()
            is_recognised &= contents is not None
    if not (is_recognised or problems):
        cause = "Some of it is no connector and no schema." if found else _NOTHING
        problems.append(Problem(str(file), cause, is_minor=True))
    return [*found, *problems[:PROBLEMS_SHOWN]]


def _recognise(file: Path, stem: str, text: str, value: object) -> list[_FileItem] | None:
    if not isinstance(value, dict):
        return None
    if one := Connector.of(value, stem, file) or SchemaDocument.of_reply(
        {"subject": stem} | value, file
    ):
        return [one]
    if "error_code" in value:
        raise BadInput("It is a server's error, saved in place of its reply.")
    if "name" in value and ("config" in value or "tasks.max" in value):
        raise BadInput("The connector has no connector.class.")
    if value.get("type") == "record":
        return [SchemaDocument(stem, Format.AVRO, text, file=file, is_bare=True)]
    if not _SCHEMA_KEYWORDS.isdisjoint(value) or isinstance(value.get("type"), str):
        return [SchemaDocument(stem, Format.JSON, text, file=file, is_bare=True)]
    listed = [Connector.of(each, name, file) for name, each in value.items()]
    if all(listed):
        return list(filter(None, listed))
    if any(listed) or any("status" in mapping(each) for each in value.values()):
        raise BadInput("A connector in the listing has no config. Save it with ?expand=info.")
    return None


def read_properties(text: str) -> dict[str, str]:
    """Parse Java's `.properties` format."""
    found: dict[str, str] = {}
    for number, line in _joined_lines(text):
        try:
            entries = javaproperties.loads(line)
        except javaproperties.InvalidUEscapeError:
            # Its own message quotes the line, which can hold a password.
            raise BadInput(f"A \\u lacks its four hex digits at line {number}.") from None
        found |= {_whole(key): _whole(value) for key, value in entries.items()}
    return found


def _whole(text: str) -> str:
    """Replace half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Join continued lines. javaproperties counts no lines, and joins them in quadratic time."""
    pieces: list[str] = []
    for number, line in enumerate([*re.split(r"\r\n?|\n", text), ""], 1):
        line = line.lstrip(" \t\f")
        if not pieces and line[:1] in ("", "#", "!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pieces += filter(None, [line[:-1]])
        else:
            yield number - len(pieces), "".join([*pieces, line])
            pieces = []


KAFKA = SourceKind(
    kind="kafka",
    settings=KafkaSettings,
    read=read,
    reads_only_files=lambda settings: not settings.registry_url and not settings.connect_url,
)
