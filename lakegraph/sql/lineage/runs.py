"""Follows the statements of one script or routine in order, as a run of it would."""

import re
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from lakegraph.sql.blocks.nodes import Assignment, Declaration, Node, VariablePath
from lakegraph.sql.lineage.contents import (
    finished,
    with_columns_named,
    with_one_column,
    without_column,
)
from lakegraph.sql.lineage.extractor import analyse_in
from lakegraph.sql.lineage.library import DefinedRoutine, Library
from lakegraph.sql.lineage.memory import Contents, Memory, either
from lakegraph.sql.lineage.mentions import mentioned_in_strings
from lakegraph.sql.lineage.namespace import DBT_RELATION, WHOLE_VALUE, Namespace, variable_table
from lakegraph.sql.lineage.results import (
    AnalysedStatement,
    Analysis,
    Flow,
    TableName,
    is_path,
    mention_of,
)
from lakegraph.sql.lineage.strings import UNKNOWN_TEXT, Strings
from lakegraph.sql.templates import is_foreign_template, placeholder

_VARIABLE = re.compile(r"[@$]?[\w$#]+")
_UNFILLED = "It reads a temporary table that is filled elsewhere."


@dataclass
class Settings:
    """What all the runs of one script have in common."""

    dialect: str | None
    seconds: float
    library: Library
    # False for SQL that has run, in which every name is a real one.
    has_templates: bool = False


@dataclass
class Parsed:
    """What has been parsed of some code, for the next time that it is followed."""

    # The SQL that a node runs, by the node and that text.
    nodes: dict[tuple[Node, str], Sequence[Node]] = field(default_factory=dict)
    analyses: dict[tuple[Hashable, str], Analysis] = field(default_factory=dict)


@dataclass
class _Record:
    statement: AnalysedStatement
    # What it put into temporary tables and variables, and the names in the strings that it set.
    stored: Sequence[Flow] = ()
    quoted_names: frozenset[TableName] = frozenset()
    # The runs that read the tables which its lasting flows come from.
    runs: frozenset[Hashable] = frozenset()


