"""Traces an expression's value back to the table columns that it is made from."""

import re
from collections.abc import Iterable

from sqlglot import exp

from lakegraph.sql.lineage.grammar import UNIT_FIRST
from lakegraph.sql.lineage.parsing import children
from lakegraph.sql.lineage.relations import (
    CONSTANT,
    Origin,
    Value,
    as_member,
    computed,
    indirect,
    member,
    union,
)
from lakegraph.sql.lineage.scopes import NameScope
from lakegraph.sql.templates import has_placeholder

# Members look through arrays, so gathering or spreading elements changes no path.
_PASSING_ON = (
    exp.Alias,
    exp.Paren,
    exp.Kwarg,
    exp.Explode,
    exp.Inline,
    exp.Ordered,
    exp.ArrayAgg,
    exp.AnyValue,
    exp.IgnoreNulls,
    exp.Coalesce,
)
_AROUND_A_VALUE = (exp.In, exp.Between, exp.Interval, exp.Limit, exp.Tuple)
_TIME_UNIT = re.compile(r"(?:year|quarter|month|week|day|hour|minute|(?:milli)?second)s?", re.I)


def value_of(node: exp.Expr, scope: NameScope) -> Value:
    if (special := _special_value(node, scope)) is not None:
        return special
    # A loop, because a long chain of OR or `||` is a very deep tree.
    origins: set[Origin] = set()
    pending = list(node.iter_expressions(reverse=True))
    while pending:
        part = pending.pop()
        if (special := _special_value(part, scope)) is None:
            pending.extend(part.iter_expressions(reverse=True))
        else:
            origins |= special
    return computed(origins)


def values_of(nodes: Iterable[exp.Expr], scope: NameScope) -> Value:
    return union([value_of(node, scope) for node in nodes])


def record_filters(nodes: Iterable[exp.Expr], scope: NameScope) -> None:
    scope.resolution.filters |= values_of(nodes, scope)


def path_of(node: exp.Expr, scope: NameScope) -> list[str] | None:
    """Return the parts of a dotted name, or None for any other node."""
    members: list[exp.Expr] = []
    while isinstance(node, exp.Dot):
        members.insert(0, node.expression)
        node = node.this
    if not isinstance(node, exp.Column):
        return None
    parts = [*node.parts, *members]
    if not all(isinstance(part, exp.Identifier) for part in parts):
        return None
    scope.resolution.seen.add(id(node))
    return [part.name for part in parts]


def _special_value(node: exp.Expr, scope: NameScope) -> Value | None:
    """Resolve a node that has a rule of its own. Returns None if it is computed from its parts."""
    resolution = scope.resolution
    resolution.deadline.check()
    match node:
        case exp.Literal() | exp.DataType():
            return CONSTANT
        case exp.Column() | exp.Dot():
            return _reference(node, scope)
        case exp.Identifier():
            # This is what sqlglot makes of a lambda's parameter.
            return scope.parameter(node.name) or CONSTANT
        case _ if isinstance(node, _PASSING_ON) or (isinstance(node, exp.Limit) and node.this):
            parts = (each for each in node.iter_expressions() if each.arg_key != "alias")
            return values_of(parts, scope)
        case exp.Exists() if isinstance(node.this, exp.Query):
            scope.subquery(node.this)
            return CONSTANT
        case exp.Query():
            relation = scope.subquery(node)
            if len(relation.items) == len(relation.outputs) == 1 and not node.args.get("kind"):
                return relation.outputs[0].value
            return relation.row if node.args.get("kind") else computed(relation.row)
        case exp.Case() | exp.If():
            return _conditional(node, scope)
        case exp.Window():
            return computed(value_of(node.this, scope)) | indirect(_window_keys(node, scope))
        case exp.Filter() | exp.Order():
            keys = [*children(node, "expression"), *node.expressions]
            return values_of(children(node, "this"), scope) | indirect(values_of(keys, scope))
        case exp.Bracket():
            return _element(node, scope)
        case exp.Struct():
            return union([_struct_member(each, scope) for each in node.expressions])
        case exp.Lambda() | exp.Comprehension():
            return _with_parameters(node, scope)
        case exp.Star():
            is_count = isinstance(node.parent, exp.Count)
            return CONSTANT if is_count else _whole_row(node, scope.joined.row, scope)
        case exp.Columns() | exp.PositionalColumn():
            return scope.mark_all_unresolved()
        case exp.Parameter() if resolution.dialect == "snowflake" and node.name.isdigit():
            return scope.mark_all_unresolved()
        case exp.Parameter() if node.name.lower() in resolution.running_variables:
            # It may hold the value of any earlier row, or of a later entry of the select list.
            return resolution.running_variables[node.name.lower()] | scope.mark_all_unresolved()
        case exp.Parameter() | exp.Placeholder():
            return resolution.variable(_variable_name(node, resolution.dialect))
        case exp.PropertyEQ() if isinstance(node.this, exp.Parameter):
            value = value_of(node.expression, scope)
            resolution.running_variables[node.this.name.lower()] = computed(value)
            return value
        case exp.Anonymous() if node.name.lower() in resolution.namespace.variables:
            # This is an element of a PL/SQL collection.
            return resolution.variable(node.name)
        case exp.Anonymous() if node.name.upper() in UNIT_FIRST and _has_unit(node):
            resolution.skip_columns(node.expressions[0])
            return computed(values_of(node.expressions[1:], scope))
        case exp.Anonymous() if _is_dictionary_lookup(node, scope):
            return _dictionary_lookup(node, scope)
    return None


