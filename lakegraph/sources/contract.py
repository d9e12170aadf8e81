"""The contract for a kind of source: what it provides, and what it is given."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.entities import Field
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reaching, leaves
from lakegraph.model.settings import Interval
from lakegraph.model.urn import UrnScheme
from lakegraph.sources.records import AnyName, Record, ReportedName
from lakegraph.sources.write_back import WriteBackClient


class Problem(NamedTuple):
    """A piece of the input that was refused. The rest still loads."""

    place: str
    cause: str
    # The `EdgeRecord.part` whose earlier records must not be retired. With None, nothing is.
    part: str | None = None
    # True for a warning: something could not be resolved, but the sync does not fail.
    is_minor: bool = False
    # The entities that the text names. Over the API, the problem is shown only to an admin who can
    # see all of them.
    about: Sequence[AnyName] = ()

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass(frozen=True)
class ReadContext:
    """What a source is given for one sync: limits, its last checkpoint, and store lookups."""

    limits: Limits
    # Returns all of a dataset's columns, as an engine or a source last gave them. It may block.
    columns_of: Callable[[ReportedName], Sequence[Field] | None] = lambda _: None
    # The same lookup, but using only what an engine lists.
    listed_columns: Callable[[ReportedName], Sequence[Field] | None] = lambda _: None
    # Returns the tables that any source has named in a namespace, each as the parts of its name.
    tables_in: Callable[[str], Sequence[tuple[str, ...]]] = lambda _: ()
    # How the engines' tables are named in URNs.
    engine_schemes: Collection[UrnScheme] = ()
    # The value of the last sync's `Checkpoint`.
    checkpoint: Any = None
    # Returns the parts from this source's earlier syncs that are still current. It may block.
    stored_parts: Callable[[], Collection[str]] = tuple
    # Takes the names whose columns are about to be asked for, to look them up many at a time.
    expect: Callable[[Iterable[ReportedName]], None] = lambda _: None

    def all_columns(self, name: ReportedName, declared: Sequence[Field]) -> Sequence[Field]:
        """Merge an input's columns with those that the engine lists. Either can be out of date."""
        listed = self.listed_columns(name) or ()
        names, listed_names = ({f.name.lower() for f in each} for each in (declared, listed))
        if names < listed_names:
            return listed
        return [*declared, *(field for field in listed if field.name.lower() not in names)]


class SourceSettings(Reaching):
    """The keys that every kind has. Secrets are declared as SecretStr."""

    kind: str
    workspace: str = DEFAULT_WORKSPACE
    sync_interval_seconds: Interval = 900

    def inputs(self) -> list[Path]:
        """Return the files and folders that hold its data, which no other workspace may name."""
        return [it for key, it in leaves(self) if isinstance(it, Path) and key[-1] != "ca_file"]


@dataclass(frozen=True)
class SourceKind:
    """One kind of source, registered under the entry-point group `lakegraph.sources`."""

    kind: str
    # A kind that reads files takes them as `path`, which is where `lakegraph ingest` puts them.
    settings: type[SourceSettings]
    # Reads the source. It runs on a thread, and may block. If it raises, only the events that it
    # yielded have been loaded.
    read: Callable[[Any, ReadContext], Iterator[Record | Problem]]
    # Builds the write-back client from the settings, or returns None if they do not ask for one.
    authority: Callable[[Any, Limits], WriteBackClient | None] = lambda _settings, _limits: None
    # Whether, with these settings, its records depend only on its context and on what it reads
    # through `runtime/files.py`. A sync is then skipped while none of that has changed.
    reads_only_files: Callable[[Any], bool] = lambda _settings: False
