"""Digests of how a query makes its rows and each of its columns, for comparing two versions of it.

Layout, comments, the case of names, and the names of aliases and CTEs do not change a digest.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from lakegraph.sql.lineage.lexer import code_of
from lakegraph.sql.lineage.parsing import Deadline, children, parse, parts_of
from lakegraph.sql.lineage.results import TableName, Unreadable

# Returns what stands for a table's column, or None if the table has none of that name. With no
# name, it returns what stands for the table.
Identify: TypeAlias = Callable[[TableName, str | None], Hashable]
_SEEING_ALIASES = ("group", "having", "qualify", "order", "distinct")


class Value(NamedTuple):
    """How one column is made."""

    digest: int
    # The type that it is last cast to, which is no part of the digest.
    cast: str | None = None


@dataclass(frozen=True)
class Logic:
    rows: int
    # The columns that the query names, in lower case and in order.
    named: Mapping[str, Value] = field(default_factory=dict)
    # Each `*` has a function that finds a column among those that it copies.
    stars: Sequence[Callable[[str], Value | None]] = ()
    # A digest of which columns the stars copy.
    starred: int = 0
    is_parsed: bool = True

    def value(self, name: str) -> Value | None:
        return self.named.get(name) or _one_of([star(name) for star in self.stars])

    @property
    def everything(self) -> int:
        return hash((self.rows, frozenset(self.named.values()), self.starred))

    def with_names(self, names: Sequence[str]) -> "Logic":
        """Rename the columns by position. If that cannot be done, they all count as its rows."""
        if not names:
            return self
        if self.stars or len(names) != len(self.named):
            return Logic(hash((self.everything, *names)))
        return Logic(self.rows, dict(zip(map(str.lower, names), self.named.values(), strict=True)))


def logic_of(sql: str, dialect: str | None, identify: Identify, seconds: float) -> Logic:
    """Read a query, a CREATE … AS or an INSERT. Of anything else, only the words are compared."""
    try:
        (node,) = parse(sql, dialect, Deadline(seconds))
        reader, query = _Reader(dialect, identify), node.expression
        if isinstance(node, exp.Query):
            return reader.query(node, {}, {})
        if isinstance(node, exp.Create | exp.Insert) and isinstance(query, exp.Query):
            names = [each.name for each in node.this.expressions]
            if node.args.get("conflict") is None and (names or isinstance(node, exp.Create)):
                return reader.query(query, reader.ctes(node, {}), {}).with_names(names)
    except (Unreadable, RecursionError, ValueError):
        pass
    return Logic(hash(words_of(sql, dialect)), is_parsed=False)


def words_of(sql: str, dialect: str | None) -> tuple[str, ...]:
    """Return a text's tokens, without its layout, its comments and the case of its words."""
    return tuple(token.keyword or token.text for token in code_of(sql, dialect))


def _one_of(values: Sequence[Value | None]) -> Value | None:
    """Combine the values that a name may stand for."""
    found = frozenset(filter(None, values))
    return Value(hash(found)) if len(found) > 1 else next(iter(found), None)


_Relations: TypeAlias = Mapping[str, Logic]


class _Scope(NamedTuple):
    ctes: _Relations
    # By alias, with those of the queries around this one.
    sources: _Relations
    own: Sequence[Logic]
    aliases: Mapping[str, Value]


