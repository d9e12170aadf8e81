"""The `[webhooks]` settings, and the delivery of each stored notice at least once."""

import asyncio
import hmac
import logging
import time
from base64 import b64decode, b64encode
from collections.abc import Coroutine, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from pydantic import SecretStr, field_validator
from sqlalchemy import ColumnElement, Connection, select

from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.changes import DeliveryState
from lakegraph.model.settings import ConfidentialAddress, Settings
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.store import Store
from lakegraph.store.tables import deliveries
from lakegraph.store.transaction import Transaction

SHORTEST_KEY_BYTES = 24
AT_ONCE = 8
TIMEOUT_SECONDS = 10
# The pauses between attempts: about a day in all.
PAUSES_SECONDS = (5, 30, 300, 1_800, 7_200, 18_000, 57_600)
_D = deliveries.c
log = logging.getLogger(__name__)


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


class Outbox:
    """Runs a background task for each webhook, which posts the deliveries that are due."""

    def __init__(self, store: Store, webhooks: Mapping[str, WebhookSettings]) -> None:
        self._store = store
        self.webhooks = webhooks
        # A slow webhook holds up no other. None stands for those that have left the config file.
        self._has_new = {name: asyncio.Event() for name in (*webhooks, None)}

    def wake(self) -> None:
        for event in self._has_new.values():
            event.set()

    def background_tasks(self) -> list[Coroutine[None, None, None]]:
        return [
            run_periodically("Sending change notices", partial(self._send_due, name), has_new)
            for name, has_new in self._has_new.items()
        ]

    async def _send_due(self, webhook: str | None) -> None:
        to_webhook = _D.webhook == webhook if webhook else _D.webhook.not_in(self.webhooks)
        while await self._store.read(_read_due, to_webhook):
            due = await self._store.write(_claim, to_webhook)
            problems = await _post_all(self.webhooks[webhook] if webhook else None, due)
            await self._store.write(_record_attempts, list(zip(due, problems, strict=True)))


def _read_due(db: Connection, to_webhook: ColumnElement[bool]) -> Sequence[Any]:
    query = select(deliveries).where(_D.due_at <= datetime.now(UTC), to_webhook)
    return db.execute(query.order_by(_D.due_at, _D.id).limit(AT_ONCE)).all()


def _claim(tx: Transaction, to_webhook: ColumnElement[bool]) -> Sequence[Any]:
    """Postpone the due deliveries, so that other replicas post them only if this one dies."""
    due = _read_due(tx.db, to_webhook)
    later = {"due_at": tx.now + timedelta(seconds=6 * TIMEOUT_SECONDS)}
    tx.update(deliveries, {row.id: later for row in due})
    return due


def _record_attempts(tx: Transaction, tried: Sequence[tuple[Any, str | None]]) -> None:
    for row, problem in tried:
        state, due_at = DeliveryState.FAILED if problem else DeliveryState.DELIVERED, None
        if problem and row.attempts < len(PAUSES_SECONDS):
            state = DeliveryState.PENDING
            due_at = tx.now + timedelta(seconds=PAUSES_SECONDS[row.attempts])
        outcome = {"state": state, "due_at": due_at, "problem": problem}
        tx.update(deliveries, {row.id: {**outcome, "attempts": row.attempts + 1}})


async def _post_all(webhook: WebhookSettings | None, due: Sequence[Any]) -> Sequence[str | None]:
    """Return each delivery's problem or None. The sender reads that, so it names no address."""
    import httpx  # It would add a tenth to every start.

    if webhook is None:
        return ["The webhook is no longer configured."] * len(due)

    async def post(delivery: Any) -> str | None:
        headers = _signed(webhook.key, f"msg_{delivery.token}", delivery.body)
        request = client.stream("POST", webhook.url, content=delivery.body, headers=headers)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), request as reply:
                return None if reply.is_success else f"The webhook answered {reply.status_code}."
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, TimeoutError) as error:
            log.warning("The webhook %s did not answer: %s", delivery.webhook, type(error).__name__)
            return "The webhook did not answer."

    async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS) as client:
        return await asyncio.gather(*map(post, due))


def _signed(key: bytes, id_: str, body: str) -> dict[str, str]:
    at = str(int(time.time()))
    signature = hmac.digest(key, f"{id_}.{at}.{body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "webhook-id": id_,
        "webhook-timestamp": at,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
