"""Handles the SQL that dbt runs but a manifest has not compiled: hooks and incremental branches."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lakegraph.sources import loose
from lakegraph.sources.dbt import values
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Manifest, Node
from lakegraph.sources.records import EdgeRecord, Mentions, UntracedStatement
from lakegraph.sources.table_names import Naming
from lakegraph.sql.lineage.mentions import mentioned_tables

_EXPRESSION = re.compile(r"\{\{[^{}]*\}\}")
_NOT_SQL = re.compile(r"\{%[^{}]*%\}|\{#[^{}]*#\}|--.*")
_IF_INCREMENTAL = re.compile(r"\{%[^{}]*\bis_incremental\b[^{}]*%\}")
_IF_OR_END = re.compile(r"\{%[-+\s]*(if|endif)\b")
_NAMES_A_PARENT = re.compile(r"\b(?:ref|source)\s*\(")
_WORD = re.compile(r"\w+")
# A word that is no number, function or reserved word, and so may be a column.
_NAME = re.compile(
    r"\b(?!(?:select|distinct|from|where|and|or|not|in|is|null|true|false|case|when|then|else|end"
    r"|as|between|like|exists|interval)\b)[^\W\d]\w*+(?!\s*\()"
)


class UncompiledCode:
    """Finds where a project may use more tables and columns than its compiled SQL shows."""

    def __init__(self, manifest: Manifest, naming: Naming) -> None:
        self._naming = naming
        self._code = {
            node: [*_hooks(node), *_other_branches(node)]
            for node in manifest.of_type(*BUILT_TYPES, "operation")
        }
        self._in_doubt = {
            node.table.name
            for node in self._code
            if node.table and (any(_other_branches(node)) or _has_hook_on_a_parent(node))
        }

    def qualified(self, edge: EdgeRecord) -> EdgeRecord:
        """Return the edge, with its columns marked incomplete if uncompiled code may use others."""
        if edge.columns and edge.target in self._in_doubt:
            return replace(edge, columns=edge.columns._replace(is_complete=False))
        return edge

    def statements(self) -> Iterator[UntracedStatement]:
        for node, texts in self._code.items():
            sql = _NOT_SQL.sub(" ", _EXPRESSION.sub("${jinja}", "\n;\n".join(texts)))
            # A bare name is more likely a column, since dbt sets no default schema.
            tables = frozenset(t for t in mentioned_tables(sql, self._naming.dialect) if t[1:])
            if tables:
                yield UntracedStatement(
                    Mentions(self._naming.reported_namespace, tables),
                    f"{node.unique_id}, uncompiled code",
                    "A hook, or a branch that was not compiled, names the table.",
                    "",
                    within=node.table.name if node.table else None,
                )


def _hooks(node: Node) -> Iterator[str]:
    if node.resource_type == "operation":
        yield node.raw_code
    for hook in loose.flattened([values.config(node.entry, k) for k in ("pre-hook", "post-hook")]):
        yield loose.text(hook.get("sql") if isinstance(hook, dict) else hook) or ""


def _has_hook_on_a_parent(node: Node) -> bool:
    return any(map(_NAMES_A_PARENT.search, _hooks(node)))


def _other_branches(node: Node) -> Iterator[str]:
    """Yield each `is_incremental()` block that uses a name which the compiled SQL lacks."""
    code, end = node.raw_code, 0
    while node.compiled_sql and (opening := _IF_INCREMENTAL.search(code, end)):
        end = _end_of_block(code, opening.end())
        block = code[opening.end() : end]
        words = _NAME.findall(_NOT_SQL.sub(" ", _EXPRESSION.sub(" ", block)).lower())
        if not set(words).issubset(_WORD.findall(node.compiled_sql.lower())):
            yield block


def _end_of_block(code: str, start: int) -> int:
    depth = 1
    for tag in _IF_OR_END.finditer(code, start):
        if not (depth := depth + (1 if tag[1] == "if" else -1)):
            return tag.start()
    return len(code)