@dataclass
class _Reader:
    _dialect: str | None
    _identify: Identify

    def ctes(self, node: exp.Expr, outer: _Relations) -> _Relations:
        ctes = dict(outer)
        for cte in (each for clause in children(node, "with_") for each in clause.expressions):
            ctes[cte.alias.lower()] = self.query(cte.this, ctes, {}).with_names(
                cte.alias_column_names
            )
        return ctes

    def query(self, node: exp.Expr, ctes: _Relations, outer: _Relations) -> Logic:
        ctes = self.ctes(node, ctes)
        if isinstance(node, exp.Select):
            return self._select(node, ctes, outer)
        if isinstance(node, exp.SetOperation | exp.Subquery):
            sides = [self.query(each, ctes, outer) for each in (node.this, node.expression) if each]
            scope = _Scope(ctes, outer, sides[:1], {})
            rest = self._clauses(node, scope, ("this", "expression", "with_", "alias"))
            if len(sides) == 1:
                (inner,) = sides
                rows = hash((inner.rows, rest)) if rest else inner.rows
                return Logic(rows, inner.named, inner.stars, inner.starred)
            is_union_all = isinstance(node, exp.Union) and not node.args.get("distinct")
            return _stacked(sides[0], sides[1], (node.key, rest), is_union_all=is_union_all)
        made = self._clauses(node, _Scope(ctes, outer, [*outer.values()], {}), ("alias",))
        return Logic(hash(made), stars=[lambda name: Value(hash((made, name)))])

    def _source(self, node: exp.Expr, ctes: _Relations, outer: _Relations) -> Logic:
        parts = parts_of(node, self._dialect, ()) if isinstance(node, exp.Table) else ()
        if not parts:
            logic = self.query(node, ctes, outer)
        elif len(parts) == 1 and parts[0].lower() in ctes:
            logic = ctes[parts[0].lower()]
        else:

            def column(name: str) -> Value | None:
                return Value(hash(found)) if (found := self._identify(parts, name)) else None

            table = hash(self._identify(parts, None))
            logic = Logic(table, stars=[column], starred=table)
        if parts and (
            rest := self._clauses(
                node, _Scope(ctes, outer, [logic], {}), ("this", "db", "catalog", "alias")
            )
        ):
            logic = Logic(hash((logic.rows, rest)), logic.named, logic.stars, logic.starred)
        names = node.alias_column_names
        return logic.with_names(names) if logic.named else logic

    def _select(self, node: exp.Select, ctes: _Relations, outer: _Relations) -> Logic:
        sources, own, joins = dict(outer), list[Logic](), list[exp.Expr]()
        for clause in (*children(node, "from_"), *children(node, "joins")):
            own.append(self._source(clause.this, ctes, sources))
            sources[clause.this.alias_or_name.lower()] = own[-1]
            joins.append(clause)
        named: dict[str, Value] = {}
        scope, stars, starred = _Scope(ctes, sources, own, named), [], []
        for position, column in enumerate(node.expressions):
            if column.is_star:
                for source, star in self._stars(column, scope):
                    stars.append(star)
                    starred.append(
                        (source.starred, frozenset(source.named), self._modifiers(column, scope))
                    )
            else:
                name = column.alias_or_name.lower() or f"_col{position}"
                named[name] = self._value(column.unalias(), scope)
        bare = scope._replace(aliases={})
        skipped = ("expressions", "with_", "from_", "joins", *_SEEING_ALIASES)
        rows: list[Hashable] = [each.rows for each in own]
        rows += [self._clauses(join, bare, ("this",)) for join in joins]
        rows += self._clauses(node, bare, skipped)
        for key in _SEEING_ALIASES:
            rows += [(key, self._by_position(each, node, scope)) for each in children(node, key)]
        is_grouped_by_all = any(each.args.get("all") for each in children(node, "group"))
        if node.args.get("distinct") or is_grouped_by_all:
            keys = (c.unalias() for c in node.expressions if not c.find(exp.AggFunc))
            rows.append(frozenset(self._digest(each, scope) for each in keys))
        if len(own) == 1 and not any(rows[1:]):
            return Logic(own[0].rows, named, stars, hash(tuple(starred)))
        return Logic(hash(tuple(rows)), named, stars, hash(tuple(starred)))

    def _stars(
        self, column: exp.Expr, scope: _Scope
    ) -> Iterator[tuple[Logic, Callable[[str], Value | None]]]:
        star = column.find(exp.Star) or column
        excluded = {each.name.lower() for each in children(star, "except_")}
        replaced = {
            each.alias.lower(): self._value(each.unalias(), scope)
            for each in (*children(star, "replace"), *children(star, "rename"))
        }
        qualified = scope.sources.get(column.text("table").lower())
        for source in [qualified] if qualified and column is not star else scope.own:

            def find(name: str, source: Logic = source) -> Value | None:
                return None if name in excluded else replaced.get(name) or source.value(name)

            yield source, find

    def _modifiers(self, column: exp.Expr, scope: _Scope) -> Hashable:
        return self._clauses(column.find(exp.Star) or column, scope, ())

    def _by_position(self, clause: exp.Expr, select: exp.Select, scope: _Scope) -> Hashable:
        """Digest a GROUP BY or its like, in which a number stands for a column."""
        clause = clause.copy()
        for key in clause.expressions:
            number = key.this if isinstance(key, exp.Ordered) else key
            if number.is_int and 0 < number.to_py() <= len(select.expressions):
                column = select.expressions[number.to_py() - 1]
                number.replace(column.unalias().copy())
        return self._digest(clause, scope)

    def _value(self, node: exp.Expr, scope: _Scope) -> Value:
        while isinstance(node, exp.Paren):
            node = node.this
        if type(node) is exp.Cast and not node.args.get("format"):
            inner = self._value(node.this, scope)
            return Value(hash(inner) if inner.cast else inner.digest, node.to.sql(self._dialect))
        if not isinstance(node, exp.Column) or node.is_star:
            return Value(hash(self._digest(node, scope)))
        first, *rest = (part.name.lower() for part in node.parts)
        if rest and first in scope.sources:
            found, rest = scope.sources[first].value(rest[0]), rest[1:]
        else:
            own = [source.value(first) for source in scope.own]
            found = _one_of([*own, scope.aliases.get(first)])
            found = found or _one_of([source.value(first) for source in scope.sources.values()])
        found = found or Value(hash(first))
        return Value(hash((found, *rest))) if rest else found

    def _digest(self, node: object, scope: _Scope) -> Hashable:
        match node:
            case list():
                return tuple(self._digest(each, scope) for each in node)
            case exp.Paren():
                return self._digest(node.this, scope)
            case exp.Column() if not node.is_star:
                return self._value(node, scope)
            case exp.Cast() if type(node) is exp.Cast and not node.args.get("format"):
                return self._value(node, scope)
            case exp.Identifier():
                return node.name.lower()
            case exp.Query():
                return self.query(node, scope.ctes, scope.sources).everything
            case exp.Anonymous():
                return node.name.lower(), self._digest(node.expressions, scope)
            case exp.Expr():
                return node.key, self._clauses(node, scope, ())
        return str(node)

    def _clauses(
        self, node: exp.Expr, scope: _Scope, skipped: Sequence[str]
    ) -> tuple[Hashable, ...]:
        return tuple(
            (key, self._digest(value, scope))
            for key, value in sorted(node.args.items())
            if value and key not in skipped
        )


def _stacked(first: Logic, second: Logic, operation: Hashable, *, is_union_all: bool) -> Logic:
    """Combine the two sides of a set operation."""
    rows = (first.rows, second.rows) if is_union_all else (first.everything, second.everything)
    if first.stars and second.stars:
        starred = hash((first.starred, second.starred))
        return Logic(hash((operation, rows)), {}, [first.value, second.value], starred)
    if first.stars or second.stars or len(first.named) != len(second.named):
        return Logic(hash((operation, rows, second.everything)), first.named, first.stars)
    pairs = zip(first.named.items(), second.named.values(), strict=True)
    named = {name: Value(hash((one.digest, other)), one.cast) for (name, one), other in pairs}
    return Logic(hash((operation, rows)), named)
