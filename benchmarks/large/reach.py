"""What a change reaches in the first region, by the generator alone: to pick and check targets."""

from collections import defaultdict

from benchmarks.large import lakehouse


class Reach:
    def __init__(self) -> None:
        self._readers: defaultdict[int, list[tuple[int, dict[str, str]]]] = defaultdict(list)
        for build in lakehouse.builds(0, with_links=True):
            for origin, links in zip(build.origins, build.links, strict=True):
                self._readers[origin].append((build.target, dict(links)))

    def tables(self, table: int) -> set[int]:
        level, reached = {table}, set[int]()
        while level := {reader for each in level for reader, _ in self._readers[each]}:
            reached |= level
        return reached

    def columns(self, table: int, column: str) -> set[tuple[int, str]]:
        level, reached = {(table, column)}, set[tuple[int, str]]()
        while level := {
            (reader, links[name])
            for each, name in level
            for reader, links in self._readers[each]
            if name in links
        }:
            reached |= level
        return reached
