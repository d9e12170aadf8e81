"""The ways in which a name that someone typed can be read, and the choice among its matches."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from lakegraph.access.paths import Found
from lakegraph.model.entities import Dataset, Entity
from lakegraph.model.errors import BadInput, input_at, unwrap
from lakegraph.model.paths import split_name

# How many of a name's last parts are tried as a column and its nested fields.
MAX_COLUMN_PARTS = 32


def column_readings(name: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each way to split a name into a dataset's name and a column's path."""
    at = len(name)
    for _ in range(MAX_COLUMN_PARTS):
        if (at := name.rfind(".", 0, at)) < 1:
            return
        with suppress(BadInput):
            yield name[:at], split_name(name[at + 1 :])


def container_reading(name: str) -> tuple[str, ...] | None:
    """Return a name's parts, if they could be a catalog's or a schema's."""
    with suppress(BadInput):
        if "/" not in name and len(parts := split_name(name)) <= 2:
            return parts
    return None


def only_match(name: str, outcomes: Iterable[Found]) -> Entity | None:
    """Return the one entity that a name's readings found. Of equal ones, the first counts."""
    matches: dict[str, Entity] = {}
    for entity in filter(None, map(unwrap, outcomes)):
        matches.setdefault(entity.urn, entity)
    if len(matches) > 1:
        are_datasets = all(isinstance(each, Dataset) for each in matches.values())
        what = "datasets" if are_datasets else "entities"
        message = f"{name!r} could be any of {len(matches)} {what}."
        raise BadInput(f"{message} Use a URN from `candidates`.", ["name"], sorted(matches))
    if not matches and "/" not in name:
        # A name that cannot be split is an error, not a miss.
        with input_at("name"):
            split_name(name)
    return next(iter(matches.values()), None)
