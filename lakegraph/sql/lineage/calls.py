"""Follows a run into other code: the routines that it calls, and the SQL in its strings."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from lakegraph.sql.blocks import nodes as tree
from lakegraph.sql.blocks.reader import BlockReader
from lakegraph.sql.blocks.stream import TokenStream
from lakegraph.sql.lineage.contents import merged, with_columns_named, without_destinations
from lakegraph.sql.lineage.library import DefinedRoutine, Library
from lakegraph.sql.lineage.memory import Contents, Memory, either
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.namespace import variable_table
from lakegraph.sql.lineage.results import Analysis, Flow, TableName
from lakegraph.sql.lineage.runs import Parsed, Run
from lakegraph.sql.lineage.strings import UNKNOWN_TEXT
from lakegraph.sql.templates import has_placeholder

if TYPE_CHECKING:
    from lakegraph.sql.lineage.scripts import Interpreter

MAX_CALL_DEPTH = 3
# The statements that are followed through calls and strings, for each one of the script's own.
_FOLLOWED_PER_STATEMENT = 20
_FOLLOWED_AT_LEAST = 2_000

_BUILT_IN = re.compile(
    r"(?:.*\.)?(?:(?:sp|xp|pg|dbms|utl|apex|owa|fnd)_|system[$.]|(?:bq|htp|sys|ml)\.|(?:raise_application_error|nodes)$)"
)
_BIND_VARIABLE = re.compile(r"(?<![\w:])(?::(\w+)|(\$\d+))")
_RESULT = ("#result",)
UNDEFINED = "It calls a procedure or a table function that no script defines."
UNKNOWN_SQL = "It runs SQL that is only known at run time."
_TOO_DEEP = "Its calls are too many or too deep to follow."


class Calls:
    """Follows the calls of one script, within limits that keep its time linear in its length."""

    def __init__(self) -> None:
        self._following: list[object] = []
        self._allowance = _FOLLOWED_AT_LEAST
        self._results: dict[TableName, Contents | None] = {}
        self._caches: dict[DefinedRoutine, Parsed] = {}
        # The statement that is being followed, and those that read a function which is not defined.
        self._statement: tree.Statement | None = None
        self._reading_undefined: set[tree.Statement | None] = set()

    def new_memory(self) -> Memory:
        return Memory(self._results)

    def cache_for(self, routine: DefinedRoutine, library: Library) -> Parsed:
        """Return what has been parsed of a routine, unless that depends on who calls it."""
        is_dependent = any(
            word == "identifier" or word[0] == "#" or library.temporary_table(word)
            for word in routine.words
        )
        return Parsed() if is_dependent else self._caches.setdefault(routine, Parsed())

    def count_statement(self) -> None:
        self._allowance += -1 if self._following else _FOLLOWED_PER_STATEMENT

    def execute(self, caller: "Interpreter", node: tree.Statement) -> None:
        """Follow a plain statement, which may read table functions."""
        outer, self._statement = self._statement, node
        caller.run.execute(node, node.sql, node.into)
        self._statement = outer
        if node in self._reading_undefined:
            _warn(caller.run, (node, "function"), node.line, node.sql, UNDEFINED)

    def result_of(self, caller: "Interpreter", name: TableName) -> TableName | None:
        """Put a table function's result into a temporary table, if it reads any table."""
        run = caller.run
        if not (routine := _find(caller, name)):
            if len(name) > 1 and not _is_built_in(name):
                self._reading_undefined.add(self._statement)
            return None
        table = variable_table(".".join(routine.name).lower())
        if table not in self._results and self._may_follow(routine):
            callee = caller.for_routine(routine, self.new_memory())
            with self._inside(routine):
                callee.follow([*routine.node.parameters, *routine.node.body])
            self._results[table] = _result_of(callee.run)
        if not (result := self._results.get(table)) or not result.flow.reads:
            return None
        run.namespace.learn(table, result.flow.columns)
        return table

    def values_of(
        self,
        caller: "Interpreter",
        node: tree.Node,
        arguments: Sequence[tree.Argument],
        parameters: Sequence[tree.Declaration] = (),
    ) -> dict[str, Contents]:
        """Evaluate arguments, by the names of their parameters or else by their positions."""
        return {
            _parameter_name(each, at, parameters): caller.run.value_of(
                (node, at), node.line, each.expression
            )
            for at, each in enumerate(arguments)
        }

    def call(self, caller: "Interpreter", node: tree.Call) -> None:
        run = caller.run
        routine = _find(caller, node.name, len(node.arguments))
        values = self.values_of(
            caller, node, node.arguments, routine.node.parameters if routine else ()
        )
        if not routine:
            is_method = node.name[0].lower() in run.namespace.variables
            if node.insert or not (node.may_be_built_in or is_method or _is_built_in(node.name)):
                _warn(run, node, node.line, node.sql, UNDEFINED)
            _insert_result(run, node, [])
            return
        is_local = routine is caller.local_routines.get(node.name[-1].lower())
        record = run.record(node, node.line, node.sql, Analysis(()))
        record.statement = replace(record.statement, calls=None if is_local else routine.name)
        if not (node.insert or is_local or _shares_data(run, routine, values)):
            return
        if self._may_follow(routine):
            with self._inside(routine):
                self._follow_call(caller, node, routine, values)
        elif routine not in self._following and routine is not run.routine:
            _warn(run, (node, "limit"), node.line, node.sql, _TOO_DEEP)

    def run_text(self, caller: "Interpreter", node: tree.DynamicSql) -> None:
        """Follow dynamic SQL, once for each text that it may have."""
        run = caller.run
        source = run.value_of((node, "text"), node.line, node.expression)
        texts = sorted(source.texts or UNKNOWN_TEXT)
        if not self._may_follow(node):
            _warn(run, node, node.line, node.sql, _TOO_DEEP)
            return
        values = self.values_of(caller, node, node.arguments)
        branches = [run.parsed(node, text, _read_text) for text in texts]
        quoted_at, results, run.results = run.quoted_at, run.results, []
        run.quoted_at = quoted_at or node.line
        with self._inside(node), run.scope():
            names = dict.fromkeys(a or b for a, b in _BIND_VARIABLE.findall(texts[0].lower()))
            by_position = sorted(names, key=lambda it: it.zfill(9) if it[0] == "$" else "")
            for name, contents in values.items():
                bound = by_position[int(name) :][:1] if name.isdigit() else [name]
                for each in bound:
                    run.declare(tree.Declaration(node.line, each), contents)
            caller.choose(branches)
        own_results, run.results, run.quoted_at = run.results, results, quoted_at
        inner = (run.records.get(each) for branch in branches for each in tree.descendants(branch))
        if not any(record and record.statement.analysis.problem for record in inner):
            run.memory.mark_used([source])
        if node.into:
            run.fill(node.into, either(own_results or [Contents(texts=UNKNOWN_TEXT)]))
        elif not node.insert:
            run.results += own_results
        _insert_result(run, node, own_results)

    def _follow_call(
        self,
        caller: "Interpreter",
        node: tree.Call,
        routine: DefinedRoutine,
        values: dict[str, Contents],
    ) -> None:
        """Follow a routine's body as part of its caller, and keep what it does for that caller."""
        run, parameters = caller.run, routine.node.parameters
        callees: list[Run] = []

        def follow() -> None:
            callee = caller.for_routine(routine, run.memory)
            callees.append(callee.run)
            for parameter in parameters:
                callee.run.declare(
                    parameter, values.get(parameter.name, Contents(texts=UNKNOWN_TEXT))
                )
            callee.follow(routine.node.body)

        changes = run.memory.changes_of(follow)
        declared = (*parameters, *tree.descendants(routine.node.body))
        own = {variable_table(each.name) for each in declared if isinstance(each, tree.Declaration)}
        run.memory.apply_any([{key: each for key, each in changes.items() if key not in own}])
        outputs = {each.name for each in parameters if each.is_output}
        for at, argument in enumerate(node.arguments):
            name, variable = _parameter_name(argument, at, parameters), argument.expression.lower()
            if name in outputs and variable in run.namespace.variables:
                run.set_variable((variable,), changes.get(variable_table(name)) or Contents())
        for key, record in callees[0].records.items():
            statement = record.statement
            flows = tuple(flow for flow in statement.analysis.flows if flow.target)
            if flows and (statement.is_quoted or record.runs - {callees[0]}):
                kept = run.record((node, key), node.line, statement.sql, Analysis(flows))
                kept.runs = record.runs
        _insert_result(run, node, callees[0].results)

    def _may_follow(self, code: object) -> bool:
        is_within_limits = len(self._following) < MAX_CALL_DEPTH and self._allowance > 0
        return is_within_limits and code not in self._following

    @contextmanager
    def _inside(self, code: object) -> Iterator[None]:
        self._following.append(code)
        try:
            yield
        finally:
            self._following.pop()


