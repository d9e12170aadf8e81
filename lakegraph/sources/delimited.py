"""Reads the rows of a delimited table, such as a CSV file, with their line numbers."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from lakegraph.model.errors import BadInput

DELIMITERS = ",;\t|"
LINES_BEFORE_HEADER = 20
LONGEST_CELL = 2**31 - 1
_NOT_IN_KEYS = re.compile(r"[\W_]+")


def field_key(name: str) -> str:
    """Return what a header's cell comes to, in any case and with any spacing."""
    return _NOT_IN_KEYS.sub("", name).lower()


def delimited_rows(
    text: str, delimiter: str, skipped_lines: int = 0
) -> Iterator[tuple[int, list[str] | BadInput]]:
    """Yield each row's first line, and its cells or why they cannot be read."""
    csv.field_size_limit(LONGEST_CELL)
    lines = islice(io.StringIO(text, newline=""), skipped_lines, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = skipped_lines + reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error:
            last = skipped_lines + reader.line_num
            cause = f"A quote is misplaced or never closed. The row is skipped up to line {last}."
            yield line, BadInput(cause)
