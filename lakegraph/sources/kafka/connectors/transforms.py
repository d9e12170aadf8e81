"""Models a connector's transforms: routers change a record's topic, and reshapers its fields."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from lakegraph.sources.kafka.connectors.config import Config, Unresolved
from lakegraph.sources.kafka.connectors.regexes import Matcher
from lakegraph.sources.kafka.connectors.streams import ANY, RecordField, Stream, Value
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

MAX_STEPS = 100
MAX_BRANCHES = 64
_KAFKAS_FILTER = ("org.apache.kafka.connect.transforms.Filter", "Filter")

Router: TypeAlias = Callable[[str, Config, Matcher], str]

Reshaper: TypeAlias = Callable[[Value, Config], Value | None]


class _Transform(NamedTuple):
    class_name: str
    config: Config
    predicate: Config | None
    is_declared_non_routing: bool

    @property
    def kind(self) -> str:
        return self.class_name.rpartition(".")[2]

    @property
    def is_filter(self) -> bool:
        return self.class_name in _KAFKAS_FILTER

    @property
    def leaves_fields(self) -> bool:
        is_router = self.kind in ROUTERS and self.kind not in RESHAPERS
        return is_router or self.is_filter or self.kind in NEUTRAL or self.kind.endswith("$Key")

    @property
    def is_known(self) -> bool:
        return self.leaves_fields or self.kind in RESHAPERS

    @property
    def may_do_anything(self) -> bool:
        return not (self.is_known or self.is_declared_non_routing)

    @property
    def router(self) -> Router | None:
        is_unsettled = self.may_do_anything or self.config.get("route.by.field")
        return ROUTERS.get(self.kind) or (by_content if is_unsettled else None)


class TransformChain:
    """A connector's single message transforms (SMTs), in order."""

    def __init__(self, config: Config, matcher: Matcher, non_routing: Collection[str]) -> None:
        self._matcher = matcher
        self._steps = []
        if len(aliases := config.list("transforms")) > MAX_STEPS:
            raise Unresolved(f"It has over {MAX_STEPS} transforms.")
        for alias in aliases:
            settings = config.under(f"transforms.{alias}.")
            predicate = (
                config.under(f"predicates.{n}.") if (n := settings.get("predicate")) else None
            )
            if not (name := settings.get("type")) or (predicate and not predicate.get("type")):
                raise Unresolved("A transform or its predicate has no type.")
            self._steps.append(_Transform(name, settings, predicate, name in non_routing))

    @property
    def is_known(self) -> bool:
        return not any(step.may_do_anything for step in self._steps)

    @property
    def routes(self) -> bool:
        return any(step.router for step in self._steps)

    @property
    def keeps_names(self) -> bool:
        """Whether each column keeps its name in the topic, and other fields start with `__`."""
        return all(
            step.leaves_fields
            or step.kind == "ValueToKey"
            or (step.kind in UNWRAPS and "add.fields.prefix" not in step.config.values)
            for step in self._steps
        )

    def applied(self, stream: Stream) -> list[Stream]:
        """Return the resulting streams: none if filtered out, several if a predicate is open."""
        streams = [stream]
        for step in self._steps:
            branches = [it for each in streams for it in self._branches(step, each)]
            streams = [each for at, each in enumerate(branches) if each not in branches[:at]]
            if len(streams) > MAX_BRANCHES:
                raise Unresolved("Its predicates allow too many routes.")
        return streams

    def _branches(self, step: _Transform, stream: Stream) -> Iterator[Stream]:
        applies = self._applies(step, stream.topic)
        if applies is not True:
            yield stream
        if applies is not False and not step.is_filter:
            yield self._through(step, stream)

    def _applies(self, step: _Transform, topic: str) -> bool | None:
        if not step.predicate:
            return True
        kind = step.predicate.get("type").rpartition(".")[2]
        if kind == "TopicNameMatches" and ANY not in topic:
            holds = self._matcher.matches(step.predicate.required("pattern"), topic)
        elif kind == "RecordIsTombstone":
            holds = False  # A tombstone has no fields, so only the other records are followed.
        else:
            return None
        return holds != step.config.flag("negate")

    def _through(self, step: _Transform, stream: Stream) -> Stream:
        value, topic = stream.value, stream.topic
        if router := step.router:
            topic = router(topic, step.config, self._matcher)
            if len(topic) > MAX_NAME_CHARACTERS:
                raise Unresolved("A router gives a name that is too long.")
        if value and not step.leaves_fields:
            value = RESHAPERS[step.kind](value, step.config) if step.is_known else None
        if value and (name := step.config.get("route.by.field")):
            value = value.filtered_by(name)
        return stream._replace(topic=topic, value=value, constants=_constants(step, stream))


