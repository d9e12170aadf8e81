import shutil

import pytest

from lakegraph.model.errors import Forbidden
from lakegraph.search import indexer
from tests.harness.discovery import SEARCH, define, hits, reasons, search
from tests.harness.events import dataset, event, outside
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table

ORDERS = ["curated.orders", "raw.orders"]
CUSTOMERS = "lake.curated.customers"
# What is typed, and the one table that it finds.
SPELLINGS = {
    "OrderItems": ["order items", "order_item", "orderItems", "orderitems", "ITEMS", "order ite"],
    "supplier": ["supplers", "suplier"],
    "café_münchen": ["cafe", "CAFÉ", "munchen", "cafe\u0301 München", "\uff43afe"],
    "companies": ["company", "compan", "compnies", "comapny", "companiess", "the companies"],
    "status_boxes": ["box", "statuses boxes"],
    "HTTPLog2024": ["http log", "2024", "logs", "httplog2024"],
    "hubspot_s3": ["HubSpot", "s3"],
    "EC2Instances": ["instances", "ec2_instances"],
    "quota2023q1": ["2023", "q1"],
    "shipmentevents": ["shipment events", "shipment_event"],
    "invoice_parts": ["invoiceparts", "invoicepart"],
    "news": ["news"],
    "new_ca": ["new ca"],
    "バス": ["バス"],
    "パス": ["パス"],
    "ग्राहक": ["ग्राहक"],
    "订单明细": ["订单", "明细"],
    "Straße_Łódź": ["strasse", "lodz"],
}
OPERATORS = [
    *('"orders', "orders*", "(orders)", "-orders", "+orders", "orders~", "orders:", "^orders"),
    *("orders OR", "NOT orders", "%orders_", "'orders';--", "orders\\", "{orders}", "orders\n\t"),
]


def test_a_name_is_found_however_its_words_are_spelt(gateway, lake):
    for name in SPELLINGS:
        create_table(lake, f"misc/{name}")
    member = gateway.member

    for name, texts in SPELLINGS.items():
        assert {text: hits(member, text) for text in texts} == {t: [f"misc.{name}"] for t in texts}
    assert hits(member, "case") == hits(member, "ses") == hits(member, "हक") == []
    assert hits(member, "customerid") == ["curated.orders"]
    assert hits(member, "cmopnaies") == hits(member, "bxo") == hits(member, "202") == []


def test_a_word_that_is_found_is_not_taken_for_a_typo(gateway, lake):
    create_table(lake, "misc/borders")

    assert hits(gateway.member, "borders") == ["misc.borders"]
    assert reasons(gateway.analyst, "borders") == {
        "curated.orders": ['Its name nearly matches "borders".']
    }


def test_operators_and_quotes_are_text(gateway):
    member = gateway.member

    assert {text: hits(member, text) for text in OPERATORS} == dict.fromkeys(OPERATORS, ORDERS)
    for nothing in ("*", '""', "%", "\\", "🙂", "name:orders", "x" * 900, "{column}", "\uffff"):
        assert search(member, nothing)["totalCount"] == 0
    assert sorted(hits(member, " ")) == sorted(n.removeprefix("lake.") for n in member.listed())
    assert member.error(SEARCH, text="x" * 1001)["limit"] == "search_characters"
    assert member.error(SEARCH, text=" ".join(map(str, range(33))))["limit"] == "search_words"
    assert member.error(SEARCH, text="x", first=1001)["limit"] == "page_size"


def test_a_column_match_is_a_hit_on_its_table_for_those_who_see_the_column(gateway):
    admin, analyst = gateway.admin, gateway.analyst
    define(admin, "saveGlossaryTerm", name="Taxpayer")
    admin.mutate("addTags", f"{CUSTOMERS}.ssn", tags=["secret"])
    admin.mutate("addTerms", f"{CUSTOMERS}.ssn", terms=["taxpayer"])
    admin.mutate("setDescription", f"{CUSTOMERS}.ssn", description="Social security")

    for text, reason in {
        "ssn": "Its column ssn",
        "secret": "A tag or term of its column ssn",
        "taxpayer": "A tag or term of its column ssn",
        "social": "The description of its column ssn",
    }.items():
        assert reasons(admin, text) == {"curated.customers": [f'{reason} matches "{text}".']}
        assert search(analyst, text) == search(analyst, "zzzzzz")
    assert hits(analyst, "customers ssn") == []
    assert reasons(analyst, "post")["curated.customers"] == [
        'Its column address."post code" matches "post".'
    ]
    assert hits(admin, "euro") == ["raw.orders"]


