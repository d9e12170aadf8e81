"""Notes what a piece of work asked of files and of the store, to tell later if that has changed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias

# What was asked, and then of what.
Question: TypeAlias = tuple[str, ...]


@dataclass
class ReadLog:
    # A digest of the first answer to each question.
    answers: dict[Question, str] = field(default_factory=dict)
    # False if the same answers may not give the same result again.
    is_repeatable: bool = True


_CURRENT = ContextVar[ReadLog | None]("read_log", default=None)


@contextmanager
def logging_reads() -> Iterator[ReadLog]:
    """Log the reads of a block, including those on the threads of `asyncio.to_thread`."""
    token = _CURRENT.set(log := ReadLog())
    try:
        yield log
    finally:
        _CURRENT.reset(token)


def note(question: Question, answer: object) -> None:
    """Log an answer, whose `repr` must be the same in every process."""
    if (log := _CURRENT.get()) and question not in log.answers:
        log.answers[question] = hashlib.sha256(ascii(answer).encode()).hexdigest()


def note_chance() -> None:
    """Log that chance had a part in the result, as when a time limit is reached."""
    if log := _CURRENT.get():
        log.is_repeatable = False
