"""An analyst asks for a table, and its owner decides."""

import pytest

from tests.access.edits import code_of
from tests.harness.events import event, lineage, outside
from tests.harness.gateway import ref
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on
from tests.services.ranger import item

RAW = "lake.raw.orders"
REQUEST = "id requester askedFor table { qualifiedName } reason state decidedBy note problem"


def mutate(client, name, **given):
    type_ = f"{name[0].upper()}{name[1:]}Input!"
    query = f"mutation($i: {type_}) {{ {name}(input: $i) {{ request {{ {REQUEST} }} }} }}"
    reply = client.reply(query, i=given)
    return code_of(reply) or reply["data"][name]["request"]


def ask(client, subject=None, **given):
    named = {"ref": ref(subject)} if subject else {}
    return mutate(client, "requestAccess", **{"reason": "An audit.", **named, **given})


def decide(client, request, decision="GRANT", **given):
    return mutate(client, "decideAccessRequest", id=request["id"], decision=decision, **given)


def listed(client, field="accessRequests", arguments="first: 100"):
    return client.ask(f"{{ {field}({arguments}) {{ nodes {{ {REQUEST} }} }} }}")["nodes"]


@pytest.fixture
def gateway(guarded):
    """The member owns the raw schema."""
    gateway = guarded(tags="off")
    gateway.admin.mutate("addOwners", "lake.raw", owners=[{"kind": "USER", "name": "mel"}])
    return gateway


def test_the_owner_grants_a_request_and_the_analyst_then_sees_the_table(gateway):
    analyst, owner = gateway.analyst, gateway.member
    request = ask(analyst, {"name": RAW})
    assert (request["state"], request["table"]) == ("OPEN", None)
    assert ask(analyst, {"name": RAW.upper()}) == request
    assert listed(owner) == [request | {"table": {"qualifiedName": RAW}}]
    assert listed(gateway.user("sue", "steward")) == listed(analyst) == []

    assert decide(analyst, request) == "NOT_FOUND"
    assert decide(gateway.user("sue", "steward"), request) == "FORBIDDEN"
    decided = decide(owner, request, note="Until June.")

    assert [decided[key] for key in ("state", "decidedBy", "note")] == [
        "GRANTED",
        "mel",
        "Until June.",
    ]
    assert listed(analyst, "myAccessRequests") == [decided]
    assert analyst.tables("lake.raw") == ["orders"]
    assert decide(owner, request, "DECLINE") == "CONFLICT"
    assert listed(owner, arguments="state: OPEN") == []
    last = gateway.admin.ask("{ changes(first: 2, newestFirst: true) { nodes { action actor } } }")
    assert last["nodes"] == [
        {"action": action, "actor": "mel"} for action in ("ACCESS_DECIDED", "ACCESS_GRANTED")
    ]


def test_the_reply_is_the_same_whether_or_not_the_table_exists(gateway):
    gateway.admin.post(event("j", ["raw.orders", "raw.missing"], ["curated.orders"]))
    analyst = gateway.analyst
    keys = [n["key"] for n in lineage(analyst, "lake.curated.orders")["nodes"] if not n["entity"]]
    replies = [ask(analyst, nodeKey=key) for key in (*keys, f"restricted:{'0' * 32}")]
    replies += [ask(analyst, name) for name in (RAW, "lake.raw.missing", "no.such.thing")]

    def shape(request):
        return request | {"id": None, "askedFor": None}

    assert [shape(each) for each in replies] == [shape(replies[0])] * 6
    assert listed(analyst, "myAccessRequests") == replies[::-1]
    assert [each["table"]["qualifiedName"] for each in listed(gateway.member)] == [RAW]
    assert {decide(analyst, each) for each in replies} == {"NOT_FOUND"}


def test_a_grant_that_fails_or_is_denied_leaves_the_request_open_and_says_why(gateway, ranger):
    request, owner = ask(gateway.analyst, RAW), gateway.member
    ranger.stop()
    assert decide(owner, request) == "DEPENDENCY_UNAVAILABLE"
    (waiting,) = listed(owner)
    assert (waiting["state"], waiting["problem"]) == ("OPEN", "Ranger cannot be reached.")
    assert listed(gateway.analyst, "myAccessRequests") == [request]

    ranger.start()
    ranger.add_policy(f"{RAW}.*", deny=[item("select", users=["analyst"])])
    assert decide(owner, request) == "CONFLICT"
    (waiting,) = listed(owner)
    assert waiting["state"] == "OPEN"
    assert "den" in waiting["problem"]

    assert decide(owner, request, "DECLINE")["problem"] is None