def test_an_edit_is_found_at_once_by_another_process_and_in_no_other_workspace(start):
    writer, reader = start(), start()
    admin, member, table = writer.admin, reader.member, "lake.raw.orders"
    assert hits(member, "arrive") == ["raw.orders"]

    admin.mutate("setDescription", table, description="Unchecked purchases")
    assert (hits(member, "purchase"), hits(member, "arrive")) == (["raw.orders"], [])
    red = reader.user("mel", workspace="red")
    assert (hits(red, "purchase"), hits(red, "arrive")) == ([], ["raw.orders"])
    admin.mutate("setDescription", table, description=None)
    assert (hits(member, "purchase"), hits(member, "arrive")) == ([], ["raw.orders"])

    define(admin, "saveGlossaryTerm", name="Booking", synonyms=["Sale"])
    admin.mutate("addTerms", table, terms=["booking"])
    assert hits(member, "bookings") == hits(member, "sales") == ["raw.orders"]
    define(admin, "saveGlossaryTerm", name="Booking", renameTo="Purchase")
    assert (hits(member, "booking"), hits(member, "purchase")) == ([], ["raw.orders"])
    define(admin, "removeGlossaryTerm", name="Purchase")
    assert hits(member, "purchase") == []


def test_the_index_follows_tables_that_come_change_and_go(gateway, lake):
    admin, member = gateway.admin, gateway.member
    admin.sync()
    admin.mutate("addTags", "lake.marts.revenue", tags=["money"])
    admin.post(event("sum_up", ["curated.orders"], ["marts.revenue"]))

    create_table(lake, "curated/customers", id="long", nickname="string")
    shutil.rmtree(lake / "marts/revenue")
    admin.sync()
    assert hits(member, "nickname") == ["curated.customers"]
    assert hits(member, "ssn") == hits(member, "money") == hits(member, "sum up") == []
    assert hits(admin, "money") == ["marts.revenue"]

    create_table(lake, "marts/revenue")
    admin.sync()
    assert hits(member, "money") == hits(admin, "money") == ["marts.revenue"]


def test_names_that_merge_are_one_hit(gateway):
    admin, path = gateway.admin, ("exports/paid_orders", "s3://other")
    admin.post(event("j", [dataset(*path, documentation={"description": "Nightly dump"})]))
    admin.post(event("k", [outside("shop.public.carts", schema={"fields": [{"name": "coupon"}]})]))
    assert len(hits(admin, "nightly")) == 1
    assert hits(admin, "coupons") == ["shop.public.carts"]

    admin.post(event("j", [dataset(*path, symlink="curated.orders")], hour=1))
    assert hits(admin, "nightly") == ["curated.orders"]
    assert hits(admin, "orders") == ORDERS


def test_reserved_schemas_and_restricted_platforms_are_not_found(start):
    gateway = start(policy={"restricted_platforms": {"kafka": ["steward"]}})
    topic = dataset("clicks", "kafka://broker:9092")
    gateway.admin.post(event("j", [topic, outside("shop.pg_catalog.pg_class")], [outside("a.b.c")]))

    for text in ("dq", "cogrion", "information schema", "pg_class", "clicks"):
        assert search(gateway.member, text)["totalCount"] == 0
    assert hits(gateway.user("sam", "steward"), "clicks") == ["clicks"]


def test_with_every_engine_down_only_a_search_of_other_platforms_answers(start, lake):
    gateway = start(policy={"visibility_ttl_seconds": 0})
    member = gateway.member
    assert hits(member, "orders") == ORDERS
    gateway.admin.post(event("j", [outside("shop.public.orders")]))

    shutil.rmtree(lake)
    assert hits(member, "orders", kinds=["DATASET"], platforms=["postgres"]) == [
        "shop.public.orders"
    ]
    assert member.error(SEARCH, text="orders")["code"] == "DEPENDENCY_UNAVAILABLE"


def test_an_engine_that_refuses_the_caller_is_not_an_empty_search(gateway, monkeypatch):
    async def refuse(*_):
        raise Forbidden("Not you.")

    monkeypatch.setattr(gateway.installation.router.engines["lake"].client, "list_catalogs", refuse)

    assert gateway.member.error(SEARCH, text="orders")["code"] == "FORBIDDEN"


def test_a_search_that_cannot_wait_for_the_index_fails_and_can_be_retried(start, monkeypatch):
    monkeypatch.setattr(indexer, "ROWS_PER_STEP", 1)
    gateway = start(limits={"index_seconds": 1e-9})
    with gateway.recording_statements():
        replies = [gateway.member.reply(SEARCH, text="orders") for _ in range(10)]

    assert only_error(replies[0])["retryable"]
    assert {
        reply["data"]["search"] and reply["data"]["search"]["totalCount"] for reply in replies
    } == {None, 2}


def test_an_index_of_another_format_is_rebuilt(start, monkeypatch):
    monkeypatch.setattr(indexer, "FORMAT", "0")
    with pytest.MonkeyPatch.context() as older:
        older.setattr(indexer, "entity_terms", lambda subject: [])
        assert hits(start().member, "orders") == []

    monkeypatch.undo()
    assert hits(start().member, "orders") == ORDERS
