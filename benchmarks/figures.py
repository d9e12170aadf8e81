"""Takes times in turns, and formats results as the rows of a table."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Figure(NamedTuple):
    measure: str
    result: str
    at_least: float | None = None
    at_most: float | None = None
    value: float = 0

    def row(self) -> str:
        target = ""
        if self.at_least:
            target = f"≥ {self.at_least:g}{', missed' * (self.value < self.at_least)}"
        elif self.at_most is not None:
            target = f"≤ {self.at_most:g}{', missed' * (self.value > self.at_most)}"
        return f"| {self.measure} | {self.result} | {target} |"


def faster(measure: str, ours: float, theirs: float, target: float | None = None) -> Figure:
    result = f"{theirs / ours:.1f}× faster: {ms(ours)} against {ms(theirs)}"
    return Figure(measure, result, at_least=target, value=theirs / ours)


def as_long(measure: str, ours: float, theirs: float, target: float | None = None) -> Figure:
    result = f"{ours / theirs:.2f}× as long: {ms(ours)} against {ms(theirs)}"
    return Figure(measure, result, at_most=target, value=ours / theirs)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.999 else f"{seconds:.1f} s"


def p95(seconds: Sequence[float]) -> float:
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def in_turns(
    timers: Mapping[str, Callable[[T], float]], targets: Sequence[T], rounds: int = 0
) -> dict[str, list[float]]:
    """They take turns at each target, so that drift hits all alike.

    `rounds` follow one that warms up. With none, that first one is the answer.
    """
    taken: dict[str, list[float]] = {name: [] for name in timers}
    for target in [*targets] * (rounds + 1):
        for name, timer in timers.items():
            taken[name].append(timer(target))
    return {name: seconds[len(targets) * bool(rounds) :] for name, seconds in taken.items()}


def medians(taken: Mapping[str, Sequence[float]]) -> dict[str, float]:
    return {name: statistics.median(seconds) for name, seconds in taken.items()}
