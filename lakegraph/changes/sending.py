"""Makes one attempt to send rendered messages, by webhook or by mail."""

import asyncio
import hmac
import logging
import time
from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple

from lakegraph.changes.channels import Channels, EmailSettings, SmtpSettings, WebhookSettings

TIMEOUT_SECONDS = 10
# The statuses that find fault with the message itself.
_REJECTIONS = (400, 413, 422)
_SMTP_PORTS = {"starttls": 587, "implicit": 465, "off": 25}
log = logging.getLogger(__name__)


class Attempt(NamedTuple):
    """The outcome of one attempt. Users read its problem, so that names no address."""

    is_delivered: bool
    problem: str | None = None
    # The channel works, and will never take this message.
    is_rejected: bool = False


async def send(channels: Channels, name: str | None, bodies: Mapping[str, str]) -> list[Attempt]:
    """Send messages at once. `bodies` goes by each one's token, which its repeats share."""
    channel = channels.by_name.get(name or "")
    if not name or channel is None:
        return [Attempt(False, "The webhook is no longer configured.", True)] * len(bodies)
    if isinstance(channel, WebhookSettings):
        return await _post_all(name, channel, bodies)
    assert channels.smtp
    return await asyncio.gather(*(_mail(channels.smtp, channel, *it) for it in bodies.items()))


async def _post_all(
    name: str, webhook: WebhookSettings, bodies: Mapping[str, str]
) -> list[Attempt]:
    import httpx  # It would add a tenth to every start.

    async def post(token: str, body: str) -> Attempt:
        headers = {"Content-Type": "application/json"} | _signed(webhook.key, f"msg_{token}", body)
        request = client.stream("POST", webhook.url, content=body, headers=headers)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), request as reply:
                if reply.is_success:
                    return Attempt(True)
                status = reply.status_code
                return Attempt(False, f"The webhook answered {status}.", status in _REJECTIONS)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, TimeoutError) as error:
            log.warning("The webhook %s did not answer: %s", name, type(error).__name__)
            return Attempt(False, "The webhook did not answer.")

    async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS) as client:
        return await asyncio.gather(*(post(*each) for each in bodies.items()))


def _signed(key: bytes | None, id_: str, body: str) -> dict[str, str]:
    if key is None:
        return {"webhook-id": id_}
    at = str(int(time.time()))
    signature = hmac.digest(key, f"{id_}.{at}.{body}".encode(), "sha256")
    return {
        "webhook-id": id_,
        "webhook-timestamp": at,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }


async def _mail(smtp: SmtpSettings, channel: EmailSettings, token: str, body: str) -> Attempt:
    from email.message import EmailMessage
    from email.utils import formatdate

    import aiosmtplib

    subject, _, text = body.partition("\n")
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = smtp.sender, ", ".join(channel.to), subject
    mail["Date"], mail["Auto-Submitted"] = formatdate(usegmt=True), "auto-generated"
    mail["Message-ID"] = f"<{token}@{smtp.sender.rpartition('@')[2]}>"
    mail.set_content(text, cte="quoted-printable")
    try:
        async with asyncio.timeout(3 * TIMEOUT_SECONDS):
            refused, _ = await aiosmtplib.send(
                mail,
                sender=smtp.sender,
                recipients=channel.to,
                hostname=smtp.host,
                port=smtp.port or _SMTP_PORTS[smtp.tls],
                username=smtp.user,
                password=smtp.password.get_secret_value() if smtp.password else None,
                use_tls=smtp.tls == "implicit",
                start_tls=smtp.tls == "starttls",
                cert_bundle=str(smtp.ca_file) if smtp.ca_file else None,
                timeout=TIMEOUT_SECONDS,
            )
    except aiosmtplib.SMTPRecipientsRefused:
        return Attempt(False, "The mail server refused every recipient.")
    except aiosmtplib.SMTPResponseException as error:
        log.warning("The mail server answered %s: %r", error.code, error.message)
        is_rejected = isinstance(error, aiosmtplib.SMTPDataError) and error.code >= 500
        return Attempt(False, f"The mail server answered {error.code}.", is_rejected)
    except (aiosmtplib.SMTPException, OSError, ValueError) as error:
        log.warning("No mail could be sent: %r", error)
        return Attempt(False, "The mail server did not answer, or its TLS failed.")
    problem = f"The mail server refused {len(refused)} of the recipients." if refused else None
    return Attempt(True, problem)
