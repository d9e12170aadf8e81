"""Operations for each field that takes an argument: sound, but for a value or two.

Were every value awkward, the first check would refuse them, and nothing behind it be tried.
"""

import json
import random
import re
from collections import defaultdict
from typing import NamedTuple

from graphql import (
    get_named_type,
    get_nullable_type,
    is_enum_type,
    is_input_object_type,
    is_leaf_type,
    is_list_type,
    is_non_null_type,
    is_object_type,
    is_required_argument,
)

from lakegraph.connectors.contract import CONNECTORS
from lakegraph.sources.registry import SOURCE_KINDS
from tests.server import awkward_values as awkward
from tests.server.queries import SLOW

TABLE = "lake.curated.events"
COLUMNS = ["id", "kind", "day", "at", "amount"]
KINDS = {"source": SOURCE_KINDS, "provider": CONNECTORS}
# By `owner.name`, or else by name. The owner is a field or an input type.
SOUND = {
    "alias": ["s3://lake/wh/curated/events"],
    "catalog": ["lake", "shop"],
    "catalog.name": ["lake"],
    "column": COLUMNS,
    "columns": COLUMNS,
    "CreateCatalogInput.name": ["another"],
    "connection": ["shop"],
    "engine": ["lake"],
    "first": [1, 2],
    "limit": [2],
    "max": ["2", "2025-01-02", "2025-01-02T00:00:00Z"],
    "maxNodes": [50],
    "min": ["1", "2025-01-01", "2025-01-01T00:00:00Z"],
    "name": ["one", "two", "shop"],
    "names": ["lake"],
    "namespace": ["hive://hms:9083", "postgres://db:5432", "s3://lake"],
    "openLineageDataset.name": ["raw.orders", "a"],
    "PartitionFilter.column": ["day", "kind"],
    "PartitionFilter.values": ["2025-01-01"],
    "path": COLUMNS,
    "schedule": ["0 4 * * *"],
    "schema": ["curated"],
    "schema.name": ["curated"],
    "source": ["project"],
    "table.name": ["events"],
    "tag": ["PII"],
    "text": ["orders", "id"],
    "timeZone": ["Europe/Oslo"],
    "toColumn": ["id"],
    "workspace": ["default"],
}
BY_TYPE = {
    "BigInt": ([1, 5], awkward.NUMBERS),
    "Boolean": ([True, False], [True, False, 0]),
    "DateTime": (["2025-01-01T00:00:00Z", "2035-01-01T00:00:00Z"], awkward.INSTANTS),
    "Float": ([1.0], awkward.NUMBERS),
    "ID": (["unknown"], awkward.IDS + awkward.TEXTS[:12]),
    "Int": ([1, 2], [*awkward.INTS * 3, *awkward.NUMBERS]),
    "String": (["one", "two"], awkward.TEXTS),
}
# Settings that many kinds require.
SETTINGS = {"url": "https://a.invalid", "host": "a.invalid", "region": "eu-west-1"}
# What leads from `Query` to a type that is not an entity.
WAYS = {
    "Domain": "domains { nodes { %s } }",
    "GlossaryTerm": "glossaryTerms { nodes { %s } }",
    "Owner": "owners { nodes { %s } }",
    "Tag": "tags { nodes { %s } }",
    "Incident": "incidents { nodes { %s } }",
    "SearchConnection": 'search(text: "orders") { %s }',
    "Usage": 'entity(ref: {name: "lake.raw.orders"}) { ... on Table { usage { %s } } }',
}
# A mutation's `id`, and the fields whose answers hold such ids.
ID_SOURCES = {
    "decideAccessRequest": "myAccessRequests",
    "withdrawAccessRequest": "myAccessRequests",
}
SENT_BACK = ("id", "endCursor", "key", "version")


class Word(str):
    """An enum's value, which has no quotes in a query."""


class Ref(dict):
    """It holds one key at a time."""


class Slot(NamedTuple):
    holder: dict | list
    key: str | int
    name: str
    # None inside a JSON value.
    type: object


