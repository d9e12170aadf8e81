"""Lakegraph's own sheet, as CSV or Excel: a row for each entity, and a column for each field."""

import csv
import io
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from tempfile import TemporaryFile
from typing import Any

from lakegraph.exchange import cells
from lakegraph.exchange.formats.collecting import Collector
from lakegraph.exchange.formats.exported import Exported, Writer
from lakegraph.exchange.formats.grids import (
    GridReader,
    Row,
    as_csv_cell,
    as_excel_cell,
    column_key,
)
from lakegraph.model.bulk_edits import CLEAR, Certified, EntityEdit, additions_and_removals
from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import MIB
from lakegraph.model.vocabulary import PropertyDefinition, Vocabulary

PROPERTY = "property:"
ENTERED = (
    *("name", "description", "tags", "owners", "terms", "domain"),
    *("certified", "certification note", "remove tags", "remove owners"),
)
# These show what engines and sources say, and are not read back.
REPORTED = (
    "source type",
    "source description",
    "source tags",
    "source owners",
    "source properties",
)
# Other headers that people give the same columns.
_SYNONYMS = {
    "qualifiedname": "name",
    "tag": "tags",
    "owner": "owners",
    "term": "terms",
    "glossaryterms": "terms",
    "domains": "domain",
    "certification": "certified",
}
_READ = {*map(column_key, ENTERED), "removeterms", "clear"}
_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "1", "x"], True),
    **dict.fromkeys(["no", "n", "false", "0"], False),
}
_EXCEL_LIMIT = 32_767
_EXCEL_ROWS = 1_048_576
# A workbook is dated, and one with the same rows should be the same file.
_EPOCH = datetime.fromisoformat("1980-01-01")


def _is_header(titles: Mapping[str, str]) -> bool:
    keys = {_SYNONYMS.get(key, key) for key in titles}
    return "name" in keys and any(k in _READ or k.startswith(PROPERTY) for k in keys - {"name"})


def _read_row(collector: Collector, row: Row) -> None:
    given: dict[str, str] = {}
    for key, text in row.cells.items():
        if given.setdefault(_SYNONYMS.get(key, key), text) != text:
            raise BadInput(f"Two of its cells give the {_SYNONYMS.get(key, key)}.")
    if "name" not in given:
        raise BadInput("The row has no name.")
    edit = collector.new_edit(row.line, collector.name(given["name"]))
    edit.description, edit.domain = given.get("description"), given.get("domain")
    edit.tags, edit.owners, edit.terms = (
        additions_and_removals(*(cells.split(given.get(k, "")) for k in (it, f"remove{it}")))
        for it in ("tags", "owners", "terms")
    )
    properties = {key: text for key, text in given.items() if key.startswith(PROPERTY)}
    for key, text in properties.items():
        edit.properties[row.titles[key].partition(":")[2].strip()] = text
    answer, note = given.get("certified"), given.get("certificationnote")
    if answer and answer.lower() not in _ANSWERS:
        raise BadInput(f"`certified` takes yes or no, not {answer[:40]!r}.")
    if answer or note:
        edit.certification = Certified(note) if _ANSWERS[(answer or "yes").lower()] else CLEAR
    clear_fields(edit, cells.split(given.get("clear", "")))
    collector.leave_out(row.others({*_READ, *_SYNONYMS, *map(column_key, REPORTED), *properties}))
    collector.add(edit)


def clear_fields(edit: EntityEdit, fields: Iterable[str]) -> None:
    """Have an edit remove the values of these fields, whatever else it gives for them."""
    for field in fields:
        key, name = column_key(field), field.partition(":")[2].strip()
        if key in ("description", "domain", "certification"):
            setattr(edit, key, CLEAR)
        elif key.startswith(PROPERTY):
            others = edit.properties.items()
            edit.properties = {n: it for n, it in others if n.casefold() != name.casefold()}
            edit.properties[name] = []
        elif key.startswith("contract:"):
            edit.contracts[name] = None
        else:
            raise BadInput(
                "`clear` takes description, domain, certification, `property: NAME` or "
                f"`contract: ID`, not {field[:40]!r}."
            )


SHEET = GridReader(_is_header, _read_row)