@only_on("sqlite")
def test_why_a_grant_failed_names_no_column_to_another_decider(start, ranger, lake):
    create_table(lake, "marts/pay", id="long", ssn="string", **{"bonus*": "long"})
    hiding = {"ann": ["ssn"], "bo": ["ssn", "bonus*"]}
    grants = [{"users": [u], "tables": ["marts.*"], "hide_columns": c} for u, c in hiding.items()]
    gateway = start({"grants": grants}, ranger={"lake": ranger.settings})
    ann, bo = (gateway.user(name, "platform_admin") for name in hiding)

    assert decide(ann, ask(gateway.analyst, "lake.marts.pay")) == "BAD_INPUT"
    (waiting,) = listed(bo)
    assert "cannot be sent to Ranger" in waiting["problem"]
    assert "bonus" not in waiting["problem"]
    assert ranger.policies == []


def test_with_no_policy_engine_an_owner_can_only_approve(start):
    gateway = start()
    request = ask(gateway.analyst, RAW)

    assert decide(gateway.admin, request) == "UNSUPPORTED"
    assert decide(gateway.admin, request, "APPROVE")["state"] == "APPROVED"


def test_nobody_decides_their_own_request_or_withdraws_anothers(gateway):
    owner = gateway.member
    request = ask(owner, RAW)

    assert decide(owner, request) == "FORBIDDEN"
    assert mutate(gateway.admin, "withdrawAccessRequest", id=request["id"]) == "NOT_FOUND"
    assert decide(gateway.user("ada", "platform_admin", workspace="other"), request) == "NOT_FOUND"
    assert mutate(owner, "withdrawAccessRequest", id=request["id"])["state"] == "WITHDRAWN"
    assert decide(gateway.admin, request) == "CONFLICT"


def test_a_malformed_request_is_refused_and_requests_are_paged_and_bounded(start):
    analyst = start(limits={"open_access_requests": 3}).analyst
    malformed = [
        ask(analyst),
        ask(analyst, RAW, nodeKey="restricted:0"),
        ask(analyst, nodeKey="abc"),
        ask(analyst, RAW, reason=" "),
        ask(analyst, "lake"),
        ask(analyst, {"name": "orders"}),
        ask(analyst, {"urn": "urn:li:container:1"}),
    ]
    assert set(malformed) == {"BAD_INPUT"}
    assert ask(analyst, "lake.cogrion_system.anything") == "RESERVED_SCHEMA"

    made = [ask(analyst, f"lake.raw.t{number}") for number in range(4)]
    assert made.pop() == "LIMIT_EXCEEDED"
    cursor = analyst.ask("{ myAccessRequests(first: 2) { pageInfo { endCursor } } }")["pageInfo"]
    assert listed(analyst, "myAccessRequests", f'after: "{cursor["endCursor"]}"') == made[:1]


def test_asking_again_keeps_one_request_with_the_new_reason(gateway):
    analyst, seen = gateway.analyst, "lake.curated.orders"
    first = ask(analyst, RAW)
    again = ask(analyst, {"name": RAW}, reason="For the returns report.")

    assert again == first | {"reason": "For the returns report."}
    assert [each["reason"] for each in listed(gateway.member)] == ["For the returns report."]
    spellings = [seen, {"name": f"delta-lake.{seen}"}, analyst.get(seen, "id")]
    assert len({ask(analyst, each)["id"] for each in spellings}) == 1


