"""What stewards are told of a workspace's users, searches and access requests."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from lakegraph.model.adoption import today
from lakegraph.store import tables
from lakegraph.store.activity import Act, Kind, add_acts
from lakegraph.store.transaction import Transaction
from tests.durability.test_retention import count, prune
from tests.governance.test_access_requests import ask, decide, mutate
from tests.harness.discovery import search
from tests.harness.stores import only_on

ADOPTION = """query($days: Int! = 30) { adoption(days: $days) {
    activeUserCount searchCount emptySearchCount days { userCount } } }"""
REPORTED = "{ reportedSearches { nodes { text userCount } } }"
TIMES = "{ accessRequestTimes { decidedCount medianSeconds longestSeconds openCount isExact } }"
REPORT = "mutation($text: String!) { reportSearch(input: {text: $text}) }"
WITHDRAW = "mutation($text: String!) { withdrawSearchReport(input: {text: $text}) }"


def save(gateway):
    gateway.call(gateway.installation.services.workspaces.people.save)


def rows(gateway, table):
    return gateway.call(gateway.installation.store.read, lambda db: db.execute(select(table)).all())


def reported(client):
    return [tuple(each.values()) for each in client.ask(REPORTED)["nodes"]]


def test_people_and_searches_count_once_whether_or_not_they_are_stored_yet(gateway):
    member, analyst = gateway.member, gateway.analyst
    for text in ("orders", "my divorce", "MY  divorce", ""):
        search(member, text)
    search(analyst, "my divorce")
    search(analyst, "orders", platforms=["kafka"])
    search(gateway.user("far", workspace="other"), "nothing")
    wanted = {"activeUserCount": 3, "searchCount": 3, "emptySearchCount": 2}
    wanted["days"] = [{"userCount": 3}]

    assert gateway.admin.ask(ADOPTION) == wanted
    save(gateway)
    search(member, "my divorce")
    assert gateway.admin.ask(ADOPTION) == wanted
    save(gateway)
    assert gateway.admin.ask(ADOPTION) == wanted
    stored = rows(gateway, tables.activity)
    assert len(stored) == 8 and "divorce" not in str(stored)
    assert reported(gateway.admin) == []


@only_on("sqlite")
def test_a_search_writes_nothing_and_a_key_is_no_user(gateway):
    query = 'mutation($at: DateTime) { createKey(input: {name: "k", expiresAt: $at}) { secret } }'
    expiry = (today() + timedelta(days=2)).isoformat()
    key = gateway.client(gateway.admin.ask(query, at=expiry)["secret"])
    search(key, "nothing")
    search(gateway.admin, "orders")
    with gateway.recording_statements() as statements:
        search(gateway.admin, "nothing")

    assert not [each for each in statements if each.startswith(("INSERT", "UPDATE"))]
    assert gateway.admin.ask(ADOPTION)["emptySearchCount"] == 1


def test_a_period_starts_at_the_first_record_and_old_records_are_pruned(gateway):
    visits = [Act("default", Kind.VISIT, today() - timedelta(days=n), "p") for n in (1, 3)]
    gateway.call(gateway.installation.store.write, add_acts, visits)
    gateway.admin.ask(REPORT, text="churn")

    def by_day(**period):
        return [day["userCount"] for day in gateway.admin.ask(ADOPTION, **period)["days"]]

    assert (by_day(), by_day(days=2)) == ([1, 0, 1, 1], [1, 1])
    assert gateway.admin.error(ADOPTION, days=0)["code"] == "BAD_INPUT"
    prune(gateway, activity_days=2)
    assert (by_day(), reported(gateway.admin)) == ([1, 1], [("churn", 1)])
    prune(gateway, activity_days=1e-9)
    assert reported(gateway.admin) == []


def test_stewards_read_only_the_words_that_people_send_and_have_not_withdrawn(gateway):
    member, analyst, steward = gateway.member, gateway.analyst, gateway.user("sue", "steward")
    for client, text in ((member, "NPS  score"), (member, "nps score"), (analyst, "nps score")):
        client.ask(REPORT, text=text)
    member.ask(REPORT, text="churn")
    gateway.user("far", workspace="other").ask(REPORT, text="elsewhere")
    assert reported(steward) == [("nps score", 2), ("churn", 1)]

    for text in ("NPS score", "churn"):
        analyst.ask(WITHDRAW, text=text)
    assert reported(steward) == [("churn", 1), ("nps score", 1)]
    assert {member.error(query)["code"] for query in (ADOPTION, REPORTED, TIMES)} == {"FORBIDDEN"}
    assert member.error(REPORT, text=" ")["code"] == "BAD_INPUT"
    assert member.error(REPORT, text="x" * 100_000)["code"] == "LIMIT_EXCEEDED"


@only_on("sqlite")
def test_a_person_keeps_only_their_latest_reports(gateway):
    member = gateway.member
    for number in range(52):
        member.ask(REPORT, text=f"word {number:02}")

    assert count(gateway, tables.reported_searches) == 50
    assert reported(gateway.admin)[0] == ("word 02", 1)


def test_the_time_to_decide_covers_only_requests_for_what_the_steward_sees(gateway):
    people = [gateway.user(name, groups=()) for name in ("a", "b", "c", "d", "e")]
    requests = [ask(person, {"name": "lake.raw.orders"}) for person in people]
    ask(people[0], {"name": "lake.raw.no_such_table"})
    for request in requests[:3]:
        decide(gateway.admin, request, "DECLINE")
    mutate(people[3], "withdrawAccessRequest", id=requests[3]["id"])
    now, stored = datetime.now(UTC), sorted(rows(gateway, tables.access_requests))
    waited = {
        row.id: {"requested_at": now - timedelta(hours=hours), "decided_at": now}
        for row, hours in zip(stored, (1, 2, 9, 50), strict=False)
    }
    write = gateway.installation.store.write
    gateway.call(write, Transaction.update, tables.access_requests, waited)

    assert [*gateway.user("sue", "steward").ask(TIMES).values()] == [3, 7200, 9 * 3600, 1, True]
    sees_no_raw = gateway.user("analyst", "steward", groups=())
    assert [*sees_no_raw.ask(TIMES).values()] == [0, None, None, 0, True]
