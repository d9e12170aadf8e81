"""The entry points that find the lineage of a script, by following its control flow and calls."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.sql.blocks import nodes as tree
from lakegraph.sql.blocks.reader import read_script
from lakegraph.sql.lineage.calls import Calls
from lakegraph.sql.lineage.extractor import dialect_named
from lakegraph.sql.lineage.library import DefinedRoutine, Library
from lakegraph.sql.lineage.memory import Contents, Memory
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.namespace import ColumnsOf, Namespace, no_columns, variable_table
from lakegraph.sql.lineage.outcomes import settled
from lakegraph.sql.lineage.results import AnalysedStatement, Analysis, Flow, TableName
from lakegraph.sql.lineage.runs import Run, Settings
from lakegraph.sql.lineage.strings import UNKNOWN_TEXT


class AnalysedRoutine(NamedTuple):
    routine: DefinedRoutine
    statements: list[AnalysedStatement]


class AnalysedScript(NamedTuple):
    """A script's own statements, which are not yet `settled`, and the routines that it defines."""

    statements: list[AnalysedStatement]
    routines: list[AnalysedRoutine]


def analyse_script(
    text: str,
    *,
    dialect: str | None,
    defaults: TableName = (),
    columns_of: ColumnsOf = no_columns,
    seconds: float = 5,
) -> list[AnalysedStatement]:
    """Analyse what a run of one script does. The arguments are those of `analyse`.

    A routine that the script only defines moves no data, but mentions its tables.
    """
    dialect = dialect_named(dialect)
    try:
        nodes = read_script(text, dialect)
    except BadInput as error:
        return [AnalysedStatement(1, "", Analysis((), problem=error.message))]
    library = Library(dialect, defaults)
    library.add(nodes)
    script = analyse_nodes(nodes, Settings(dialect, seconds, library), defaults, columns_of)
    definitions = (
        AnalysedStatement(node.line, node.sql, Analysis((), mentions=mentions))
        for node in (each.routine.node for each in script.routines)
        if (mentions := mentioned_tables(node.sql, dialect, defaults))
    )
    return [*settled(script.statements), *definitions]


def analyse_nodes(
    nodes: Sequence[tree.Node], settings: Settings, defaults: TableName, columns_of: ColumnsOf
) -> AnalysedScript:
    """Analyse one of the scripts that were added to the settings' library."""
    routines: dict[tree.Routine, AnalysedRoutine] = {}
    namespace = Namespace(defaults, columns_of)
    namespace.url_of_stage = settings.library.url_of_stage
    calls = Calls()
    interpreter = Interpreter(Run(settings, namespace, calls.new_memory()), calls, routines)
    interpreter.follow(nodes)
    return AnalysedScript(list(interpreter.run.statements()), list(routines.values()))


