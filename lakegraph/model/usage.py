"""How much datasets and columns are read, and over which period that was observed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lakegraph.model.entities import Column, Dataset
from lakegraph.model.lineage import SourceWarning
from lakegraph.model.paging import PartialPage


@dataclass(frozen=True, slots=True)
class Period:
    """The time span that a caller asks about: from `since`, or from the beginning."""

    since: datetime | None


class Tally(NamedTuple):
    """The queries of one shape by one user that read one dataset."""

    # None for queries of which only the tables are known.
    shape_id: int | None
    # A digest of the user's name.
    reader: str | None
    reader_name: str | None
    query_count: int
    first_at: datetime
    last_at: datetime


@dataclass(eq=False)
class QueryTotals:
    """Some tallies, added up."""

    tallies: Sequence[Tally]

    @property
    def query_count(self) -> int:
        return count_of(self.tallies)

    @property
    def user_count(self) -> int:
        return len({tally.reader for tally in self.tallies if tally.reader})

    @property
    def last_queried_at(self) -> datetime | None:
        return max((tally.last_at for tally in self.tallies), default=None)


class ObservedPeriod(NamedTuple):
    """When queries were being recorded."""

    start: datetime
    end: datetime
    # The UTC days between those on which any query was seen.
    days: int


@dataclass(eq=False)
class Usage(QueryTotals):
    """The queries that read a dataset, or one of its columns."""

    dataset: Dataset
    observed: ObservedPeriod
    # For a column: the queries that read its dataset by columns that are not known.
    uncertain: Sequence[Tally] = ()

    @property
    def uncertain_count(self) -> int:
        return count_of(self.uncertain)


@dataclass(eq=False)
class FrequentQuery(QueryTotals):
    sql: str


@dataclass(eq=False)
class JoinedDataset(QueryTotals):
    dataset: Dataset


@dataclass(eq=False)
class Reader(QueryTotals):
    name: str


class UnusedDataset(NamedTuple):
    """A table that nothing uses, or that has columns which nothing uses."""

    dataset: Dataset
    is_whole: bool
    columns: Sequence[Column]
    observed: ObservedPeriod


@dataclass(eq=False)
class UnusedPage(PartialPage[UnusedDataset]):
    unobserved_catalogs: Sequence[str]
    source_warnings: Sequence[SourceWarning]


def count_of(tallies: Iterable[Tally]) -> int:
    return sum(tally.query_count for tally in tallies)
