"""Reads the control flow's XML, and what packages share: settings, `.conmgr` files, parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element

from pydantic import Field

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.model.settings import LocalPath
from lakegraph.runtime.files import Files, entries_of
from lakegraph.sources.contract import Problem
from lakegraph.sources.databases import ConnectionOverride, Overrides
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.problems import error_problem
from lakegraph.sources.table_names import SettingText
from lakegraph.sources.xml_tree import read_xml

PLATFORM = "ssis"

# .NET's type codes of strings and integers.
_PLAIN_TYPES = ("18", "7", "9", "11")


class SsisSettings(FileSettings):
    path: LocalPath
    cluster: SettingText = "prod"
    connections: dict[str, ConnectionOverride] = Field(default_factory=dict)


@dataclass
class Project:
    """What the packages of one folder share."""

    # The source's setting, which overrides the connection managers.
    connections: Overrides
    # The name of its `.dtproj` file.
    name: str | None = None
    managers: list[Element] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    has_lost_managers: bool = False
    has_lost_parameters: bool = False


def read_project(folder: Path, connections: Overrides, reader: Files) -> Project:
    project = Project(connections)
    for file in entries_of(folder):
        is_manager = file.suffix.lower() == ".conmgr"
        if file.suffix.lower() == ".dtproj":
            project.name = project.name or file.stem
        elif is_manager or file.name.lower() == "project.params":
            try:
                root = read_xml(reader.read_bytes(file), reader)
            except (BadInput, LimitExceeded) as error:
                project.problems.append(error_problem(file, error))
                project.has_lost_managers |= is_manager
                project.has_lost_parameters |= not is_manager
                continue
            if is_manager:
                project.managers.append(root)
            else:
                project.parameters.update(_parameters(root))
    return project


def _parameters(root: Element) -> Iterator[tuple[str, str]]:
    for parameter in root.iterfind("Parameter"):
        for properties in parameter.iterfind("Properties"):
            is_withheld = is_set(properties, "Sensitive") or is_set(properties, "Required")
            if not is_withheld and value_of(properties, "DataType") in _PLAIN_TYPES:
                yield f"$Project::{parameter.get('Name')}", value_of(properties, "Value")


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
