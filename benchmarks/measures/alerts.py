"""An inbox and a channel, as the log's entries about other people's jobs grow."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

import orjson

from benchmarks.figures import Figure, ms
from benchmarks.fleet import new_folder, new_store
from benchmarks.servers import Ask, Client, serving
from tests.harness import lakehouse
from tests.harness.alerts import channel
from tests.harness.events import event, outside
from tests.services.process import eventually
from tests.services.receivers import Receiver

COLUMNS = ["1,000 failed jobs", "10,000", "Ratio"]
ROUNDS = 7
OWNED_JOBS = 50
OWN = """mutation { addOwners(input: {
    ref: {path: ["lake", "curated"]}, owners: [{kind: USER, name: "analyst"}] }) { __typename } }"""
INBOX = Ask("{ inbox(first: 20) { nodes { summary isRead } } }", {})
UNREAD = Ask("{ inbox(unreadOnly: true, first: 0) { totalCount } }", {})
LOG = Ask("{ changes(first: 20, newestFirst: true) { nodes { action urn } } }", {})


def measure() -> Iterator[Figure]:
    small, large = map(_seconds, (1_000, 10_000))
    for name in small:
        yield Figure(
            name, f"{ms(small[name])} | {ms(large[name])} | {large[name] / small[name]:.1f}×"
        )


def _seconds(jobs: int) -> dict[str, float]:
    with ExitStack() as stack:
        stack.callback((receiver := Receiver()).stop)
        config = {
            "engines": {"lake": lakehouse.settings(lakehouse.build(new_folder()))},
            "store": {"url": new_store("PostgreSQL")},
        }
        gateway = stack.enter_context(serving(config))
        admin = Client(gateway.port, gateway.token("ada", "platform_admin", groups=["staff"]))
        owner = gateway.client("analyst")
        admin.data(Ask(OWN, {}))
        _post(admin, jobs, 0, "COMPLETE")
        taken = {"Ingest of a run that changes no state": _post(admin, jobs, 1, "COMPLETE") / jobs}
        # The channel starts at the end of the log, and is then away until the burst is over.
        with_channel = config | {"webhooks": channel(receiver, "c", "JOB_FAILED")}
        with serving(with_channel):
            pass
        taken["Ingest of a run that fails its job"] = _post(admin, jobs, 2, "FAIL") / jobs
        gateway.seconds_until_idle()
        taken["A page of the inbox, the first time"] = owner.seconds(INBOX)
        if owner.data(UNREAD)["inbox"]["totalCount"] != OWNED_JOBS + 1:
            raise RuntimeError("The inbox is wrong.")
        for name, ask in (
            ("A page of the inbox, warm", INBOX),
            ("Its unread count, warm", UNREAD),
            ("A page of `changes`, warm", LOG),
        ):
            taken[name] = statistics.median(owner.seconds(ask) for _ in range(ROUNDS))
        with serving(with_channel):
            began = time.perf_counter()
            (body,) = eventually(lambda: receiver.bodies("c"), 120)
            taken["From a cold start to the one Slack message"] = time.perf_counter() - began
        if not body["text"].startswith(f"{jobs:,} events"):
            raise RuntimeError(f"The message is wrong: {body['text']}")
        return taken


def _post(client: Client, jobs: int, hour: int, kind: str) -> float:
    """Post a run of each job, and return the seconds. A few write the owner's table."""
    outputs = ["curated.orders"] * OWNED_JOBS + [
        outside(f"a.b.t{n}") for n in range(OWNED_JOBS, jobs)
    ]
    events = [event(f"job{n}", [], [output], hour, kind) for n, output in enumerate(outputs)]
    return client.post("/api/v1/lineage/batch", orjson.dumps(events))[0]
