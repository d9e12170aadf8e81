"""The settings of channels: `[webhooks.NAME]`, `[email.NAME]`, and the mail server in `[smtp]`."""

import re
from base64 import b64decode
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from lakegraph.model.caller import DEFAULT_WORKSPACE, Caller, is_name
from lakegraph.model.changes import ROLES_NEEDED, ChangeAction, ChannelFormat
from lakegraph.model.reach import Host, Port
from lakegraph.model.settings import ConfidentialAddress, LocalPath, Settings, is_loopback

SHORTEST_KEY_BYTES = 24
_MAIL_ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~.-]+@[\w-]+(\.[\w-]+)*", re.ASCII)
# Keeps a channel's listings apart from those for its user's own token.
_ISSUER = "channel"


def _plain_name(name: str) -> str:
    if not is_name(name):
        raise ValueError("must be a name on one line, with no space at either end")
    return name


def _mail_address(address: str) -> str:
    if not _MAIL_ADDRESS.fullmatch(address):
        raise ValueError("must be one plain address, such as data@example.com")
    return address


PlainName = Annotated[str, AfterValidator(_plain_name)]
MailAddress = Annotated[str, AfterValidator(_mail_address)]


class ChannelSettings(Settings):
    """What every kind of channel has: which events it takes, and whose visibility bounds them."""

    workspaces: tuple[str, ...] = (DEFAULT_WORKSPACE,)
    events: tuple[ChangeAction, ...] = ()
    user: PlainName | None = None
    groups: tuple[PlainName, ...] = ()
    roles: tuple[PlainName, ...] = ()
    domains: tuple[PlainName, ...] = ()
    tags: tuple[PlainName, ...] = ()
    owners: tuple[PlainName, ...] = ()
    catalogs: tuple[PlainName, ...] = ()
    fold_seconds: float = Field(10, ge=0, le=86_400)
    notices: bool | None = None

    @property
    def takes_notices(self) -> bool:
        """A notice is bounded by its sender and its owner, and not by the channel's user."""
        return not self.events if self.notices is None else self.notices

    def reader(self, workspace: str) -> Caller:
        assert self.user
        return Caller(self.user, workspace, _ISSUER, self.roles, self.groups, is_impersonated=True)

    @model_validator(mode="after")
    def _check_events(self) -> Self:
        if self.events and not self.user:
            raise ValueError("a channel with `events` needs the `user` whose visibility bounds it")
        for key in ("user", "groups", "roles", "domains", "tags", "owners", "catalogs"):
            if getattr(self, key) and not self.events:
                raise ValueError(f"`{key}` applies only to `events`, and there are none")
        for action, role in ROLES_NEEDED.items():
            if action in self.events and not self.reader(DEFAULT_WORKSPACE).has(role):
                raise ValueError(f'{action} is shown only with roles = ["{role}"]')
        return self


class WebhookSettings(ChannelSettings):
    url: ConfidentialAddress
    format: Literal["json", "slack", "teams"] = "json"
    secret: SecretStr | None = None

    @property
    def key(self) -> bytes | None:
        return _decode_key(self.secret) if self.secret else None

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if not url.strip().isprintable():
            raise ValueError("must not hold control characters")
        return url.strip()

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and len(_decode_key(secret)) < SHORTEST_KEY_BYTES:
            raise ValueError(
                f"must be at least {SHORTEST_KEY_BYTES} random bytes in Base64, "
                "such as `openssl rand -base64 32` prints"
            )
        return secret

    @model_validator(mode="after")
    def _json_is_signed(self) -> Self:
        if self.format == "json" and self.secret is None:
            raise ValueError('`secret` is required with format = "json"')
        return self


class EmailSettings(ChannelSettings):
    to: tuple[MailAddress, ...] = Field(min_length=1, max_length=100)


class SmtpSettings(Settings):
    host: Host
    port: Port | None = None
    sender: MailAddress
    tls: Literal["starttls", "implicit", "off"] = "starttls"
    ca_file: LocalPath | None = None
    user: PlainName | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tls == "off" and not is_loopback(self.host):
            raise ValueError('tls = "off" is allowed only on loopback')
        if (self.user is None) != (self.password is None):
            raise ValueError("give both `user` and `password`, or neither")
        return self


class Channels(NamedTuple):
    """All the channels of an installation."""

    by_name: Mapping[str, WebhookSettings | EmailSettings]
    smtp: SmtpSettings | None
    # The explorer's address, which messages link to.
    public_url: str | None

    def of(self, workspace: str) -> dict[str, WebhookSettings | EmailSettings]:
        return {name: it for name, it in self.by_name.items() if workspace in it.workspaces}

    def format_of(self, name: str) -> ChannelFormat:
        channel = self.by_name[name]
        if isinstance(channel, EmailSettings):
            return ChannelFormat.EMAIL
        return ChannelFormat(channel.format.upper())


def _decode_key(secret: SecretStr) -> bytes:
    try:
        return b64decode(secret.get_secret_value().strip().removeprefix("whsec_"), validate=True)
    except ValueError:
        return b""
