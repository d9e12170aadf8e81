"""Turns a bearer token into a caller, and signs tokens with the local key when no issuer is set."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from cachetools import LRUCache
from joserfc import jws, jwt
from joserfc.errors import JoseError
from joserfc.jwk import Key, OctKey

from gateway.auth.settings import RoleMapping
from lakegraph.model.caller import DEFAULT_WORKSPACE, KEY_PREFIX, Caller, is_name
from lakegraph.model.errors import BadConfig, BadInput, Unauthenticated
from lakegraph.model.health import Finding, Health
from lakegraph.model.text import is_storable
from lakegraph.runtime.key_files import KEY_BYTES, read_key_file

if TYPE_CHECKING:
    from lakegraph.workspaces.keys import KeyService

# An issuer whose clock runs ahead must not lock out new tokens. Expiry gets no such grace.
CLOCK_SKEW_SECONDS = 60
KEPT_TOKENS = 4_096
DEFAULT_HOURS = 12.0


@dataclass(frozen=True)
class TokenRules:
    issuer: str
    audience: str
    algorithms: Sequence[str]
    user_claim: str
    roles_claim: str
    groups_claim: str
    workspace_claim: str | None


class Authority(Protocol):
    """The signer of tokens: an OIDC issuer, or the local key."""

    rules: TokenRules

    async def keys(self, key_id: str | None) -> Sequence[Key]: ...

    async def diagnose(self) -> Finding: ...


class _Verified(NamedTuple):
    caller: Caller
    audiences: list[Any]
    key_id: str | None
    key: Key


class Authenticator:
    """Turns tokens and API keys into callers.

    A signature is verified once, but each request checks the expiry and that the key is still
    published.
    """

    def __init__(
        self,
        authority: Authority,
        keys: "KeyService",
        roles: RoleMapping,
        on_verified: Callable[[Caller], None],
    ) -> None:
        self._authority = authority
        self._on_verified = on_verified
        self._keys = keys
        self._roles = roles
        self._verified: LRUCache[str, _Verified] = LRUCache(KEPT_TOKENS)

    async def caller(self, authorization: str | None, audiences: Sequence[str] = ()) -> Caller:
        """A token must be for one of `audiences` or, with none given, for the API's."""
        scheme, _, token = (authorization or "").strip().partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            raise Unauthenticated("Send a token, in the header `Authorization: Bearer TOKEN`.")
        if token.startswith(KEY_PREFIX):
            return await self._keys.caller(token, self._authority.rules.issuer)
        audiences = audiences or [self._authority.rules.audience]
        known = self._verified.get(token)
        if known and time.time() < known.caller.token_expires_at:
            published = await self._authority.keys(known.key_id)
            if any(key is known.key for key in published):
                _check_audience(known.audiences, audiences)
                return known.caller
        verified = await self._verify(token, audiences)
        self._verified[token] = verified
        self._on_verified(verified.caller)
        return verified.caller

    async def _verify(self, token: str, audiences: Sequence[str]) -> _Verified:
        rules = self._authority.rules
        claims, key_id, key = await _verified_claims(self._authority, token)
        _check_validity(claims, rules.issuer, audiences)
        roles, groups = _names(claims, rules.roles_claim), _groups(claims, rules.groups_claim)
        held = {*roles, *groups}
        mapped = (role for role, names in self._roles.items() if not held.isdisjoint(names))
        caller = Caller(
            _name(claims, rules.user_claim),
            _name(claims, rules.workspace_claim) if rules.workspace_claim else DEFAULT_WORKSPACE,
            rules.issuer,
            tuple(sorted({*roles, *mapped})),
            groups,
            token,
            claims["exp"],
        )
        return _Verified(caller, _listed(claims["aud"]), key_id, key)


async def _verified_claims(
    authority: Authority, token: str
) -> tuple[Mapping[str, Any], str | None, Key]:
    """Verify a token. Returns its claims, its key id and that key."""
    algorithms = authority.rules.algorithms
    # Issuers add headers of their own, such as `nonce`.
    registry = jws.JWSRegistry(algorithms=list(algorithms), strict_check_header=False)
    registry.max_header_length = 16 * 1024
    try:
        signed = jws.extract_compact(token.encode("ascii"), registry=registry)
        header, claims = dict(signed.protected), json.loads(signed.payload)
        if not isinstance(claims, dict) or not isinstance(header.get("kid", ""), str):
            raise ValueError("not a JWT")
    except (JoseError, ValueError, TypeError, KeyError, RecursionError):
        raise Unauthenticated("The token is not a JWT.") from None
    if header.get("alg") not in algorithms:
        raise Unauthenticated(f"The token's algorithm is not one of {', '.join(algorithms)}.")
    keys = await authority.keys(header.get("kid"))
    if not keys:
        raise Unauthenticated("The token's key is not one that the issuer publishes.")
    for key in keys:
        with suppress(JoseError, ValueError, TypeError):
            if jws.validate_compact(signed, key, registry=registry):
                return claims, header.get("kid"), key
    raise Unauthenticated("The token's signature is wrong.")


