"""Reads Avro schemas."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from lakegraph.model.errors import BadInput
from lakegraph.sources.kafka.schemas.documents import Document, Format, Library
from lakegraph.sources.kafka.schemas.types import Member, Type, container, union
from lakegraph.sources.loose import flattened, mappings, text

_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_NAMED = ("record", "error", "enum", "fixed")


class AvroReader:
    def __init__(self, library: Library) -> None:
        self._library = library

    def read(self, document: Document) -> tuple[Type, bool]:
        """Return the schema's type, and whether every type that it names was found."""
        self._named: dict[str, Type] = {}
        self._loaded: set[Document] = set()
        self._is_whole = True
        return self._load(document), self._is_whole

    def _load(self, document: Document) -> Type:
        self._loaded.add(document)
        for name in document.references:
            if (other := self._library.referenced(document, name)) and other not in self._loaded:
                self._load(other)
        return self._type(document.json, "")

    def _type(self, schema: object, namespace: str) -> Type:
        match schema:
            case str():
                return Type(schema) if schema in _PRIMITIVES else self._find(schema, namespace)
            case list():
                return union([self._type(each, namespace) for each in schema])
            case {"type": "array", "items": items}:
                return container("array", self._type(items, namespace))
            case {"type": "map", "values": values}:
                return container("map", Type("string"), self._type(values, namespace))
            case {"type": kind, "name": str()} if kind in _NAMED and isinstance(schema, dict):
                return self._define(schema, namespace)
            case {"type": kind} if kind not in (*_NAMED, "array", "map"):
                return Type(label) if (label := _logical(schema)) else self._type(kind, namespace)
        raise BadInput("This is not an Avro schema: a type is missing or incomplete.")

    def _define(self, schema: dict[str, Any], namespace: str) -> Type:
        name = _full_name(schema, namespace)
        namespace, _, short = name.rpartition(".")
        label = _logical(schema) or f"{schema['type']}<{short}>"
        defined = self._named[name] = Type(label, description=text(schema.get("doc")))
        if schema["type"] in ("record", "error"):
            fields = mappings(schema.get("fields"))
            if fields != schema.get("fields") or not all(text(each.get("name")) for each in fields):
                raise BadInput("This is not an Avro schema: a record lacks named fields.")
            for each in fields:
                its = self._type(each.get("type"), namespace)
                defined.members += [
                    Member(each["name"], its, its.allows_null, text(each.get("doc")))
                ]
        return defined

    def _find(self, name: str, namespace: str) -> Type:
        for full in (name if "." in name else f"{namespace}.{name}", name):
            file = None if full in self._named else self._files.get(full)
            if file and file not in self._loaded:
                self._library.referred_to.add(file.subject)
                self._load(file)
            if full in self._named:
                return self._named[full]
        self._is_whole = False
        return Type(name)

    @cached_property
    def _files(self) -> dict[str, Document]:
        """The Avro files, keyed by the names that they define at the top level."""
        found: dict[str, Document] = {}
        for document in self._library.bare:
            with suppress(BadInput):
                schemas = flattened([document.json]) if document.format == Format.AVRO else []
                found |= {_full_name(each, ""): document for each in mappings(schemas)}
        return found


def _full_name(schema: dict[str, Any], enclosing: str) -> str:
    name, namespace = str(schema.get("name")), schema.get("namespace", enclosing)
    return name if "." in name or not namespace else f"{namespace}.{name}"


def _logical(schema: Any) -> str | None:
    if (name := text(schema.get("logicalType"))) == "decimal" and "precision" in schema:
        return f"decimal({schema['precision']}, {schema.get('scale', 0)})"
    return name
