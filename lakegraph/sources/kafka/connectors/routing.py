"""Models the Kafka Connect transforms that change a record's topic."""

from collections.abc import Callable
from typing import TypeAlias

from lakegraph.sources.kafka.connectors.config import Config
from lakegraph.sources.kafka.connectors.streams import ANY
from lakegraph.sources.kafka.regexes.matcher import Matcher

Router: TypeAlias = Callable[[str, Config, Matcher], str]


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
