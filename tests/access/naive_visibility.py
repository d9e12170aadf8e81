"""A random lakehouse with random grants, and what each caller sees of it, worked out plainly.

Every name has a word of its own, so that a reply can be searched for those that are hidden.
"""

import random
import string
from itertools import pairwise

from tests.harness.columns import fed
from tests.harness.events import event
from tests.harness.lakehouse import create_table
from tests.harness.leaks import closure

USERS = ("ann", "bob", "cy")


class World:
    def __init__(self, seed):
        self._chance = chance = random.Random(seed)
        self.schemas = [self._word() for _ in range(3)]
        self.tables = [f"{schema}.item_{self._word()}" for schema in self.schemas for _ in range(3)]
        self.columns = {table: [f"field_{self._word()}" for _ in "ab"] for table in self.tables}
        self.paths = [f"{table}.{each}" for table in self.tables for each in self.columns[table]]
        tagged = chance.sample(self.tables, 5) + chance.sample(self.paths, 5)
        chance.shuffle(tagged)
        self.tags = {subject: self._word() for subject in tagged}
        order = chance.sample(self.tables, len(self.tables))
        ends = [
            *pairwise(order[:6]),
            *(sorted(chance.sample(order, 2), key=order.index) for _ in "abc"),
        ]
        self.jobs = {f"make_{self._word()}": pair for pair in ends}
        self.grants = [self._grant(user) for user in USERS for _ in range(chance.randint(1, 2))]
        owned = [*chance.sample(self.schemas, 2), *chance.sample([*self.tables, *self.paths], 6)]
        self.owners = {subject: self._word() for subject in owned}

    def build(self, lake):
        for table, columns in self.columns.items():
            create_table(lake, table.replace(".", "/"), **dict.fromkeys(columns, "long"))

    def events(self):
        """Each job copies the columns of its input into those of its output."""
        return [
            event(job, [origin], [fed(target, *((origin, *each) for each in self._copies(job)))])
            for job, (origin, target) in self.jobs.items()
        ]

    def leaks(self, seen, readable):
        """The leaks of someone who sees `readable`, as they are shown to one who sees `seen`."""
        steps = {
            (f"{origin}.{column}", f"{target}.{to}")
            for job, (origin, target) in self.jobs.items()
            for column, to in self._copies(job)
        }
        flows = closure({step for step in steps if seen >= {*step}})
        return sorted(f"{a} > {b}" for a, b in flows if a not in readable and b in readable)

    def queries(self):
        """Logged queries, each with the tables and columns that it names."""
        columns = (path.rpartition(".") for path in self.paths)
        return {f"SELECT {c} FROM {t}": (t, f"{t}.{c}") for t, _, c in columns} | {
            "SELECT count(*) FROM {} a, {} b".format(*ends): ends for ends in self.jobs.values()
        }

    def procedures(self):
        """Each job as a procedure that calls the next. It adds a column of a third table."""
        callees = dict(pairwise(self.jobs))
        return "".join(
            f"""CREATE PROCEDURE {job}() BEGIN INSERT INTO {target} ({self.columns[target][0]})
            SELECT {self._sum(job)[0]} FROM {origin}; CALL {callees.get(job, job)}(); END;"""
            for job, (origin, target) in self.jobs.items()
        )

    def expressions(self, seen):
        return {sql for sql, named in map(self._sum, self.jobs) if seen >= named}

    def _sum(self, job):
        origin, target = self.jobs[job]
        third = min({*self.tables} - {origin, target})
        own, other = self.columns[origin][0], self.columns[third][1]
        named = {f"{origin}.{own}", f"{third}.{other}", f"{target}.{self.columns[target][0]}"}
        return f"{own} + (SELECT MAX({other}) FROM {third})", named

    def seen_by(self, user):
        """Schemas, tables, columns and jobs."""
        seen = set()
        for grant in (grant for grant in self.grants if user in grant["users"]):
            for table in self.tables:
                schema = table.split(".")[0]
                if {table, f"{schema}.*"}.intersection(grant["tables"]):
                    shown = set(self.columns[table]).difference(grant["hide_columns"])
                    seen |= {schema, table, *(f"{table}.{column}" for column in shown)}
        return seen | {job for job, (_, target) in self.jobs.items() if target in seen}

    def words_hidden_from(self, user):
        hidden = {*self.schemas, *self.tables, *self.paths, *self.jobs} - self.seen_by(user)
        said = (each[name] for each in (self.tags, self.owners) for name in hidden & each.keys())
        return {*map(word_of, hidden), *said}

    def owners_of(self, subject):
        """Each owner with where it comes from, nearest first."""
        holders = (subject.rsplit(".", cut)[0] for cut in range(subject.count(".") + 1))
        return [(self.owners[each], each) for each in holders if each in self.owners]

    def downstream(self, table):
        reached = {target for origin, target in self.jobs.values() if origin == table}
        return reached.union(*map(self.downstream, reached))

    def _copies(self, job):
        return zip(*map(self.columns.get, self.jobs[job]), strict=True)

    def _grant(self, user):
        chance = self._chance
        tables = chance.sample(self.tables, 3) + [
            f"{chance.choice(self.schemas)}.*"
        ] * chance.randint(0, 1)
        # One of each table at most: a table with no columns at all is another case.
        hidden = [chance.choice(each) for each in self.columns.values() if chance.random() < 0.6]
        return {"users": [user], "tables": tables, "hide_columns": hidden}

    def _word(self):
        return "".join(self._chance.choices(string.ascii_lowercase, k=8))


def word_of(name):
    return name[-8:]
