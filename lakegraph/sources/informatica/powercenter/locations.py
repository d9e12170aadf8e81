"""Finds the table or file behind a source, target or lookup instance, in one session."""

import re
from typing import NamedTuple

from lakegraph.sources.informatica.connections import PLATFORM, Connection, own_namespace
from lakegraph.sources.informatica.powercenter.mappings import (
    LOOKUP,
    QUALIFIER,
    SOURCE,
    TARGET,
    Instance,
)
from lakegraph.sources.informatica.powercenter.repository import Definition, word
from lakegraph.sources.informatica.powercenter.sessions import ConnectionChoice, Session
from lakegraph.sources.informatica.relations import Relation, parts_of, table
from lakegraph.sources.informatica.tracing import Trace
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import Naming

# The connection of a file on the Integration Service's own disk.
FILES = "files"
# The service's own folders are the same for every session, so their variables can stay in a name.
_SERVICE_FOLDER = re.compile(r"\A\$PM\w+Dir\b", re.IGNORECASE)
_STREAM_TYPES = ("input type", "output type")
_FILE_TYPES = ("flat file", "vsam", "xml")


class _Keys(NamedTuple):
    schema: str
    table: str
    folder: str
    file: str
    file_type: str


_KEYS = {
    SOURCE: _Keys(
        "owner name",
        "source table name",
        "source file directory",
        "source filename",
        "source filetype",
    ),
    TARGET: _Keys(
        "table name prefix", "target table name", "output file directory", "output filename", ""
    ),
    LOOKUP: _Keys(
        "",
        "lookup table name",
        "lookup source file directory",
        "lookup source filename",
        "lookup source filetype",
    ),
}


class Locations:
    """Resolves the instances of one session to connections, tables and files."""

    def __init__(self, instances: list[Instance], session: Session, trace: Trace) -> None:
        self._session = session
        self._trace = trace
        self._qualifiers = {
            source.step: each
            for each in instances
            if each.kind == QUALIFIER
            for source in sources_of(each)
        }
        for each in instances:
            if each.kind in (SOURCE, TARGET) and not self.is_file(each):
                chosen = self._chosen(each)
                chosen = chosen._replace(kind=chosen.kind or _database_type(each))
                session.used["$source" if each.kind == SOURCE else "$target"].add(chosen)

    def is_file(self, instance: Instance) -> bool:
        if (chosen := self._session.chosen(instance.step)) and chosen.is_loader:
            return False
        kind = instance.attribute("source type") or _database_type(instance)
        return kind.casefold() in _FILE_TYPES or bool(instance.attribute(_KEYS[instance.kind].file))

    def connection(self, instance: Instance) -> Connection:
        return self._session.connection(self._chosen(instance), _database_type(instance))

    def relation(self, instance: Instance) -> Relation:
        found = self._file(instance) if self.is_file(instance) else self._table(instance)
        if not found.name and instance.definition and instance.kind != LOOKUP:
            return Relation(found.connection, _placeholder_name(instance.definition, instance.kind))
        return found._replace(columns=[f.get("NAME", "") for f in instance.children("SOURCEFIELD")])

    def _chosen(self, instance: Instance) -> ConnectionChoice:
        qualifier = self._qualifiers.get(instance.step, instance)
        chosen = self._session.chosen(qualifier.step) or self._session.chosen(instance.step)
        designed = instance.attribute("connection information") or instance.element.get("DBDNAME")
        return chosen or ConnectionChoice(
            designed or ("$Source" if instance.kind == SOURCE else "$Target")
        )

    def _table(self, instance: Instance) -> Relation:
        keys, connection = _KEYS[instance.kind], self.connection(instance)
        defined = instance.definition.name if instance.definition else ""
        given = instance.attribute(keys.table) or ("" if instance.kind == LOOKUP else defined)
        schema, name = self._trace.name(instance.attribute(keys.schema)), self._trace.name(given)
        if schema is None or not name:
            return Relation(connection, None)
        return table(connection, *parts_of(schema.rstrip(".")), *parts_of(name))

    def _file(self, instance: Instance) -> Relation:
        keys = _KEYS[instance.kind]
        connection = self._session.connection(
            self._session.chosen(instance.step) or ConnectionChoice(FILES)
        )
        folder, name = (self._trace.parameters.bound(instance.attribute(k)) for k in keys[2:4])
        is_rooted = re.match(r"[\\/]|[A-Za-z]:|\$PM", name)
        path = name if is_rooted or not folder else f"{folder}/{name}"
        self._trace.miss(missing := self._trace.parameters.unbound(_SERVICE_FOLDER.sub("", path)))
        is_list = instance.attribute(keys.file_type).casefold() == "indirect"
        is_command = "command" in (instance.attribute(key).casefold() for key in _STREAM_TYPES)
        if is_list or is_command:
            self._trace.note(instance.step, "has a list of files or a command in place of a file")
        is_known = name and not (missing or is_list or is_command)
        return Relation(connection, connection.file(path) if is_known else None)


def sources_of(qualifier: Instance) -> list[Instance]:
    names = (word(each, "NAME") for each in qualifier.element.iter("ASSOCIATED_SOURCE_INSTANCE"))
    associated = [qualifier.beside[name] for name in names if name in qualifier.beside]
    found = [*associated, *(source for source, _ in qualifier.columns.values())]
    return list({each.step: each for each in found if each.kind == SOURCE}.values())


def _placeholder_name(definition: Definition, kind: str) -> ReportedName | None:
    """Name a table after its definition, for when its real name is unknown.

    Sources and targets get different names, so that no lineage path runs through such a table.
    """
    naming = Naming(PLATFORM, own_namespace(definition.folder.repository, "definitions"))
    role = "sources" if kind == SOURCE else "targets"
    return naming.name_of((definition.folder.name, role, definition.name))


def _database_type(instance: Instance) -> str:
    return instance.definition.element.get("DATABASETYPE", "") if instance.definition else ""
