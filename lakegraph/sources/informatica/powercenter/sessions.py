"""Reads what a session sets for its mapping's instances: their connections, names and SQL."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lakegraph.sources.databases import ConnectionNaming
from lakegraph.sources.informatica.connections import Connection, connection
from lakegraph.sources.informatica.parameters import Parameters
from lakegraph.sources.informatica.powercenter.repository import attributes, word
from lakegraph.sources.informatica.tracing import StepPath

_OVERRIDES = ("SESSTRANSFORMATIONINST", "SESSIONEXTENSION")


class ConnectionChoice(NamedTuple):
    """The connection chosen for an instance: its name, or a variable that holds the name."""

    name: str
    kind: str = ""
    is_loader: bool = False


class Session:
    """A session's overrides for the instances of its mapping.

    `layers` are the session, then its instance in a workflow. A mapping without a session has none.
    """

    def __init__(
        self,
        layers: list[Element],
        scope: str,
        connections: Mapping[str, ConnectionNaming],
        parameters: Parameters,
    ) -> None:
        self._scope = scope
        self._connections = connections
        self._parameters = parameters
        self._own = {name: value for each in layers for name, value in attributes(each).items()}
        self._attributes: dict[str, dict[str, str]] = defaultdict(dict)
        self._chosen: dict[str, ConnectionChoice] = {}
        self._partitioned: set[str] = set()
        # The connections that `$Source` and `$Target` may stand for.
        self.used: dict[str, set[ConnectionChoice]] = {"$source": set(), "$target": set()}
        for element in (each for layer in layers for each in layer if each.tag in _OVERRIDES):
            self._add(word(element, "SINSTANCENAME"), element)

    def _add(self, instance: str, element: Element) -> None:
        self._attributes[instance] |= attributes(element)
        for key in attributes(element).keys() & {"sql query", "source filter", "source filename"}:
            listed = (each for each in element.iter("ATTRIBUTE") if word(each, "NAME") == key)
            if len({each.get("VALUE") for each in listed}) > 1:
                self._partitioned.add(instance)
        for each in element.iter("CONNECTIONREFERENCE"):
            if name := each.get("VARIABLE") or each.get("CONNECTIONNAME"):
                is_loader = word(each, "CONNECTIONTYPE") == "loader"
                self._chosen[instance] = ConnectionChoice(
                    name, each.get("CONNECTIONSUBTYPE", ""), is_loader
                )
                break

    def attributes(self, step: StepPath) -> Mapping[str, str]:
        return self._attributes.get(_key(step), {})

    def chosen(self, step: StepPath) -> ConnectionChoice | None:
        return self._chosen.get(_key(step))

    def differs_by_partition(self, step: StepPath) -> bool:
        return _key(step) in self._partitioned

    def connection(self, chosen: ConnectionChoice, kind: str = "") -> Connection:
        """Resolve a connection.

        `kind` is the database type in the table's definition, used if the session gives none.
        """
        name, variable = chosen.name, chosen.name.casefold()
        if variable in self.used:
            others = [each for each in self.used[variable] if each.name.casefold() != variable]
            name = self._own.get(f"{variable} connection value", "").strip() or name
            if name == chosen.name and len({each.name for each in others}) == 1:
                name = others[0].name
        name = self._parameters.bound(name).rpartition(":")[2].strip()
        known = sorted(each for all_ in self.used.values() for each in all_ if each.kind)
        named = (each.kind for each in known if each.name in (name, chosen.name))
        kind = chosen.kind or next(named, kind)
        scope = self._scope if name.startswith("$") else None
        return connection(self._connections, name, kind=kind, scope=scope)


def _key(step: StepPath) -> str:
    return ".".join(step).casefold()
