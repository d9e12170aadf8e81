"""Applies a connector's chain of transforms, with their predicates, to a stream."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from lakegraph.sources.kafka.connectors.config import Config
from lakegraph.sources.kafka.connectors.reshaping import NEUTRAL, RESHAPERS, UNWRAPS
from lakegraph.sources.kafka.connectors.routing import ROUTERS, Router, by_content
from lakegraph.sources.kafka.connectors.streams import ANY, Stream
from lakegraph.sources.kafka.regexes.matcher import Matcher
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

MAX_STEPS = 100
MAX_BRANCHES = 64
_KAFKAS_FILTER = ("org.apache.kafka.connect.transforms.Filter", "Filter")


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
            its = config.under(f"transforms.{alias}.")
            predicate = config.under(f"predicates.{n}.") if (n := its.get("predicate")) else None
            if not (name := its.get("type")) or (predicate and not predicate.get("type")):
                raise Unresolved("A transform or its predicate has no type.")
            self._steps.append(_Transform(name, its, predicate, name in non_routing))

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
        """Return the streams that leave the chain.

        There are none if a filter drops the stream, and several if a predicate depends on the
        record.
        """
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
    """Return the fields whose value is the same in every record after this transform.

    Iceberg's sink routes by a field, which is often only a copy of the topic's name.
    """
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
