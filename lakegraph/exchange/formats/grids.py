"""Reads the rows of a CSV file or a workbook, from under a header that some format knows."""

import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, time
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from lakegraph.exchange.cells import tidied
from lakegraph.exchange.formats.collecting import Collector
from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.model.limits import Limits
from lakegraph.model.text import is_storable
from lakegraph.sources.delimited import DELIMITERS, LINES_BEFORE_HEADER, delimited_rows, field_key
from lakegraph.sources.problems import Malformed

MOST_COLUMNS = 2_000
# A spreadsheet runs a cell that begins so. An apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
# How a workbook spells a character that XML cannot hold.
_ESCAPED = re.compile("_x([0-9A-Fa-f]{4})_")
_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

# A row's number and its cells, or why they cannot be read.
Line: TypeAlias = tuple[int, Sequence[str] | BadInput]


class Row(NamedTuple):
    line: int
    # The cells that are filled, by the `field_key` of their headers.
    cells: Mapping[str, str]
    # The header as it is written, by the same keys.
    titles: Mapping[str, str]

    def others(self, known: Collection[str]) -> list[str]:
        """List the titles of the filled cells that are not among the `known`."""
        return [self.titles[key] for key in self.cells if key not in known]


class GridReader(NamedTuple):
    """A format of sheet."""

    # Tells from a line's cells, by their keys, whether it is this format's header.
    is_header: Callable[[Mapping[str, str]], bool]
    read_row: Callable[[Collector, Row], None]


class Grid(NamedTuple):
    """A header, the format that it belongs to, and the lines under it."""

    reader: GridReader
    line: int
    header: Sequence[str]
    lines: Iterable[Line]

    def read(self, collector: Collector) -> None:
        keys = [column_key(title) for title in self.header]
        titles = dict(zip(keys, map(tidied, self.header), strict=True))
        if repeated := [key for key, count in Counter(filter(None, keys)).items() if count > 1]:
            raise Malformed(self.line, f"Two columns are called {titles[repeated[0]]!r}.")
        for line, cells in self.lines:
            with collector.reporting(line):
                if isinstance(cells, BadInput):
                    raise cells
                if filled := _filled(keys, cells):
                    collector.leave_out(["a column with no header"] * ("" in filled))
                    filled.pop("", None)
                    self.reader.read_row(collector, Row(line, filled, titles))
        collector.note_omissions()


def column_key(title: str) -> str:
    """Return what a header's cell comes to in any case and spacing. After a colon is a name."""
    kind, colon, name = title.partition(":")
    return field_key(kind) + colon + name.strip().casefold()


def _filled(keys: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    if any(cell.strip() for cell in cells[len(keys) :]):
        raise BadInput("The row has more cells than the header. A text may need quotes around it.")
    filled = {key: text for key, cell in zip(keys, cells, strict=False) if (text := tidied(cell))}
    if not is_storable("".join(filled.values())):
        raise BadInput("A cell has a character that is not text. Save the file as UTF-8.")
    # Where files were joined, the header comes again.
    is_header = len(filled) > 1 and all(column_key(text) == key for key, text in filled.items())
    return {} if is_header else filled


def _grid(lines: Iterator[Line], readers: Sequence[GridReader]) -> Grid | None:
    for line, cells in islice(lines, LINES_BEFORE_HEADER):
        if not isinstance(cells, BadInput):
            titles = {column_key(cell): cell for cell in cells}
            if reader := next((each for each in readers if each.is_header(titles)), None):
                return Grid(reader, line, cells, lines)
    return None


def csv_grid(text: str, readers: Sequence[GridReader]) -> Grid | None:
    """Find the delimiter under which one of the first lines is a header."""
    grids = filter(None, (_grid(_csv_lines(text, each), readers) for each in DELIMITERS))
    return min(grids, key=lambda grid: grid.line, default=None)


def _csv_lines(text: str, delimiter: str) -> Iterator[Line]:
    for line, cells in delimited_rows(text, delimiter):
        if isinstance(cells, BadInput):
            yield line, cells
        else:
            yield line, [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]


def as_csv_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def as_excel_cell(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def excel_grids(
    data: bytes, readers: Sequence[GridReader], limits: Limits
) -> dict[str, Grid | None]:
    """Find the grid of each sheet that is not empty, by its title."""
    # It is slow to import.
    from openpyxl import load_workbook

    try:
        unpacked = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist())
        limits.check("upload_bytes", unpacked, "The workbook's unpacked size in bytes")
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: list(_excel_lines(sheet, limits)) for sheet in book.worksheets}
    except LimitExceeded:
        raise
    except Exception:
        # On a damaged file, openpyxl can raise any error.
        raise BadInput("It is not an Excel workbook, or is damaged or encrypted.") from None
    return {title: _grid(iter(lines), readers) for title, lines in sheets.items() if lines}


def _excel_lines(sheet: Any, limits: Limits) -> Iterator[Line]:
    # Other programs write wrong dimensions, which would cut the sheet short.
    sheet.reset_dimensions()
    count = 0
    for line, row in enumerate(sheet.iter_rows(), 1):
        if error := next((cell for cell in row if cell.data_type == "e"), None):
            yield line, BadInput(f"The cell {error.coordinate} holds the error {error.value}.")
        elif any(cells := [_cell_text(cell.value) for cell in row[:MOST_COLUMNS]]):
            count += 1
            limits.check("apply_rows", count - LINES_BEFORE_HEADER, "The number of rows")
            yield line, cells


def _cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)
        case bool():
            return str(value).lower()
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case float():
            return f"{value:.15g}"
    return str(value)
