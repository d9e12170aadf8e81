"""What a kind of source provides, and what it is given."""

from collections.abc import Callable, Collection, Iterator, Sequence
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
from lakegraph.sources.write_back import Authority


class Problem(NamedTuple):
    """A piece of the input that was refused. The rest still loads."""

    place: str
    cause: str
    # Nothing that this `EdgeRecord.part` asserted is retired. With none, nothing at all is.
    part: str | None = None
    # Something in it could not be resolved, and the sync does not fail for that.
    is_minor: bool = False
    # What the text names. Over the API it is shown only to an admin who sees all of these.
    about: Sequence[AnyName] = ()

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass(frozen=True)
class ReadContext:
    limits: Limits
    # All of a dataset's columns, as an engine or a source last gave them. It may block.
    columns_of: Callable[[ReportedName], Sequence[Field] | None] = lambda _: None
    # The same, by an engine alone.
    listed_columns: Callable[[ReportedName], Sequence[Field] | None] = lambda _: None
    # The tables that any source has named in a namespace, each as the parts of its name.
    tables_in: Callable[[str], Sequence[tuple[str, ...]]] = lambda _: ()
    # How the engines' tables are named in URNs.
    engine_schemes: Collection[UrnScheme] = ()
    # The value of the last reading's Checkpoint.
    checkpoint: Any = None
    # The parts that earlier readings of this source gave, and that still stand. It may block.
    stored_parts: Callable[[], Collection[str]] = tuple

    def widened(self, name: ReportedName, declared: Sequence[Field]) -> Sequence[Field]:
        """An input's own schema can be behind the engine's, or ahead of it."""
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
        """The files and folders that hold its data, which no other workspace may name."""
        return [it for key, it in leaves(self) if isinstance(it, Path) and key[-1] != "ca_file"]


@dataclass(frozen=True)
class SourceKind:
    """Registered under the entry-point group `lakegraph.sources`."""

    kind: str
    # A kind that reads files takes them as `path`, which is where `lakegraph ingest` puts them.
    settings: type[SourceSettings]
    # Runs on a thread, and may block. If it raises, nothing but its events has been loaded.
    read: Callable[[Any, ReadContext], Iterator[Record | Problem]]
    # Given the settings. None where they do not ask for edits to be written back.
    authority: Callable[[Any, Limits], Authority | None] = lambda _settings, _limits: None
