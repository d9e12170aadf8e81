"""The gateway's own signing key, for when no issuer is configured."""

import os
import secrets
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from joserfc import jwt
from joserfc.jwk import Key, OctKey

from gateway.auth.tokens import TokenRules, is_name
from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.errors import BadConfig, BadInput
from lakegraph.model.findings import Finding, Health

KEY_BYTES = 32
DEFAULT_HOURS = 12.0


class LocalKey:
    rules = TokenRules("lakegraph", "lakegraph", ["HS256"], "sub", "roles", "groups", "workspace")

    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            if not file.exists():
                _create(file)
            secret = file.read_bytes().strip()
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


def _create(file: Path) -> None:
    """Readable by its owner alone, and whole or absent when two processes start at once."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
        print(secrets.token_hex(KEY_BYTES), file=draft, flush=True)
        with suppress(FileExistsError):
            os.link(draft.name, file)
