import base64
import json
import time

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from gateway.auth.tokens import LocalKey
from tests.harness.gateway import only_error
from tests.services.issuer import AUDIENCE, new_key
from tests.services.process import eventually

VIEWER = "{ viewer { username workspace roles groups } }"


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).rstrip(b"=").decode()


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def post(gateway, token, path="/graphql"):
    headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
    return gateway.http.post(path, json={"query": VIEWER}, headers=headers)


@pytest.fixture
def start_oidc(start, issuer):
    return lambda **auth: start(auth={"issuer": issuer.url, "audience": AUDIENCE, **auth})


def bad_tokens(issuer, local_key):
    """Each bad token, with what its refusal must say."""
    good = issuer.token("ann")
    header, payload, signature = good.split(".")
    public_key_as_secret = OctKey.import_key(issuer.keys[0].as_dict(private=False)["n"])
    as_admin = encoded(claims_of(good) | {"realm_access": {"roles": ["platform_admin"]}})
    return [
        (None, "Send a token"),
        ("nonsense", "not a JWT"),
        ("a.b.c", "not a JWT"),
        ("é.é.é", "not a JWT"),
        (f"{encoded([])}.{payload}.{signature}", "not a JWT"),
        (f"{header}.{encoded('text')}.{signature}", "not a JWT"),
        (f"{encoded({'alg': 'RS256', 'kid': ['x']})}.{payload}.{signature}", "not a JWT"),
        (f"{encoded({'alg': 'none'})}.{payload}.", "algorithm"),
        (
            jwt.encode({"alg": "HS256", "kid": "first"}, claims_of(good), public_key_as_secret),
            "algorithm",
        ),
        (local_key.sign("ann"), "algorithm"),
        (
            jwt.encode({"alg": "ES256", "kid": "first"}, claims_of(good), ECKey.generate_key()),
            "signature",
        ),
        (f"{header}.{as_admin}.{signature}", "signature"),
        (f"{header}.{payload}.", "signature"),
        (issuer.token("ann", key=new_key("first")), "signature"),
        (issuer.token("ann", key=new_key("unknown")), "key is not one"),
        (issuer.token("ann", iss="https://elsewhere.example"), "issuer"),
        (issuer.token("ann", iss=None), "issuer"),
        (issuer.token("ann", aud="lakegraph-other"), "audience"),
        (issuer.token("ann", aud=None), "audience"),
        (issuer.token("ann", exp=int(time.time()) - 1), "expired"),
        (issuer.token("ann", exp=None), "needs an expiry"),
        (issuer.token("ann", exp="9999999999"), "needs an expiry"),
        (issuer.token("ann", nbf=int(time.time()) + 600), "not valid yet"),
        (issuer.token("ann", typ="ID"), "not an access token"),
        (issuer.token("ann", preferred_username=None), "preferred_username"),
        (issuer.token(" root"), "preferred_username"),
        (issuer.token("ann\r\nX-Trino-User: root"), "preferred_username"),
        (issuer.token("ann", realm_access={"roles": [{"name": "x"}]}), "realm_access.roles"),
    ]


def test_each_kind_of_bad_token_is_a_401_that_says_why(start_oidc, issuer, tmp_path):
    gateway = start_oidc()

    for token, cause in bad_tokens(issuer, LocalKey(tmp_path / "lakegraph.key")):
        for path in ("/graphql", "/api/v1/lineage", "/api/v1/lineage/batch"):
            reply = post(gateway, token, path)
            error = only_error(reply.json())
            assert (reply.status_code, error["code"]) == (401, "UNAUTHENTICATED"), cause
            assert cause in error["message"]
            assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_a_good_token_names_the_caller(start_oidc, issuer):
    token = issuer.token(
        "ann", ["steward"], ["/data/eu"], aud=["account", AUDIENCE], workspace="ignored"
    )

    assert start_oidc().client(token).ask(VIEWER) == {
        "username": "ann",
        "workspace": "default",
        "roles": ["steward"],
        "groups": ["/data/eu"],
    }


