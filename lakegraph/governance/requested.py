"""Finds what a request for access is about, as far as one caller sees it."""

from collections.abc import Sequence

from lakegraph.access.access import Access
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Entity, Schema, Table
from lakegraph.model.errors import BadInput, BrokenTable, LakegraphError, Outcome, attempt
from lakegraph.model.paths import split_name
from lakegraph.model.ref import Ref


def is_requestable(found: Outcome[Entity | None]) -> bool:
    """Whether it is a schema, a table or a table's column."""
    return isinstance(found.dataset if isinstance(found, Column) else found, Schema | Table)


async def find_requested(
    access: Access, caller: Caller, refs: Sequence[Ref]
) -> list[Outcome[Entity | None]]:
    """A name is of a dataset or else a dotted path. A foreign name stands for the real table."""
    found = [
        # A name that could be any of several datasets is none of them.
        None if isinstance(each, BadInput | BrokenTable) else each
        for each in await access.lookup.find(caller, refs)
    ]
    paths = {
        index: Ref(path=parts)
        for index, ref in enumerate(refs)
        if ref.name
        and not (is_requestable(found[index]) or isinstance(found[index], LakegraphError))
        if isinstance(parts := attempt(split_name, ref.name), tuple)
    }
    for index, each in zip(paths, await access.lookup.find(caller, [*paths.values()]), strict=True):
        if each and not isinstance(each, BadInput | BrokenTable):
            found[index] = each
    tables = {index: each for index, each in enumerate(found) if isinstance(each, Table)}
    real = dict(zip(tables, await access.real(caller, [*tables.values()]), strict=True))
    return [real.get(index, each) for index, each in enumerate(found)]
