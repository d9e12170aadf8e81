"""Collects what a leak report could not check, with one entry for each reason."""

from lakegraph.model.leaks import LeakGap, LeakGapCode
from lakegraph.model.paging import MAX_NAMES


class Gaps:
    def __init__(self) -> None:
        self._names: dict[tuple[LeakGapCode, str], set[str]] = {}

    def add(self, code: LeakGapCode, message: str, name: str | None = None) -> None:
        self._names.setdefault((code, message), set()).update([name] if name else ())

    def listed(self) -> list[LeakGap]:
        order = list(LeakGapCode)
        keys = sorted(self._names, key=lambda key: (order.index(key[0]), key[1]))
        return [
            LeakGap(*key, sorted(self._names[key])[:MAX_NAMES], len(self._names[key]))
            for key in keys
        ]
