"""Events on their way to webhooks, Slack, Teams and mail."""

import asyncio
import json
import shutil
import socket
from urllib.parse import parse_qs, urlsplit

import pytest
from standardwebhooks import Webhook

from gateway.config import config_from
from lakegraph.changes import alerts, outbox, sending
from lakegraph.model.errors import BadInput
from lakegraph.store.tables import deliveries
from tests.catalog.test_quality_config import save
from tests.changes.test_notices import FINANCE, SECRET
from tests.governance.test_access_requests import ask
from tests.harness.alerts import CHANNELS, TEST, channel, inbox, slack_lines, teams_lines, told
from tests.harness.command import invoke, write_config
from tests.harness.discovery import define
from tests.harness.events import event
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on
from tests.services.process import eventually
from tests.services.receivers import MailServer
from tests.tables.asking import ended, rules, started

ORDERS, JOBS = "lake.curated.orders", ("JOB_FAILED", "JOB_RECOVERED")
MAIL = {"events": JOBS, "user": "analyst", "fold_seconds": 0, "to": ["data@example.com"]}


def failure(name, output="curated.orders", hour=0, kind="FAIL"):
    return event(name, [], [output], hour, kind, run=f"r{hour}")


def last_alert(gateway, name, state):
    def found():
        (last,) = (it["lastAlert"] for it in gateway.admin.ask(CHANNELS) if it["name"] == name)
        return last and last["state"] == state and last["attempts"] and last

    return eventually(found)


@pytest.fixture
def mail_server(request, tmp_path):
    server = MailServer(tmp_path, getattr(request, "param", "starttls"))
    yield server
    server.stop()


def test_a_burst_is_one_message_from_two_replicas_with_only_what_the_user_sees(start, receiver):
    def configured(fold_seconds):
        return channel(receiver, "c", *JOBS, user="analyst", groups=[], fold_seconds=fold_seconds)

    start().admin.post(failure("before the channel"))
    folding = start(webhooks=configured(3600))
    for number in range(25):
        folding.admin.post(failure(f"j{number}"), failure(f"hidden{number}", "raw.orders"))
    (feed,) = folding.installation.services.changes.alerts.feeds()
    folding.call(feed.advance)
    assert folding.admin.ask(CHANNELS)[0]["lastAlert"] is None

    replicas = [start(webhooks=configured(0)) for _ in range(2)]
    last_alert(folding, "c", "DELIVERED")
    replicas[0].admin.post(failure("j3", hour=1, kind="COMPLETE"))

    assert told(receiver, "c", "recovered") == [
        *(f"Job failed: etl.j{number} — run r0" for number in range(20)),
        "And 5 more: 5 × job failed",
        "Job recovered: etl.j3 — run r1",
    ]
    titles = [body["text"] for body in receiver.bodies("c")]
    assert titles == ["25 events: 25 × job failed", "Job recovered: etl.j3"]


def test_feeds_that_read_the_same_entries_at_once_queue_one_message(start, receiver, monkeypatch):
    monkeypatch.setattr(alerts, "POLL_SECONDS", 3600)
    gateway = start(webhooks=channel(receiver, "c", *JOBS))
    gateway.admin.post(failure("j"))
    feeds = [gateway.installation.services.changes.alerts.feeds()[0] for _ in range(3)]

    async def race():
        await asyncio.gather(*(feed.advance() for feed in feeds))

    gateway.call(race)
    eventually(lambda: "PENDING" not in str(gateway.admin.ask(CHANNELS)))
    gateway.admin.post(failure("last"))
    gateway.call(feeds[0].advance)

    assert len(told(receiver, "c", "last")) == 2


