"""Reads the files that are to be applied. A suffix tells a sheet from YAML, and content whose."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from lakegraph.exchange.formats import datahub, native_yaml, odcs_reader, openmetadata, sheet
from lakegraph.exchange.formats.collecting import Collector
from lakegraph.exchange.formats.documents import Entry, load_documents
from lakegraph.exchange.formats.grids import Grid, GridReader, csv_grid, excel_grids
from lakegraph.model.bulk_edits import EditSet
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paths import split_name
from lakegraph.model.text import made_storable
from lakegraph.runtime.files import Files

# The first whose header fits reads a grid.
_GRID_READERS: Sequence[GridReader] = (*openmetadata.READERS, datahub.CSV, sheet.SHEET)
_NO_HEADER = (
    "No header was found in the first lines. A sheet needs a `name` column, and one such as "
    "`description`, `tags`, `owners`, `terms` or `domain`."
)


class GivenFile(NamedTuple):
    name: str
    data: bytes


def read_files(files: Sequence[GivenFile], within: str | None, limits: Limits) -> EditSet:
    """Read files into one set of edits. A bad file or row becomes a problem, and a limit raises."""
    limits.check("apply_bytes", sum(len(file.data) for file in files), "The size in bytes")
    edits, container = EditSet(), split_name(within) if within else ()
    for name, data in files:
        collector = Collector(edits, made_storable(name), container, limits)
        with collector.reporting(0):
            _read_file(collector, PurePosixPath(name).suffix.lower(), data, limits)
    return edits


def _read_file(collector: Collector, suffix: str, data: bytes, limits: Limits) -> None:
    if suffix in (".xlsx", ".xlsm"):
        _read_workbook(collector, excel_grids(data, _GRID_READERS, limits))
    elif suffix in (".csv", ".tsv", ".txt"):
        if not (grid := csv_grid(_text(data, limits), _GRID_READERS)):
            raise BadInput(_NO_HEADER)
        grid.read(collector)
    elif suffix in (".yaml", ".yml", ".json"):
        for document in load_documents(_text(data, limits)):
            _read_document(collector, document)
    else:
        raise BadInput("Its name must end in .csv, .tsv, .xlsx, .yaml or .yml.")


def _text(data: bytes, limits: Limits) -> str:
    if not (text := Files(limits).decode(data) if data else ""):
        raise BadInput("The file is empty.")
    return text


def _read_workbook(collector: Collector, grids: dict[str, Grid | None]) -> None:
    if not any(grids.values()):
        raise BadInput(_NO_HEADER)
    for title, grid in grids.items():
        part = collector.for_part(title) if len(grids) > 1 else collector
        if grid:
            grid.read(part)
        else:
            part.note("It has no header that is known, so it is not read.")


def _read_document(collector: Collector, document: Entry) -> None:
    if "kind" in document or "apiVersion" in document:
        odcs_reader.read_contract(collector, document)
    elif "version" in document:
        datahub.read_glossary(collector, document)
    else:
        native_yaml.read_document(collector, document)
