"""What an editor needs in order not to overwrite a colleague's grants."""

import pytest

from tests.connections.managing import EVERYONE, do, refusal, serve_directly

pytestmark = pytest.mark.services

SALES = [{"users": ["analyst"], "tables": ["sales.*"], "hideColumns": ["card"]}]
NEWEST = """query($after: String) { auditLog(newestFirst: true, first: 2, after: $after) {
    nodes { action } pageInfo { endCursor } } }"""


def test_grants_are_replaced_only_if_they_are_as_expected(gateway, shop):
    admin = gateway.admin
    serve_directly(admin, "shop", "postgresql", shop.settings, SALES)
    given = {"catalog": "shop", "grants": EVERYONE}

    for stale in ([], EVERYONE):
        refused = refusal(admin, "setCatalogGrants", **given, expectedGrants=stale)
        assert refused["code"] == "CONFLICT"
    assert admin.table("shop.hr.salaries") is None

    do(admin, "setCatalogGrants", **given, expectedGrants=SALES)
    assert admin.table("shop.hr.salaries")

    first = admin.ask(NEWEST)
    second = admin.ask(NEWEST, after=first["pageInfo"]["endCursor"])
    oldest_first = admin.ask("{ auditLog { nodes { action } } }")["nodes"]
    assert first["nodes"] + second["nodes"] == oldest_first[::-1][:4]


def test_a_catalog_says_whether_it_takes_grants(gateway, shop):
    admin, query = gateway.admin, "{ catalogRegistrations { takesGrants } }"
    serve_directly(admin, "shop", "postgresql", shop.settings, grants=None)
    assert admin.ask(query) == [{"takesGrants": True}]

    do(admin, "updateConnection", name="shop", settings=shop.settings | {"identity": "impersonate"})

    assert admin.ask(query) == [{"takesGrants": False}]
