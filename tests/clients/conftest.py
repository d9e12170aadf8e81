import pytest

from lakegraph.client import Client
from tests.harness import lakehouse
from tests.harness.columns import fed
from tests.harness.events import event

# The test client answers for it, so nothing is sent there.
URL = "https://lakegraph.test"


def token_of(user):
    return user.headers["Authorization"].split()[1]


def client_of(user, **options):
    return Client(URL, token_of(user), http=user.http, **options)


@pytest.fixture
def start(launch, lake):
    """On SQLite alone, with orders that flow from raw to curated, and on to a mart and a file."""

    def start(**sections):
        gateway = launch(**{"engines": {"lake": lakehouse.settings(lake)}} | sections)
        clean = fed(
            "curated.orders", ("raw.orders", "amount", "amount"), ("raw.orders", "id", "id")
        )
        gateway.admin.post(
            event("clean", ["raw.orders"], [clean]),
            event(
                "sum",
                ["curated.orders"],
                [fed("marts.revenue", ("curated.orders", "amount", "total"))],
            ),
            event("export", ["marts.revenue"], [{"namespace": "s3://out", "name": "revenue.csv"}]),
        )
        return gateway

    return start