class _SheetWriter(Writer):
    @cached_property
    def _properties(self) -> list[PropertyDefinition]:
        return self._vocabulary.of(PropertyDefinition, list(self._vocabulary.definitions))

    def _header(self) -> list[str]:
        properties = (f"{PROPERTY} {each.name}" for each in self._properties)
        return [*ENTERED, *properties, *(REPORTED if self._has_all else ())]

    def _lines(self, rows: Sequence[Exported]) -> Iterator[list[str]]:
        for row in rows:
            line = [cells.tidied(each or "") for each in self._cells(row)]
            if self._has_all or any(line[1:]):
                yield line

    def _cells(self, row: Exported) -> Iterator[str | None]:
        def listed(members: Mapping[str, bool], is_in: bool = True) -> str:
            return cells.joined(name for name in members if members[name] is is_in)

        entity, edit, reported = row
        certified = edit.certification if isinstance(edit.certification, Certified) else None
        yield str(edit.target)
        yield edit.description if isinstance(edit.description, str) else None
        yield from map(listed, (edit.tags, edit.owners, edit.terms))
        yield edit.domain if isinstance(edit.domain, str) else None
        yield from ("yes", certified.note) if certified else (None, None)
        yield from (listed(members, False) for members in (edit.tags, edit.owners))
        for each in self._properties:
            values = edit.properties.get(each.name, ())
            yield cells.joined(values) if each.is_multiple or values[1:] else "".join(values)
        if reported:
            yield entity.data_type if isinstance(entity, Column) else entity.kind.lower()
            yield reported.description
            yield from map(cells.joined, (reported.tags, reported.owners))
            yield cells.joined(f"{n}={v}" for n, its in reported.properties.items() for v in its)


class CsvWriter(_SheetWriter):
    def start(self) -> bytes:
        # Without the byte order mark, Excel does not take it for UTF-8.
        return self._text([self._header()]).encode("utf-8-sig")

    def write(self, rows: Sequence[Exported]) -> bytes:
        return self._text(self._lines(rows)).encode()

    def _text(self, lines: Iterable[list[str]]) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(map(as_csv_cell, line) for line in lines)
        return text.getvalue()


class ExcelWriter(_SheetWriter):
    """Writes a workbook. Its rows wait in a temporary file, since a zip comes whole."""

    def __init__(self, vocabulary: Vocabulary, has_all: bool) -> None:
        from openpyxl import Workbook

        super().__init__(vocabulary, has_all)
        self._book = Workbook(write_only=True)
        self._sheet: Any = self._book.create_sheet("metadata")
        self._count = 0

    def start(self) -> bytes:
        self._sheet.freeze_panes = "B2"
        for letter, width in zip("ABCDE", (48, 64, 24, 24, 24), strict=True):
            self._sheet.column_dimensions[letter].width = width
        self._append(self._header())
        return b""

    def write(self, rows: Sequence[Exported]) -> bytes:
        for line in self._lines(rows):
            self._append(line)
        return b""

    def finish(self) -> Iterator[bytes]:
        from openpyxl.writer.excel import ExcelWriter as Packer

        self._book.properties.created = self._book.properties.modified = _EPOCH
        with TemporaryFile() as dated, TemporaryFile() as undated:
            Packer(self._book, zipfile.ZipFile(dated, "w")).save()
            packing = zipfile.ZipFile(undated, "w", zipfile.ZIP_DEFLATED)
            with zipfile.ZipFile(dated) as source, packing as target:
                for name in source.namelist():
                    with source.open(name) as part, target.open(name, "w") as copy:
                        shutil.copyfileobj(part, copy)
            undated.seek(0)
            yield from iter(lambda: undated.read(MIB), b"")

    def _append(self, line: Sequence[str]) -> None:
        from openpyxl.cell import WriteOnlyCell

        texts, self._count = list(map(as_excel_cell, line)), self._count + 1
        if self._count > _EXCEL_ROWS or max(map(len, texts)) > _EXCEL_LIMIT:
            raise BadInput(f"Excel cannot hold the row of {line[0]}. Export it as CSV or YAML.")
        row = [WriteOnlyCell(self._sheet, text) if text else None for text in texts]
        for cell in filter(None, row):
            # Otherwise a text such as `=1+1` or `#N/A` would be a formula or an error.
            cell.data_type = "s"
        self._sheet.append(row)