@only_on("sqlite")
def test_filters_go_by_the_entity_what_contains_it_and_what_a_job_writes(start, receiver, lake):
    events = (*JOBS, "REMOVED", "COLUMNS_CHANGED", "ACCESS_REQUESTED")
    filters = {
        "domain": {"domains": ["sales"]},
        "tag": {"tags": ["Critical", "other"]},
        "owner": {"owners": ["finance"], "groups": ["staff", "finance"]},
        "both": {"catalogs": ["lake"], "owners": ["GROUP:finance"], "tags": ["critical"]},
        "catalog": {"catalogs": ["lake"]},
    }
    hooks = [channel(receiver, name, *events, **given) for name, given in filters.items()]
    gateway = start(webhooks={name: it for each in hooks for name, it in each.items()})
    admin = gateway.admin
    admin.sync()
    define(admin, "saveDomain", name="Sales")
    admin.mutate("setDomain", "lake.curated", domain="Sales")
    admin.mutate("addOwners", "lake.marts", owners=[FINANCE])
    admin.mutate("addOwners", ORDERS, owners=[FINANCE])
    for table in ("lake.raw.orders", ORDERS):
        admin.mutate("addTags", table, tags=["critical"])

    admin.post(failure("intake", "raw.orders"), failure("nowhere", {"namespace": "k", "name": "t"}))
    ask(gateway.analyst, "lake.marts")
    shutil.rmtree(lake / "marts/revenue")
    admin.sync()
    create_table(lake, "curated/customers", id="long")
    admin.sync()
    admin.post(failure("last"))

    assert {n: [it.split(":")[0] for it in told(receiver, n, "last")[:-1]] for n in filters} == {
        "domain": ["Columns changed"],
        "tag": ["Job failed"],
        "owner": ["Access requested", "Table dropped"],
        "both": [],
        "catalog": ["Job failed", "Table dropped", "Columns changed"],
    }


@only_on("sqlite")
def test_names_stay_text_in_every_format(start, receiver, mail_server):
    name = "<!channel> @here *a* [b](https://c.example) <at>d</at> {{DATE(e)}}\r\nBcc: f@g.example"
    name += " =?utf-8?q?=0D=0ABcc:_h?= \N{RIGHT-TO-LEFT OVERRIDE}表"
    hooks = channel(receiver, "slack", *JOBS) | channel(receiver, "teams", *JOBS, format="teams")
    hooks |= channel(receiver, "json", *JOBS, format="json", secret=SECRET)
    server = {"public_url": "https://lakegraph.example.com/"}
    gateway = start(webhooks=hooks, email={"mail": MAIL}, smtp=mail_server.settings, server=server)

    gateway.admin.post(failure(name))

    eventually(lambda: len(receiver.posts) == 3 and mail_server.mails)
    (slack,), (teams,), (signed,) = map(receiver.bodies, hooks)
    (change,) = signed["data"]["changes"]
    line = change["summary"]
    assert "<!channel> @here *a*" in line and "}} Bcc" in line and line.isprintable()
    assert Webhook(SECRET).verify(*next(it for it in receiver.posts if json.loads(it[0]) == signed))
    assert (change["action"], change["entity"]["kind"]) == ("JOB_FAILED", "DATA_JOB")

    assert slack_lines(slack) == [line]
    assert not any(markup in slack["text"] for markup in ("<", "@here")) and not slack["mrkdwn"]
    link = urlsplit(slack["blocks"][0]["elements"][0]["elements"][1]["url"])
    assert (link.path, parse_qs(link.query)) == ("/entity", {"urn": [change["urn"]]})

    (shown,) = teams_lines(teams)
    assert shown.replace("\N{WORD JOINER}", "") == line
    assert "<at>" not in shown and "{{" not in shown

    ((recipients, mail),) = mail_server.mails
    assert (recipients, mail["Bcc"], mail.defects) == (["data@example.com"], None, [])
    assert mail["Subject"].replace("\N{WORD JOINER}", "") == f"[Lakegraph] {line.split(' — ')[0]}"
    assert mail.get_content().splitlines() == [line, link.geturl()]


@only_on("sqlite")
def test_long_names_fit_the_size_that_teams_takes(start, receiver):
    hook, server = (
        channel(receiver, "c", *JOBS, format="teams"),
        {"public_url": "https://a.example"},
    )
    gateway = start(webhooks=hook, server=server)

    gateway.admin.post(*(failure(f"{number} {'表' * 100}") for number in range(30)))

    ((body, _),) = eventually(lambda: receiver.posts)
    *lines, last = teams_lines(json.loads(body))
    assert len(body) < 28_000 and 0 < len(lines) < 20
    assert last.startswith(f"And {30 - len(lines)} more")


