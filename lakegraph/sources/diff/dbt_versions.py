"""Two versions of a dbt project, whose nodes are matched by their ids.

The new one is often compiled for another target, so its SQL is put in terms of the old one's
tables. A model is parsed only if it is compared, or if a `*` needs its columns.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput, LakegraphError
from lakegraph.model.limits import Limits
from lakegraph.runtime.files import Files
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.dbt.datasets import catalog_columns, documented_columns
from lakegraph.sources.dbt.edges import snapshot_columns
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Manifest, Node, Table, config_of
from lakegraph.sources.dbt.model_sql import ModelSql
from lakegraph.sources.dbt.source import (
    DbtSettings,
    adapter_of,
    find_beside,
    find_manifest,
    project_part,
    read_artifact,
)
from lakegraph.sources.diff.definitions import DefinedColumn, Definition, Statement
from lakegraph.sources.flows import column_lineage
from lakegraph.sources.records import ColumnLineage, ReportedName
from lakegraph.sources.table_names import TableNamer

# With one of these, the same code compiles differently from one run or target to the next.
_VARYING = re.compile(r"\b(?:is_incremental|target\.|run_started_at|invocation_id|env_var)")
_PLACE_KEYS = ("database", "schema", "alias")
_ROW_KEYS = ("unique_key", "incremental_strategy", "strategy", "check_cols", "updated_at")


class _Project:
    """One version's files."""

    def __init__(self, settings: DbtSettings, limits: Limits) -> None:
        files, self.file = settings.files(limits), settings.path
        try:
            self.file = find_manifest(settings.path)
            self.content = read_artifact(self.file, "manifest", files)[1]
            platform = settings.platform or adapter_of(self.content["metadata"])
        except LakegraphError as error:
            raise BadInput(f"{self.file}: {error.message}") from None
        self.naming = TableNamer(platform, settings.namespace)
        self.manifest = Manifest(self.content, self.naming)
        self.listed = _read_catalog(find_beside(self.file, "catalog"), files)
        self.built = {n.unique_id: n for n in self.manifest.of_type(*BUILT_TYPES) if n.table}
        for unique_id, cause in self.manifest.refused.items():
            raise BadInput(f"{self.file}, {unique_id[:300]!r}: {cause}")
        for node in self.built.values():
            is_sql = node.resource_type == "model" and node.entry.get("language") != "python"
            if is_sql and not node.compiled_sql:
                raise BadInput(
                    f"{self.file}: The manifest is not compiled: {node.unique_id[:300]!r} has no "
                    "compiled SQL. Run `dbt compile` on the whole project, with no --select."
                )

    def columns_listed(self, unique_id: str) -> Sequence[Field]:
        entry = {"nodes": {unique_id: self.listed.get(unique_id)}}
        return catalog_columns(entry).get(unique_id, ())

    def code_of(self, node: Node) -> list[str]:
        """Return a node's code, with that of its ephemeral models and of all their macros."""
        nodes = [node, *self.manifest.upstream(node).passed_through]
        macros, found = coerce.mapping(self.content.get("macros")), dict[str, str]()
        waiting = [name for each in nodes for name in _macros_of(each.entry)]
        while waiting:
            if (name := waiting.pop()) not in found:
                macro = coerce.mapping(macros.get(name))
                found[name] = coerce.text(macro.get("macro_sql")) or ""
                waiting += _macros_of(macro)
        return [*(each.raw_code for each in nodes), *sorted(found.values())]


def _macros_of(entry: Json) -> list[str]:
    return coerce.labels(coerce.mapping(entry.get("depends_on")).get("macros"))


def _read_catalog(file: Path | None, files: Files) -> Json:
    try:
        content = read_artifact(file, "catalog", files)[1] if file else {}
    except LakegraphError as error:
        raise BadInput(f"{file}: {error.message}") from None
    return coerce.mapping(content.get("sources")) | coerce.mapping(content.get("nodes"))


