"""Finds the table or file behind a source, qualifier, lookup or target, and traces its use."""

import re

from lakegraph.sources.informatica.powercenter.mappings import (
    LOOKUP,
    QUALIFIER,
    SOURCE,
    TARGET,
    Instance,
    scope_of,
)
from lakegraph.sources.informatica.powercenter.repository import (
    ConnectionChoice,
    Definition,
    Session,
    word,
)
from lakegraph.sources.informatica.relations import (
    Relation,
    parts_of,
    read,
    read_query,
    read_where,
    table,
    trace_pre_post_sql,
    write,
)
from lakegraph.sources.informatica.settings import PLATFORM, Connection, internal_namespace
from lakegraph.sources.informatica.syntax import references
from lakegraph.sources.informatica.tracing import RETURNED, Trace
from lakegraph.sources.pipelines import Port
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import TableNamer

# The connection of a file on the Integration Service's own disk.
FILES = "files"
# The service's own folders are the same for every session, so their variables can stay in a name.
_SERVICE_FOLDER = re.compile(r"\A\$PM\w+Dir\b", re.IGNORECASE)
_STREAM_TYPES = ("input type", "output type")
_FILE_TYPES = ("flat file", "vsam", "xml")

# The attributes that hold an instance's schema and table.
_TABLE_KEYS = {
    SOURCE: ("owner name", "source table name"),
    TARGET: ("table name prefix", "target table name"),
    LOOKUP: ("", "lookup table name"),
}
# The first words of the attributes that hold its `file directory`, `filename` and `filetype`.
_FILE_PREFIXES = {SOURCE: "source", TARGET: "output", LOOKUP: "lookup source"}


class Locations:
    """Resolves the instances of one session to connections, tables and files."""

    def __init__(self, instances: list[Instance], session: Session, trace: Trace) -> None:
        self._session = session
        self._trace = trace
        qualifiers = (each for each in instances if each.kind == QUALIFIER)
        self._qualifiers = {source.step: each for each in qualifiers for source in sources_of(each)}
        for each in instances:
            if each.kind in (SOURCE, TARGET) and not self.is_file(each):
                chosen = self._chosen(each)
                chosen = chosen._replace(kind=chosen.kind or _database_type(each))
                session.used["$source" if each.kind == SOURCE else "$target"].add(chosen)

    def is_file(self, instance: Instance) -> bool:
        if (chosen := self._session.chosen(instance.step)) and chosen.is_loader:
            return False
        kind = instance.attribute("source type") or _database_type(instance)
        name = instance.attribute(f"{_FILE_PREFIXES[instance.kind]} filename")
        return kind.casefold() in _FILE_TYPES or bool(name)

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
        default = "$Source" if instance.kind == SOURCE else "$Target"
        return chosen or ConnectionChoice(designed or default)

    def _table(self, instance: Instance) -> Relation:
        connection = self.connection(instance)
        owner, given = map(instance.attribute, _TABLE_KEYS[instance.kind])
        if not given and instance.definition and instance.kind != LOOKUP:
            given = instance.definition.name
        schema, name = self._trace.name(owner), self._trace.name(given)
        if schema is None or not name:
            return Relation(connection, None)
        return table(connection, *parts_of(schema.rstrip(".")), *parts_of(name))

    def _file(self, instance: Instance) -> Relation:
        prefix = _FILE_PREFIXES[instance.kind]
        chosen = self._session.chosen(instance.step) or ConnectionChoice(FILES)
        connection = self._session.connection(chosen)
        given = (instance.attribute(f"{prefix} {key}") for key in ("file directory", "filename"))
        folder, name = map(self._trace.parameters.bound, given)
        is_rooted = re.match(r"[\\/]|[A-Za-z]:|\$PM", name)
        path = name if is_rooted or not folder else f"{folder}/{name}"
        self._trace.warn_unbound(
            missing := self._trace.parameters.unbound(_SERVICE_FOLDER.sub("", path))
        )
        is_list = instance.attribute(f"{prefix} filetype").casefold() == "indirect"
        is_command = "command" in (instance.attribute(key).casefold() for key in _STREAM_TYPES)
        if is_list or is_command:
            self._trace.warn(instance.step, "has a list of files or a command in place of a file")
        is_known = name and not (missing or is_list or is_command)
        return Relation(connection, connection.file(path) if is_known else None)


def sources_of(qualifier: Instance) -> list[Instance]:
    names = (word(each, "NAME") for each in qualifier.element.iter("ASSOCIATED_SOURCE_INSTANCE"))
    associated = [qualifier.siblings[name] for name in names if name in qualifier.siblings]
    found = [*associated, *(source for source, _ in qualifier.columns.values())]
    return list({each.step: each for each in found if each.kind == SOURCE}.values())


