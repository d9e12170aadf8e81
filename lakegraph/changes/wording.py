"""Puts log entries and notices into words, as plain text. It uses only what its reader is shown."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from lakegraph.lineage.results import RESTRICTED_PREFIX
from lakegraph.model.changes import REQUEST_ACTIONS, Change, ChangeAction
from lakegraph.model.entities import Entity
from lakegraph.model.paths import qualified_name
from lakegraph.model.urn import DatasetUrn, split_column

MAX_LINES = 20
MAX_NAMES = 5
NAME_CHARACTERS = 200
DETAIL_CHARACTERS = 400
# The keys of an `after` that the default wording shows: enums' values, and people's own words.
_WORD_KEYS = ("change", "kind", "monitor", "resolution")
_TEXT_KEYS = ("summary", "message", "note")
# The others are their action's name, such as "Monitor fired".
_LABELS = {
    ChangeAction.CREATED: "Table created",
    ChangeAction.REMOVED: "Table dropped",
    ChangeAction.SYNC_STALE: "Sync is stale",
    ChangeAction.ACCESS_WITHDRAWN: "Access request withdrawn",
    ChangeAction.ACCESS_DECIDED: "Access request decided",
    ChangeAction.NOTICE_SENT: "Change planned",
}


class Line(NamedTuple):
    """One event: what happened, to what, and its details. Each is one line of limited length."""

    label: str
    name: str
    detail: str = ""
    # The entity to link to.
    urn: str | None = None

    @property
    def headline(self) -> str:
        return f"{self.label}: {self.name}"

    @property
    def rest(self) -> str:
        return self.detail and f" — {self.detail}"

    @property
    def text(self) -> str:
        return self.headline + self.rest


class Message(NamedTuple):
    """What a channel is sent: words for people, and an event for programs."""

    title: str
    lines: Sequence[Line]
    type: str
    data: Mapping[str, Any]

    def omitted(self, shown: int) -> str:
        """Count the lines after the first `shown`. Empty if there are none."""
        rest = self.lines[shown:]
        return f"And {len(rest):,} more: {_tally(rest)}" if rest else ""


def one_line(text: object, limit: int = NAME_CHARACTERS) -> str:
    """Shorten text to one line, without control characters or those that reorder text."""
    head = str(text)[: 2 * limit]
    line = " ".join("".join(c if c.isprintable() else " " for c in head).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def line_of(change: Change) -> Line:
    label = _LABELS.get(change.action) or change.action.replace("_", " ").capitalize()
    describe = _DETAILS.get(change.action, _default_detail)
    detail = describe(change.before, change.after) if change.before or change.after else ""
    detail = one_line(detail, DETAIL_CHARACTERS)
    if change.actor:
        by = f"by {one_line(change.actor)}"
        detail = f"{detail} ({by})" if detail else by
    return Line(label, one_line(_name_of(change)), detail, getattr(change.entity, "urn", None))


def alert_message(workspace: str, shown: Sequence[Change]) -> Message:
    lines = list(map(line_of, shown))
    title = lines[0].headline if len(lines) == 1 else f"{len(lines):,} events: {_tally(lines)}"
    events = [
        {"id": each.id, "at": each.at, "actor": each.actor, "action": each.action}
        | {"urn": each.urn, "entity": each.entity and identify(each.entity)}
        | {"before": each.before, "after": each.after, "summary": line.text}
        for each, line in zip(shown, lines, strict=True)
    ]
    return Message(title, lines, "changes.logged", {"workspace": workspace, "changes": events})


def notice_message(data: Mapping[str, Any]) -> Message:
    subject, when = data["subject"], data["effectiveAt"]
    details = [f"{data['change'].lower()}, by {data['sender']}", when and f"on {when[:10]}"]
    details += [f"for {data['owner']['name']}", data["message"]]
    name = one_line(subject["qualifiedName"] or "something upstream")
    detail = one_line("; ".join(filter(None, details)), DETAIL_CHARACTERS)
    lines = [Line("Change planned", name, detail, subject["urn"])]
    for each in data["affected"]:
        label, columns = "Breaks" if each["breaks"] else "May break", _listed(each["columns"])
        lines.append(Line(label, one_line(each["qualifiedName"]), one_line(columns), each["urn"]))
    return Message(lines[0].headline, lines, "change.planned", data)


def trial_message(channel: str, sender: str) -> Message:
    line = Line("Test message", channel, f"sent from Lakegraph by {one_line(sender)}")
    return Message(line.headline, [line], "channel.tested", {"channel": channel, "sender": sender})


def identify(entity: Entity) -> dict[str, Any]:
    return {"urn": entity.urn, "kind": entity.kind, "qualifiedName": entity.qualified_name}


def _tally(lines: Iterable[Line]) -> str:
    counts = Counter(line.label.lower() for line in lines).most_common()
    return _listed([f"{count:,} × {label}" for label, count in counts])


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMES:,} more" if names[MAX_NAMES:] else ""
    return ", ".join(names[:MAX_NAMES]) + more


def _name_of(change: Change) -> str:
    if change.entity:
        return change.entity.qualified_name
    if change.action in REQUEST_ACTIONS:
        asked_for = str(change.after["askedFor"])
        return "a restricted table" if asked_for.startswith(RESTRICTED_PREFIX) else asked_for
    for state in (change.after, change.before):
        if isinstance(state, dict) and "name" in state:
            return str(state["name"])
    if change.action is ChangeAction.DEFINITION_CHANGED:
        return f"the contacts of {unquote(change.urn.split(':', 3)[-1])}"
    whole, column = split_column(change.urn)
    dataset = DatasetUrn.parse(whole)
    return qualified_name([*dataset.parts[-3:], *column]) if dataset else change.urn


def _default_detail(before: Any, after: Any) -> str:
    """Describe a text, a list of names, or the parts of a record that people read."""
    if isinstance(after, str):
        return after
    if isinstance(after, dict):
        texts = {key: value for key, value in after.items() if value and isinstance(value, str)}
        words = [texts[key].replace("_", " ").lower() for key in _WORD_KEYS if key in texts]
        return "; ".join([*words, *(texts[key] for key in _TEXT_KEYS if key in texts)])
    if isinstance(before, list) and isinstance(after, list):
        old, new = ({each for each in side if isinstance(each, str)} for side in (before, after))
        return _grouped(added=sorted(new - old), removed=sorted(old - new))
    return ""


def _grouped(**names: Sequence[str]) -> str:
    return "; ".join(f"{verb} {_listed(its)}" for verb, its in names.items() if its)


def _owners(before: list[str] | None, after: list[str] | None) -> str:
    def in_words(owner: str) -> str:
        kind, _, name = owner.partition(":")
        return f"the group {name}" if kind == "GROUP" else name

    old, new = set(before or ()), set(after or ())
    added, removed = (sorted(map(in_words, each)) for each in (new - old, old - new))
    return _grouped(added=added, removed=removed)


def _columns(before: list[Any], after: list[Any]) -> str:
    old, new = ([column["name"] for column in side] for side in (before, after))
    return _grouped(
        dropped=[name for name in old if name not in new],
        retyped=[name for name in old if name in new],
        added=[name for name in new if name not in old],
    )


def _new_failures(before: list[Any], after: list[Any]) -> str:
    def described(rule: Any) -> str:
        if rule["status"] == "ERRORED":
            return f"{rule['rule']} could not be evaluated"
        count = rule["failedRowCount"]
        return f"{rule['rule']} ({count:,} row{'s' * (count != 1)})" if count else rule["rule"]

    return _listed([described(rule) for rule in after if rule not in before])


def _decision(_: None, after: Any) -> str:
    note = f": {after['note']}" if after["note"] else ""
    return f"{after['state'].lower()} for {after['requester']}{note}"


def _incident(_: None, after: Any) -> str:
    affected = after["affected"] and f"affects {_listed(after['affected'])}"
    return "; ".join(filter(None, (_default_detail(None, after), affected)))


_DETAILS: Mapping[ChangeAction, Callable[[Any, Any], str]] = {
    ChangeAction.COLUMNS_CHANGED: _columns,
    ChangeAction("OWNERS_CHANGED"): _owners,
    ChangeAction.QUALITY_FAILED: _new_failures,
    ChangeAction.QUALITY_RECOVERED: lambda before, _: (
        f"no longer failing: {_listed([rule['rule'] for rule in before])}"
    ),
    ChangeAction.JOB_FAILED: lambda _, after: f"run {after['runId']}",
    ChangeAction.JOB_RECOVERED: lambda _, after: f"run {after['runId']}",
    ChangeAction.INCIDENT_OPENED: _incident,
    ChangeAction.INCIDENT_CLOSED: _incident,
    ChangeAction.SYNC_STALE: lambda _, after: after["reason"],
    ChangeAction.ACCESS_REQUESTED: lambda _, after: after["reason"],
    ChangeAction.ACCESS_DECIDED: _decision,
    ChangeAction.TAG_SUGGESTED: lambda _, after: _listed(
        [f"{each['tag']} on {each['column']}" for each in after]
    ),
}
