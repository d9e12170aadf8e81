"""Tokens for Trino from an OAuth issuer: the gateway's own, and those exchanged for callers'."""

import hashlib
import math
import time
from typing import Any

import requests

from lakegraph.connectors.trino.settings import OAuthClient
from lakegraph.model.caller import Caller
from lakegraph.model.errors import CredentialsRefused, DependencyUnavailable
from lakegraph.runtime.oauth import Token, TokenCache

TIMEOUT_SECONDS = 10
# So that a token does not run out on its way to Trino.
MARGIN_SECONDS = 30
EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"


class Tokens:
    """Every call may block."""

    def __init__(self, client: OAuthClient) -> None:
        self._client = client
        self._cache = TokenCache()

    def own(self) -> str:
        return self._token({"grant_type": "client_credentials"}, math.inf)

    def exchanged(self, caller: Caller) -> str:
        grant = {
            "grant_type": EXCHANGE,
            "subject_token": caller.token,
            "subject_token_type": ACCESS_TOKEN,
            "requested_token_type": ACCESS_TOKEN,
        }
        return self._token(grant, caller.token_expires_at)

    def _token(self, grant: dict[str, str], at_most_until: float) -> str:
        key = hashlib.sha256(repr(grant).encode()).hexdigest()
        return self._cache.get(key, lambda: self._fetch(grant, at_most_until)).text

    def _fetch(self, grant: dict[str, Any], at_most_until: float) -> Token:
        from authlib.common.errors import AuthlibBaseError
        from authlib.integrations.requests_client import OAuth2Session

        client, asked_at = self._client, time.time()
        if client.audience:
            grant = grant | {"audience": client.audience}
        secret = client.client_secret.get_secret_value()
        try:
            with OAuth2Session(client.client_id, secret, scope=client.scope) as session:
                reply = session.fetch_token(
                    client.token_url,
                    timeout=TIMEOUT_SECONDS,
                    verify=str(client.ca_file) if client.ca_file else True,
                    **grant,
                )
            # A token that does not say when it ends is not kept.
            lifetime = float(reply.get("expires_in") or 0)
            margin = min(MARGIN_SECONDS, lifetime / 2)
            return Token(
                str(reply["access_token"]), min(asked_at + lifetime - margin, at_most_until)
            )
        except AuthlibBaseError as error:
            raise CredentialsRefused("issuer", cause=error) from None
        except (
            requests.RequestException,
            AttributeError,
            KeyError,
            TypeError,
            ValueError,
        ) as error:
            message = "The issuer gave no token for the engine."
            raise DependencyUnavailable("issuer", message, cause=error) from None