def test_a_recovery_waits_behind_its_failure_and_a_rejected_message_holds_up_nothing(
    start, receiver, monkeypatch
):
    monkeypatch.setattr(outbox, "PAUSES_SECONDS", (3600,))
    gateway = start(webhooks=channel(receiver, "c", *JOBS))
    receiver.statuses += [400, 503]
    gateway.admin.post(failure("rejected"))
    assert last_alert(gateway, "c", "FAILED")["problem"] == "The webhook answered 400."
    gateway.admin.post(failure("j"))
    last_alert(gateway, "c", "PENDING")
    gateway.admin.post(failure("j", hour=1, kind="COMPLETE"))
    changed = gateway.installation.services.changes
    gateway.call(changed.alerts.feeds()[0].advance)

    def make_due(tx):
        tx.update_where(deliveries, deliveries.c.due_at.is_not(None), {"due_at": tx.now})

    gateway.call(gateway.installation.store.write, make_due)
    gateway.call(changed.notices.outbox.wake)

    labels = [line.split(":")[0] for line in told(receiver, "c", "recovered")]
    assert labels == [*["Job failed"] * 3, "Job recovered"]
    ids = [headers["webhook-id"] for _, headers in receiver.posts]
    assert (ids[1], len(set(ids))) == (ids[2], 3)


@only_on("sqlite")
def test_dead_channels_delay_no_other(start, receiver, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        hooks = channel(receiver, "a", *JOBS, url=f"http://127.0.0.1:{port}/")
        smtp = {"host": "127.0.0.1", "port": port, "sender": "a@example.com"}
        hooks |= channel(receiver, "c", *JOBS)
        gateway = start(webhooks=hooks, email={"b": MAIL}, smtp=smtp)

        for name in ("first", "second"):
            gateway.admin.post(failure(name))
            assert name in told(receiver, "c", name)[-1]


@only_on("sqlite")
def test_an_event_waits_while_its_engine_is_down_and_the_outage_does_not(
    start, receiver, lake, monkeypatch
):
    monkeypatch.setattr(alerts, "RETRY_SECONDS", 0.1)
    hook = channel(receiver, "c", *JOBS, "SYNC_STALE", roles=["platform_admin"])
    gateway = start(webhooks=hook)
    gateway.admin.sync()
    away = lake.rename(lake.with_name("away"))
    gateway.admin.post(failure("j"))
    gateway.admin.sync()
    gateway.call(gateway.installation.services.changes.staleness.log_changes)
    assert told(receiver, "c", "stale") == ["Sync is stale: lake — Its last sync failed."]

    away.rename(lake)

    assert len(told(receiver, "c", "Job failed")) == 2


@only_on("sqlite")
@pytest.mark.parametrize("mail_server", ["implicit"], indirect=True)
def test_mail_is_sent_again_under_one_id(start, mail_server, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "PAUSES_SECONDS", (0,))
    mail_server.replies.append("451 Try later")
    to = ["data@example.com", "nobody@example.com"]
    gateway = start(email={"mail": MAIL | {"to": to}}, smtp=mail_server.settings)

    gateway.admin.post(failure("j"))

    assert last_alert(gateway, "mail", "DELIVERED") == {
        "state": "DELIVERED",
        "attempts": 2,
        "problem": "The mail server refused 1 of the recipients.",
    }
    assert len({mail["Message-ID"] for _, mail in mail_server.mails}) == 1


@only_on("sqlite")
def test_a_channel_with_events_gets_notices_only_if_it_asks(start, receiver):
    hooks = channel(receiver, "events", *JOBS) | channel(receiver, "both", *JOBS, notices=True)
    admin = start(webhooks=hooks).admin
    admin.post(event("j", ["curated.orders"], ["marts.revenue"]))
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "USER", "name": "analyst"}])

    fields = "notice { deliveries { webhook } }"
    sent = admin.mutate("sendChangeNotice", ORDERS, fields, change="DROP", message="In May.")

    assert sent["notice"]["deliveries"] == [{"webhook": "both"}]
    assert told(receiver, "both", "planned") == [
        f"Change planned: {ORDERS} — drop, by ada; for analyst; In May.",
        "Breaks: lake.marts.revenue",
    ]


@only_on("sqlite")
def test_a_test_message_tells_an_admin_what_is_wrong(start, receiver, mail_server):
    hooks = channel(receiver, "good", *JOBS) | channel(receiver, "blue", *JOBS, workspaces=["blue"])
    hooks |= channel(receiver, "blind", *JOBS, groups=[], domains=["none"])
    smtp = mail_server.settings | {"password": "wrong"}
    gateway = start(webhooks=hooks, email={"mail": MAIL}, smtp=smtp)
    admin = gateway.admin

    assert admin.ask(TEST, name="good") == {"delivered": True, "problems": []}
    assert told(receiver, "good", "Test") == ["Test message: good — sent from Lakegraph by ada"]
    assert admin.ask(TEST, name="blind")["problems"] == [
        "alerts sees no table. Check `user` and `groups`.",
        "No domain is called 'none'.",
    ]
    assert admin.ask(TEST, name="mail") == {
        "delivered": False,
        "problems": ["The mail server answered 535."],
    }
    assert admin.error(TEST, name="blue")["code"] == "NOT_FOUND"
    assert [each["format"] for each in admin.ask(CHANNELS)] == ["SLACK", "SLACK", "EMAIL"]
    steward = gateway.user("sue", "steward")
    assert {steward.error(each, name="good")["code"] for each in (TEST, CHANNELS)} == {"FORBIDDEN"}


