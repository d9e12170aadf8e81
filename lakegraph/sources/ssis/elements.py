"""Reads the XML elements of a package's control flow, in any version of the package format."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element


def value_of(element: Element, name: str) -> str:
    """Return a property, which is a `Property` child in format 3 and an attribute in later ones."""
    if (attribute := element.get(name)) is not None:
        return attribute
    return element.findtext(f"Property[@Name='{name}']") or ""


def is_set(element: Element, name: str) -> bool:
    return value_of(element, name).strip().lower() in ("true", "1", "-1")


def members(element: Element, tag: str) -> Iterator[Element]:
    """Yield the children with a tag. Later formats put them in a collection, like `Variables`."""
    yield from element.iterfind(tag)
    yield from element.iterfind(f"{tag}s/{tag}")


def expressions_of(element: Element) -> dict[str, str]:
    """Return an element's expressions, by the lower-cased name of the property that each sets."""
    return {
        each.get("Name", "").casefold(): each.text
        for each in element.iterfind("PropertyExpression")
        if each.text and each.text.strip()
    }


def is_encrypted(root: Element) -> bool:
    wraps_cipher = root.tag == "EncryptedData" or root.find("EncryptedData") is not None
    return wraps_cipher or is_set(root, "Encrypted")
