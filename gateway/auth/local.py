"""The gateway's own signing key, for when no issuer is configured."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from joserfc import jwt
from joserfc.jwk import Key, OctKey

from gateway.auth.tokens import TokenRules, is_name
from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.errors import BadConfig, BadInput
from lakegraph.model.findings import Finding, Health
from lakegraph.runtime.key_files import KEY_BYTES, read_key_file

DEFAULT_HOURS = 12.0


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
