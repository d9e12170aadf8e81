"""Finds a connector or source by its entry point, and imports only that one."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import EntryPoints, entry_points
from typing import Generic, TypeVar

from lakegraph.model.errors import BadConfig

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Registry(Generic[Kind]):
    group: str

    @cached_property
    def _installed(self) -> EntryPoints:
        """The entry points. They are read once, since that opens a file of every package."""
        return entry_points(group=self.group)

    def names(self) -> list[str]:
        return sorted(self._installed.names)

    def load(self, name: object) -> Kind:
        if not isinstance(name, str) or name not in self.names():
            problem = "is missing" if name is None else f"{name!r} is unknown"
            raise BadConfig(f"The kind {problem}. Installed kinds: {', '.join(self.names())}.")
        try:
            kind: Kind = self._installed[name].load()
        except (ImportError, AttributeError) as error:
            message = f"The kind {name!r} is installed, and does not load: {error}"
            raise BadConfig(message) from error
        return kind
