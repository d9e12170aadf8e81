"""Holds back the jobs that an unreadable file or asset might have changed."""

from typing import NamedTuple

from lakegraph.sources.contract import Problem
from lakegraph.sources.informatica.tracing import Trace


class Gaps(NamedTuple):
    """What the unreadable part of one sync's input could have defined."""

    # A session or task, without which a mapping looks as if nothing ran it.
    runners: bool = False
    # A mapping, mapplet, shortcut or connection that a job uses.
    definitions: bool = False

    def bear_on(self, trace: Trace) -> bool:
        return self.definitions and bool(trace.notes or trace.unresolved_connections)


def held_back(place: str, part: str) -> Problem:
    cause = "It is left as it was, since what could not be read may bear on it."
    return Problem(place, cause, part, is_minor=True)
