"""Reads XML into elements that know their line. No entity is expanded, and nothing is fetched."""

import codecs
import re
from dataclasses import replace
from typing import NoReturn, cast
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from lakegraph.model.errors import BadInput
from lakegraph.runtime.files import Files
from lakegraph.sources.problems import Malformed

# Walks over a tree may recurse.
MAX_DEPTH = 200
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ENCODING_ERRORS = (
    expat.errors.XML_ERROR_INVALID_TOKEN,
    expat.errors.XML_ERROR_INCORRECT_ENCODING,
    expat.errors.XML_ERROR_UNKNOWN_ENCODING,
)
_SET_ENCODING = "If the file is not in the encoding that it declares, set `encoding`."
# XML allows nothing before its declaration, and people leave blank lines there.
_BLANK_START = re.compile(rb"(?:\xef\xbb\xbf)?\s+(?=<)")
_EXTERNAL_DTD = re.compile(
    rb"""(?>\xef\xbb\xbf|\s+|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE\s+[^\s>\[]+\s+"""
    rb"""((?:SYSTEM|PUBLIC)(?:\s+"[^"]*"|\s+'[^']*')+)""",
    re.DOTALL,
)


class XmlElement(Element):
    """An element that knows its line. Its tag and its attributes have no namespace prefix."""

    line = 0


class _UnsupportedEncoding(Malformed):
    """The XML declares an encoding that expat lacks, as it does Shift-JIS and GBK."""

    def __init__(self, name: str) -> None:
        super().__init__(1, f"The XML declares an encoding that is not known. {_SET_ENCODING}")
        self.name = name


def read_xml(data: bytes, reader: Files) -> XmlElement:
    """Parse a file's bytes in the source's `encoding`, or else in the one that they declare."""
    if reader.encoding:
        return parse_xml(reader.decode(data))
    try:
        # An editor that adds a mark leaves the declaration as it was.
        return _parse(data, ignores_declaration=data.startswith(_BYTE_ORDER_MARKS))
    except _UnsupportedEncoding as declared:
        try:
            return read_xml(data, replace(reader, encoding=declared.name))
        except (LookupError, UnicodeError):
            raise declared from None


def parse_xml(text: str) -> XmlElement:
    return _parse(text.encode(errors="replace"), ignores_declaration=True)


def _parse(data: bytes, *, ignores_declaration: bool) -> XmlElement:
    if not data.strip():
        raise BadInput("The file is empty.")
    blank = found[0] if (found := _BLANK_START.match(data)) else b""
    skipped, declared = blank.count(b"\n"), []
    # Told UTF-8, expat still follows a byte-order mark.
    parser = expat.ParserCreate("UTF-8" if ignores_declaration else None)
    builder, depth = TreeBuilder(XmlElement), 0

    def refuse(cause: str) -> NoReturn:
        raise Malformed(parser.CurrentLineNumber + skipped, cause)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            refuse(f"The XML is nested more than {MAX_DEPTH} deep.")
        named = {_local(name): value for name, value in attributes.items() if name[:5] != "xmlns"}
        cast(XmlElement, builder.start(_local(tag), named)).line = (
            parser.CurrentLineNumber + skipped
        )

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(_local(tag))

    def entity(*_: object) -> NoReturn:
        refuse("The XML declares or uses an entity, and those are never expanded.")

    parser.buffer_text = True
    # A default in a DTD would be copied into every element.
    parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding)
    try:
        parser.Parse(_without_external_dtd(data[len(blank) :].removesuffix(b"\x1a")), True)
    except (ValueError, LookupError):
        raise _UnsupportedEncoding(declared[0] or "") from None
    except expat.ExpatError as error:
        fault = expat.ErrorString(error.code)
        cause = f"This is not well-formed XML: {fault}."
        if fault in _ENCODING_ERRORS and not ignores_declaration:
            cause += f" {_SET_ENCODING}"
        raise Malformed(error.lineno + skipped, cause) from None
    return cast(XmlElement, builder.close())


def line_of(element: Element) -> int:
    return element.line if isinstance(element, XmlElement) else 0


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _without_external_dtd(data: bytes) -> bytes:
    """Cut out an external DTD, with which expat silently drops unknown entities in attributes."""
    if not (found := _EXTERNAL_DTD.match(data)):
        return data
    return data[: found.start(1)] + b"\n" * found[1].count(b"\n") + data[found.end(1) :]
