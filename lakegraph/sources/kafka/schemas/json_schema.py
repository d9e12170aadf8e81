"""Reads the fields that a JSON Schema names."""

from typing import Any
from urllib.parse import unquote

from lakegraph.model.errors import BadInput
from lakegraph.sources.kafka.schemas.documents import Document, Library
from lakegraph.sources.kafka.schemas.types import Member, Type, container, union
from lakegraph.sources.loose import flattened, mapping, mappings, text


class JsonSchemaReader:
    def __init__(self, library: Library) -> None:
        self._library = library

    def read(self, document: Document) -> tuple[Type, bool]:
        """Return the schema's type, and whether every `$ref` was found.

        A `$ref` is never fetched from its URL.
        """
        if not isinstance(document.json, dict | bool):
            raise BadInput("This is not a JSON Schema: it is no object.")
        self._types: dict[int, Type] = {}
        self._is_whole = True
        return self._type(document.json, document), self._is_whole

    def _type(self, schema: object, document: Document) -> Type:
        if not isinstance(schema, dict):
            return Type("any")
        if known := self._types.get(id(schema)):
            return known
        found = self._types[id(schema)] = Type("object")
        found.description = text(schema.get("description"))
        kinds = [each for each in flattened([schema.get("type")]) if isinstance(each, str)]
        own = union([self._of_kind(kind, schema, document) for kind in kinds]) if kinds else None
        others = self._combined(schema, document)
        if first := own or next(iter(others), None):
            found.label, found.allows_null = first.label, first.allows_null
            found.description = found.description or first.description
        elif "properties" not in schema:
            found.label = "enum" if "enum" in schema else "any"
        found.holds = [*others, *filter(None, [own])]
        required = set(map(str, flattened([schema.get("required")])))
        for name, each in mapping(schema.get("properties")).items():
            its = self._type(each, document)
            is_nullable = its.allows_null or name not in required
            found.members.append(Member(name, its, is_nullable, its.description))
        return found

    def _of_kind(self, kind: str, schema: dict[str, Any], document: Document) -> Type:
        if kind == "array":
            items = mappings(flattened([schema.get("prefixItems"), schema.get("items")]))
            return container("array", *(self._type(each, document) for each in items or [{}]))
        values = schema.get("additionalProperties")
        if kind == "object" and isinstance(values, dict) and "properties" not in schema:
            return container("map", Type("string"), self._type(values, document))
        return Type(kind)

    def _combined(self, schema: dict[str, Any], document: Document) -> list[Type]:
        def types(*keys: str) -> list[Type]:
            listed = mappings(flattened(map(schema.get, keys)))
            return [self._type(each, document) for each in listed]

        address, branches = schema.get("$ref"), types("oneOf", "anyOf")
        referred = [self._referred(address, document)] if isinstance(address, str) else []
        either = [union(branches)] if branches else []
        return [*referred, *types("allOf"), *either, *types("then", "else")]

    def _referred(self, address: str, document: Document) -> Type:
        name, _, pointer = address.partition("#")
        is_own = name in ("", mapping(document.json).get("$id"))
        find = self._library.referenced
        home = document if is_own else find(document, name) or find(document, address)
        schema = home.json if home and pointer[:1] in ("", "/") else None
        for step in unquote(pointer).split("/")[1:]:
            steps = (
                {str(i): v for i, v in enumerate(schema)} if isinstance(schema, list) else schema
            )
            schema = mapping(steps).get(step.replace("~1", "/").replace("~0", "~"))
        if home and schema is not None:
            return self._type(schema, home)
        self._is_whole = False
        return Type("any")
