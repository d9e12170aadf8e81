"""Estimates which statements the unreadable parts of a deployment's files could have held."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_APPLIES = re.compile(r"(?:^|;)[ \t]*(?:replicat|map)\b", re.IGNORECASE | re.MULTILINE)
_CAPTURES = re.compile(r"(?:^|;)[ \t]*(?:extract|table)\b", re.IGNORECASE | re.MULTILINE)
_RENAMES = re.compile(r"\btarget\b", re.IGNORECASE)
_PICKS_COLUMNS = re.compile(r"\b(?:cols|colsexcept|colmap)\b", re.IGNORECASE)


class Gaps(NamedTuple):
    """The kinds of statement that may be missing, so that their absence proves nothing."""

    maps: bool = False
    tables: bool = False
    # A TABLE that gives its table another name in the trail, and one that picks its columns.
    renames: bool = False
    columns: bool = False

    @classmethod
    def in_text(cls, text: str) -> "Gaps":
        """Estimate the gaps from unparsed text.

        Text that shows neither kind of process could be of either.
        """
        applies, captures = bool(_APPLIES.search(text)), bool(_CAPTURES.search(text))
        return cls(
            maps=applies or not captures,
            tables=captures or not applies,
            renames=captures and bool(_RENAMES.search(text)),
            columns=captures and bool(_PICKS_COLUMNS.search(text)),
        )

    @classmethod
    def of_all(cls, gaps: Iterable["Gaps"]) -> "Gaps":
        return cls(*map(any, zip(*gaps, strict=True)))
