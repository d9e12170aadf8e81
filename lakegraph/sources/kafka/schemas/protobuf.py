"""Reads Protobuf schemas. Importing this module needs the extra `protobuf`."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from proto_schema_parser import ast
from proto_schema_parser.parser import Parser

from lakegraph.model.errors import BadInput
from lakegraph.runtime.read_log import note_chance
from lakegraph.sources.coerce import text
from lakegraph.sources.kafka.schemas.documents import (
    Member,
    SchemaDocument,
    SchemaLibrary,
    Type,
    container,
)

_SCALAR = re.compile(r"double|float|bool|string|bytes|(?:[us]?int|s?fixed)(?:32|64)")
# The registry knows these packages without their being registered.
_BUILT_IN = ("google.", "confluent.")
_STRING_OR_COMMENT = re.compile(
    r"""("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)


class ProtobufReader:
    def __init__(self, library: SchemaLibrary, seconds: float) -> None:
        self._library = library
        self._seconds = seconds
        self._files: dict[SchemaDocument, ast.File | BadInput] = {}

    def read(self, document: SchemaDocument) -> tuple[Type, bool]:
        """Return the first message's type, and whether every type that it names was found."""
        self._named: dict[str, Type] = {}
        self._bodies: list[tuple[str, Sequence[object]]] = []
        self._is_complete = True
        documents = [document]
        for each in documents:
            elements = self._parsed(each).file_elements
            package = next((it.name for it in elements if isinstance(it, ast.Package)), "")
            self._declare(elements, f".{package}".rstrip("."))
            if each is document:
                first = self._named[self._bodies[0][0]] if self._bodies else Type("null")
            for name in (it.name for it in elements if isinstance(it, ast.Import)):
                if (other := self._library.referenced(each, name)) and other not in documents:
                    documents.append(other)
        for name, body in self._bodies:
            self._named[name].members = list(self._members(body, name))
        return first, self._is_complete

    def _parsed(self, document: SchemaDocument) -> ast.File:
        if document not in self._files:
            try:
                self._files[document] = _parse(document.text, time.monotonic() + self._seconds)
            except BadInput as error:
                self._files[document] = error
        if isinstance(found := self._files[document], BadInput):
            raise found
        return found

    def _declare(self, elements: Sequence[object], scope: str) -> None:
        for each, comment in _commented(elements):
            if isinstance(each, ast.Enum):
                self._named[f"{scope}.{each.name}"] = Type(f"enum<{each.name}>")
            elif isinstance(each, ast.OneOf):
                self._declare(each.elements, scope)
            elif isinstance(each, ast.Message | ast.Group):
                name = f"{scope}.{each.name}"
                self._named[name] = Type(f"message<{each.name}>", description=comment)
                self._bodies.append((name, each.elements))
                self._declare(each.elements, name)

    def _members(self, elements: Sequence[object], scope: str) -> Iterator[Member]:
        for each, comment in _commented(elements):
            if isinstance(each, ast.OneOf):
                for member in self._members(each.elements, scope):
                    yield member._replace(is_nullable=True)
            elif isinstance(each, ast.MapField):
                type_ = container("map", Type(each.key_type), self._find(each.value_type, scope))
                yield Member(each.name, type_, False, comment)
            elif isinstance(each, ast.Field | ast.Group):
                name = each.name if isinstance(each, ast.Field) else each.name.lower()
                type_ = self._find(each.type if isinstance(each, ast.Field) else each.name, scope)
                is_plain = _SCALAR.fullmatch(type_.label) or type_.label.startswith("enum<")
                is_nullable = each.cardinality == "OPTIONAL" or not (each.cardinality or is_plain)
                type_ = container("array", type_) if each.cardinality == "REPEATED" else type_
                yield Member(name, type_, is_nullable, comment)

    def _find(self, name: str, scope: str) -> Type:
        """Resolve a type name, searching from the innermost scope outwards."""
        parts = [""] if name.startswith(".") else scope.split(".")
        name = name.removeprefix(".")
        for length in range(len(parts), 0, -1):
            if found := self._named.get(".".join([*parts[:length], name])):
                return found
        self._is_complete &= bool(_SCALAR.fullmatch(name)) or name.startswith(_BUILT_IN)
        return Type(name)


def _commented(elements: Sequence[object]) -> Iterator[tuple[object, str | None]]:
    """Pair each element with the comments above it, and the one after it on its line."""
    pairs: list[tuple[object, list[str]]] = []
    above: list[str] = []
    for each in elements:
        if isinstance(each, ast.Comment):
            lines = (line.strip("/* \t\r") for line in each.text.splitlines())
            (pairs[-1][1] if each.inline and pairs else above).extend(filter(None, lines))
        else:
            pairs.append((each, above))
            above = []
    return ((each, text(" ".join(lines))) for each, lines in pairs)


def _parse(source: str, deadline: float) -> ast.File:
    watcher = _Watcher(deadline)
    parser = Parser(setup_lexer=watcher.watch, setup_parser=watcher.watch)
    source = re.sub(r"\r\n?", "\n", source) + "\n"
    try:
        try:
            return parser.parse(source)
        except BadInput:
            # The library's grammar allows comments only between declarations.
            bare = _STRING_OR_COMMENT.sub(lambda it: it[1] or re.sub(".", " ", it[0]), source)
            return parser.parse(bare)
    except (ValueError, AttributeError, TypeError):
        raise BadInput("The Protobuf parser cannot read it.") from None


class _Watcher:
    """Listens to ANTLR, which would otherwise print each error and go on with a guess."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline

    def watch(self, recognizer: Any) -> None:
        recognizer.removeErrorListeners()
        recognizer.addErrorListener(self)
        if hasattr(recognizer, "addParseListener"):
            recognizer.addParseListener(self)

    def syntaxError(self, _: object, __: object, line: int, column: int, *___: object) -> None:
        raise BadInput(f"This is not Protobuf: it goes wrong at line {line}, column {column + 1}.")

    def _check_time(self, *_: object) -> None:
        if time.monotonic() > self._deadline:
            note_chance()
            raise BadInput("It takes longer than parse_seconds to read.")

    def _ignore(self, *_: object) -> None:
        pass

    enterEveryRule = reportAttemptingFullContext = _check_time
    exitEveryRule = visitTerminal = visitErrorNode = _ignore
    reportAmbiguity = reportContextSensitivity = _ignore
