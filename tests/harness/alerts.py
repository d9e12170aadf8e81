"""Reading inboxes, and what channels are sent."""

from microsoft_teams.cards import AdaptiveCard, OpenUrlAction, RichTextBlock, TextRun
from slack_sdk.models import blocks as slack

from tests.services.process import eventually

INBOX = """query($unreadOnly: Boolean, $actions: [ChangeAction!], $first: Int, $after: String) {
    inbox(unreadOnly: $unreadOnly, actions: $actions, first: $first, after: $after) {
        totalCount totalIsExact pageInfo { hasNextPage endCursor }
        nodes { summary reason isRead change { id action entity { qualifiedName } } } } }"""
CHANNELS = "{ channels { name format events user lastAlert { state attempts problem } } }"
TEST = "mutation($name: String!) { testChannel(input: {name: $name}) { delivered problems } }"


def inbox(client, field="summary", **given):
    """Oldest first."""
    return [item[field] for item in reversed(client.ask(INBOX, **given)["nodes"])]


def channel(receiver, name, *events, **settings):
    """A Slack channel that sees what `staff` sees, and waits for no burst to end."""
    defaults = {"format": "slack", "user": "alerts", "groups": ["staff"], "fold_seconds": 0}
    return {name: {"url": receiver.url(name), "events": [*events]} | defaults | settings}


def slack_lines(body):
    """The text of each block, after checking that Slack's own library builds the same blocks."""
    parts = {"text": slack.RichTextElementParts.Text, "link": slack.RichTextElementParts.Link}
    lines = []
    assert 0 < len(body["blocks"]) <= 50
    for block in body["blocks"]:
        (section,) = block["elements"]
        built = [
            parts[each["type"]](**{key: each[key] for key in each.keys() - {"type"}})
            for each in section["elements"]
        ]
        sections = [slack.RichTextSectionElement(elements=built)]
        assert slack.RichTextBlock(elements=sections).to_dict() == block
        assert all(each.text for each in built)
        lines.append("".join(each.text for each in built))
    return lines


def teams_lines(body):
    """The text of each block, after checking the card against Microsoft's models."""
    (attachment,) = body["attachments"]
    assert body["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    card = attachment["content"]
    runs = [run for block in card["body"] for run in block["inlines"]]
    actions = [run["selectAction"] for run in runs if "selectAction" in run]
    for model, values in (
        (AdaptiveCard, [card]),
        (RichTextBlock, card["body"]),
        (TextRun, runs),
        (OpenUrlAction, actions),
    ):
        assert not any(model.model_validate(each).model_extra for each in values)
    return ["".join(run["text"] for run in block["inlines"]) for block in card["body"]]


def told(receiver, name, until):
    """Waits for a line that has `until`, and returns all the lines of a Slack channel."""

    def lines():
        found = [line for body in receiver.bodies(name) for line in slack_lines(body)]
        return any(until in line for line in found) and found

    return eventually(lines)
