"""Superset's charts and dashboards."""

from collections.abc import Iterator

from lakegraph.runtime.http import WebApi
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.problems import PROBLEMS_SHOWN, part_of, tally
from lakegraph.sources.records import Record, Snapshot
from lakegraph.sources.superset.assets import Assets
from lakegraph.sources.superset.content import Content
from lakegraph.sources.superset.server import PLACE, Server
from lakegraph.sources.superset.session import Session
from lakegraph.sources.superset.settings import SupersetSettings


def read(settings: SupersetSettings, context: ReadContext) -> Iterator[Record | Problem]:
    content = _content(settings, context)
    file = part_of(settings.path) if settings.path else None
    assets, notes = Assets(content, settings, context, file), []
    yield from content.problems
    for item in assets.records():
        if isinstance(item, Problem) and item.part is None:
            notes.append(item)
        else:
            yield item
    yield from (Problem(PLACE, cause, is_minor=True) for cause in sorted(assets.complaints))
    yield from notes[:PROBLEMS_SHOWN]
    if len(notes) > PROBLEMS_SHOWN:
        yield Problem(PLACE, f"Notes: {tally(len(notes))}", is_minor=True)
    yield Snapshot(covers=file or "")


def _content(settings: SupersetSettings, context: ReadContext) -> Content:
    if settings.path:
        from lakegraph.sources.superset.export import read_export  # PyYAML is slow to import.

        return read_export(settings.path, settings.files(context.limits))
    with WebApi("Superset", settings.url or "", settings, context.limits) as web:
        return Server(Session(web, settings)).content()


SUPERSET = SourceKind(kind="superset", settings=SupersetSettings, read=read)
