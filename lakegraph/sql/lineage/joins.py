"""Finds the pairs of tables that a query joins."""

from itertools import combinations, product

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.parsing import Deadline, parse, parts_of
from lakegraph.sql.lineage.results import TableName


def joined_tables(
    sql: str, dialect: str | None, defaults: TableName, seconds: float
) -> set[tuple[TableName, TableName]]:
    """Return the tables on either side of each join. A query that cannot be parsed has none.

    A subquery or CTE on one side stands for the tables that it selects from.
    """
    namespace, deadline = Namespace(defaults, lambda _: None), Deadline(seconds)
    behind: dict[int, set[TableName]] = {}
    pairs: set[tuple[TableName, TableName]] = set()

    def tables_of(source: exp.Expr | Scope) -> set[TableName]:
        if isinstance(source, Scope):
            return behind.get(id(source), set())
        parts = parts_of(source, dialect, defaults)
        return {namespace.complete(parts)} if parts else set()

    try:
        for statement in parse(sql, dialect, deadline):
            # Inner scopes come first.
            for scope in traverse_scope(statement):
                deadline.check()
                sides = [tables_of(source) for _, source in scope.selected_sources.values()]
                behind[id(scope)] = set().union(*sides, *map(tables_of, scope.set_operation_scopes))
                for left, right in combinations(sides, 2):
                    pairs.update((min(a, b), max(a, b)) for a, b in product(left, right) if a != b)
    except Exception:
        # On odd text sqlglot raises more than its own errors.
        return set()
    return pairs