def _find(caller: "Interpreter", name: TableName, arguments: int = 0) -> DefinedRoutine | None:
    run = caller.run
    local = caller.local_routines.get(name[0].lower()) if len(name) == 1 else None
    within = [run.routine.package] if run.routine and run.routine.package and len(name) == 1 else []
    return local or run.settings.library.routine(name, [*within, run.namespace.defaults], arguments)


def _is_built_in(name: TableName) -> bool:
    return _BUILT_IN.match(".".join(name).lower()) is not None


def _parameter_name(
    argument: tree.Argument, at: int, parameters: Sequence[tree.Declaration]
) -> str:
    return argument.name or (parameters[at].name if at < len(parameters) else str(at))


def _shares_data(run: Run, routine: DefinedRoutine, values: dict[str, Contents]) -> bool:
    """Tell whether a routine does something for this caller that its own lineage does not show."""
    library, texts = run.settings.library, (t for each in values.values() for t in each.texts)
    return (
        bool(run.routine and run.routine.node.table)
        or any(each.flow.reads for each in values.values())
        or any(each.is_output for each in routine.node.parameters)
        or (routine.has_dynamic_sql and not all(map(has_placeholder, texts)))
        or any(
            library.temporary_table(word) or (word[0] == "#" and run.memory.get((word,)))
            for word in routine.words
        )
    )


