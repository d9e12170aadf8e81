"""Reads scripts as a `sql` source does, and writes their lineage down in short.

`a>b` is an edge between tables. `a.x>b.y` feeds a column, and `a.x~b.y` does so indirectly.
"""

from lakegraph.sources.records import JobDefinition, UntracedStatement
from lakegraph.sources.sql.source import SQL
from tests.sources.reading import Reading


class Lineage:
    def __init__(self, folder, platform, files, **settings):
        for name, text in ({"a.sql": files} if isinstance(files, str) else files).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        self.reading = Reading(SQL, folder, platform=platform, **settings)
        records = self.reading.records
        self.jobs = {j.qualified_name: j for j in records if isinstance(j, JobDefinition)}
        self.hops = [(each.origin, each.target, each.columns) for each in self.reading.edge_records]
        self.hops += [transfer for job in self.jobs.values() for transfer in job.transfers]
        self.warnings = [(line_of(each), each.cause) for each in self.reading.problems]
        self.in_doubt = {
            ".".join(table)
            for each in records
            if isinstance(each, UntracedStatement)
            for table in each.mentions.tables
        }

    @property
    def tables(self):
        return {f"{shown(a)}>{shown(b)}" for a, b, _ in self.hops if a != b}

    @property
    def columns(self):
        return {
            f"{shown(a)}.{'.'.join(link.column)}{'>~'[link.is_indirect]}{shown(b)}.{link.to[0]}"
            for a, b, columns in self.hops
            for link in (columns.links if columns else ())
            if link.to
        }

    @property
    def datasets(self):
        ends = (end for job in self.jobs.values() for end in job.all_inputs | job.all_outputs)
        return {*map(shown, ends), *(shown(end) for hop in self.hops for end in hop[:2])}


def line_of(problem):
    return int(problem.place.partition(", line ")[2] or 0)


def shown(name):
    return f"{name.namespace}{name.name}" if name.name.startswith("/") else name.name
