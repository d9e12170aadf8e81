"""Builds the flow of the rows that a write returns, by RETURNING or by T-SQL's OUTPUT."""

from sqlglot import exp

from lakegraph.sql.lineage.expressions import record_filters
from lakegraph.sql.lineage.flows import assignments_of, flow_of
from lakegraph.sql.lineage.inserts import query_flow
from lakegraph.sql.lineage.parsing import children
from lakegraph.sql.lineage.projections import project_entry
from lakegraph.sql.lineage.queries import with_ctes
from lakegraph.sql.lineage.relations import Relation
from lakegraph.sql.lineage.results import Flow, TableName
from lakegraph.sql.lineage.scopes import FromItem, NameScope
from lakegraph.sql.lineage.sources import add_from, table_source
from lakegraph.sql.lineage.updates import named_as_target, tables_in_scope, target_of


def output_flow(node: exp.Expr, written: TableName, outer: NameScope) -> Flow:
    """Build the flow from the rows that a statement wrote, into the table after any INTO."""
    resolution, clause = outer.resolution, node.args["returning"]
    rows = resolution.read(written)
    if isinstance(node, exp.Update | exp.Delete):
        others = [*children(node, "using"), *(each.this for each in children(node, "from_"))]
        scope, _ = tables_in_scope(node, node.this or node.args["tables"][0], others, outer)
        resolution.read(written)
    else:
        scope = with_ctes(node, outer).child()
        scope.add(table_source(written, rows, node.this.alias))
        for source in children(node, "using"):
            add_from(source, scope)
    scope.sources += [FromItem((name,), rows) for name in ("inserted", "deleted", "new", "old")]
    if not isinstance(node, exp.Insert):
        record_filters([*children(node, "where"), *children(node, "on")], scope)
    items = (item for each in clause.expressions for item in project_entry(each, scope))
    result = Relation(tuple(items), scope.joined.tables)
    if not (into := clause.args.get("into")):
        return query_flow(clause, result, resolution)
    target = target_of(into.this if isinstance(into, exp.Schema) else into, scope)
    names = [each.name for each in into.expressions or resolution.columns(target) or ()]
    assignments = assignments_of(named_as_target(result, names, scope), resolution)
    return flow_of(resolution, clause.expressions, target, assignments)
