"""The figures for stewards, after a month of use by one person for every twenty datasets."""

import asyncio
import statistics
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta

from benchmarks.company import Company
from benchmarks.deployment import Deployment, urn_of
from benchmarks.figures import Figure, ms
from benchmarks.fleet import SIZES, company_with_files, new_folder, new_store
from benchmarks.servers import Ask
from lakegraph.model.adoption import today
from lakegraph.store import tables
from lakegraph.store.activity import Act, Kind
from lakegraph.store.connect import StoreSettings
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

DAYS = 30
ACTS_A_DAY = {Kind.VISIT: 1, Kind.SEARCH: 4, Kind.EMPTY_SEARCH: 1}
ASKS = {
    "adoption": Ask("{ adoption { count: searchCount days { userCount } } }", {}),
    "accessRequestTimes": Ask("{ accessRequestTimes { count: openCount } }", {}),
}


def measure() -> Iterator[Figure]:
    for size in SIZES:
        company, files = company_with_files(size)
        deployment, folder = (
            Deployment(company, files, url := new_store("PostgreSQL")),
            new_folder(),
        )
        deployment.run(folder, "setup")
        deployment.run(folder, "sync")
        with closing(Store(StoreSettings.model_validate({"url": url}))) as store:
            asyncio.run(store.write(_add_use, company, size // 20))
        with deployment.serving() as served:
            for name, ask in ASKS.items():
                first, *rest = (served.steward.seconds(ask) for _ in range(6))
                count = served.steward.data(ask)[name]["count"]
                times = f"{ms(first)}, then {ms(statistics.median(rest))}"
                yield Figure(f"`{name}`, counting {count:,}, {deployment}", times)


def _add_use(tx: Transaction, company: Company, people: int) -> None:
    """Each person calls and searches every day, and has one open request."""
    acts = [
        Act("default", kind, today() - timedelta(days=day), str(number))._asdict()
        for day in range(DAYS)
        for kind, count in ACTS_A_DAY.items()
        for number in range(count * people)
    ]
    tx.insert(tables.activity, acts)
    requests = [
        dict.fromkeys(["token", "person", "requester", "asked_for", "reason"], str(number))
        | {"workspace": "default", "state": "OPEN", "requested_at": tx.now}
        | {"ref": {"urn": urn_of(table)}}
        for number, table in enumerate(company.lake_tables[:people])
    ]
    tx.insert(tables.access_requests, requests)
