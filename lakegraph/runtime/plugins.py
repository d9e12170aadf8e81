"""Finds a kind of engine or source by its entry point, importing only the one asked for."""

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
        """Read once, since that opens a file of every installed package."""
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
            raise BadConfig(
                f"The kind {name!r} is installed, and does not load: {error}"
            ) from error
        return kind