def _constants(step: _Transform, stream: Stream) -> dict[str, str]:
    """Return the fields that have one value in every record, since Iceberg's sink routes by one."""
    found, config = dict(stream.constants), step.config
    if step.kind == "InsertField$Value":
        values = {"topic.field": stream.topic, "static.field": config.known("static.value") or ANY}
        return found | {config.get(key).rstrip("!?"): value for key, value in values.items()}
    if step.kind == "DebeziumTransform" and (source := stream.source):
        db, table = source.get("schema") or source["db"], source["table"]
        target = config.get("cdc.target.pattern", default="{db}.{table}")
        target = target.replace("{db}", db).replace("{table}", table)
        return {"_cdc.source": f"{db}.{table}", "_cdc.target": target}
    return found if step.leaves_fields or step.kind in ("ValueToKey", *UNWRAPS) else {}


def _by_regex(regex_key: str, replacement_key: str) -> Router:
    def route(topic: str, config: Config, matcher: Matcher) -> str:
        if ANY in topic:
            return ANY
        new = matcher.rewritten(config.required(regex_key), config.get(replacement_key), topic)
        return topic if new is None else new

    return route


def _by_time(topic: str, config: Config, _: Matcher) -> str:
    template = config.get("topic.format", default="${topic}-${timestamp}")
    return template.replace("${timestamp}", ANY).replace("${topic}", topic)


def _outbox(_: str, config: Config, __: Matcher) -> str:
    template = config.get("route.topic.replacement", default="outbox.event.${routedByValue}")
    template = template.replace("${routedByValue}", ANY)
    return ANY if "$" in template or config.get("route.topic.regex") else template


def by_content(*_: object) -> str:
    return ANY


# The transforms, keyed by class name without its package.
ROUTERS: dict[str, Router] = {
    **dict.fromkeys(["RegexRouter", "TopicRegexRouter"], _by_regex("regex", "replacement")),
    **dict.fromkeys(
        ["ByLogicalTableRouter", "ToLogicalTopicRouter"],
        _by_regex("topic.regex", "topic.replacement"),
    ),
    **dict.fromkeys(["TimestampRouter", "MessageTimestampRouter"], _by_time),
    **dict.fromkeys(["EventRouter", "MongoEventRouter"], _outbox),
    **dict.fromkeys([f"ExtractTopic${of}" for of in ("Key", "Value", "Header")], by_content),
    **dict.fromkeys(["ContentBasedRouter", "TimescaleDb"], by_content),
}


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


def _hoist_field(value: Value, config: Config) -> Value | None:
    return value.holding({config.required("field"): value.at()})


def _scripted(value: Value, _: Config) -> Value | None:
    return value._replace(is_complete=False)


def _extract_field(value: Value, config: Config) -> Value | None:
    name = config.required("field")
    is_path = config.get("field.syntax.version").upper() == "V2"
    slot = value.at(*(name.split(".") if is_path else [name]))
    return value.holding(slot.members) if slot.members and not slot.is_collection else None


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
    return value.holding({n: RecordField() if n in masked else s for n, s in value.slots.items()})


def _insert_field(value: Value, config: Config) -> Value | None:
    names = (config.get(key).rstrip("!?") for key in config.values if key.endswith(".field"))
    return value.holding({**value.slots, **dict.fromkeys(filter(None, names), RecordField())})


def _copy_out(value: Value, config: Config) -> Value | None:
    names = config.list("fields")
    value = value._replace(copied=value.copied.union(*(value.at(n).all_origins for n in names)))
    is_move = config.get("operation").lower() == "move"
    return value.keeping(set(value.slots) - set(names)) if is_move else value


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
