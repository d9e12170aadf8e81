"""Finds the topic that each schema subject belongs to, and the topic's fields."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.runtime.read_log import note_chance
from lakegraph.sources.contract import Problem
from lakegraph.sources.kafka.schemas.documents import (
    Format,
    SchemaDocument,
    SchemaLibrary,
    Type,
    unfolded,
)
from lakegraph.sources.kafka.schemas.json_formats import AvroReader, JsonSchemaReader
from lakegraph.sources.problems import part_of
from lakegraph.sources.records import ReportedName

TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
_SUBJECT = re.compile(rf"({TOPIC_NAME.pattern})-(key|value)")
_NO_PARSER = "Protobuf schemas need the extra `protobuf`: install lakegraph[protobuf]."
_NOT_FOUND = "It refers to a type that was not found, so some fields may be missing."
_CUT_SHORT = "It has too many nested fields, so the deepest are left out."


class Topic(NamedTuple):
    """A topic's fields and description, from its value schema."""

    part: str
    fields: tuple[Field, ...] = ()
    description: str | None = None
    # True if none of its fields is missing, at any depth.
    is_complete: bool = False


class Topics:
    """The topics of all the subjects in a library, and the problems found in their schemas."""

    def __init__(self, library: SchemaLibrary, namespace: str, seconds: float) -> None:
        self.by_name: dict[str, Topic] = {}
        self.problems: list[Problem] = []
        self._library, self._namespace = library, namespace
        self._readers: dict[str, Callable[[SchemaDocument], tuple[Type, bool]]] = {
            Format.AVRO: AvroReader(library).read,
            Format.JSON: JsonSchemaReader(library).read,
        }
        if any(each.format == Format.PROTOBUF for each in library.documents):
            self._add_protobuf(seconds)
        others = []
        for subject, document in library.latest.items():
            if not (found := _SUBJECT.fullmatch(subject)):
                others.append(document)
                self._check(document)
            elif found[2] == "value":
                self.by_name[found[1]] = self._topic(found[1], document)
            else:
                self.by_name.setdefault(found[1], Topic(_part(document)))
                self._check(document)
        self.problems += _of_no_topic([d for d in others if d.subject not in library.referred_to])

    def _add_protobuf(self, seconds: float) -> None:
        try:
            from lakegraph.sources.kafka.schemas.protobuf import ProtobufReader
        except ImportError:
            # It may have been installed by the next sync.
            note_chance()
            self.problems.append(Problem("Schemas", _NO_PARSER, is_minor=True))
        else:
            self._readers[Format.PROTOBUF] = ProtobufReader(self._library, seconds).read

    def _topic(self, name: str, document: SchemaDocument) -> Topic:
        about = [ReportedName(self._namespace, name)]
        if not (read := self._read(document, about)):
            return Topic(_part(document))
        root, is_complete = read
        fields, has_all_levels = unfolded(root)
        if not (is_complete and has_all_levels):
            cause = _CUT_SHORT if is_complete else _NOT_FOUND
            self.problems.append(Problem(_place(document), cause, is_minor=True, about=about))
        return Topic(_part(document), fields, root.description, is_complete and has_all_levels)

    def _check(self, document: SchemaDocument) -> None:
        """Parse a schema file so that a malformed one is reported, even if no topic uses it."""
        if document.is_bare:
            self._read(document, [])

    def _read(
        self, document: SchemaDocument, about: list[ReportedName]
    ) -> tuple[Type, bool] | None:
        try:
            if reader := self._readers.get(document.format):
                return reader(document)
            if document.format == Format.PROTOBUF:
                return None
            cause = "Its schema type is not Avro, JSON Schema or Protobuf."
        except BadInput as error:
            cause = error.message
        except RecursionError:
            cause = "It is nested too deeply."
        is_minor = not document.is_bare
        self.problems.append(Problem(_place(document), cause, is_minor=is_minor, about=about))
        return None


def _of_no_topic(documents: list[SchemaDocument]) -> Iterator[Problem]:
    rule = "Only a subject called TOPIC-value gives a topic its fields."
    for file in dict.fromkeys(each.file for each in documents if each.file):
        yield Problem(str(file), f"A schema is of no topic. {rule}", is_minor=True)
    if count := sum(not each.file for each in documents):
        yield Problem("Schema Registry", f"Subjects of no topic: {count:,}. {rule}", is_minor=True)


def _part(document: SchemaDocument) -> str:
    return part_of(document.file) if document.file else f"subject {document.subject}"


def _place(document: SchemaDocument) -> str:
    if document.is_bare:
        return str(document.file)
    return f"{document.file or 'Schema Registry'}, subject {document.subject}"