class DbtVersions:
    def __init__(self, old: DbtSettings, new: DbtSettings, limits: Limits) -> None:
        before, after = _Project(old, limits), _Project(new, limits)
        _refuse_unrelated(before, after)
        self.dialect, self.doubts = before.naming.dialect, list[str]()
        # The old node of each new one that has a table.
        self._matches = {
            node: match
            for node in after.manifest.nodes.values()
            if node.table and (match := before.manifest.nodes.get(node.unique_id)) and match.table
        }
        self._before, self._after = before, after
        self._match_moved()
        old_side = _Side(before, before, {}, limits)
        new_side = _Side(after, before, self._matches, limits)
        self._sides = old_side, new_side
        self.parents = {
            name: {*old_side.parents.get(name, ()), *new_side.parents.get(name, ())}
            for name in (*old_side.nodes, *new_side.nodes)
        }
        self.edited = {name for name in self.parents if self._is_edited(name)}

    def old(self, name: ReportedName) -> Definition | None:
        return self._sides[0].definition(name)

    def new(self, name: ReportedName) -> Definition | None:
        old, new = self.old(name), self._sides[1].definition(name)
        if not (old and new):
            return new
        before, after = (side.nodes[name] for side in self._sides)
        if _place(before) != _place(after):
            new = replace(new, name=self._moved_name(before, after))
        if self._only_varies(before, after) and old.columns.keys() == new.columns.keys():
            return replace(new, statements=old.statements)
        if not after.compiled_sql and old.other_logic != new.other_logic:
            return replace(new, doubt="It has no SQL, so its columns could not be compared.")
        return new

    def _match_moved(self) -> None:
        """Match the nodes whose file was renamed: they have the same table, or the same code."""
        gone = [node for id_, node in self._before.built.items() if id_ not in self._after.built]
        for node in self._after.built.values():
            if gone and node not in self._matches:
                same_place = (each for each in gone if _place(each) == _place(node))
                same_code = (each for each in gone if _checksum(each) == _checksum(node))
                if match := next(same_place, None) or next(same_code, None):
                    gone.remove(match)
                    self._matches[node] = match

    def _moved_name(self, before: Node, after: Node) -> ReportedName:
        """Name a moved table. What its config did not move stays as the old target has it."""
        assert before.table
        assert after.table
        moved = [was != now for was, now in zip(_place(before), _place(after), strict=True)]
        pairs = zip(moved[::-1], before.table.parts[::-1], after.table.parts[::-1], strict=False)
        parts = [now if is_moved else was for is_moved, was, now in pairs]
        return self._before.naming.name_of(tuple(parts[::-1])) or after.table.name

    def _only_varies(self, before: Node, after: Node) -> bool:
        if before.raw_code != after.raw_code or before.compiled_sql == after.compiled_sql:
            return False
        code = self._after.code_of(after)
        return any(map(_VARYING.search, code)) and code == self._before.code_of(before)

    def _is_edited(self, name: ReportedName) -> bool:
        before, after = (side.nodes.get(name) for side in self._sides)
        if not (before and after):
            return True
        return (
            self._sides[0].sql_of(before) != self._sides[1].sql_of(after)
            or _place(before) != _place(after)
            or _other_logic(before) != _other_logic(after)
            or (
                before.entry.get("columns") != after.entry.get("columns")
                and _declared_types(before) != _declared_types(after)
            )
            or config_of(before.entry, "column_types") != config_of(after.entry, "column_types")
        )


def _refuse_unrelated(before: _Project, after: _Project) -> None:
    first, second = (each.content["metadata"] for each in (before, after))
    if before.naming.platform != after.naming.platform:
        platforms = f"{before.naming.platform} and {after.naming.platform}"
        raise BadInput(f"The two manifests are for different adapters: {platforms}.")
    if project_part(first) != project_part(second):
        names = " and ".join(repr(each.get("project_name", "unnamed")) for each in (first, second))
        raise BadInput(f"The two manifests are of different projects: {names}.")


def _place(node: Node) -> tuple[object, ...]:
    """Return where a node's config puts its table, whatever the target."""
    database, schema, alias = (config_of(node.entry, key) for key in _PLACE_KEYS)
    version = node.entry.get("version")
    name = f"{node.entry.get('name')}" + ("" if version is None else f"_v{version}")
    return database, schema, alias or name


def _source_place(node: Node) -> tuple[object, ...]:
    """Return where a source is, as its YAML spells that. An older dbt has only the result."""
    spelt = (node.entry.get(f"unrendered_{k}", node.entry.get(k)) for k in ("database", "schema"))
    return *spelt, node.entry.get("identifier")


def _checksum(node: Node) -> object:
    return node.raw_code or node.entry.get("checksum") or node.unique_id


def _other_logic(node: Node) -> object:
    code = None if node.compiled_sql else _checksum(node)
    return code, [config_of(node.entry, key) for key in _ROW_KEYS]


def _declared_types(node: Node) -> dict[str, str | None]:
    columns = documented_columns([node.entry], ())[0]
    of_seed = coerce.mapping(config_of(node.entry, "column_types"))
    types = {each.name.lower(): each.data_type for each in columns if each.data_type}
    return {**types, **{name.lower(): coerce.text(each) for name, each in of_seed.items()}}