class Interpreter:
    """Walks a syntax tree for one run, down every branch."""

    def __init__(
        self, run: Run, calls: Calls, routines: dict[tree.Routine, AnalysedRoutine]
    ) -> None:
        self.run, self._calls, self._routines = run, calls, routines
        self._cursors: dict[str, tree.Cursor] = {}
        self._is_in_loop = False
        self._depth = 0
        # The routines that are declared inside this run's blocks, by name.
        self.local_routines: dict[str, DefinedRoutine] = {}
        run.namespace.texts_of = self._texts_of
        run.namespace.result_of = partial(calls.result_of, self)

    def follow(self, nodes: Sequence[tree.Node]) -> None:
        for node in nodes:
            self._calls.count_statement()
            self._follow(node)

    def for_routine(self, routine: DefinedRoutine, memory: Memory) -> "Interpreter":
        """Start a run of a routine, in which its package's and its trigger's names are declared."""
        run = Run(self.run.settings, self.run.namespace.for_routine(), memory, routine)
        run.namespace.defaults = routine.defaults
        run.cache = self._calls.cache_for(routine, run.settings.library)
        inner = Interpreter(run, self._calls, self._routines)
        inner.local_routines, inner._cursors = dict(self.local_routines), dict(self._cursors)
        if not self.run.routine or self.run.routine.package != routine.package:
            members = run.settings.library.package_members(routine.package)
            inner.follow([each for each in members if _is_needed(each, routine)])
        node = routine.node
        if node.table or (node.kind == "FUNCTION" and "trigger" in routine.words):
            inner._declare_changed_rows(node)
        if node.result and node.result.name:
            run.declare(node.result)
        return inner

    def choose(self, branches: Sequence[Sequence[tree.Node]]) -> None:
        memory = self.run.memory
        with self._conditionally(len(branches) > 1):
            memory.apply_any([memory.changes_of(partial(self.follow, each)) for each in branches])

    def _follow(self, node: tree.Node) -> None:
        run = self.run
        match node:
            case tree.Statement():
                self._calls.execute(self, node)
            case tree.Evaluation() if node.expression:
                run.execute(node, f"SELECT {node.expression}", is_result=False)
            case tree.Assignment():
                run.assign(node)
            case tree.Declaration():
                run.declare(node)
            case tree.Cursor():
                self._cursors[node.name] = node
                self._open(node, ())
            case tree.Open() if node.cursor in self._cursors:
                self._open(self._cursors[node.cursor], node.arguments)
            case tree.Fetch():
                run.fill(node.into, run.memory.get(variable_table(node.cursor)) or Contents())
            case tree.Call():
                self._calls.call(self, node)
            case tree.DynamicSql():
                self._calls.run_text(self, node)
            case tree.Unread():
                mentions = mentioned_tables(node.sql, run.settings.dialect, run.namespace.defaults)
                run.record(
                    node, node.line, node.sql, Analysis((), problem=node.problem, mentions=mentions)
                )
            case tree.Block():
                self._block(node)
            case tree.Choice():
                self.choose(node.branches)
            case tree.Loop():
                self._loop(node)
            case tree.Routine():
                self._define(node)
            case tree.Package():
                self.follow(
                    [each for each in node.members if isinstance(each, tree.Routine | tree.Unread)]
                )

    def _block(self, node: tree.Block) -> None:
        run, quoted_at = self.run, self.run.quoted_at
        self._depth += 1
        # A line of 0 leaves each statement its own.
        run.quoted_at = 0 if node.is_quoted and quoted_at is None else quoted_at
        with run.scope():
            self.follow(node.body)
        run.quoted_at = quoted_at
        self._depth -= 1

    def _loop(self, node: tree.Loop) -> None:
        """Follow the outermost loop twice, so that each round sees the values of the one before."""
        was_in_loop, self._is_in_loop = self._is_in_loop, True
        assigned = [
            n.target[0] for n in tree.descendants(node.body) if isinstance(n, tree.Assignment)
        ]
        for _ in range(1 if was_in_loop else 2):
            for table in map(variable_table, assigned):
                if (contents := self.run.memory.get(table)) and contents.texts:
                    unknown = replace(contents.with_flow(contents.flow), texts=UNKNOWN_TEXT)
                    self.run.memory.put(table, unknown)
            self.choose([node.body, []])
        self._is_in_loop = was_in_loop

    def _open(self, cursor: tree.Cursor, arguments: Sequence[tree.Argument]) -> None:
        run = self.run
        run.declare(tree.Declaration(cursor.line, cursor.name))
        values = self._calls.values_of(self, cursor, arguments, cursor.parameters)
        with run.scope():
            for parameter in cursor.parameters:
                run.declare(parameter, values.get(parameter.name))
            self.follow([cursor.query])

    def _define(self, node: tree.Routine) -> None:
        """Analyse a routine by itself. One that a PL/SQL block declares is part of that block."""
        run = self.run
        if run.settings.dialect == "oracle" and self._depth and node.name and not run.quoted_at:
            routine = DefinedRoutine(
                node, node.name, run.namespace.defaults, run.routine.package if run.routine else ()
            )
            self.local_routines[node.name[-1].lower()] = routine
            self.choose([[tree.Block(node.line, [*node.parameters, *node.body])], []])
            return
        routine = run.settings.library.define(node, run.namespace.defaults)
        inner = self.for_routine(routine, self._calls.new_memory())
        for parameter in node.parameters:
            inner.run.declare(parameter, Contents(texts=UNKNOWN_TEXT))
        inner.run.quoted_at = run.quoted_at or None
        inner.follow(node.body)
        self._routines[node] = AnalysedRoutine(routine, settled(list(inner.run.statements())))

    def _declare_changed_rows(self, trigger: tree.Routine) -> None:
        """Declare the rows that fire a trigger. A trigger's function gets them from its caller."""
        run, namespace = self.run, self.run.namespace
        table = namespace.complete(trigger.table) if trigger.table and all(trigger.table) else ()
        reads = frozenset([table] if table else ())
        columns = [field.name for field in (namespace.columns(table) if table else None) or ()]
        for name in run.settings.library.row_names:
            rows = variable_table(name)
            namespace.variables[name], namespace.temporary_names[name] = (), rows
            if table:
                namespace.learn(rows, columns)
                run.memory.put(
                    rows, run.memory.resolve(Flow(None, reads, starred=reads), None, run)
                )

    def _texts_of(self, variable: str) -> frozenset[str] | None:
        contents = self.run.memory.get(variable_table(variable))
        if not contents or variable not in self.run.namespace.variables:
            return None
        # An empty text is a starting value or a clause left out, and adds nothing to the others.
        return contents.texts - {""} or contents.texts

    @contextmanager
    def _conditionally(self, is_so: bool) -> Iterator[None]:
        was_so = self.run.is_conditional
        self.run.is_conditional |= is_so
        try:
            yield
        finally:
            self.run.is_conditional = was_so


def _is_needed(member: tree.Node, routine: DefinedRoutine) -> bool:
    """Tell whether a routine may use a declaration of its package."""
    match member:
        case tree.Declaration():
            return member.is_type or member.name in routine.words
        case tree.Cursor():
            return member.name in routine.words
        case tree.Assignment():
            return member.target[0] in routine.words
    return False