def targets(schema):
    """Each root field, and each other field that has arguments, as its type and name."""
    roots = (schema.query_type, schema.mutation_type)
    others = {
        name: type_
        for type_ in sorted(filter(is_object_type, schema.type_map.values()), key=_is_table)
        if type_ not in (*roots, schema.subscription_type) and not type_.name.startswith("__")
        for name, field in type_.fields.items()
        if field.args
    }
    return [(root, name) for root in roots for name in root.fields] + [
        (type_, name) for name, type_ in others.items()
    ]


def _is_table(type_):
    return type_.name == "Table"


class Known:
    """What the gateway has given out, for later operations to send back."""

    def __init__(self, refs):
        # By the name of a type.
        self.refs = refs
        self._given = defaultdict(dict)

    def learn(self, field, value, key=None):
        if isinstance(value, dict | list):
            for name, each in value.items() if isinstance(value, dict) else enumerate(value):
                self.learn(field, each, name)
        elif value is not None and key in SENT_BACK:
            self._given[field, key][value] = None

    def given(self, field, key):
        return list(self._given[field, key])


def operations(schema, target, known, seed):
    """Queries and their variables: more for a field with more inputs.

    Most share one text, since to validate a new one takes longer than to run it.
    """
    owner, name = target
    field, chance = owner.fields[name], random.Random(f"{seed} {owner} {name}")
    around = "%s"
    if owner.name in WAYS:
        around = WAYS[owner.name]
    elif owner not in (schema.query_type, schema.mutation_type):
        ref = _literal(chance.choice(known.refs[owner.name]))
        around = f"entity(ref: {ref}) {{ ... on {owner} {{ %s }} }}"
    kind = "mutation" if owner is schema.mutation_type else "query"

    def text(declared, given, selection):
        asked = around % f"{name}{_bracketed(given)} {selection}"
        return f"{kind}{_bracketed(declared)} {{ {asked} }}"

    declared = [
        f"${key}: {each.type if is_required_argument(each) else get_nullable_type(each.type)}"
        for key, each in field.args.items()
    ]
    given = [f"{key}: ${key}" for key in field.args]
    with_variables = text(declared, given, _selection(field.type, chance, depth=2))
    for _ in range(max(1, _inputs(field.args) // (2 if name in SLOW else 1))):
        arguments = _Arguments(name, known, chance).awkward(field.args)
        if chance.random() < 0.85:
            yield with_variables, arguments
        else:
            # A literal can hold what JSON cannot, such as an integer of any length.
            given = [f"{key}: {_literal(value)}" for key, value in arguments.items()]
            yield text([], given, _selection(field.type, chance, depth=0)), {}


def _inputs(declared):
    types = [get_named_type(each.type) for each in declared.values()]
    return sum(
        (_inputs(each.fields) if is_input_object_type(each) and each.name != "Ref" else 1)
        + 4 * (each.name == "JSON")
        for each in types
    )


def _selection(type_, chance, depth):
    type_ = get_named_type(type_)
    if is_leaf_type(type_):
        return ""
    parts = ["__typename"]
    for name, field in getattr(type_, "fields", {}).items():
        if name in SLOW or any(map(is_required_argument, field.args.values())):
            continue
        may_ask = depth > 0 or is_leaf_type(get_named_type(field.type))
        if name in (*SENT_BACK, "pageInfo") or (
            may_ask and chance.random() < 3 / len(type_.fields)
        ):
            parts.append(f"{name} {_selection(field.type, chance, depth - 1)}")
    return f"{{ {' '.join(parts)} }}"


class _Arguments:
    def __init__(self, field_name, known, chance):
        self._name, self._known, self._chance = field_name, known, chance
        self._slots = []

    def awkward(self, declared):
        arguments = self._members(self._name, declared)
        for _ in range(self._chance.choice([0, 1, 1, 1, 1, 2]) if self._slots else 0):
            self._spoil(self._chance.choice(self._slots))
        return arguments

    def _seldom(self):
        return self._chance.random() < 0.2

    def _members(self, owner, declared, is_one_of=False):
        names = [
            name
            for name, each in declared.items()
            if is_required_argument(each) or self._chance.random() < 0.5
        ]
        made = {}
        for name in [self._chance.choice(list(declared))] if is_one_of else names:
            made[name] = self._sound(owner, name, declared[name].type)
            # To spoil a whole object is to have it refused at the door.
            if not is_input_object_type(get_nullable_type(declared[name].type)) or self._seldom():
                self._slots.append(Slot(made, name, name, declared[name].type))
        if "settings" in made:
            self._add_settings(made, "source" if owner == "SourceInput" else "provider")
        return made

    def _sound(self, owner, name, type_):
        type_, choose = get_nullable_type(type_), self._chance.choice
        if is_list_type(type_):
            items = [self._sound(owner, name, type_.of_type) for _ in range(choose([1, 1, 2]))]
            self._slots += [Slot(items, at, name, type_.of_type) for at in range(len(items))]
            return items
        if type_.name == "Ref":
            return self._ref(type_)
        if is_input_object_type(type_):
            return self._members(type_.name, type_.fields, type_.is_one_of)
        if is_enum_type(type_):
            return Word(choose(list(type_.values)))
        if type_.name == "JSON":
            return {}
        if name == "after":
            return choose(self._known.given(self._name, "endCursor") or [None])
        if name == "expectedVersion":
            return choose([0, *self._known.given(self._name, "version")[-2:]])
        if name == "nodeKey":
            return choose(self._known.given("lineage", "key") or ["unknown"])
        if type_.name == "ID":
            source = ID_SOURCES.get(self._name, "entities")
            return choose(self._known.given(source, "id")[-9:] or ["unknown"])
        return choose(SOUND.get(f"{owner}.{name}") or SOUND.get(name) or BY_TYPE[type_.name][0])

    def _ref(self, type_):
        every = [ref for refs in self._known.refs.values() for ref in refs]
        usual = [{"name": TABLE}, {"path": TABLE.split(".")}]
        ref = Ref(self._chance.choice(usual if self._chance.random() < 0.5 else every))
        # Nothing behind a ref that finds nothing is tried.
        if self._seldom() or self._name == "entity":
            name = self._chance.choice(list(type_.fields))
            self._slots.append(Slot(ref, name, name, type_.fields[name].type))
        return ref

    def _add_settings(self, made, family):
        made["kind"] = self._chance.choice(sorted(KINDS[family].names()))
        shape = KINDS[family].load(made["kind"]).settings.model_json_schema()
        keys = [key for key in shape["properties"] if key not in ("kind", "workspace")]
        required = [key for key in keys if key in shape.get("required", ()) or key == "url"]
        made["settings"] = settings = {key: SETTINGS.get(key, "one") for key in required}
        self._slots += [Slot(settings, key, key, None) for key in self._chance.choices(keys, k=6)]

    def _spoil(self, slot):
        holder, key, name, type_ = slot
        if isinstance(holder, Ref):
            holder.clear()
        if type_ is None or get_named_type(type_).name == "JSON":
            value = awkward.anything(self._chance)
            holder[key] = self._chance.choice([value, value, value, [value], {"a": value}])
        else:
            sound = holder[key] if isinstance(holder, list) else holder.get(key)
            holder[key] = self._awkward(name, type_, sound)

    def _awkward(self, name, type_, sound):
        inner, choose, roll = get_nullable_type(type_), self._chance.choice, self._chance.random()
        if roll < (0.02 if is_non_null_type(type_) else 0.12):
            return None
        if is_list_type(inner) and name == "path":
            return [*TABLE.split(".")[: choose(range(4))], *choose([[], [choose(awkward.TEXTS)]])]
        if is_list_type(inner):
            return choose([[], [], (sound or [])[:1] * choose([2, 101, 1001]), [None]])
        if name == "after" and (cursors := self._known.given(self._name, "endCursor")):
            return awkward.forged(choose(cursors), self._chance)
        if name == "urn":
            return choose(awkward.URNS)
        if inner.name not in BY_TYPE:
            return sound if roll < 0.7 else awkward.anything(self._chance)
        value = choose(BY_TYPE[inner.name][1])
        is_text = isinstance(value, str) and isinstance(sound, str)
        return sound + value if is_text and roll > 0.8 else value


def _bracketed(parts):
    return f"({', '.join(parts)})" if parts else ""


def _literal(value):
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_literal(each)}' for key, each in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Word):
        return value
    return re.sub("^Infinity$", "1e999", json.dumps(value))