@dataclass(eq=False)
class Run:
    """The state of one run: its names, its memory, and the analyses of its statements so far.

    Each statement has a key. A loop's body is followed twice, and the second analysis is kept.
    """

    settings: Settings
    namespace: Namespace
    memory: Memory
    routine: DefinedRoutine | None = None
    # The rows of its queries that go into no variable.
    results: list[Contents] = field(default_factory=list)
    records: dict[Hashable, _Record] = field(default_factory=dict)
    is_conditional: bool = False
    # While it follows SQL from a string: the line to give that.
    quoted_at: int | None = None
    cache: Parsed = field(default_factory=Parsed)

    def statements(self) -> Iterator[AnalysedStatement]:
        for key, record in self.records.items():
            analysis = record.statement.analysis
            if key not in self.memory.used:
                dead_ends = tuple(finished(flow) for flow in record.stored if flow.reads)
                mentions = analysis.mentions | record.quoted_names
                analysis = replace(analysis, dead_ends=dead_ends, mentions=mentions)
            yield replace(record.statement, analysis=analysis)

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer = self.namespace.variables
        self.namespace.variables = ChainMap({}, *outer.maps)
        try:
            yield
        finally:
            self.namespace.variables = outer

    def record(self, key: Hashable, line: int, sql: str, analysis: Analysis) -> _Record:
        is_quoted = self.quoted_at is not None
        statement = AnalysedStatement(
            self.quoted_at or line, sql, analysis, self.is_conditional, is_quoted
        )
        self.records[key] = _Record(statement)
        return self.records[key]

    def parsed(
        self, node: Node, text: str, read: Callable[[Node, str, str | None], Sequence[Node]]
    ) -> Sequence[Node]:
        """Read the SQL that a node runs. In a loop's second round, it gives the same nodes."""
        if (node, text) not in self.cache.nodes:
            self.cache.nodes[node, text] = read(node, text, self.settings.dialect)
        return self.cache.nodes[node, text]

    def analyse(self, key: Hashable, sql: str, wants_result: bool = False) -> Analysis:
        if (key, sql) not in self.cache.analyses:
            for table in self.settings.library.temporary_tables_in(sql):
                self.namespace.temporary_names.setdefault(table[-1].lower(), table)
            dialect, seconds = self.settings.dialect, self.settings.seconds
            analysis = analyse_in(self.namespace, sql, dialect, seconds, wants_result)
            if self.settings.has_templates and (marked := _with_placeholders(sql, analysis)) != sql:
                analysis = analyse_in(self.namespace, marked, dialect, seconds, wants_result)
            self.cache.analyses[key, sql] = analysis
        return self.cache.analyses[key, sql]

    def execute(
        self, node: Node, sql: str, into: Sequence[VariablePath] = (), is_result: bool = True
    ) -> None:
        """Follow a plain statement."""
        analysis, memory = self.analyse(node, sql, bool(into)), self.memory
        if self._meets_unfilled_table(analysis):
            analysis = replace(analysis, problem=analysis.problem or _UNFILLED)
        resolved = [memory.resolve(flow, node, self) for flow in analysis.flows]
        emptied = tuple(table for table in analysis.empties if not memory.is_temporary(table))
        self._change_tables(analysis)
        lasting, stored = [], []
        for flow, contents in zip(analysis.flows, resolved, strict=True):
            if flow.target is None and into:
                self.fill(into, contents)
            elif flow.target and memory.is_temporary(flow.target):
                memory.add(flow.target, contents)
            else:
                lasting.append(contents)
                continue
            stored.append(self._own_part(flow))
        lasting += self._rename(*analysis.renames) if analysis.renames else []
        self.results += [each for each in lasting if each.flow.target is None and is_result]
        memory.mark_used(lasting)
        flows = tuple(finished(each.flow) for each in lasting)
        record = self.record(node, node.line, sql, replace(analysis, flows=flows, empties=emptied))
        record.statement = replace(
            record.statement, may_have_lost_edges=analysis.problem != _UNFILLED
        )
        record.stored, record.runs = stored, frozenset().union(*(each.runs for each in lasting))

    def declare(self, node: Declaration, contents: Contents | None = None) -> None:
        namespace, fields = self.namespace, node.fields
        like = node.like[-1].lower() if node.like else ""
        if like in namespace.variables:
            fields = namespace.variables[like]
        elif node.anchor and node.anchor[-1].lower() not in namespace.variables:
            table = namespace.complete(node.anchor)
            known = namespace.columns(table) if node.like else None
            fields = tuple(each.name for each in known or ())
            if self.memory.get(table) is None:
                self.record(
                    node, node.line, "", Analysis((), mentions=frozenset([mention_of(table)]))
                )
        namespace.variables[node.name] = fields
        namespace.learn(variable_table(node.name), fields)
        self.memory.put(variable_table(node.name), contents or Contents())

    def assign(self, node: Assignment) -> None:
        contents = self.value_of(node, node.line, node.expression)
        self.set_variable(node.target, contents, node.is_partial)

    def value_of(self, key: Hashable, line: int, expression: str) -> Contents:
        """Evaluate an expression. It is parsed only if a table's values can reach it."""
        memory, dialect = self.memory, self.settings.dialect
        names = set(_VARIABLE.findall(expression.lower()))
        variables = {variable_table(name) for name in names if name in self.namespace.variables}
        held = {table: contents for table in variables if (contents := memory.get(table))}
        if len(held) == 1 and _VARIABLE.fullmatch(expression.removeprefix(":")):
            return held.popitem()[1]
        fed = frozenset(table for table, contents in held.items() if contents.flow.reads)
        analysis, flow = Analysis(()), Flow(None, fed, doubtful=fed)
        sql = f"SELECT {expression}"
        if fed or "select" in _VARIABLE.findall(_without_strings(expression)):
            analysis = self.analyse(key, sql)
            if not analysis.problem and analysis.flows:
                flow = with_one_column(analysis.flows[0], 0, WHOLE_VALUE)
            elif "select" in names:
                flow = analysis.flows[0] if analysis.flows else flow
            else:
                # Procedural code has expressions that SQL lacks, and they name no table.
                analysis = Analysis(())
        contents = memory.resolve(flow, key, self)
        contents.texts = Strings(dialect, self.namespace.texts_of).texts(expression)
        contents.sources = [*contents.sources, *held.values()]
        quoted_names = mentioned_in_strings(expression, dialect)
        if flow.reads or quoted_names or analysis.problem:
            record = self.record(key, line, sql, replace(analysis, flows=()))
            record.stored, record.quoted_names = [self._own_part(flow)], quoted_names
        return contents

    def fill(self, into: Sequence[VariablePath], rows: Contents) -> None:
        """Put a row into one record, or each of its columns into one variable."""
        if len(into) == 1 and len(into[0]) == 1:
            fields = self.namespace.variables.get(into[0][0])
            is_renamed = fields and rows.flow.columns is not None
            flow = with_columns_named(rows.flow, fields or ()) if is_renamed else rows.flow
            self.set_variable(into[0], rows.with_flow(flow))
            return
        for position, path in enumerate(into):
            flow = with_one_column(rows.flow, position, WHOLE_VALUE)
            self.set_variable(path, rows.with_flow(flow))

    def set_variable(
        self, path: VariablePath, contents: Contents, is_partial: bool = False
    ) -> None:
        if len(path) > 1 and path[0] not in self.namespace.variables:
            # The first part is a package or a label.
            path = path[1:]
        name, table = path[0], variable_table(path[0])
        if name not in self.namespace.variables:
            self.namespace.variables.maps[-1][name] = ()
        earlier = self.memory.get(table) or Contents()
        if len(path) > 1:
            rest = (
                earlier if is_partial else earlier.with_flow(without_column(earlier.flow, path[1]))
            )
            field_ = contents.with_flow(with_one_column(contents.flow, None, path[1]))
            contents = either([rest, field_])
            contents.texts = UNKNOWN_TEXT
        elif is_partial:
            contents = either([earlier, contents])
        fields = self.namespace.variables[name]
        self.namespace.learn(table, fields or (contents.flow.columns if len(path) == 1 else None))
        self.memory.put(table, contents)

    def _own_part(self, flow: Flow) -> Flow:
        """Return a flow without the temporary tables and variables that it reads."""
        return replace(
            flow, reads=frozenset(t for t in flow.reads if not self.memory.is_temporary(t))
        )

    def _meets_unfilled_table(self, analysis: Analysis) -> bool:
        """Register the temporary tables that other code made, and tell whether one is read."""
        library, memory = self.settings.library, self.memory
        is_read = False
        for flow in analysis.flows:
            for table in filter(None, (*flow.reads, flow.target)):
                is_shared = (
                    table[-1].startswith("#") or library.temporary_table(table[-1].lower()) == table
                )
                if is_shared and memory.get(table) is None and table != analysis.creates:
                    is_read |= table != flow.target
                    memory.put(table, Contents())
        return is_read

    def _change_tables(self, analysis: Analysis) -> None:
        namespace, memory = self.namespace, self.memory
        if analysis.uses is not None:
            namespace.defaults = analysis.uses
        for table in (*analysis.drops, *filter(None, [analysis.creates])):
            namespace.forget(table)
            memory.put(table, None)
        if table := analysis.creates or ():
            is_passing = analysis.is_temporary or DBT_RELATION.fullmatch(table[-1])
            if analysis.created_columns or is_passing:
                namespace.learn(table, analysis.created_columns)
            if is_passing:
                namespace.temporary_names[table[-1].lower()] = table
                memory.put(table, Contents())
        for table in filter(memory.is_temporary, analysis.empties):
            memory.put(table, Contents())

    def _rename(self, old: TableName, new: TableName) -> list[Contents]:
        """Rename a table. Returns the rows of a dbt relation, which then become lasting."""
        contents = self.memory.get(old)
        self.namespace.rename(old, new)
        if contents is None:
            return []
        self.memory.put(old, None)
        if DBT_RELATION.fullmatch(old[-1]):
            return [contents.with_flow(replace(contents.flow, target=new))]
        self.memory.put(new, contents)
        self.namespace.temporary_names[new[-1].lower()] = new
        return []


def _without_strings(expression: str) -> str:
    return re.sub(r"'[^']*'", "", expression.lower())


def _with_placeholders(sql: str, analysis: Analysis) -> str:
    """Replace each part of a table's name that is in some other template syntax."""
    tables = [analysis.creates, *analysis.empties, *(analysis.renames or ())]
    tables += [table for flow in analysis.flows for table in (flow.target, *flow.reads)]
    parts = {part for table in tables if table and not is_path(table) for part in table}
    for part in sorted(filter(is_foreign_template, parts), key=len, reverse=True):
        sql = sql.replace(part, placeholder())
    return sql
