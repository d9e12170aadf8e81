"""Renders a message as JSON, for Slack or Teams, or as mail. What users wrote stays plain text."""

import html
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import orjson

from lakegraph.changes.wording import MAX_LINES, Line, Message, one_line
from lakegraph.model.changes import ChannelFormat

# Teams refuses a message of more than 28 KB.
CHAT_BYTES = 24_000
MAIL_LINES = 200
# The most that a Slack header may have.
TITLE_CHARACTERS = 150
_LONGEST_LINK = 2_000
_JOINER = "\N{WORD JOINER}"

# Returns the address of a line's entity in the explorer, if there is one.
_Link = Callable[[Line], str | None]


def render(message: Message, format_: ChannelFormat, public_url: str | None) -> str:
    """Return a webhook's body, or a mail's subject and text with a line break between them."""

    def link(line: Line) -> str | None:
        if not (public_url and line.urn):
            return None
        url = f"{public_url.rstrip('/')}/entity?{urlencode({'urn': line.urn})}"
        return url if len(url) <= _LONGEST_LINK else None

    if format_ is ChannelFormat.JSON:
        event = {"type": message.type, "timestamp": datetime.now(UTC), "data": message.data}
        return orjson.dumps(event).decode()
    message = message._replace(title=one_line(message.title, TITLE_CHARACTERS))
    if format_ is ChannelFormat.EMAIL:
        return _mail(message, link)
    build = _slack if format_ is ChannelFormat.SLACK else _teams
    bodies = (orjson.dumps(build(message, count, link)) for count in range(MAX_LINES, -1, -1))
    return next(body for body in bodies if len(body) <= CHAT_BYTES).decode()


def _slack(message: Message, count: int, link: _Link) -> dict[str, Any]:
    """Build blocks of rich text, whose `text` elements Slack does not parse."""

    def section(*elements: dict[str, Any]) -> dict[str, Any]:
        return {"type": "rich_text_section", "elements": [it for it in elements if it["text"]]}

    def of_line(line: Line) -> dict[str, Any]:
        name = {"type": "link", "url": url} if (url := link(line)) else {"type": "text"}
        return section(
            {"type": "text", "text": f"{line.label}: ", "style": {"bold": True}},
            name | {"text": line.name},
            {"type": "text", "text": line.rest},
        )

    sections = list(map(of_line, message.lines[:count]))
    if omitted := message.omitted(count):
        sections.append(section({"type": "text", "text": omitted}))
    return {
        # The notification's text. Slack does parse this, for `<!channel>` and `@here`.
        "text": html.escape(message.title, quote=False).replace("@", f"@{_JOINER}"),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [{"type": "rich_text", "elements": [each]} for each in sections],
    }


def _teams(message: Message, count: int, link: _Link) -> dict[str, Any]:
    """Build an Adaptive Card. A `TextRun` has no Markdown, and a mention would need an entity."""

    def run(text: str, **style: Any) -> dict[str, Any]:
        # Teams would expand `{{DATE(...)}}`, and looks for an entity for each `<at>`.
        return {"type": "TextRun", "text": re.sub(r"([{<])", rf"\1{_JOINER}", text), **style}

    def block(*runs: dict[str, Any]) -> dict[str, Any]:
        return {"type": "RichTextBlock", "inlines": [each for each in runs if each["text"]]}

    def of_line(line: Line) -> dict[str, Any]:
        url = link(line)
        action = {"selectAction": {"type": "Action.OpenUrl", "url": url}} if url else {}
        label = run(f"{line.label}: ", weight="Bolder")
        return block(label, run(line.name, **action), run(line.rest))

    body = list(map(of_line, message.lines[:count]))
    if omitted := message.omitted(count):
        body.append(block(run(omitted)))
    card = {"type": "AdaptiveCard", "version": "1.4", "body": body, "msteams": {"width": "full"}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _mail(message: Message, link: _Link) -> str:
    paragraphs = [
        "\n".join(filter(None, (line.text, link(line)))) for line in message.lines[:MAIL_LINES]
    ]
    # A mail library decodes `=?utf-8?...?=` in a header, which could then hold anything.
    subject = message.title.replace("=?", f"={_JOINER}?")
    text = "\n\n".join(filter(None, (*paragraphs, message.omitted(MAIL_LINES))))
    return f"[Lakegraph] {subject}\n{text}\n"
