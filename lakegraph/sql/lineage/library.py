"""What a set of scripts defines for each other: routines, packages, stages and temporary tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from lakegraph.sql.blocks.nodes import DynamicSql, Node, Package, Routine, Statement, descendants
from lakegraph.sql.lineage.extractor import analyse_in
from lakegraph.sql.lineage.lexer import Kind
from lakegraph.sql.lineage.namespace import Namespace, no_columns
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    keywords_of,
    name_at,
    opening_tokens,
    skip_words,
    string_value,
)
from lakegraph.sql.templates import has_placeholder

_CHANGES_DEFAULTS = re.compile(r"(?:USE|DATABASE|SET\s+search_path|ALTER\s+SESSION)\b", re.I)
_CREATES = re.compile(
    r"CREATE\s+(?:OR\s+REPLACE\s+)?(?P<kind>(?:\w+\s+){0,3}?)(?:TABLE|VIEW|STAGE)\s[^;]{0,2000}",
    re.I,
)
_WORD = re.compile(r"[#\w$]+")
# In these dialects, a routine's short names are in its own schema.
_IN_THE_ROUTINES_SCHEMA = ("mysql", "oracle", "snowflake")


@dataclass(eq=False)
class DefinedRoutine:
    """A routine under its full name, with the defaults for the names in its body."""

    node: Routine
    name: TableName
    defaults: TableName
    package: TableName = ()

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.node.sql.lower()))

    @cached_property
    def has_dynamic_sql(self) -> bool:
        return any(isinstance(each, DynamicSql) for each in descendants(self.node.body))


class Library:
    """An index of definitions. `add` every script before any of them is analysed."""

    def __init__(self, dialect: str | None, defaults: TableName) -> None:
        self._dialect, self._defaults = dialect, defaults
        self._routines: dict[str, list[DefinedRoutine]] = {}
        self._by_node: dict[Routine, DefinedRoutine] = {}
        self._packages: dict[str, list[Node]] = {}
        self._stages: dict[str, dict[TableName, str]] = {}
        self._temporary: dict[str, TableName] = {}
        self._lasting: set[str] = set()
        # All that triggers call their changed rows.
        self.row_names = {"new", "old", "inserted", "deleted"}

    def add(self, nodes: Sequence[Node]) -> None:
        namespace = Namespace(self._defaults, no_columns)
        for node in descendants(nodes):
            if isinstance(node, Statement) and _CHANGES_DEFAULTS.match(node.sql):
                uses = analyse_in(namespace, node.sql, self._dialect, seconds=1).uses
                namespace.defaults = namespace.defaults if uses is None else uses
            elif isinstance(node, Statement):
                self._add_creation(node.sql, namespace, is_in_routine=False)
            elif isinstance(node, Routine):
                self.define(node, namespace.defaults)
            elif isinstance(node, Package) and node.name:
                members = self._packages.setdefault(node.name[-1].lower(), [])
                members += [each for each in node.members if not isinstance(each, Routine)]
                for routine in (each for each in node.members if isinstance(each, Routine)):
                    self.define(routine, namespace.defaults, namespace.complete(node.name))

    def define(self, node: Routine, defaults: TableName, package: TableName = ()) -> DefinedRoutine:
        """Add a routine, unless it has been added, and return it."""
        if node in self._by_node:
            return self._by_node[node]
        namespace = Namespace(defaults, no_columns)
        spelt = node.name or ("unnamed",)
        name = (*package, spelt[-1]) if package else namespace.complete(spelt)
        schema = (package or name)[:-1]
        if (
            schema
            and self._dialect in _IN_THE_ROUTINES_SCHEMA
            and not any(map(has_placeholder, schema))
        ):
            namespace.defaults = schema
        routine = self._by_node[node] = DefinedRoutine(node, name, namespace.defaults, package)
        self._routines.setdefault(name[-1].lower(), []).append(routine)
        self.row_names.update(node.row_names)
        for each in descendants(node.body):
            if isinstance(each, Statement):
                self._add_creation(each.sql, namespace, is_in_routine=True)
        return routine

    def routine(
        self, spelt: TableName, within: Sequence[TableName], arguments: int = 0
    ) -> DefinedRoutine | None:
        """Find the routine that a call means. `within` has the prefixes to try, in order."""
        named = self._routines.get(spelt[-1].lower(), ())
        fitting: list[DefinedRoutine] = []
        for prefix in within:
            full = folded(Namespace(prefix, no_columns).complete(spelt))
            fitting = fitting or [each for each in named if folded(each.name) == full]
        fitting = fitting or [each for each in named if _could_be_one(each.name, spelt)]
        if len({folded(each.name) for each in fitting}) != 1:
            return None
        return max(reversed(fitting), key=lambda each: len(each.node.parameters) == arguments)

    def package_members(self, package: TableName) -> Sequence[Node]:
        """Return the declarations of a package's specification and body."""
        return self._packages.get(package[-1].lower(), ()) if package else ()

    def url_of_stage(self, stage: TableName) -> str | None:
        named = self._stages.get(stage[-1].lower(), {})
        urls = {url for name, url in named.items() if _could_be_one(name, stage)}
        return named.get(folded(stage)) or (urls.pop() if len(urls) == 1 else None)

    def temporary_table(self, name: str) -> TableName | None:
        """Find a temporary table that outlasts the routine or script that creates it."""
        return None if name in self._lasting else self._temporary.get(name)

    def temporary_tables_in(self, sql: str) -> Iterator[TableName]:
        if self._temporary:
            yield from filter(None, map(self.temporary_table, set(_WORD.findall(sql.lower()))))

    def _add_creation(self, sql: str, namespace: Namespace, is_in_routine: bool) -> None:
        if not (found := _CREATES.match(sql)):
            return
        kind = found["kind"].upper()
        tokens = opening_tokens(found[0], self._dialect)
        keywords = keywords_of(tokens)
        at = find_outermost(tokens, ("TABLE", "VIEW", "STAGE"))
        name = name_at(
            tokens, skip_words(keywords, at + 1, ("IF", "NOT", "EXISTS")), self._dialect
        )[0]
        if not name:
            return
        key, name = name[-1].lower(), namespace.complete(name)
        if keywords[at] == "STAGE":
            url = tokens[find_outermost(tokens, ("URL",)) + 2 :][:1]
            if url and url[0].kind is Kind.STRING:
                self._stages.setdefault(key, {})[folded(name)] = string_value(url[0], self._dialect)
        elif "TEMP" not in kind and "VOLATILE" not in kind:
            self._lasting.add(key)
        elif is_in_routine or "GLOBAL" in kind:
            self._temporary[key] = name


def _could_be_one(one: TableName, other: TableName) -> bool:
    """Tell whether two names agree in each part that both have and know."""
    pairs = zip(reversed(folded(one)), reversed(folded(other)), strict=False)
    return all(a == b or not (a and b) or has_placeholder(a + b) for a, b in pairs)
