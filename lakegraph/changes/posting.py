"""Posts deliveries to a webhook, signed as the Standard Webhooks specification says."""

import asyncio
import hmac
import logging
import time
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import httpx

from lakegraph.changes.settings import WebhookSettings

log = logging.getLogger(__name__)


async def post_all(
    webhook: WebhookSettings, deliveries: Sequence[Any], seconds: float
) -> list[str | None]:
    """Post each delivery, and return its problem or None.

    The notice's sender reads the problem, so it names no address.
    """

    async def post(delivery: Any) -> str | None:
        headers = _signed(webhook.key, f"msg_{delivery.token}", delivery.body)
        request = client.stream("POST", webhook.url, content=delivery.body, headers=headers)
        try:
            async with asyncio.timeout(seconds), request as reply:
                return None if reply.is_success else f"The webhook answered {reply.status_code}."
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, TimeoutError) as error:
            log.warning("The webhook %s did not answer: %s", delivery.webhook, type(error).__name__)
            return "The webhook did not answer."

    async with httpx.AsyncClient(timeout=seconds) as client:
        return await asyncio.gather(*map(post, deliveries))


def _signed(key: bytes, id_: str, body: str) -> dict[str, str]:
    at = str(int(time.time()))
    signature = hmac.digest(key, f"{id_}.{at}.{body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "webhook-id": id_,
        "webhook-timestamp": at,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
