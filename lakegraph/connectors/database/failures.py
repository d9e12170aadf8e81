"""What a database's error is told as. Its own text never is, since that can quote a row."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from lakegraph.model.errors import Cancelled, Forbidden, LakegraphError, StatementFailed, Timeout

Meanings: TypeAlias = Mapping[object, Callable[[], LakegraphError]]

DENIED = partial(Forbidden, "The database denied this read.")
KILLED = partial(Cancelled, "The query was cancelled on the database.")
TIMED_OUT = partial(Timeout, "No result came within the database's own time limit.")


def meaning_of(connection: str, meanings: Meanings, code: object, name: str) -> LakegraphError:
    if code in meanings:
        return meanings[code]()
    return StatementFailed(connection, name, f"the database's code is {code}")
