"""Tokens of a real OpenID provider, with the claims that companies' providers send."""

import pytest

from tests.services.issuer import AUDIENCE
from tests.services.oidc_provider import OidcProvider

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("oidc")]

VIEWER = "{ viewer { username roles } }"
CLAIMS = {
    "kim": {"groups": ["/data-stewards", "/analytics"]},
    "noor": {"groups": ["/emea/data-stewards"], "realm_access": {"roles": ["Lakegraph.Admin"]}},
    "ola": {"https://example.com/app": {"shop.eu": {"roles": ["Lakegraph.Admin"]}}},
    "pat": {"_claim_names": {"groups": "src1"}},
}
ROLES = {"steward": ["data-stewards"], "platform_admin": ["Lakegraph.Admin"]}


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    server = OidcProvider(tmp_path_factory.mktemp("oidc"), CLAIMS)
    yield server
    server.stop()


@pytest.fixture
def sign_in(launch, provider):
    def sign_in(user, **auth):
        auth |= {"issuer": provider.url, "audience": AUDIENCE, "user_claim": "sub", "roles": ROLES}
        return launch(auth=auth).client(provider.token(user))

    return sign_in


def test_a_top_level_group_gives_the_role_that_it_is_mapped_to(sign_in):
    assert sign_in("kim").ask(VIEWER) == {"username": "kim", "roles": ["steward"]}


def test_a_providers_role_is_mapped_and_a_subgroup_of_the_same_name_is_not(sign_in):
    assert sign_in("noor").ask(VIEWER)["roles"] == ["Lakegraph.Admin", "platform_admin"]


def test_a_claim_is_found_when_names_at_several_steps_hold_dots(sign_in):
    ola = sign_in("ola", roles_claim="https://example.com/app.shop.eu.roles")

    assert "platform_admin" in ola.ask(VIEWER)["roles"]


def test_a_token_with_too_many_groups_to_list_is_refused(sign_in):
    error = sign_in("pat").error(VIEWER)

    assert error["code"] == "UNAUTHENTICATED"
    assert "groups" in error["message"]
