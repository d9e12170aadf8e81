"""Random queries against a schema."""

import random

from graphql import (
    get_named_type,
    is_abstract_type,
    is_leaf_type,
    is_non_null_type,
    is_required_argument,
    value_to_literal,
)
from graphql.language import print_ast

TABLES = ["lake.raw.orders", "lake.curated.orders", "lake.curated.customers", "lake.marts.revenue"]
# By an argument's name. Some of these find nothing, and some are refused.
VALUES = {
    "capability": ["LINEAGE", "EDIT_QUALITY", "COLUMNS"],
    "catalog": ["lake"],
    "change": ["DROP", "RETYPE"],
    "changes": [[{"ref": {"name": name}, "change": "DROP"} for name in TABLES[:2]], []],
    "collapseJobs": [True, False],
    "column": ["id", "id", "nothing", None],
    "depth": [1, 2, None],
    "direction": ["UPSTREAM", "DOWNSTREAM"],
    "first": [1, 2, 3, 3, 3, 0, -1],
    "from": ["2025-01-01T00:00:00Z"],
    "gap": ["UNOWNED", "UNDOCUMENTED"],
    "kind": ["USER", "GROUP"],
    "name": ["orders", "lake", "curated", "orders"],
    "nameContains": ["r", None],
    "namespace": ["hive://hms:9083"],
    "path": ["id", "lines", "address.city"],
    "ref": [{"name": name} for name in [*TABLES, "lake", "lake.raw", "lake.raw.orders.lines"]],
    "schema": ["raw", "curated"],
    "text": ["orders", "id", ""],
}
# These start a process for each table.
SLOW = {"preview", "history", "rowCount", "createdAt", "lastChangedAt", "partitionColumns"}
# No two gateways agree on these.
CLOCKS = {"checkedAt"}
# Asking for these adds to `auditLog`, so the second gateway would answer differently.
AUDITED = {"accessLeaks"}


class RandomQuery:
    def __init__(self, schema, seed, ids):
        self._schema, self._chance = schema, random.Random(seed)
        self._values = VALUES | {"id": ids, "ids": [ids[:3], ids[::-1], []]}
        self._declared, self._fragments, self._keys = [], [], {}
        self.variables = {}
        selection = self._selection(schema.query_type, depth=5)
        declared = f"({', '.join(self._declared)})" if self._declared else ""
        self.text = " ".join([f"query{declared} {selection}", *(f for _, f in self._fragments)])

    def flipped(self):
        """Variables that make the same text another plan."""
        return {k: not v if k.startswith("if") else v for k, v in self.variables.items()}

    def _selection(self, type_, depth):
        parts = [self._part(type_, depth) for _ in range(self._chance.randint(1, 4))]
        return f"{{ {' '.join(parts)} }}"

    def _part(self, type_, depth):
        roll = self._chance.random()
        if roll < 0.05:
            return "__typename"
        if depth and roll < (0.45 if is_abstract_type(type_) else 0.15):
            return self._fragment(type_, depth)
        left_out = SLOW | CLOCKS | AUDITED
        fields = {name: f for name, f in type_.fields.items() if name not in left_out}
        leaves = [name for name, f in fields.items() if is_leaf_type(get_named_type(f.type))]
        branches = [name for name in fields if name not in leaves] if depth else []
        choices = branches if self._chance.random() < 0.6 and branches else leaves or branches
        if not choices:
            return "__typename"
        name = self._chance.choice(choices)
        field, inner = fields[name], get_named_type(fields[name].type)
        arguments = self._arguments(field)
        selection = "" if is_leaf_type(inner) else self._selection(inner, depth - 1)
        return f"{self._alias(name, arguments, field)}{name}{arguments} {self._if()} {selection}"

    def _alias(self, name, arguments, field):
        """A key always stands for the same thing, so that those which meet can be merged."""
        meaning = (name, arguments, str(field.type))
        if self._keys.setdefault(name, meaning) == meaning and self._chance.random() < 0.8:
            return ""
        return self._keys.setdefault(meaning, f"key{len(self._keys)}") + ": "

    def _fragment(self, type_, depth):
        others = self._schema.get_possible_types(type_) if is_abstract_type(type_) else []
        on = self._chance.choice([type_, *others, *type_.interfaces])
        if self._chance.random() < 0.5:
            return f"... on {on} {self._if()} {self._selection(on, depth - 1)}"
        known = [at for at, (each, _) in enumerate(self._fragments) if each is on]
        if known and depth > 2:
            return f"...part{self._chance.choice(known)} {self._if()}"
        selection, number = self._selection(on, depth - 1), len(self._fragments)
        self._fragments.append((on, f"fragment part{number} on {on} {selection}"))
        return f"...part{number} {self._if()}"

    def _arguments(self, field):
        given = [
            f"{name}: {self._value(name, argument.type)}"
            for name, argument in field.args.items()
            if is_required_argument(argument)
            or (name in self._values and self._chance.random() < (0.9 if name == "first" else 0.3))
        ]
        return f"({', '.join(given)})" if given else ""

    def _value(self, name, type_):
        allowed = [v for v in self._values[name] if v is not None or not is_non_null_type(type_)]
        value = self._chance.choice(allowed)
        if self._chance.random() < 0.3:
            return self._variable("given", type_, value)
        return print_ast(value_to_literal(value, type_))

    def _if(self):
        if self._chance.random() < 0.85:
            return ""
        value = self._chance.random() < 0.5
        is_fixed = self._chance.random() < 0.3
        condition = str(value).lower() if is_fixed else self._variable("if", "Boolean!", value)
        return f"@{self._chance.choice(['skip', 'include'])}(if: {condition})"

    def _variable(self, prefix, type_, value):
        name = f"{prefix}{len(self._declared)}"
        self._declared.append(f"${name}: {type_}")
        self.variables[name] = value
        return f"${name}"