def _read_text(node: tree.Node, text: str, dialect: str | None) -> Sequence[tree.Node]:
    stream = TokenStream(text, dialect)
    if has_placeholder(stream.peek().text):
        return [tree.Unread(node.line, text, UNKNOWN_SQL)]
    return BlockReader(stream).script()


def _warn(run: Run, key: object, line: int, sql: str, problem: str) -> None:
    mentions = mentioned_tables(sql, run.settings.dialect, run.namespace.defaults)
    record = run.record(key, line, sql, Analysis((), problem=problem, mentions=mentions))
    record.statement = replace(record.statement, may_have_lost_edges=False)


def _insert_result(
    run: Run, node: tree.Call | tree.DynamicSql, results: Sequence[Contents]
) -> None:
    """Follow the INSERT of T-SQL's `INSERT INTO t EXEC …`, which takes every result."""
    if not node.insert:
        return
    rows = either(results or [Contents()])
    run.memory.put(
        _RESULT, rows if rows.flow.columns else rows.with_flow(without_destinations(rows.flow))
    )
    run.namespace.learn(_RESULT, rows.flow.columns)
    sql = f"{node.insert} SELECT * FROM {_RESULT[0]}"
    run.execute(run.parsed(node, sql, lambda *_: [tree.Statement(node.line, sql)])[0], sql)


def _result_of(run: Run) -> Contents:
    """Return the rows that a table function returns, under the names that it declares."""
    declared = run.routine and run.routine.node.result
    if declared and declared.name:
        rows = run.memory.get(variable_table(declared.name)) or Contents()
        return Contents(replace(rows.flow, columns=declared.fields))
    if run.results:
        flows = [each.flow for each in run.results]
        fields = declared.fields if declared else ()
        return Contents(merged([with_columns_named(f, fields) if fields else f for f in flows]))
    # It gives its rows one by one, and any table that it reads may be in them.
    analyses = (statement.analysis for statement in run.statements())
    flows = [flow for each in analyses for flow in (*each.flows, *each.dead_ends)]
    return Contents(without_destinations(merged([Flow(None), *flows])))
