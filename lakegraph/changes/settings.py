"""The keys of a `[webhooks.NAME]` section."""

from base64 import b64decode

from pydantic import SecretStr, field_validator

from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.settings import ConfidentialAddress, Settings

SHORTEST_KEY_BYTES = 24


class WebhookSettings(Settings):
    url: ConfidentialAddress
    secret: SecretStr
    workspaces: tuple[str, ...] = (DEFAULT_WORKSPACE,)

    @property
    def key(self) -> bytes:
        return _decode_key(self.secret)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if not url.strip().isprintable():
            raise ValueError("must not hold control characters")
        return url.strip()

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr) -> SecretStr:
        if len(_decode_key(secret)) < SHORTEST_KEY_BYTES:
            raise ValueError(
                f"must be at least {SHORTEST_KEY_BYTES} random bytes in Base64, "
                "such as `openssl rand -base64 32` prints"
            )
        return secret


def _decode_key(secret: SecretStr) -> bytes:
    try:
        return b64decode(secret.get_secret_value().strip().removeprefix("whsec_"), validate=True)
    except ValueError:
        return b""
