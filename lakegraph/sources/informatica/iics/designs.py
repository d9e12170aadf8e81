"""Reads a mapping's design, a JSON graph whose objects have class numbers and refer by id."""

from collections.abc import Iterator
from typing import Any

from lakegraph.sources import loose


class Node:
    """One object of a design. A value that is missing or has the wrong shape reads as empty."""

    def __init__(self, value: object, design: "Design | None" = None) -> None:
        self.value = loose.mapping(value)
        self._design = design
        if design and isinstance(reference := self.value.get("##ID"), int):
            self.value = design.objects.get(reference, {})

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, key: str) -> "Node":
        return Node(self.value.get(key), self._design)

    @property
    def id(self) -> int:
        return id(self.value)

    @property
    def name(self) -> str:
        return self.text("name")

    @property
    def kind(self) -> str:
        """The short class name, such as `Source`.

        The full name is `com.informatica.metadata.template.tx.tmplsource.TmplSource`.
        """
        classes = self._design.classes if self._design else {}
        full = loose.text(classes.get(str(self.value.get("$$class")))) or ""
        return full.rpartition(".")[2].removeprefix("Tmpl")

    @property
    def is_parameterized(self) -> bool:
        """Whether a parameter replaces one of its values, which a key ending in `$` signals."""
        return any(key.endswith("$") for key in self.value)

    def text(self, key: str) -> str:
        return (loose.text(self.value.get(key)) or "").strip()

    def flag(self, key: str) -> bool:
        return str(self.value.get(key)).lower() == "true"

    def all(self, key: str) -> list["Node"]:
        return [Node(each, self._design) for each in loose.mappings(self.value.get(key))]

    def properties(self, key: str) -> dict[str, str]:
        """Return the properties that are set, from a list of names and values or from an object."""
        pairs = [(each.name, each.text("value")) for each in self.all(key)]
        pairs += [(name, self[key].text(name)) for name in self[key].value]
        return {name.casefold(): value for name, value in pairs if value}


class Design:
    """A mapping's or mapplet's design, with its objects indexed by id."""

    def __init__(self, document: object) -> None:
        self.classes = Node(document)["metadata"]["$$classInfo"].value
        self.objects = {
            each["$$ID"]: each for each in _objects(document) if isinstance(each.get("$$ID"), int)
        }
        self.content = Node(loose.mapping(document).get("content"), self)


def _objects(document: object) -> Iterator[dict[str, Any]]:
    waiting = [document]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            yield value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
