"""Remembers what a source's last load was made from, so that one with the same inputs is skipped.

A load depends on its settings, on Lakegraph itself, and on the answers that it got from files and
from the store. If the same questions get the same answers, it would write what is stored already.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.lineage.lookups import StoreLookups
from lakegraph.lineage.writing.stored_forms import digest_of
from lakegraph.model.errors import LakegraphError
from lakegraph.model.health import SyncKey
from lakegraph.runtime.files import Files, look_again
from lakegraph.runtime.read_log import Question, ReadLog, logging_reads
from lakegraph.store.installation import write_workspace_value
from lakegraph.store.tables import workspace_values
from lakegraph.store.transaction import Transaction

_LIBRARIES = ("lakegraph", "sqlglot")
_V = workspace_values.c


@dataclass(frozen=True)
class LastLoad:
    """A load that read all of its input, and wrote all of it."""

    # A digest of all that it depended on, apart from the answers.
    basis: str
    questions: Sequence[Question]
    answers: str
    # What it reported.
    count: int
    remarks: Sequence[Sequence[Any]]
    # For a snapshot that is dated by when it is read: what it covered, and when that last was.
    covers: Sequence[str]
    seen_at: str | None

    def has_same_answers(self, reader: Files, lookups: StoreLookups) -> bool:
        """Ask its questions again. This blocks."""
        with logging_reads() as log:
            try:
                look_again(self.questions, reader)
            except (LakegraphError, OSError):
                return False
            lookups.ask_again(self.questions)
        return log.is_repeatable and answers_in(log) == self.answers


def basis_of(*values: object) -> str:
    return digest_of(json.dumps([list(map(version, _LIBRARIES)), values]))


def answers_in(log: ReadLog) -> str:
    return digest_of([answer for _, answer in sorted(log.answers.items())])


def read_last_load(db: Connection, key: SyncKey, basis: str) -> LastLoad | None:
    text = db.scalar(select(_V.value).filter_by(workspace=key.workspace, key=_key_of(key)))
    stored = json.loads(text or "{}")
    return LastLoad(**stored) if stored.get("basis") == basis else None


def save_last_load(tx: Transaction, key: SyncKey, load: LastLoad) -> None:
    # Not orjson, which refuses a file name that is not UTF-8.
    write_workspace_value(tx, key.workspace, _key_of(key), json.dumps(vars(load)))


def forget_last_load(tx: Transaction, key: SyncKey) -> None:
    tx.delete_where(workspace_values, (_V.workspace == key.workspace) & (_V.key == _key_of(key)))


def _key_of(key: SyncKey) -> str:
    return f"last load of {key.name}"