def test_claims_can_be_chosen_and_a_workspace_claim_is_then_required(start_oidc, issuer):
    roles = "https://example.com/roles"
    gateway = start_oidc(
        user_claim="email", roles_claim=roles, groups_claim="org.teams", workspace_claim="org.id"
    )
    claims = {"email": "a@example.com", roles: "steward", "org": {"id": "red", "teams": ["b", "a"]}}

    assert gateway.client(issuer.token("x", **claims)).ask(VIEWER) == {
        "username": "a@example.com",
        "workspace": "red",
        "roles": ["steward"],
        "groups": ["a", "b"],
    }
    assert post(gateway, issuer.token("x", email="a@example.com")).status_code == 401


def test_the_algorithm_allow_list_is_settable(start_oidc, issuer):
    assert post(start_oidc(algorithms=["ES256"]), issuer.token("ann")).status_code == 401


def test_a_new_key_works_at_once_and_made_up_keys_do_not_flood_the_issuer(start_oidc, issuer):
    gateway = start_oidc()
    assert post(gateway, issuer.token("ann")).status_code == 200
    issuer.keys.append(new_key("second"))
    assert post(gateway, issuer.token("ann")).status_code == 200

    made_up = issuer.token("ann", key=new_key("made-up"))
    assert {post(gateway, made_up).status_code for _ in range(5)} == {401}
    assert issuer.key_fetches == 2


def test_a_withdrawn_key_stops_working(start_oidc, issuer):
    gateway, old = start_oidc(keys_ttl_seconds=0.2), issuer.token("ann")
    assert post(gateway, old).status_code == 200
    issuer.keys = [new_key("second")]
    time.sleep(0.25)

    assert post(gateway, old).status_code == 401


def test_an_issuer_that_is_down_is_an_outage_and_not_a_bad_token(start_oidc, issuer):
    issuer.is_down = True
    gateway = start_oidc()
    reply = post(gateway, issuer.token("ann"))

    assert (reply.status_code, only_error(reply.json())["dependency"]) == (503, "issuer")
    issuer.is_down = False
    eventually(lambda: post(gateway, issuer.token("ann")).status_code == 200)


def test_a_discovery_document_for_another_issuer_is_not_trusted(start_oidc, issuer):
    issuer.claims_to_be = "https://elsewhere.example"

    assert post(start_oidc(), issuer.token("ann")).status_code == 503


def test_the_local_key_is_private_and_accepts_only_its_own_live_tokens(gateway, issuer, tmp_path):
    key = LocalKey(gateway.config.auth.key_file)

    assert gateway.config.auth.key_file.stat().st_mode & 0o777 == 0o600
    assert post(gateway, key.sign("ann")).status_code == 200
    for token in (
        key.sign("ann", hours=-1),
        LocalKey(tmp_path / "other").sign("ann"),
        issuer.token("ann"),
    ):
        assert post(gateway, token).status_code == 401


def test_a_top_level_group_sent_as_a_path_goes_by_its_name_too(start_oidc, issuer):
    gateway = start_oidc()

    def sees_raw(group):
        return gateway.client(issuer.token("ann", groups=[group])).get("lake.raw") is not None

    assert [sees_raw(each) for each in ("/staff", "/guests/staff", "/staff/eu")] == [
        True,
        False,
        False,
    ]


def test_a_token_whose_groups_were_left_out_is_refused_and_not_shown_less(start_oidc, issuer):
    gateway = start_oidc(groups_claim="teams")
    pointer = {"_claim_names": {"teams": "src1"}}

    reply = post(gateway, issuer.token("ann", **pointer))
    assert (reply.status_code, "left the `teams` claim out" in reply.text) == (401, True)
    assert post(gateway, issuer.token("ann", _claim_names={"address": "src1"})).status_code == 200
