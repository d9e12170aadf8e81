"""Reads a connector's config. It can hold passwords, so it is never stored or shown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from lakegraph.model.text import made_storable
from lakegraph.sources.coerce import mapping, title

# A config provider's reference, or a variable that a deployment script fills in.
_PLACEHOLDER = re.compile(r"\$\{[\w-]+:|\$\{[A-Z][A-Z0-9_]*\}|\{\{")
_LIST_ITEM = re.compile(r"(?:\\.|[^\\,])+")


@dataclass(frozen=True)
class Config:
    """A connector's properties. As they get renamed, a getter takes the first key that is set."""

    values: Mapping[str, str] = field(repr=False)

    def known(self, *keys: str) -> str | None:
        """Return a value, or None if it is unset or is a placeholder for one kept elsewhere."""
        try:
            return self.get(*keys) or None
        except Unresolved:
            return None

    def get(self, *keys: str, default: str = "") -> str:
        for key in keys:
            if value := self.values.get(key):
                if _PLACEHOLDER.search(value):
                    raise Unresolved(f"Its {key} is a placeholder, whose value is kept elsewhere.")
                return value
        return default

    def required(self, *keys: str) -> str:
        if not (value := self.get(*keys)):
            raise Unresolved(f"Its {keys[0]} is missing.")
        return value

    def flag(self, *keys: str, default: bool = False) -> bool:
        return self.get(*keys, default=str(default)).lower() == "true"

    def list(self, *keys: str, default: str = "") -> tuple[str, ...]:
        items = _LIST_ITEM.findall(self.get(*keys, default=default))
        return tuple(filter(None, (each.strip().replace("\\,", ",") for each in items)))

    def pairs(self, *keys: str, separator: str = ":") -> dict[str, str]:
        split = (each.rpartition(separator) for each in self.list(*keys))
        return {left.strip(): right.strip() for left, _, right in split if left}

    def under(self, prefix: str) -> "Config":
        keys = (key for key in self.values if key.startswith(prefix))
        return Config({key.removeprefix(prefix): self.values[key] for key in keys})


@dataclass(frozen=True)
class Connector:
    """One Kafka Connect connector, from a running worker or from a file."""

    name: str
    config: Config
    # The file that defines it, or None for a running connector.
    file: Path | None = None
    # Every topic that a running connector has used, even under an earlier config.
    active_topics: frozenset[str] = frozenset()
    # `source` or `sink`, if Connect reported it.
    type: str | None = None
    # Distinguishes it from connectors of the same name in other files.
    qualifier: str = ""

    @classmethod
    def of(cls, document: object, default_name: str, file: Path | None = None) -> Self | None:
        """Read a bare config, one inside `config`, or an entry of Connect's expanded listing."""
        info = mapping(mapping(document).get("info")) or mapping(document)
        values = {
            key: made_storable(",".join(map(str, v)) if isinstance(v, list) else str(v)).strip()
            for key, v in (mapping(info.get("config")) or info).items()
            if v is not None and not isinstance(v, dict)
        }
        name = title(info.get("name"), values.pop("name", None), default_name)
        if not name or not values.get("connector.class"):
            return None
        return cls(name, Config(values), file, type=title(info.get("type")))

    @property
    def class_name(self) -> str:
        return self.config.values["connector.class"]

    @property
    def title(self) -> str:
        return f"{self.name} ({self.qualifier})" if self.qualifier else self.name


class Unresolved(Exception):
    """A connector's config is inconclusive. The message is shown, so it must quote no value."""
