"""Keeps a catalog that hangs from costing every request its whole deadline."""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine, Mapping
from dataclasses import dataclass

from lakegraph.access.visibility_cache import Answers, VisibilityKey
from lakegraph.model.errors import LakegraphError

SLOW_SECONDS = 2.0
RETRY_WAIT_SECONDS = 1.0
REMEMBERED_SECONDS = 300


@dataclass
class _Failure:
    error: LakegraphError
    at: float
    retried_at: float | None = None


class SlowFailures:
    """The questions that lately took long to fail.

    Such a question is asked again whenever it is needed, but is waited for only briefly. Until the
    new attempt ends, the old error stands for its answer.
    """

    def __init__(self) -> None:
        # Oldest first.
        self._failures: dict[VisibilityKey, _Failure] = {}

    def note(self, outcomes: Mapping[VisibilityKey, object], seconds: float) -> None:
        """Record the outcomes of one attempt, which took this long."""
        now = time.monotonic()
        for question, outcome in outcomes.items():
            self._failures.pop(question, None)
            if seconds >= SLOW_SECONDS and isinstance(outcome, LakegraphError):
                self._failures[question] = _Failure(outcome, now)
        while self._failures and now - self._failures[oldest := next(iter(self._failures))].at > (
            REMEMBERED_SECONDS
        ):
            del self._failures[oldest]

    async def answers(
        self,
        questions: Collection[VisibilityKey],
        ask: Callable[[Collection[VisibilityKey]], Coroutine[None, None, Answers]],
    ) -> Answers:
        """Call `ask`, whose work must go on in the background if it is cancelled."""
        known = self._failures
        failed = {q: known[q] for q in questions if q in known} if known else {}
        if not failed:
            return await ask(questions)
        now = time.monotonic()
        for failure in failed.values():
            failure.retried_at = failure.retried_at or now
        deadline = max(each.retried_at or now for each in failed.values()) + RETRY_WAIT_SECONDS
        retry = asyncio.create_task(ask(failed))
        try:
            others = await ask([question for question in questions if question not in failed])
            await asyncio.wait([retry], timeout=max(0, deadline - time.monotonic()))
            errors = {question: failure.error for question, failure in failed.items()}
            return {**others, **(retry.result() if retry.done() else errors)}
        finally:
            retry.cancel()
