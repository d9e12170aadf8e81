"""The `exchange` identity, against a double of the issuer and a real Trino."""

import time
from base64 import urlsafe_b64decode

from tests.services.issuer import CLIENT
from tests.tables.asking import preview

ORDERS = "delta.curated.orders"


def exchanging(trino, **given):
    client = {"token_url": f"{trino.issuer.url}/token", "audience": "trino"}
    client |= {"client_id": CLIENT[0], "client_secret": CLIENT[1], **given}
    trino.issuer.exchanges.clear()
    return {"identity": "exchange", "exchange_client": client}


def test_trino_gets_a_token_of_its_own_for_the_same_user_which_is_kept(on_trino, trino, relay):
    on_trino.start(exchanging(trino) | {"url": relay.url})
    some = on_trino.user("some")

    assert some.columns("delta.curated.customers") == ["id", "name"]
    assert preview(some, ORDERS)["rows"]

    (sent,) = {each["Authorization"] for each in relay.posted if each["X-Trino-User"] == "some"}
    assert b'"aud":"trino"' in urlsafe_b64decode(sent.split(".")[1] + "==")
    assert len(trino.issuer.exchanges) == 1


def test_a_token_is_kept_no_longer_than_it_lives(on_trino, trino, monkeypatch):
    monkeypatch.setattr(trino.issuer, "exchanged_lifetime", 1)
    admin = on_trino.start(exchanging(trino))
    preview(admin, ORDERS)
    time.sleep(0.6)
    before = len(trino.issuer.exchanges)

    preview(admin, ORDERS)

    assert len(trino.issuer.exchanges) == before + 1


def test_a_refused_exchange_is_an_outage_of_the_issuer_and_never_the_service(
    on_trino, trino, relay
):
    admin = on_trino.start(exchanging(trino, audience="other") | {"url": relay.url})

    error = admin.error("{ catalogs { totalCount } }")

    assert (error["dependency"], error["retryable"], relay.posted) == ("issuer", False, [])
