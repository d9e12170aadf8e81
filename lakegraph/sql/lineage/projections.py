"""Resolves the columns that a SELECT list produces."""

from sqlglot import exp

from lakegraph.sql.lineage.expressions import path_of, value_of
from lakegraph.sql.lineage.namespace import variable_table
from lakegraph.sql.lineage.parsing import children
from lakegraph.sql.lineage.relations import (
    CONSTANT,
    Item,
    OutputColumn,
    Relation,
    UnknownColumns,
    Value,
    computed,
)
from lakegraph.sql.lineage.scopes import NameScope
from lakegraph.sql.templates import has_placeholder

_NAMING_CASTS_AFTER_THE_COLUMN = {"postgres", "redshift", "spark", "databricks"}
# All but the first are Teradata's phrases, such as `(TITLE 'Day')`.
_KEEPING_THE_NAME = (exp.Paren, exp.TeradataTitle, exp.TeradataConversion, exp.FormatPhrase)


def project_entry(node: exp.Expr, scope: NameScope) -> list[Item]:
    """Return the columns of one SELECT entry, and add its alias to the scope for later ones."""
    if star := _star_of(node):
        return _modified(star, _starred(node, scope), scope)
    # Hive selects all the columns that match a regular expression in backticks.
    if isinstance(node, exp.Column) and any(each in node.name for each in (".+", ".*")):
        scope.resolution.skip_columns(node)
        return [UnknownColumns(scope.mark_all_unresolved())]
    if isinstance(node, exp.Aliases):
        value = scope.resolution.named(computed(value_of(node.this, scope)), node.this, None)
        return [OutputColumn(alias.name, value) for alias in node.aliases]
    scope.selecting = node
    value, scope.selecting = value_of(node, scope), None
    name = _name_of(node, value, scope)
    value = scope.resolution.named(value, node, name)
    if isinstance(node, exp.Alias):
        scope.aliases[node.alias.lower()] = value
    elif _gives_several_columns(node):
        scope.resolution.mark_unresolved([value])
        return [UnknownColumns(CONSTANT)]
    return [OutputColumn(name, value)]


def _star_of(node: exp.Expr) -> exp.Star | None:
    last = node.this if isinstance(node, exp.Column) else node
    last = node.expression if isinstance(node, exp.Dot) else last
    return last if isinstance(last, exp.Star) else None


def _gives_several_columns(node: exp.Expr) -> bool:
    several = exp.Explode | exp.Inline | exp.Apply | exp.QueryTransform
    return isinstance(node, several) or node.find(exp.Columns) is not None


def _name_of(node: exp.Expr, value: Value, scope: NameScope) -> str | None:
    keeps_name = scope.resolution.dialect in _NAMING_CASTS_AFTER_THE_COLUMN
    while isinstance(node, _KEEPING_THE_NAME) or (keeps_name and isinstance(node, exp.Cast)):
        node = node.this
    if not isinstance(node, exp.Alias | exp.Column | exp.Dot):
        return None
    if isinstance(node, exp.Dot) and not isinstance(node.expression, exp.Identifier):
        return None
    if has_placeholder(node.output_name):
        return None
    if len(value) == 1 and not isinstance(node, exp.Alias):
        [origin] = value
        if origin.column and origin.column[-1].lower() == node.output_name.lower():
            return scope.resolution.spell_path(origin.table, origin.column)[-1]
    return node.output_name


def _starred(node: exp.Expr, scope: NameScope) -> Relation:
    resolution = scope.resolution
    if isinstance(node, exp.Star):
        return scope.joined
    resolution.seen.add(id(node))
    if isinstance(node, exp.Column):
        qualifier = [part.name for part in node.parts[:-1]]
        if sources := scope.sources_named(qualifier):
            return sources[0].relation
        if len(qualifier) == 1 and qualifier[0].lower() in resolution.namespace.variables:
            return resolution.read(variable_table(qualifier[0].lower()))
        struct = scope.column(qualifier)
    else:
        struct = value_of(node.this, scope)
    return Relation(resolution.members_of(struct), scope.joined.tables)


def _modified(star: exp.Star, relation: Relation, scope: NameScope) -> list[Item]:
    resolution = scope.resolution
    if star.args.get("ilike"):
        resolution.unresolved |= relation.tables
        return [UnknownColumns(CONSTANT)]

    def column(name: str) -> Value:
        return resolution.record_named(scope.column_of(relation, name))

    excluded = set()
    for node in children(star, "except_"):
        path = path_of(node, scope) or [node.name]
        if len(path) == 1:
            column(node.name)
            excluded.add(node.name)
        else:
            # A qualified name excludes one table's column, or one member of a struct.
            scope.column(path)
            resolution.unresolved |= relation.tables
            return [UnknownColumns(CONSTANT)]
    changed = {}
    for node in children(star, "replace"):
        column(node.alias)
        changed[node.alias.lower()] = OutputColumn(
            node.alias, resolution.named(value_of(node, scope), node, node.alias)
        )
    for node in children(star, "rename"):
        resolution.skip_columns(node)
        old = node.this.name
        value = changed[old.lower()].value if old.lower() in changed else column(old)
        changed[old.lower()] = OutputColumn(node.alias, value)
    unplaced = {name for name in changed if not relation.known(name)}
    if excluded or unplaced:
        relation = relation.without(excluded | unplaced)
    return [
        *(
            changed.get((item.name or "").lower(), item) if isinstance(item, OutputColumn) else item
            for item in relation.items
        ),
        *(output for name, output in changed.items() if name in unplaced),
    ]
