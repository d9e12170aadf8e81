"""Reads the primary and foreign keys among the constraints of a model and of its columns."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from lakegraph.model.errors import BadInput
from lakegraph.model.keys import DeclaredForeignKey, DeclaredKeys
from lakegraph.model.paths import split_name
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Manifest, Node, unquoted
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS, TableNamer, is_column_name

_CALL = re.compile(r"(?:\{\{)?\s*+(ref|source)\s*+\(([^()]*)\)\s*+(?:\}\})?")
_VERSION = re.compile(r"""\bv(?:ersion)?\s*=\s*['"]?([\w.]+)['"]?""")
_STRING = re.compile(r"""['"]([^'"]*)['"]""")
# Before dbt 1.9, a foreign key had only an `expression`, such as `shop.customers (id)`.
_WITH_COLUMNS = re.compile(r"(.*[^\s])\s*\(([^()]*)\)\s*", re.DOTALL)


class Constraints:
    """The keys of one manifest's nodes. One that cannot be read whole is left out."""

    def __init__(self, manifest: Manifest, naming: TableNamer) -> None:
        self._manifest = manifest
        self._naming = naming

    def keys_of(self, node: Node) -> DeclaredKeys:
        primary: list[str] = []
        foreign: list[DeclaredForeignKey | None] = []
        for constraint, columns in _declared(node.entry):
            if constraint.get("type") == "primary_key":
                primary += columns
            elif constraint.get("type") == "foreign_key" and columns:
                foreign.append(self._foreign_key(node, constraint, columns))
        paths = tuple((name,) for name in dict.fromkeys(primary))
        return DeclaredKeys(paths, tuple(sorted(set(filter(None, foreign)))))

    def _foreign_key(
        self, node: Node, constraint: Json, columns: tuple[str, ...]
    ) -> DeclaredForeignKey | None:
        target, referenced = _text(constraint.get("to")), _names(constraint.get("to_columns"))
        if not target:
            target = _text(constraint.get("expression"))
            if not _CALL.fullmatch(target) and (parts := _WITH_COLUMNS.fullmatch(target)):
                target, referenced = parts[1], _names(parts[2].split(","))
        table = self._table(node, target)
        is_whole = table and len(referenced) in (0, len(columns))
        return DeclaredForeignKey(columns, table, referenced) if table and is_whole else None

    def _table(self, node: Node, target: str) -> ReportedName | None:
        """Find the table of a `ref` or `source` call or, once dbt has compiled that, of a name."""
        if call := _CALL.fullmatch(target):
            version = _VERSION.search(call[2])
            names = _STRING.findall(_VERSION.sub("", call[2]))
            key = (call[1], *names, *([f"v={version[1]}"] if version else ()))
            in_package = (call[1], str(node.entry.get("package_name")), *key[1:])
            return self._tables.get(in_package) or self._tables.get(key)
        with suppress(BadInput):
            if node.table and "{" not in target:
                parts = tuple(map(unquoted, split_name(target)))
                return self._naming.name_of((*node.table.parts[: -len(parts)], *parts))
        return None

    @cached_property
    def _tables(self) -> dict[tuple[str, ...], ReportedName]:
        """Map each way to call `ref` or `source` to its table."""
        nodes = self._manifest.of_type(*BUILT_TYPES, "source")
        return {key: node.table.name for node in nodes if node.table for key in _calls_to(node)}


def _calls_to(node: Node) -> Iterator[tuple[str, ...]]:
    name, package, source = (
        str(node.entry.get(k)) for k in ("name", "package_name", "source_name")
    )
    if node.resource_type == "source":
        yield "source", source, name
        return
    version = node.entry.get("version")
    for call in (("ref", name), ("ref", package, name)):
        if version is None or str(version) == str(node.entry.get("latest_version")):
            yield call
        if version is not None:
            yield *call, f"v={version}"


def _declared(entry: Json) -> Iterator[tuple[Json, tuple[str, ...]]]:
    """Yield each constraint with its columns."""
    for constraint in _listed(entry.get("constraints")):
        yield constraint, _names(constraint.get("columns"))
    for key, column in coerce.mapping(entry.get("columns")).items():
        for constraint in _listed(coerce.mapping(column).get("constraints")):
            yield constraint, _names([column.get("name") or key])


def _listed(constraints: object) -> Sequence[Json]:
    return list(map(coerce.mapping, constraints)) if isinstance(constraints, list) else ()


def _text(value: object) -> str:
    text = (coerce.text(value) or "").strip()
    return text if len(text) <= MAX_NAME_CHARACTERS else ""


def _names(given: object) -> tuple[str, ...]:
    """Read a list of columns. With one that is no name there are none, since part is no key."""
    names = tuple(unquoted(_text(each)) for each in given) if isinstance(given, list) else ()
    return names if all(map(is_column_name, names)) else ()
