"""An OIDC issuer's signing keys, found by discovery and fetched again when they rotate."""

import asyncio
import math
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import httpx
from joserfc import jwk
from joserfc.errors import JoseError
from joserfc.jwk import Key

from gateway.auth.settings import AuthSettings
from gateway.auth.tokens import TokenRules
from lakegraph.model.errors import DependencyUnavailable, LakegraphError, for_operator, outcome_of
from lakegraph.model.health import Finding, Health, ProbeResult
from lakegraph.model.settings import is_confidential
from lakegraph.runtime.concurrency import CircuitBreaker
from lakegraph.runtime.telemetry import upstream_call

# While the issuer is down, requests fail at once rather than queue to try it in turn.
RETRY_AFTER_SECONDS = 1


class OidcIssuer:
    def __init__(self, settings: AuthSettings) -> None:
        assert settings.issuer and settings.audience
        self.rules = TokenRules(
            settings.issuer,
            settings.audience,
            settings.algorithms,
            settings.user_claim,
            settings.roles_claim,
            settings.groups_claim,
            settings.workspace_claim,
        )
        self._settings = settings
        self._turn = asyncio.Lock()
        self._keys: list[Key] = []
        self._breaker = CircuitBreaker(0, RETRY_AFTER_SECONDS)
        self._fetched_at = self._missed_at = -math.inf

    async def keys(self, key_id: str | None) -> Sequence[Key]:
        if not self._is_expired() and (keys := self._matching(key_id)):
            return keys
        async with self._turn:
            if self._is_expired():
                # An old set is never used: a key may have been withdrawn since.
                await self._refresh()
            elif (
                not self._matching(key_id)
                and _since(self._missed_at) >= self._settings.keys_refetch_seconds
            ):
                # Spaced out, so that made-up key ids cannot flood the issuer.
                await self._refresh()
                self._missed_at = time.monotonic()
        return self._matching(key_id)

    async def probe(self) -> ProbeResult:
        await self._fetch()
        return ProbeResult()

    async def diagnose(self) -> Finding:
        keys = await outcome_of(self._fetch())
        if isinstance(keys, LakegraphError):
            remedy = (
                "Set auth.issuer to exactly the tokens' `iss`, and auth.ca_file for a private CA."
            )
            return Finding(Health.FAILED, for_operator(keys), remedy)
        return Finding(Health.OK, f"{self.rules.issuer} publishes {len(keys)} signing key(s)")

    def _is_expired(self) -> bool:
        return _since(self._fetched_at) >= self._settings.keys_ttl_seconds

    def _matching(self, key_id: str | None) -> list[Key]:
        return [key for key in self._keys if key_id in (None, key.kid)]

    async def _refresh(self) -> None:
        with self._breaker.guarding():
            self._keys = await self._fetch()
        self._fetched_at = time.monotonic()

    async def _fetch(self) -> list[Key]:
        with upstream_call("issuer"):
            return await self._published_keys()

    async def _published_keys(self) -> list[Key]:
        issuer = self.rules.issuer
        try:
            trust = await asyncio.to_thread(
                ssl.create_default_context, cafile=self._settings.ca_file
            )
            client = httpx.AsyncClient(verify=trust, timeout=None)
            async with asyncio.timeout(self._settings.timeout_seconds), client:
                found = await _get(client, f"{issuer.rstrip('/')}/.well-known/openid-configuration")
                if found["issuer"] != issuer:
                    raise ValueError(f"it calls itself {found['issuer']}")
                if not is_confidential(str(found["jwks_uri"])):
                    raise ValueError("its jwks_uri is not https")
                return _signing_keys((await _get(client, found["jwks_uri"]))["keys"])
        except (
            httpx.HTTPError,
            httpx.InvalidURL,
            OSError,
            ValueError,
            KeyError,
            TypeError,
        ) as error:
            message = "The issuer's keys could not be fetched, so the token cannot be checked."
            raise DependencyUnavailable("issuer", message, cause=repr(error)) from error


async def _get(client: httpx.AsyncClient, url: str) -> Any:
    return (await client.get(url)).raise_for_status().json()


def _signing_keys(published: Sequence[Any]) -> list[Key]:
    keys = []
    for data in published:
        # A key of an unknown type is skipped, so that the others still load.
        with suppress(JoseError, ValueError, KeyError, TypeError):
            if data["kty"] != "oct" and data.get("use", "sig") == "sig":
                keys.append(jwk.import_key(data))
    if not keys:
        raise ValueError("it publishes no signing key")
    return keys


def _since(moment: float) -> float:
    return time.monotonic() - moment
