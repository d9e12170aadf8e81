"""Owners are checked against who has called, and against what an identity provider sends."""

import pytest
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import Status, check_server

from tests.harness.stores import only_on

USER = "urn:ietf:params:scim:schemas:core:2.0:User"
PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"
REPORT = "query($gap: CurationGap!) { curationReport(gap: $gap) { nodes { entity { name } } } }"


@pytest.fixture
def scim(gateway):
    def send(method, path, body=None, client=None):
        headers = (client or gateway.user("okta", "provisioner")).headers
        return gateway.http.request(method, f"/scim/v2/{path}", json=body, headers=headers)

    return send


def own(client, subject, name, kind="USER"):
    client.mutate("addOwners", subject, owners=[{"kind": kind, "name": name}])


def statuses(client, subject):
    return {o["name"]: o["status"] for o in client.get(subject, "owners { name status }")["owners"]}


def report(client, gap):
    return sorted(node["entity"]["name"] for node in client.ask(REPORT, gap=gap)["nodes"])


def test_an_owner_is_unknown_until_a_token_names_them(start):
    gateway = start()
    admin, table = gateway.admin, "lake.marts.revenue"
    own(admin, table, "mel")
    own(admin, table, "staff", "GROUP")
    assert statuses(admin, table) == {"mel": "UNKNOWN", "staff": "KNOWN"}
    assert report(admin, "UNKNOWN_OWNER") == ["revenue"]

    gateway.member.get(table)
    gateway.call(gateway.installation.services.workspaces.people.save)

    for client in (admin, start().admin):
        assert (statuses(client, table)["mel"], report(client, "UNKNOWN_OWNER")) == ("KNOWN", [])


# As Okta and Microsoft Entra document them.
@pytest.mark.parametrize(
    "operation",
    [
        {"op": "replace", "value": {"active": False}},
        {"op": "Replace", "path": "active", "value": "False"},
        {"op": "Replace", "path": "userName", "value": "0a1b2cpat@example.com"},
        None,
    ],
)
def test_what_a_departed_person_owns_is_in_the_curation_report(gateway, scim, operation):
    admin = gateway.admin
    own(admin, "lake.curated", "pat@example.com")
    made = scim(
        "POST", "Users", {"schemas": [USER], "userName": "Pat@example.com", "password": "pw"}
    )
    assert (made.status_code, "pw" in made.text) == (201, False)
    assert statuses(admin, "lake.curated") == {"pat@example.com": "KNOWN"}
    assert report(admin, "DEPARTED_OWNER") == []

    found = scim("GET", 'Users?filter=userName eq "pat@EXAMPLE.com"').json()["Resources"]
    body = operation and {"schemas": [PATCH], "Operations": [operation]}
    assert scim("PATCH" if body else "DELETE", f"Users/{found[0]['id']}", body).is_success

    assert statuses(admin, "lake.curated") == {"pat@example.com": "DEPARTED"}
    assert report(admin, "DEPARTED_OWNER") == ["customers", "orders"]


def test_the_feed_needs_its_role_and_refuses_bad_input(gateway, scim):
    pat = {"schemas": [USER], "userName": "pat"}
    assert scim("POST", "Users", pat, gateway.user("sam", "steward", "ingester")).status_code == 403
    assert [scim("POST", "Users", pat).status_code for _ in "12"] == [201, 409]
    for body in ([], {}, pat | {"userName": "a\0b"}, pat | {"userName": 1}, None):
        assert scim("POST", "Users", body).status_code == 400
    assert scim("GET", "Users?filter=userName zz").status_code == 400
    assert scim("GET", "Users/%00").status_code == 404
    assert scim("GET", f"Users?startIndex={10**30}").json()["totalResults"] == 1
    elsewhere = gateway.user("okta", "provisioner", workspace="other")
    assert scim("GET", "Users", client=elsewhere).json()["totalResults"] == 0


@only_on("sqlite")
def test_the_feed_passes_the_conformance_checks(gateway):
    http = gateway.http
    http.headers.update(gateway.user("okta", "provisioner").headers)
    http.base_url = "http://testserver/scim/v2"

    results = check_server(SyncSCIMClient(http))

    faults = {(r.title, r.reason) for r in results if r.status in (Status.ERROR, Status.CRITICAL)}
    assert (faults, len(results) > 50) == (set(), True)