def test_the_command_fails_for_a_mail_server_that_is_not_trusted(tmp_path, mail_server):
    def tried(smtp):
        file = write_config(tmp_path, email={"mail": {"to": ["data@example.com"]}}, smtp=smtp)
        return invoke("channel", "test", "mail", "--config", file)

    status, printed = tried({k: v for k, v in mail_server.settings.items() if k != "ca_file"})
    assert (status, "TLS" in printed, mail_server.mails) == (1, True, [])
    assert not tried(mail_server.settings)[0]
    assert mail_server.mails[0][1]["Subject"] == "[Lakegraph] Test message: mail"


HOOK = {"url": "https://a.example", "format": "slack", "events": JOBS, "user": "alerts"}
SMTP = {"host": "mail.example", "sender": "a@example.com"}


@pytest.mark.parametrize(
    ("sections", "advice"),
    [
        ({"webhooks": {"c": HOOK | {"user": None}}}, "needs the `user`"),
        ({"webhooks": {"c": HOOK | {"events": ["FAILED"]}}}, "JOB_FAILED"),
        ({"webhooks": {"c": HOOK | {"events": []}}}, "only to `events`"),
        ({"webhooks": {"c": HOOK | {"events": ["SYNC_STALE"]}}}, "platform_admin"),
        ({"webhooks": {"c": HOOK | {"format": "json"}}}, "`secret` is required"),
        ({"email": {"c": MAIL}}, "smtp"),
        ({"email": {"c": MAIL}, "webhooks": {"c": HOOK}, "smtp": SMTP}, "Rename one"),
        ({"email": {"c": {"to": ["a@b\nBcc: c@d"]}}, "smtp": SMTP}, "plain address"),
        ({"smtp": SMTP | {"tls": "off"}}, "loopback"),
    ],
)
def test_a_channel_that_would_be_unsafe_or_silent_is_refused(tmp_path, sections, advice):
    with pytest.raises(BadInput, match=advice):
        config_from(sections, tmp_path)


def test_on_trino_a_channel_is_sent_no_masked_outcome_and_no_hidden_drop(
    on_trino, trino, table_rule, receiver
):
    table = on_trino.create("t", "SELECT 1 AS id, 'ann' AS name, '0' AS ssn, 2 AS extra")
    columns = [{"name": "name", "mask": "'x'"}, {"name": "ssn", "allow": False}]
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT"], "columns": columns}
    table_rule(rule, "SHOW SCHEMAS FROM delta")
    events = ("QUALITY_FAILED", "COLUMNS_CHANGED")
    hooks = channel(receiver, "some", *events, user="some", groups=[])
    hooks |= channel(receiver, "all", *events, user="everything", groups=[])
    admin = on_trino.start({"identity": "impersonate"}, webhooks=hooks)
    admin.sync()
    on_trino.user("some").mutate("follow", table)
    guess = {"acceptedValues": {"column": "name", "values": ["bob"]}}
    save(admin, table, rules(guess=guess, large={"range": {"column": "id", "min": "5"}}))
    ended(admin, started(admin, table))
    for feed in on_trino.gateway.installation.services.changes.alerts.feeds():
        on_trino.gateway.call(feed.advance)
    assert len(inbox(on_trino.user("some"), actions=events)) == 1

    trino.run(f"DROP TABLE delta.{on_trino.schema}.t")
    on_trino.create("t", "SELECT 1 AS id, 'ann' AS name")
    admin.sync()

    def details(lines):
        return [line.partition(" — ")[2] for line in lines]

    assert details(told(receiver, "all", "dropped")) == ["guess, large", "dropped ssn, extra"]
    assert details(told(receiver, "some", "dropped")) == ["large", "dropped extra"]
    assert details(inbox(on_trino.user("some"), actions=events)) == ["large", "dropped extra"]
