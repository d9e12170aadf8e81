"""What a set of events means, worked out from all of them at once and with no store."""

from collections import defaultdict
from typing import NamedTuple

ENDINGS = ["COMPLETE", "ABORT", "FAIL"]
TAKEOVER_HOURS = 30 * 24


class Event(NamedTuple):
    job: str
    run: str
    hour: int
    kind: str
    inputs: tuple
    outputs: tuple
    dropped: tuple
    # Each is an input, its column, an output, and its column.
    links: tuple
    overwritten: tuple = ()


class Run:
    def __init__(self, events, now):
        self.job, self.id = events[0][:2]
        self.inputs, self.outputs, self.dropped, self.links, self.overwritten = (
            {each for event in events for each in getattr(event, side)}
            for side in ("inputs", "outputs", "dropped", "links", "overwritten")
        )
        self.first, self.last = (edge(event.hour for event in events) for edge in (min, max))
        endings = [(e.hour, ENDINGS.index(e.kind)) for e in events if e.kind in ENDINGS]
        self.at, ending = max(endings, default=(self.last, None))
        self.succeeds = ending == 0
        self.is_completed = self.succeeds and self.at <= now


def graph(events, now):
    """The edges, as pairs of names, and the column links that hold at that hour."""
    by_run = defaultdict(list)
    for event in events:
        by_run[event.job, event.run].append(event)
    runs = [Run(its_events, now) for its_events in by_run.values()]
    runs = [run for run in runs if run.first <= now and (run.inputs or run.outputs)]
    runs.sort(key=lambda run: (run.at, run.id))

    edges, links = set(), set()
    for job in {run.job for run in runs}:
        its_runs = [run for run in runs if run.job == job]
        written = {output for run in its_runs for output in run.outputs}
        outputs = {output for output in written if _is_still_written(job, output, runs, now)}
        speaking = _since_the_last_completion(its_runs)
        for output in outputs:
            speaking += _since_the_last_completion(r for r in its_runs if output in r.outputs)
        inputs = {name for run in speaking for name in run.inputs}
        edges |= {(name, job) for name in inputs} | {(job, name) for name in outputs}
        for output in outputs:
            mapping = (run for run in its_runs if any(link[2] == output for link in run.links))
            links |= {
                link
                for run in _since_the_last_completion(mapping)
                for link in run.links
                if link[2] == output and link[0] in inputs
            }
    return edges, links


def present_names(renames, events):
    """What each name's dataset is called in the end. A rename is (hour, old name, new name)."""
    last_from = {old: (hour, new) for hour, old, new in sorted(renames)}

    def is_given_up(name):
        since, _ = last_from.get(name, (None, None))
        return since is not None and not (
            any(new == name and hour >= since for hour, _, new in renames)
            or any(name in event.outputs and event.hour > since for event in events)
        )

    def present(name):
        return present(last_from[name][1]) if is_given_up(name) else name

    return present


def without(deleted, edges):
    return {edge for edge in edges if deleted.isdisjoint(edge)}


def _since_the_last_completion(runs):
    runs = list(runs)
    return runs[max((at for at, run in enumerate(runs) if run.is_completed), default=0) :]


def _is_still_written(job, output, runs, now):
    writing = [run for run in runs if output in run.outputs]
    seen = max(min(run.last, now) for run in writing if run.job == job)
    drops = [run.last for run in writing if run.succeeds and output in run.dropped]
    overwrites = [run for run in writing if run.is_completed and output in run.overwritten]
    firsts = [min(other.at for other in overwrites if other.job == run.job) for run in overwrites]
    if any(seen < hour for hour in firsts):
        return False
    return not any(seen <= hour <= now for hour in drops) and not any(
        run.is_completed and run.at - seen >= TAKEOVER_HOURS for run in writing
    )
