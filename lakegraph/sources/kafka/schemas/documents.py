"""Schema documents as they were registered or saved, and the references between them."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.errors import BadInput
from lakegraph.sources.loose import mapping, mappings, text

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


class Format(StrEnum):
    AVRO = "AVRO"
    JSON = "JSON"
    PROTOBUF = "PROTOBUF"


class Version(NamedTuple):
    """One version of a Schema Registry subject."""

    subject: str
    # The number -1 means the latest version.
    number: int


@dataclass(eq=False)
class Document:
    """The text of one schema, with its subject, format and references."""

    subject: str
    format: str
    text: str
    version: int = 0
    # The schemas that it refers to, by the name that its text uses.
    references: Mapping[str, Version] = field(default_factory=dict)
    # The file that it was saved in, if any.
    file: Path | None = None
    # True if the schema is the whole file. Its references are then found among the other files.
    is_bare: bool = False

    @classmethod
    def of_reply(cls, reply: object, file: Path | None = None) -> "Document | None":
        body = mapping(reply)
        if not (subject := text(body.get("subject"))) or not isinstance(body.get("schema"), str):
            return None
        references = {
            name: Version(its_subject, _number(each))
            for each in mappings(body.get("references"))
            if (name := text(each.get("name"))) and (its_subject := text(each.get("subject")))
        }
        format_ = (text(body.get("schemaType")) or Format.AVRO).upper()
        return cls(subject, format_, body["schema"], _number(body), references, file)

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(without_comments(self.text), strict=False)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise BadInput(f"This is not JSON: {cause}.") from None
        except (ValueError, RecursionError):
            raise BadInput("It is nested too deeply, or a number is too long.") from None


class Library:
    """All the schema documents of one sync. It resolves references, and fetches missing ones."""

    def __init__(
        self, documents: Iterable[Document], fetch: Callable[[Version], Document | None]
    ) -> None:
        """If several documents have one subject, the last is taken as its latest version."""
        self.documents = list(documents)
        self.latest = {each.subject: each for each in self.documents}
        self._versions: dict[Version, Document | None] = {
            Version(each.subject, each.version): each for each in self.documents
        }
        self._versions |= {Version(subject, -1): each for subject, each in self.latest.items()}
        self._fetch = fetch
        self.bare = [each for each in self.documents if each.is_bare]
        self._by_file_name = grouped(self.bare, lambda each: each.file and each.file.name)
        self.referred_to = {
            version.subject
            for each in self.documents
            for version in each.references.values()
            if version.subject != each.subject
        }

    def referenced(self, document: Document, name: str) -> Document | None:
        if version := document.references.get(name):
            if version not in self._versions:
                self._versions[version] = self._fetch(version)
            return self._versions[version]
        if not (document.is_bare and document.file):
            return None
        parts = tuple(part for part in name.split("/") if part not in (".", ".."))
        alike = self._by_file_name.get(parts[-1], []) if parts else []
        beside = [each for each in alike if each.file == document.file.parent / name]
        by_path = [each for each in alike if each.file and each.file.parts[-len(parts) :] == parts]
        if len(found := beside or by_path or alike) != 1:
            return None
        self.referred_to.add(found[0].subject)
        return found[0]


def without_comments(json_text: str) -> str:
    """Blank out the comments that Avro's own parser allows, keeping lines and columns in place."""
    return _STRING_OR_COMMENT.sub(lambda it: it[1] or re.sub(r"[^\r\n]", " ", it[0]), json_text)


def _number(body: Mapping[str, object]) -> int:
    return version if isinstance(version := body.get("version"), int) else -1
