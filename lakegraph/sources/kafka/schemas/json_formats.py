"""Reads the two schema formats that are written in JSON: Avro and JSON Schema."""

from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from lakegraph.model.errors import BadInput
from lakegraph.sources.coerce import flattened, mapping, mappings, text
from lakegraph.sources.kafka.schemas.documents import (
    Format,
    Member,
    SchemaDocument,
    SchemaLibrary,
    Type,
    container,
    union,
)

_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_NAMED = ("record", "error", "enum", "fixed")


class AvroReader:
    def __init__(self, library: SchemaLibrary) -> None:
        self._library = library

    def read(self, document: SchemaDocument) -> tuple[Type, bool]:
        """Return the schema's type, and whether every type that it names was found."""
        self._named: dict[str, Type] = {}
        self._loaded: set[SchemaDocument] = set()
        self._is_complete = True
        return self._load(document), self._is_complete

    def _load(self, document: SchemaDocument) -> Type:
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
                type_ = self._type(each.get("type"), namespace)
                comment = text(each.get("doc"))
                defined.members.append(Member(each["name"], type_, type_.allows_null, comment))
        return defined

    def _find(self, name: str, namespace: str) -> Type:
        for full in (name if "." in name else f"{namespace}.{name}", name):
            file = None if full in self._named else self._files.get(full)
            if file and file not in self._loaded:
                self._library.referred_to.add(file.subject)
                self._load(file)
            if full in self._named:
                return self._named[full]
        self._is_complete = False
        return Type(name)

    @cached_property
    def _files(self) -> dict[str, SchemaDocument]:
        """The Avro files, keyed by the names that they define at the top level."""
        found: dict[str, SchemaDocument] = {}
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


class JsonSchemaReader:
    def __init__(self, library: SchemaLibrary) -> None:
        self._library = library

    def read(self, document: SchemaDocument) -> tuple[Type, bool]:
        """Return the schema's type, and whether every `$ref` was found. No URL is fetched."""
        if not isinstance(document.json, dict | bool):
            raise BadInput("This is not a JSON Schema: it is no object.")
        self._types: dict[int, Type] = {}
        self._is_complete = True
        return self._type(document.json, document), self._is_complete

    def _type(self, schema: object, document: SchemaDocument) -> Type:
        if not isinstance(schema, dict):
            return Type("any")
        if known := self._types.get(id(schema)):
            return known
        found = self._types[id(schema)] = Type("object")
        found.description = text(schema.get("description"))
        kinds = [each for each in flattened([schema.get("type")]) if isinstance(each, str)]
        declared = (
            union([self._of_kind(kind, schema, document) for kind in kinds]) if kinds else None
        )
        others = self._combined(schema, document)
        if first := declared or next(iter(others), None):
            found.label, found.allows_null = first.label, first.allows_null
            found.description = found.description or first.description
        elif "properties" not in schema:
            found.label = "enum" if "enum" in schema else "any"
        found.holds = [*others, *filter(None, [declared])]
        required = set(map(str, flattened([schema.get("required")])))
        for name, each in mapping(schema.get("properties")).items():
            type_ = self._type(each, document)
            is_nullable = type_.allows_null or name not in required
            found.members.append(Member(name, type_, is_nullable, type_.description))
        return found

    def _of_kind(self, kind: str, schema: dict[str, Any], document: SchemaDocument) -> Type:
        if kind == "array":
            items = mappings(flattened([schema.get("prefixItems"), schema.get("items")]))
            return container("array", *(self._type(each, document) for each in items or [{}]))
        values = schema.get("additionalProperties")
        if kind == "object" and isinstance(values, dict) and "properties" not in schema:
            return container("map", Type("string"), self._type(values, document))
        return Type(kind)

    def _combined(self, schema: dict[str, Any], document: SchemaDocument) -> list[Type]:
        def types(*keys: str) -> list[Type]:
            listed = mappings(flattened(map(schema.get, keys)))
            return [self._type(each, document) for each in listed]

        address, branches = schema.get("$ref"), types("oneOf", "anyOf")
        referred = [self._referred(address, document)] if isinstance(address, str) else []
        either = [union(branches)] if branches else []
        return [*referred, *types("allOf"), *either, *types("then", "else")]

    def _referred(self, address: str, document: SchemaDocument) -> Type:
        name, _, pointer = address.partition("#")
        is_local = name in ("", mapping(document.json).get("$id"))
        find = self._library.referenced
        target = document if is_local else find(document, name) or find(document, address)
        schema = target.json if target and pointer[:1] in ("", "/") else None
        for step in unquote(pointer).split("/")[1:]:
            if isinstance(schema, list):
                schema = {str(position): each for position, each in enumerate(schema)}
            schema = mapping(schema).get(step.replace("~1", "/").replace("~0", "~"))
        if target and schema is not None:
            return self._type(schema, target)
        self._is_complete = False
        return Type("any")