def _check_audience(given: Sequence[Any], accepted: Sequence[str]) -> None:
    if not any(audience in given for audience in accepted):
        raise Unauthenticated(f"The token's audience does not include {' or '.join(accepted)}.")


def _check_validity(claims: Mapping[str, Any], issuer: str, audiences: Sequence[str]) -> None:
    expires, starts = claims.get("exp"), claims.get("nbf", 0)
    if claims.get("iss") != issuer:
        raise Unauthenticated(f"The token's issuer is not {issuer}.")
    _check_audience(_listed(claims.get("aud")), audiences)
    if not isinstance(expires, int | float) or not isinstance(starts, int | float):
        raise Unauthenticated("The token needs an expiry, and its times must be numbers.")
    if not time.time() < expires:
        raise Unauthenticated("The token has expired.")
    if starts > time.time() + CLOCK_SKEW_SECONDS:
        raise Unauthenticated("The token is not valid yet.")
    if claims.get("typ") in ("ID", "Refresh", "Offline", "Logout"):
        raise Unauthenticated("The token is not an access token.")


def _claim(claims: Any, path: str) -> Any:
    """Read a claim by a dotted path. Any name on the way may hold dots, as a URL does."""
    if not isinstance(claims, dict):
        return None
    if path in claims:
        return claims[path]
    outer = (name for name in sorted(claims, reverse=True) if path.startswith(f"{name}."))
    found = (_claim(claims[name], path[len(name) + 1 :]) for name in outer)
    return next((value for value in found if value is not None), None)


def _name(claims: Mapping[str, Any], path: str) -> str:
    if not is_name(value := _claim(claims, path)):
        raise Unauthenticated(f"The token's `{path}` claim is missing, or is not a plain name.")
    return str(value)


def _names(claims: Mapping[str, Any], path: str) -> tuple[str, ...]:
    if _claim(claims, path) is None and _is_held_elsewhere(claims, path):
        raise Unauthenticated(
            f"The issuer left the `{path}` claim out of the token, as Entra does with a long list. "
            "Have it send only those that are assigned to this application."
        )
    values = _listed(_claim(claims, path))
    if not all(isinstance(value, str) and is_storable(value) for value in values):
        raise Unauthenticated(f"The token's `{path}` claim is not a list of names.")
    return tuple(sorted(set(values)))


def _is_held_elsewhere(claims: Mapping[str, Any], path: str) -> bool:
    """Whether the token only points to a claim. Reading that as empty would drop its rights."""
    is_distributed = _claim(claims.get("_claim_names"), path) is not None
    return is_distributed or (path == "groups" and claims.get("hasgroups") in (True, "true"))


def _groups(claims: Mapping[str, Any], path: str) -> tuple[str, ...]:
    """Read the groups. Keycloak sends paths, and a top-level group also counts by its name."""
    sent = _names(claims, path)
    top_level = (group[1:] for group in sent if group.rfind("/") == 0 and group[1:])
    return tuple(sorted({*sent, *top_level}))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class LocalKey:
    rules = TokenRules("lakegraph", "lakegraph", ["HS256"], "sub", "roles", "groups", "workspace")

    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            secret = read_key_file(file).strip()
        except OSError as error:
            raise BadConfig(f"auth.key_file: cannot use {file}: {error.strerror}.") from None
        if len(secret) < KEY_BYTES:
            raise BadConfig(
                f"auth.key_file: {file} is too short to be safe. Delete it for a new one."
            )
        self._key = OctKey.import_key(secret)

    async def keys(self, key_id: str | None) -> Sequence[Key]:
        return [self._key]

    async def diagnose(self) -> Finding:
        return Finding(Health.OK, f"Tokens are signed by the local key in {self._file}")

    def sign(
        self,
        user: str,
        roles: Iterable[str] = (),
        groups: Iterable[str] = (),
        workspace: str = DEFAULT_WORKSPACE,
        hours: float = DEFAULT_HOURS,
    ) -> str:
        for name in (user, workspace):
            if not is_name(name):
                raise BadInput(f"{name!r} is not a plain name.")
        claims = {
            "iss": self.rules.issuer,
            "aud": self.rules.audience,
            "exp": int(time.time() + hours * 3600),
            "sub": user,
            "roles": list(roles),
            "groups": list(groups),
            "workspace": workspace,
        }
        return jwt.encode({"alg": "HS256"}, claims, self._key)