def _placeholder_name(definition: Definition, kind: str) -> ReportedName | None:
    """Name an unknown table after its definition and role, so that no path runs through it."""
    naming = TableNamer(PLATFORM, internal_namespace(definition.folder.repository, "definitions"))
    role = "sources" if kind == SOURCE else "targets"
    return naming.name_of((definition.folder.name, role, definition.name))


def _database_type(instance: Instance) -> str:
    return instance.definition.element.get("DATABASETYPE", "") if instance.definition else ""


def read_source(source: Instance, locations: Locations, trace: Trace) -> None:
    """Trace a source that feeds no qualifier, such as a COBOL file that feeds a normalizer."""
    if source.sent:
        ports = {source.port(name): name for name in source.sent.values()}
        read(trace, source.step, locations.relation(source), ports, needs_all=False)


def qualify(qualifier: Instance, locations: Locations, trace: Trace) -> None:
    step, sources = qualifier.step, sources_of(qualifier)
    if not sources or not qualifier.definition:
        trace.mark_unknown(step, "has no source, or is defined in none of the files")
        return
    # Informatica selects only the ports that lead somewhere, in their order.
    selected = [name for name in qualifier.fields if name in qualifier.sent]
    relations = [locations.relation(each) for each in sources]
    is_table = not locations.is_file(sources[0])
    connection = relations[0].connection
    if is_table:
        scripts = map(qualifier.attribute, ("pre sql", "post sql"))
        trace_pre_post_sql(trace, step, connection, *scripts)
    if is_table and (sql := qualifier.attribute("sql query")):
        ports = {qualifier.port(name): name for name in selected}
        read_query(trace, step, connection, sql, ports, by_position=True, known=relations)
        return
    fed = [(qualifier.port(n), *qualifier.columns[n]) for n in selected if n in qualifier.columns]
    for source, relation in zip(sources, relations, strict=True):
        ports = {port: column for port, origin, column in fed if origin is source}
        read(trace, step, relation, ports, needs_all=is_table)
    if is_table:
        join = qualifier.attribute("user defined join")
        read_where(trace, step, relations, join, qualifier.attribute("source filter"))
        if len(sources) > 1 and not join:
            trace.pipeline.mark_opaque(step)  # They are joined by the keys of their definitions.
        for name in _arranged_by(qualifier, selected):
            trace.pipeline.restrict(step, qualifier.port(name))


def _arranged_by(qualifier: Instance, selected: list[str]) -> list[str]:
    if qualifier.attribute("select distinct").casefold() == "yes":
        return selected
    count = qualifier.attribute("number of sorted ports")[:6]
    return selected[: int(count) if count.isdecimal() else 0]


def look_up(lookup: Instance, locations: Locations, trace: Trace) -> None:
    step, condition = lookup.step, lookup.attribute("lookup condition")
    if not lookup.definition or lookup.attribute("source type").casefold() == "source qualifier":
        trace.mark_unknown(step, "is defined in none of the files, or looks up in another pipeline")
        return
    scope_of(lookup, trace).restrict(condition)
    used = {each.name for each in references(condition)} | lookup.sent.keys()
    ports = {}
    for name, field in lookup.fields.items():
        if is_returned := "return" in word(field, "PORTTYPE"):
            trace.pipeline.link(lookup.port(name), Port(step, RETURNED))
        if "lookup" in word(field, "PORTTYPE") and (is_returned or name in used):
            ports[lookup.port(name)] = field.get("NAME", "")
    if lookup.attribute("dynamic lookup cache").casefold() == "yes":
        trace.mark_incomplete(step, "has a dynamic cache, whose associated ports are not traced")
    is_table = not locations.is_file(lookup)
    if is_table and (sql := lookup.attribute("lookup sql override")):
        read_query(trace, step, locations.connection(lookup), sql, ports, by_position=False)
        return
    read(trace, step, relation := locations.relation(lookup), ports, needs_all=is_table)
    read_where(trace, step, [relation], "", lookup.attribute("lookup source filter"))


def load(target: Instance, locations: Locations, trace: Trace) -> None:
    relation = locations.relation(target)
    write(trace, target.step, relation, {n: target.port(n) for n in target.received.values()})
    if not locations.is_file(target):
        scripts = map(target.attribute, ("pre sql", "update override", "post sql"))
        trace_pre_post_sql(trace, target.step, relation.connection, *scripts)
    if target.attribute("update override"):
        trace.mark_incomplete(target.step, "overrides its UPDATE, whose ports are not traced")