def test_a_repeat_says_so_and_a_restricted_node_is_not_named_by_its_key(gateway):
    gateway.admin.post(event("j", ["raw.orders"], ["curated.orders"]))
    analyst = gateway.analyst
    (key,) = (n["key"] for n in lineage(analyst, "lake.curated.orders")["nodes"] if not n["entity"])
    query = "mutation($i: RequestAccessInput!) { requestAccess(input: $i) { isRepeat } }"

    # A hidden table and a missing one answer alike.
    for named in ({"nodeKey": key}, {"ref": {"name": RAW}}, {"ref": {"name": "lake.raw.nothing"}}):
        answers = [analyst.ask(query, i={"reason": "Why.", **named})["isRepeat"] for _ in range(2)]
        assert answers == [False, True]

    decide(gateway.member, listed(gateway.member)[0], "DECLINE")
    told = [each["summary"] for each in analyst.ask("{ inbox { nodes { summary } } }")["nodes"]]
    assert any("a restricted table" in summary for summary in told), told
    assert key not in str(told)


def test_one_table_asked_for_by_name_and_from_lineage_is_decided_once(gateway, ranger):
    gateway.admin.post(event("j", ["raw.orders"], ["curated.orders"]))
    analyst, owner = gateway.analyst, gateway.member
    (key,) = (n["key"] for n in lineage(analyst, "lake.curated.orders")["nodes"] if not n["entity"])
    ask(analyst, RAW)
    ask(analyst, nodeKey=key, reason="It feeds my report.")
    ask(gateway.user("nia", groups=()), RAW)

    # Making one of the two would tell the requester the name of the restricted node.
    assert len(listed(analyst, "myAccessRequests")) == 2
    hers, request = listed(owner)
    assert (hers["requester"], request["reason"]) == ("nia", "An audit.\n\nIt feeds my report.")
    assert decide(owner, request)["reason"] == request["reason"]
    assert [each["state"] for each in listed(analyst, "myAccessRequests")] == ["GRANTED"] * 2
    assert [each["state"] for each in listed(owner)] == ["OPEN", "GRANTED"]


@only_on("sqlite")
def test_a_request_for_a_schema_or_a_column_reaches_its_owner(gateway, ranger):
    analyst, nia, owner = gateway.analyst, gateway.user("nia", groups=()), gateway.member

    def reads(user, column):
        return ranger.allows(user, [], "select", *RAW.split("."), column)

    column = ask(analyst, {"name": f"{RAW}.amount"})
    schema = ask(nia, {"name": "lake.raw"})
    assert ask(analyst, f"{RAW}.amount")["id"] == column["id"]
    assert ask(nia, "lake.raw")["id"] == schema["id"]
    found = owner.ask("{ accessRequests { nodes { entity { qualifiedName } table { name } } } }")
    assert found["nodes"] == [
        {"entity": {"qualifiedName": "lake.raw"}, "table": None},
        {"entity": {"qualifiedName": f"{RAW}.amount"}, "table": {"name": "orders"}},
    ]

    assert decide(owner, column)["state"] == decide(owner, schema)["state"] == "GRANTED"
    assert [reads("analyst", "amount"), reads("analyst", "id"), reads("nia", "id")] == [
        True,
        False,
        True,
    ]


@only_on("sqlite")
def test_a_request_for_something_seen_that_nobody_could_grant_is_refused(gateway):
    gateway.admin.post(event("j", [outside("shop.public.carts")]))
    carts = gateway.analyst.get({"name": "shop.public.carts"})

    assert ask(gateway.analyst, carts) == "UNSUPPORTED"
    assert ask(gateway.analyst, gateway.analyst.get("lake.marts"))["askedFor"] == "lake.marts"


@only_on("sqlite")
def test_an_owner_grants_no_more_than_their_own_masks_and_row_filters_show(gateway, ranger):
    owner, request = gateway.member, ask(gateway.analyst, RAW)
    ranger.add_policy(f"{RAW}.amount", masks=[item(groups=["staff"], mask="MASK_NULL")])
    ranger.add_policy(f"{RAW}.status", masks=[item(groups=["public"], mask="MASK_HASH")])
    filtered = ranger.add_policy(RAW, filters=[item(users=["mel"], where="id < 5")])
    for each in (request, ask(gateway.user("nia", groups=()), "lake.raw")):
        assert decide(owner, each) == "FORBIDDEN"

    ranger.edit_policy(
        filtered["id"], rowFilterPolicyItems=[item(groups=["public"], where="id < 5")]
    )
    assert decide(owner, request)["state"] == "GRANTED"
    columns = ("id", "amount", "status")
    granted = [c for c in columns if ranger.allows("analyst", [], "select", *RAW.split("."), c)]
    assert granted == ["id", "status"]
