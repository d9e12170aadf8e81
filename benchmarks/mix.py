"""A working day's requests: a hundred users, each at a random table."""

import random
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

import orjson

from benchmarks import explorer
from benchmarks.company import ASPECTS, Table, run_event
from benchmarks.deployment import Cost, Served, is_visible, urn_of
from benchmarks.servers import Ask, Client

USERS = 100
SHARES = {"page": 40, "graph": 25, "search": 15, "edit": 5, "event": 15}
VIEWER = Ask("{ viewer { username } }", {})


class Mix:
    def __init__(self, served: Served) -> None:
        self._served, self._chance = served, random.Random(served.company.seed)
        self._users = [served.user(number, "steward") for number in range(USERS)]
        self._producer = served.gateway.client("producer", "ingester")
        self._kinds: dict[str, Callable[[Client, Table], object]] = {
            "page": lambda user, table: self._found(user, explorer.table_page(urn_of(table))),
            "graph": lambda user, table: self._found(user, explorer.graph(urn_of(table))),
            "search": self._search,
            "edit": self._edit,
            "event": self._post_event,
        }
        # The cost of each request so far, by its kind.
        self.costs: defaultdict[str, list[Cost]] = defaultdict(list)

    def send(self, kind: str | None = None) -> None:
        """Send one request. Work that it leaves for the background counts for the next one."""
        chance = self._chance
        kind = kind or chance.choices(list(SHARES), list(SHARES.values()))[0]
        user, company = chance.randrange(USERS), self._served.company
        tables = company.built_tables if kind == "event" else company.tables
        table = next(t for t in iter(lambda: chance.choice(tables), None) if is_visible(t, user))
        before = self._served.totals()
        self._kinds[kind](self._users[user], table)
        self.costs[kind].append(self._served.since(before))

    def _found(self, user: Client, ask: Ask) -> None:
        if user.data(ask)["entity"] is None:
            raise RuntimeError(f"Not found: {ask.variables}")

    def _search(self, user: Client, table: Table) -> None:
        first, second, _ = table.name.split("_")
        text = f"{first} {self._chance.choice([second, self._chance.choice(ASPECTS)])}"
        user.data(explorer.search(text))

    def _edit(self, user: Client, table: Table) -> None:
        user.data(
            explorer.describe(urn_of(table), f"Checked on day {self._chance.randrange(999)}.")
        )

    def _post_event(self, _: Client, table: Table) -> None:
        self._producer.post("/api/v1/lineage", orjson.dumps(run_event(table, datetime.now(UTC))))