class _Side:
    """The definitions of one version, under the old version's names."""

    def __init__(
        self, project: _Project, old: _Project, matches: Mapping[Node, Node], limits: Limits
    ) -> None:
        self._project, self._old, self._matches = project, old, matches
        tables = filter(None, (node.table for node in old.manifest.nodes.values()))
        self._models = ModelSql(tables, old.naming, self._columns_of, limits)
        self._upstream = {n: project.manifest.upstream(n).tables for n in project.built.values()}
        self.nodes = {self._table(node).name: node for node in project.built.values()}
        self.parents = {
            name: [self._table(parent).name for parent in self._upstream[node]]
            for name, node in self.nodes.items()
        }
        self._sources = {self._table(n).name: n for n in project.manifest.of_type("source")}
        self._definitions: dict[ReportedName, Definition] = {}

    def _table(self, node: Node) -> Table:
        """Return a node's table as the old version has it. A source that was moved has moved."""
        match = self._matches.get(node, node)
        is_moved = node.resource_type == "source" and _source_place(node) != _source_place(match)
        table = node.table if is_moved else match.table
        assert table
        return table

    def sql_of(self, node: Node) -> str:
        sql = node.compiled_sql
        spellings = {
            now: was
            for each in (node, *self._upstream[node])
            if (match := self._matches.get(each)) and self._table(each) is match.table
            if (now := each.entry.get("relation_name")) != (was := match.entry.get("relation_name"))
            if isinstance(now, str) and isinstance(was, str) and now
        }
        if not spellings:
            return sql
        # By way of a mark, since one table's old name can be another's new one.
        longest_first = sorted(spellings, key=len, reverse=True)
        for number, now in enumerate(longest_first):
            sql = sql.replace(now, f"\0{number}\0")
        for number, now in enumerate(longest_first):
            sql = sql.replace(f"\0{number}\0", spellings[now])
        return sql

    def definition(self, name: ReportedName) -> Definition | None:
        """Define a table, after its parents if it cannot be understood without their columns."""
        waiting, tried = [name] if name in self.nodes else [], set[ReportedName]()
        while waiting:
            if (current := waiting[-1]) in self._definitions:
                waiting.pop()
                continue
            found = self._define(current)
            is_clear = found.has_all_columns and all(
                each and each.is_complete for each in found.inputs.values()
            )
            unknown = [p for p in self.parents[current] if p in self.nodes and p not in tried]
            if is_clear or current in tried or self._definitions.keys() >= {*unknown}:
                self._definitions[current] = found
            else:
                waiting += unknown
            tried.add(current)
        return self._definitions.get(name)

    def _columns_of(self, name: ReportedName) -> Sequence[Field] | None:
        if definition := self._definitions.get(name):
            columns = definition.columns.values() if definition.has_all_columns else ()
            return [Field(each.name, None) for each in columns] or None
        source = None if name in self.nodes else self._sources.get(name)
        # What a source has is not the project's doing, so both versions assume the same.
        return (self._listed(source, self._old, self._project) or None) if source else None

    def _listed(self, node: Node, *projects: _Project) -> Sequence[Field]:
        return next(filter(None, (p.columns_listed(node.unique_id) for p in projects)), ())

    def _define(self, name: ReportedName) -> Definition:
        node, sql = self.nodes[name], self.sql_of(self.nodes[name])
        parents = [self._table(parent) for parent in self._upstream[node]]
        name_of = partial(self._models.name_of, parents)
        inputs: dict[ReportedName, ColumnLineage | None] = dict.fromkeys(self.parents[name])
        listed = self._listed(node, self._project)
        names: Iterable[str] = [each.name for each in listed or self._listed(node, self._old)]
        doubt = None
        if sql:
            query, doubt = self._models.analyse(sql, parents)
            lineage = column_lineage(query, name_of) if query else {}
            reads = filter(None, map(name_of, query.reads if query else ()))
            inputs |= {table: lineage.get(table) for table in reads if table != name}
            names = [*query.columns, *snapshot_columns(node)] if query and query.columns else []
        declared, types = _declared_types(node), {f.name.lower(): f.data_type for f in listed}
        columns = {
            key: DefinedColumn(each, declared.get(key), types.get(key))
            for each in names
            for key in [each.lower()]
        }
        statements = [Statement(sql, name_of)] if sql else []
        return Definition(
            name,
            columns,
            bool(columns),
            statements,
            inputs,
            other_logic=_other_logic(node),
            doubt=doubt,
            named_outright=inputs.keys() - self.parents[name],
        )
