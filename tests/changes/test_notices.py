import json
import socket
from base64 import b64encode

import pytest
from standardwebhooks import Webhook

from gateway.config import config_from
from lakegraph.changes import outbox, sending
from lakegraph.model.errors import BadInput
from lakegraph.runtime import scheduler
from tests.access.edits import code_of
from tests.harness.discovery import changes, define
from tests.harness.events import event, outside
from tests.harness.gateway import Gateway
from tests.harness.lakehouse import settings, urn
from tests.harness.stores import only_on
from tests.services.process import eventually

TABLE = "lake.curated.orders"
SECRET = "whsec_" + b64encode(b"only for tests: thirty-two bytes").decode()
FINANCE = {"kind": "GROUP", "name": "finance"}
NOTICE = """query($id: ID!) { changeNotice(id: $id) { restrictedCount unownedCount
    deliveries { owner { name } state attempts problem } } }"""


@pytest.fixture
def gateway(start, receiver, lake):
    hook = {"url": f"http://127.0.0.1:{receiver.server_port}/\n", "secret": SECRET}
    finance = {"groups": ["finance"], "tables": ["curated.*"], "hide_columns": ["amount"]}
    grants = {"grants": [*settings(lake)["grants"], finance]}
    gateway = start(grants, webhooks={"chat": hook, "other": hook | {"workspaces": ["blue"]}})
    admin = gateway.admin
    for target in ("marts.revenue", "raw.orders", outside("a.b.c")):
        admin.post(event(str(target), ["curated.orders"], [target]))
    admin.mutate("addOwners", "lake.marts", owners=[FINANCE])
    admin.mutate("addOwners", "lake.raw", owners=[{"kind": "GROUP", "name": "intake"}])
    admin.mutate("addOwners", TABLE, owners=[{"kind": "USER", "name": "analyst"}])
    return gateway


def send(client, subject=TABLE, **given):
    given |= {"change": "DROP", "message": 'Gone by "May" ✂'}
    id_ = client.mutate("sendChangeNotice", subject, "notice { id }", **given)["notice"]["id"]
    eventually(lambda: "PENDING" not in str(client.ask(NOTICE, id=id_)))
    return id_, client.ask(NOTICE, id=id_)


def test_each_owner_is_sent_a_signed_notice_of_what_its_sender_sees(gateway, receiver):
    contacts = [{"kind": "CHAT", "value": "#finance"}]
    define(gateway.admin, "setOwnerContacts", owner=FINANCE, contacts=contacts)

    id_, notice = send(gateway.analyst)

    delivered = {"owner": {"name": "finance"}, "state": "DELIVERED", "attempts": 1, "problem": None}
    assert notice == {"restrictedCount": 2, "unownedCount": 3, "deliveries": [delivered]}
    (post,) = receiver.posts
    said = Webhook(SECRET).verify(*post)["data"]
    assert (said["sender"], said["message"]) == ("analyst", 'Gone by "May" ✂')
    assert (said["subject"]["qualifiedName"], said["owner"]["contacts"]) == (TABLE, contacts)
    assert [(each["urn"], each["breaks"]) for each in said["affected"]] == [
        (urn("marts.revenue"), True)
    ]
    assert gateway.admin.ask(NOTICE, id=id_) is None
    assert changes(gateway.member, TABLE)[-1]["action"] == "NOTICE_SENT"
    for client, code in (
        (gateway.member, "FORBIDDEN"),
        (gateway.user("sam", "steward", workspace="red"), "UNSUPPORTED"),
    ):
        assert code_of(client.mutation_reply("sendChangeNotice", TABLE, change="DROP")) == code


@only_on("sqlite")
def test_a_notice_names_its_subject_only_to_the_owners_who_see_it(gateway, receiver):
    admin = gateway.admin
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "USER", "name": "analyst"}])

    def named_to(subject, **given):
        receiver.posts.clear()
        send(admin, subject, **given)
        told = [(json.loads(body)["data"], body.decode()) for body, _ in receiver.posts]
        assert len(told) == 3
        named = [said["owner"]["name"] for said, _ in told if said["subject"]["urn"]]
        assert [said["owner"]["name"] for said, body in told if subject in body] == named
        return sorted(named)

    assert named_to(TABLE) == ["analyst", "finance"]
    assert named_to(f"{TABLE}.amount") == ["analyst"]
    assert named_to(f"{TABLE}.amount", discloseNames=True) == ["analyst", "finance", "intake"]


def test_a_delivery_is_tried_again_under_one_id_and_then_given_up(gateway, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "PAUSES_SECONDS", (0, 0))
    receiver.statuses += [500, 302, 204, 503, 503, 503]

    outcomes = [send(gateway.analyst, each)[1]["deliveries"][0] for each in (TABLE, f"{TABLE}.id")]

    assert [(each["state"], each["attempts"], each["problem"]) for each in outcomes] == [
        ("DELIVERED", 3, None),
        ("FAILED", 3, "The webhook answered 503."),
    ]
    assert len({headers["webhook-id"] for _, headers in receiver.posts}) == 2


def test_a_delivery_outlasts_the_server_that_began_it(
    new_store, lake, tmp_path, receiver, monkeypatch
):
    monkeypatch.setattr(outbox, "PAUSES_SECONDS", (2,))
    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", 3600)
    receiver.statuses.append(503)
    sections = {
        "store": {"url": new_store()},
        "engines": {"lake": settings(lake)},
        "webhooks": {"chat": {"url": f"http://127.0.0.1:{receiver.server_port}", "secret": SECRET}},
    }
    with Gateway(tmp_path, sections) as first:
        first.admin.post(event("j", ["curated.orders"], ["marts.revenue"]))
        first.admin.mutate("addOwners", "lake.marts", owners=[FINANCE])
        sent = first.admin.mutate("sendChangeNotice", TABLE, "notice { id }", change="DROP")
        eventually(lambda: first.admin.ask(NOTICE, **sent["notice"])["deliveries"][0]["attempts"])
    assert len(receiver.posts) == 1

    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", 0.5)
    with Gateway(tmp_path, sections) as second:
        eventually(lambda: "DELIVERED" in str(second.admin.ask(NOTICE, **sent["notice"])))
    assert len({headers["webhook-id"] for _, headers in receiver.posts}) == 1


def test_a_webhook_that_hangs_holds_up_no_other(start, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "AT_ONCE", 1)
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = {"silent": silent.getsockname()[1], "chat": receiver.server_port}
        hooks = {n: {"url": f"http://127.0.0.1:{p}/", "secret": SECRET} for n, p in ports.items()}
        admin = start(webhooks=hooks).admin
        admin.post(event("j", ["curated.orders"], ["marts.revenue"]))
        admin.mutate("addOwners", "lake.marts", owners=[FINANCE])

        admin.mutate("sendChangeNotice", TABLE, change="DROP")

        assert eventually(lambda: len(receiver.posts)) == 1


@pytest.mark.parametrize(
    ("given", "advice"), [({"secret": "hunter2"}, "Base64"), ({"url": "http://a.example"}, "https")]
)
def test_a_webhook_that_would_not_be_safe_is_refused(tmp_path, given, advice):
    hook = {"url": "https://a.example", "secret": SECRET} | given
    with pytest.raises(BadInput, match=advice) as refused:
        config_from({"webhooks": {"chat": hook}}, tmp_path)

    assert hook["secret"] not in str(refused.value)