def _variable_name(node: exp.Expr, dialect: str | None) -> str:
    if not isinstance(node, exp.Parameter):
        return node.name
    return ("$" if dialect in ("snowflake", "postgres", "redshift") else "@") + node.name


def _has_unit(call: exp.Anonymous) -> bool:
    return len(call.expressions) == 3 and _TIME_UNIT.fullmatch(call.expressions[0].name) is not None


def _template(node: exp.Expr, scope: NameScope) -> Value:
    """Resolve a template with no value. As an operand it is a value, and elsewhere any SQL."""
    while isinstance(node.parent, exp.Paren | exp.Neg):
        node = node.parent
    parent = node.parent
    is_operand = isinstance(parent, exp.Binary | exp.Func) and not isinstance(parent, exp.Connector)
    is_value = is_operand or isinstance(parent, _AROUND_A_VALUE)
    return CONSTANT if is_value else scope.mark_all_unresolved()


def _reference(node: exp.Column | exp.Dot, scope: NameScope) -> Value | None:
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        record = node.this
        is_variable = isinstance(record, exp.Placeholder | exp.Parameter | exp.Anonymous)
        if is_variable and record.name.lower() in scope.resolution.namespace.variables:
            scope.resolution.skip_columns(record)
            return scope.resolution.variable(record.name, [node.expression.name])
    if path := path_of(node, scope):
        if has_placeholder(path[-1]):
            return _template(node, scope) if len(path) == 1 else scope.mark_all_unresolved()
        is_keyword = path == [node.name] and node.name.upper() == "DEFAULT" and not node.this.quoted
        return CONSTANT if is_keyword else scope.column(path)
    if isinstance(node, exp.Dot):
        if isinstance(node.expression, exp.Identifier):
            value = member(value_of(node.this, scope), node.expression.name)
            return scope.resolution.record_named(value)
        return None
    scope.resolution.seen.add(id(node))
    if not isinstance(node.this, exp.Star):
        return scope.mark_all_unresolved()
    qualifier = [part.name for part in node.parts[:-1]]
    sources = scope.sources_named(qualifier)
    row = sources[0].relation.row if sources else scope.column(qualifier)
    return CONSTANT if isinstance(node.parent, exp.Count) else _whole_row(node.this, row, scope)


def _whole_row(star: exp.Star, row: Value, scope: NameScope) -> Value:
    return scope.resolution.mark_unresolved([row]) if any(star.args.values()) else row


def _conditional(node: exp.Case | exp.If, scope: NameScope) -> Value:
    conditions, results = children(node, "this"), children(node, "default")
    for branch in children(node, "ifs"):
        conditions.append(branch.this)
        results += children(branch, "true")
    results += [*children(node, "true"), *children(node, "false")]
    return indirect(values_of(conditions, scope)) | values_of(results, scope)


def _window_keys(window: exp.Expr, scope: NameScope) -> Value:
    keys: list[exp.Expr] = []
    definition: exp.Expr | None = window
    followed = set()
    while definition and id(definition) not in followed:
        followed.add(id(definition))
        for key in ("partition_by", "order", "spec"):
            keys += children(definition, key)
        definition = scope.windows.get(definition.alias.lower())
    return values_of(keys, scope)


def _element(node: exp.Bracket, scope: NameScope) -> Value:
    container = value_of(node.this, scope)
    key = node.expressions[0] if len(node.expressions) == 1 else None
    if key is None or not key.is_string:
        return container | computed(values_of(node.expressions, scope))
    # A string is a struct's member or a map's key.
    is_member = all(
        each.within or key.name.lower() in scope.resolution.fields_at(each.table, each.column)
        for each in container
    )
    return member(container, key.name) if is_member else computed(container)


def _struct_member(node: exp.Expr, scope: NameScope) -> Value:
    if isinstance(node, exp.PropertyEQ):
        return as_member(value_of(node.expression, scope), node.name)
    value = value_of(node, scope)
    is_named = isinstance(node, exp.Alias | exp.Column) and not node.is_star
    return as_member(value, node.alias_or_name) if is_named else computed(value)


def _with_parameters(node: exp.Lambda | exp.Comprehension, scope: NameScope) -> Value:
    inner = scope.child()
    if isinstance(node, exp.Comprehension):
        parameters = [node.expression, *children(node, "position")]
        array, body = node.args["iterator"], [node.this, *children(node, "condition")]
    else:
        parameters, body = node.expressions, [node.this]
        array = node.parent.this if node.parent and len(parameters) == 1 else None
    # Any other array is left to its function, so that nested calls are not resolved twice.
    is_followed = isinstance(node, exp.Comprehension) or isinstance(array, exp.Column | exp.Dot)
    elements = value_of(array, scope) if is_followed else CONSTANT
    for parameter in parameters:
        scope.resolution.skip_columns(parameter)
        inner.parameters[parameter.name.lower()] = elements
    return computed(elements | values_of(body, inner))


def _is_dictionary_lookup(node: exp.Anonymous, scope: NameScope) -> bool:
    is_lookup = node.name.lower().startswith(("dictget", "dicthas", "joinget"))
    return is_lookup and scope.resolution.dialect == "clickhouse" and bool(node.expressions)


def _dictionary_lookup(node: exp.Anonymous, scope: NameScope) -> Value:
    """Resolve a lookup in a table, which is joined on a key that the statement does not name."""
    resolution = scope.resolution
    dictionary, *arguments = node.expressions
    parts = dictionary.name.split(".") if dictionary.is_string else path_of(dictionary, scope)
    if parts:
        table = resolution.namespace.complete(tuple(parts))
        resolution.unresolved |= resolution.read(table).tables
    return computed(values_of(arguments, scope))
