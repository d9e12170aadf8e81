"""Models the Kafka Connect transforms that change a record's fields."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from lakegraph.sources.kafka.connectors.config import Config
from lakegraph.sources.kafka.connectors.values import RecordField, Value

Reshaper: TypeAlias = Callable[[Value, Config], Value | None]


def _unwrap(value: Value, config: Config) -> Value | None:
    mode = config.get("delete.tombstone.handling.mode", "delete.handling.mode")
    row = value.unwrapped(with_deleted_rows=mode.lower().startswith("rewrite"))
    if not row or not value.is_envelope:
        return row
    prefix, added = config.values.get("add.fields.prefix", "__"), {}
    for each in config.list("add.fields", "add.source.fields"):
        name, _, new_name = each.partition(":")
        path = name.split(".")
        slot = value.at(*path) if path[0] in value.slots else value.at("source", *path)
        added[prefix + (new_name or "_".join(path))] = slot
    return row._replace(
        slots={**row.slots, **added},
        is_complete=row.is_complete and not (config.get("add.headers") and value.at("op").origins),
    )


def _replace_field(value: Value, config: Config) -> Value | None:
    only, without = config.list("include", "whitelist"), config.list("exclude", "blacklist")
    renames = config.pairs("renames")
    kept = (name for name in value.slots if name not in without and (not only or name in only))
    return value.holding({renames.get(name, name): value.slots[name] for name in kept})


def _extract_field(value: Value, config: Config) -> Value | None:
    name = config.required("field")
    is_path = config.get("field.syntax.version").upper() == "V2"
    slot = value.at(*(name.split(".") if is_path else [name]))
    return value.holding(slot.members) if slot.members and not slot.is_collection else None


def _hoist_field(value: Value, config: Config) -> Value | None:
    return value.holding({config.required("field"): RecordField(members=value.slots)})


def _flatten(value: Value, config: Config) -> Value | None:
    delimiter = config.get("delimiter", default=".")

    def leaves(slots: Mapping[str, RecordField], prefix: str) -> Iterator[tuple[str, RecordField]]:
        for name, slot in slots.items():
            if slot.members and not slot.is_collection:
                yield from leaves(slot.members, prefix + name + delimiter)
            else:
                yield prefix + name, slot

    return value.holding(dict(leaves(value.slots, "")))


def _mask_field(value: Value, config: Config) -> Value | None:
    masked = config.list("fields")
    return value.holding(
        {name: RecordField() if name in masked else s for name, s in value.slots.items()}
    )


def _insert_field(value: Value, config: Config) -> Value | None:
    names = (config.get(key).rstrip("!?") for key in config.values if key.endswith(".field"))
    return value.holding({**value.slots, **dict.fromkeys(filter(None, names), RecordField())})


def _copy_out(value: Value, config: Config) -> Value | None:
    names = config.list("fields")
    value = value._replace(copied=value.copied.union(*(value.at(n).all_origins for n in names)))
    is_move = config.get("operation").lower() == "move"
    return value.keeping(set(value.slots) - set(names)) if is_move else value


def _scripted(value: Value, _: Config) -> Value | None:
    return value._replace(is_complete=False)


UNWRAPS = ("ExtractNewRecordState", "UnwrapFromEnvelope")
# The transforms, keyed by class name without its package.
RESHAPERS: dict[str, Reshaper] = {
    **dict.fromkeys(UNWRAPS, _unwrap),
    "ReplaceField$Value": _replace_field,
    "ExtractField$Value": _extract_field,
    "HoistField$Value": _hoist_field,
    "Flatten$Value": _flatten,
    "MaskField$Value": _mask_field,
    "InsertField$Value": _insert_field,
    "ValueToKey": _copy_out,
    "HeaderFrom$Value": _copy_out,
    "DebeziumTransform": lambda value, _: value.unwrapped(with_deleted_rows=True),
    **dict.fromkeys(["Filter", "Filter$Value", "ContentBasedRouter"], _scripted),
    **dict.fromkeys(["ExtractTopic$Value", "MessageTimestampRouter"], _scripted),
    **dict.fromkeys(["EventRouter", "MongoEventRouter"], lambda *_: None),
    **dict.fromkeys(["ExtractNewDocumentState", "Drop$Value"], lambda *_: None),
}
# These transforms leave the names of the value's fields as they are.
NEUTRAL = frozenset(
    {"Cast$Value", "TimestampConverter$Value", "SetSchemaMetadata$Value", "TimezoneConverter"}
    | {"InsertHeader", "DropHeaders", "TombstoneHandler", "PartitionRouting", "ReadToInsertEvent"}
    | {"ExtractChangedRecordState", "SchemaChangeEventFilter", "ActivateTracingSpan"}
)
