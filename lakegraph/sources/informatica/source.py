"""Reads Informatica's mappings and tasks, from exported files or from IICS itself."""

from collections.abc import Iterator

from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.informatica.exports import read_exports
from lakegraph.sources.informatica.iics.live import read_live
from lakegraph.sources.informatica.settings import InformaticaSettings
from lakegraph.sources.records import Record


def read(settings: InformaticaSettings, context: ReadContext) -> Iterator[Record | Problem]:
    if settings.path:
        return read_exports(settings.path, settings, context)
    return read_live(settings, context)


INFORMATICA = SourceKind(kind="informatica", settings=InformaticaSettings, read=read)
