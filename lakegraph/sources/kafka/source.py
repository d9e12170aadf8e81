"""Schema Registry, Kafka Connect, and files saved from either."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from lakegraph.model.batches import grouped
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.kafka.connect import read_connectors
from lakegraph.sources.kafka.connectors.cluster import Cluster
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.connectors.jobs import jobs_of
from lakegraph.sources.kafka.regexes.matcher import Matcher
from lakegraph.sources.kafka.registry import Registry
from lakegraph.sources.kafka.saved import read_saved
from lakegraph.sources.kafka.schemas.documents import Document, Library
from lakegraph.sources.kafka.schemas.topics import Topics
from lakegraph.sources.kafka.settings import KafkaSettings
from lakegraph.sources.problems import part_of
from lakegraph.sources.records import DatasetRecord, Record, ReportedName, Snapshot


def read(settings: KafkaSettings, context: ReadContext) -> Iterator[Record | Problem]:
    at, path = datetime.now(UTC), settings.path
    saved = list(read_saved(path, settings.files(context.limits))) if path else []
    yield from (each for each in saved if isinstance(each, Problem))

    topics = _topics([each for each in saved if isinstance(each, Document)], settings, context)
    yield from topics.problems
    for name, topic in topics.by_name.items():
        yield DatasetRecord(
            ReportedName(settings.namespace, name),
            at,
            description=topic.description,
            columns=topic.fields,
            is_listed=True,
            part=topic.part,
        )

    connectors = _connectors([e for e in saved if isinstance(e, Connector)], settings, context)
    with closing(Matcher(context.limits.parse_seconds)) as matcher:
        yield from jobs_of(connectors, Cluster(settings, context, topics.by_name, matcher), at)
    is_live = settings.registry_url or settings.connect_url
    yield Snapshot(covers=part_of(path)) if path and not is_live else Snapshot()


def _topics(saved: Sequence[Document], settings: KafkaSettings, context: ReadContext) -> Topics:
    """The registry's schema for a subject comes before a file's."""
    documents = sorted(saved, key=lambda each: (each.is_bare, each.version))
    with ExitStack() as stack:
        if settings.registry_url:
            api = stack.enter_context(settings.api("registry", context.limits))
            registry = Registry(api, context.limits)
            library = Library([*documents, *registry.latest()], registry.version)
        else:
            library = Library(documents, lambda _: None)
        return Topics(library, settings.namespace, context.limits.parse_seconds)


def _connectors(
    saved: Sequence[Connector], settings: KafkaSettings, context: ReadContext
) -> list[Connector]:
    """A running connector comes before a file's of the same name."""
    found: list[Connector] = []
    if settings.connect_url:
        with settings.api("connect", context.limits) as api:
            found += read_connectors(api)
    running = {each.name for each in found}
    for name, alike in grouped(saved, lambda each: each.name).items():
        if name not in running:
            found += _told_apart(alike, settings.path or Path())
    return found


def _told_apart(alike: Sequence[Connector], root: Path) -> list[Connector]:
    """Different configs with one name each take their file's name too."""
    distinct = list({str(sorted(each.config.values.items())): each for each in alike}.values())
    if len(distinct) == 1:
        return distinct
    found = []
    for file, in_file in grouped(distinct, lambda each: each.file or root).items():
        where = part_of(file.relative_to(root if root.is_dir() else root.parent)).replace("\\", "/")
        for number, each in enumerate(in_file, 1):
            found.append(replace(each, qualifier=f"{where} {number}" if number > 1 else where))
    return found


KAFKA = SourceKind(kind="kafka", settings=KafkaSettings, read=read)
