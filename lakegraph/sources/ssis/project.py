"""What the packages of one folder share: `.conmgr` files and `Project.params`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.runtime.files import Files
from lakegraph.sources.contract import Problem
from lakegraph.sources.problems import file_problem, line_problem
from lakegraph.sources.ssis.elements import is_set, value_of
from lakegraph.sources.xml_tree import Malformed, read_xml

# .NET's type codes of strings and integers.
_PLAIN_TYPES = ("18", "7", "9", "11")


@dataclass
class Project:
    # That of its `.dtproj` file.
    name: str | None = None
    managers: list[Element] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    has_lost_managers: bool = False
    has_lost_parameters: bool = False


def read_project(folder: Path, reader: Files) -> Project:
    project = Project()
    for file in sorted(folder.glob("[!.]*")):
        is_manager = file.suffix.lower() == ".conmgr"
        if file.suffix.lower() == ".dtproj":
            project.name = project.name or file.stem
        elif is_manager or file.name.lower() == "project.params":
            try:
                root = read_xml(file, reader)
            except (BadInput, LimitExceeded) as error:
                project.problems.append(refusal(file, error))
                project.has_lost_managers |= is_manager
                project.has_lost_parameters |= not is_manager
                continue
            if is_manager:
                project.managers.append(root)
            else:
                project.parameters.update(_parameters(root))
    return project


def refusal(file: Path, error: BadInput | LimitExceeded) -> Problem:
    if isinstance(error, Malformed):
        return line_problem(file, error.line, error.message)
    return file_problem(file, error.message)


def _parameters(root: Element) -> Iterator[tuple[str, str]]:
    for parameter in root.iterfind("Parameter"):
        for said in parameter.iterfind("Properties"):
            is_withheld = is_set(said, "Sensitive") or is_set(said, "Required")
            if not is_withheld and value_of(said, "DataType") in _PLAIN_TYPES:
                yield f"$Project::{parameter.get('Name')}", value_of(said, "Value")
