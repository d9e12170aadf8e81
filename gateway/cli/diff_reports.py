"""Prints the result of `lakegraph check diff` as text, as Markdown or as JSON."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from gateway.cli.checking import contract_lines, node_name, reached_line, untraced_line
from gateway.cli.console import out, owner_names, printable
from gateway.cli.diff_check import CheckedDiff, Finding, Verdict
from lakegraph.model.impact import PlannedChange

# These keep a comment far below GitHub's 65,536 characters.
MAX_ROWS = 25
MAX_NAMED = 4
MAX_NOTES = 8
MAX_GRAPH_NODES = 30
MAX_NAME = 120
_GROUPS = {"breaks": "Breaks", "mayBreak": "May break", "affected": "Gets the wider type"}
_STYLES = {Verdict.BREAKS: "red", Verdict.SAFE: "green"}
_NOT_FOUND = (
    "The gateway knows no such table or column that you can see. Pass the source's settings, "
    "such as --set namespace=…, and take OLD from production."
)


def subject(finding: Finding) -> str:
    difference = finding.difference
    return ".".join(filter(None, (difference.table.name, difference.column)))


def what_changes(finding: Finding) -> str:
    difference, check = finding.difference, finding.check or {}
    if difference.change is PlannedChange.RENAME:
        return f"renamed to {difference.new_name}"
    if difference.change is PlannedChange.RETYPE:
        old = difference.old_type or (check.get("column") or {}).get("dataType")
        how = (check.get("typeChange") or "UNKNOWN").lower().replace("unknown", "not comparable")
        return f"retyped from {old or 'unknown'} to {difference.new_type or 'unknown'} ({how})"
    if difference.change is PlannedChange.LOGIC:
        return "new logic" if difference.column else "new logic for its rows"
    return "dropped"


def readers(finding: Finding) -> str:
    """Say who queried a table or column, in the words of the period that was observed."""
    what = "column" if finding.difference.column else "dataset"
    read = (finding.check or {}).get(what) or {}
    week, ever = read.get("week"), read.get("usage")
    if not ever:
        return "its queries were not observed"
    if week and week["queryCount"]:
        return f"{_who(week)} in the last 7 days"
    observed = f"in the {_count(ever['observed']['days'], 'day')} observed"
    if ever["queryCount"]:
        return f"{_who(ever)} {observed}, last on {ever['lastQueriedAt'][:10]}"
    if unknown := ever["uncertainCount"]:
        return f"nobody known {observed}, but the columns of {unknown:,} queries are not known"
    return f"nobody {observed}"


def _who(usage: Mapping[str, int]) -> str:
    queries = _count(usage["queryCount"], "query", "queries")
    people = usage["userCount"] and _count(usage["userCount"], "person", "people")
    return f"{people} ({queries})" if people else queries


def _count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def summary(checked: CheckedDiff) -> str:
    counts = Counter(finding.verdict for finding in checked.findings)
    if not counts:
        return "No table or column is dropped, renamed, retyped or made differently."
    verdicts = ", ".join(f"{verdict}: {count:,}" for verdict, count in counts.items())
    return f"{_count(len(checked.findings), 'change')} ({verdicts})."


def _tag_warning(carried: Mapping[str, Any], quote: Callable[[str], str]) -> str:
    tags, origin = ", ".join(carried["tags"]), carried["origin"]["qualifiedName"]
    return f"{quote(carried['into'])} would carry {quote(tags)} from {quote(origin)}."


def _notes(finding: Finding) -> list[str]:
    """List why a finding's lists may be incomplete."""
    if not (check := finding.check):
        return [_NOT_FOUND]
    if check["safe"]:
        return []
    cut = ["The walk was cut short: more is affected than is listed."] * check["truncated"]
    stale = (f"May be incomplete ({w['source']}). {w['message']}" for w in check["warnings"])
    return [*cut, *stale, *check["doubts"]]


def _unlisted_users(finding: Finding) -> list[str]:
    """List the tables whose new SQL still names it, and that the gateway's lineage did not give."""
    broken = (each["node"]["entity"] for each in (finding.check or {}).get("breaks", ()))
    listed = [each["qualifiedName"].lower() for each in broken if each]
    names = (each.name for each in finding.difference.still_used_by)
    return [name for name in names if not any(each.endswith(name.lower()) for each in listed)]


def print_text(checked: CheckedDiff, status: int) -> None:
    for finding in checked.findings:
        title = f"{finding.verdict.capitalize()}: {subject(finding)}, {what_changes(finding)}"
        out.print(printable(title), style=_STYLES.get(finding.verdict, "yellow"))
        for line in _details(finding):
            out.print(f"  {printable(line)}")
    for line in (*(_tag_warning(each, str) for each in checked.carried_tags), *checked.doubts):
        out.print(printable(line), style="yellow")
    out.print(summary(checked), style="red" if status else "green")


def _details(finding: Finding) -> Iterator[str]:
    yield from (f"Breaks: {name}, whose new SQL names it" for name in _unlisted_users(finding))
    if check := finding.check:
        yield from (f"Breaks: {name}" for name in contract_lines(check))
        for key, title in _GROUPS.items():
            for reached in check[key]:
                week = (reached["node"]["entity"] or {}).get("week") or {}
                people = week.get("userCount") and _count(week["userCount"], "person", "people")
                read = f"; read by {people} in the last 7 days" if people else ""
                yield f"{title}: {reached_line(reached)}{read}"
        yield from (f"May break: {untraced_line(each)}" for each in check["untraced"])
        yield f"Read by: {readers(finding)}"
        if check["owners"]:
            yield f"Owners to tell: {owner_names(check['owners'])}"
    if adapted := finding.difference.adapted:
        yield f"Already adapted: {', '.join(each.name for each in adapted)}"
    yield from _notes(finding)


def print_json(checked: CheckedDiff, status: int) -> None:
    changes = [
        {
            "verdict": finding.verdict.name,
            "change": difference.change.value,
            "table": difference.table.name,
            "column": difference.column,
            "newName": difference.new_name,
            "oldType": difference.old_type,
            "newType": difference.new_type,
            "adapted": [each.name for each in difference.adapted],
            "stillUsedBy": [each.name for each in difference.still_used_by],
            "readers": readers(finding),
            "check": finding.check,
        }
        for finding in checked.findings
        for difference in [finding.difference]
    ]
    rest = {"carriedTags": checked.carried_tags, "doubts": checked.doubts}
    print(json.dumps({"exitStatus": status, "changes": changes, **rest}, indent=2))


def print_markdown(checked: CheckedDiff, status: int) -> None:
    outcome = ("passes", "fails", "could not be made")[status]
    blocks = [f"### Lakegraph: the check {outcome}", summary(checked)]
    if checked.findings:
        rows = ["| Verdict | Change | Reaches | Owners | Read by |", "|---|---|---|---|---|"]
        blocks.append("\n".join([*rows, *map(_row, checked.findings[:MAX_ROWS])]))
    if left_out := len(checked.findings[MAX_ROWS:]):
        blocks.append(f"And {left_out:,} more, which `--format text` lists.")
    if checked.carried_tags:
        warnings = [_tag_warning(each, _code) for each in checked.carried_tags]
        blocks += ["**Governed tags**", _bullets(warnings)]
    notes = [*checked.doubts, *(note for each in checked.findings for note in _notes(each))]
    if notes:
        blocks += ["**Doubts**", _bullets([_code(n, 3 * MAX_NAME) for n in dict.fromkeys(notes)])]
    print("\n\n".join([*blocks, *_graph(checked.findings[:MAX_ROWS])]))


def _row(finding: Finding) -> str:
    check = finding.check or {}
    reached = [node_name(each["node"]) for key in _GROUPS for each in check.get(key, ())]
    places = [each["place"] or "a restricted place" for each in check.get("untraced", ())]
    cells = [
        finding.verdict.capitalize(),
        f"{_code(subject(finding))}<br>{_code(what_changes(finding))}",
        _some([*contract_lines(check), *_unlisted_users(finding), *reached, *places]),
        _some([owner_names([each]) for each in check.get("owners", ())]),
        readers(finding) if check else "",
    ]
    # In a table, a bar ends the cell even inside code, unless it is escaped.
    return "| " + " | ".join(re.sub(r"\\*\|", r"\\|", cell) for cell in cells) + " |"


def _some(names: Sequence[str]) -> str:
    more = [f"and {len(names) - MAX_NAMED:,} more"] if names[MAX_NAMED:] else []
    return "<br>".join([*map(_code, names[:MAX_NAMED]), *more])


def _bullets(lines: Sequence[str]) -> str:
    more = [f"And {len(lines) - MAX_NOTES:,} more."] if lines[MAX_NOTES:] else []
    return "\n".join(f"- {line}" for line in (*lines[:MAX_NOTES], *more))


def _shortened(text: str, most: int = MAX_NAME) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _code(text: str, most: int = MAX_NAME) -> str:
    """Make a code span, in which nothing is markup, a link or a mention."""
    text = _shortened(text, most)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if fence[1:] else f"`{text}`"


def _graph(findings: Sequence[Finding]) -> list[str]:
    """Draw the changed tables and the nearest of what they reach."""
    labels: dict[str, str] = {}
    styles: dict[str, str] = {}
    paths = []
    for difference, check in findings:
        for key in _GROUPS if check else ():
            for reached in (check or {})[key]:
                root, node = reached["path"][0]["key"], reached["node"]
                labels[root], styles[root] = difference.table.name, "changed"
                labels.setdefault(node["key"], node_name(node).removeprefix("dataset "))
                styles.setdefault(node["key"], key)
                paths.append([each["key"] for each in reached["path"]])
    numbers: dict[str, int] = {}
    edges: dict[tuple[str, str], None] = {}
    for path in sorted(paths, key=len):
        if len(numbers.keys() | path) <= MAX_GRAPH_NODES and labels.keys() >= set(path):
            numbers |= {key: len(numbers) + n for n, key in enumerate(_new(path, numbers))}
            edges |= dict.fromkeys(pairwise(path))
    if not edges:
        return []
    lines = [
        *(f'n{n}["{_mermaid_text(labels[key])}"]:::{styles[key]}' for key, n in numbers.items()),
        *(f"n{numbers[a]} --> n{numbers[b]}" for a, b in edges),
        "classDef changed stroke:#0969da,stroke-width:3px",
        "classDef breaks stroke:#cf222e,stroke-width:3px",
        "classDef mayBreak stroke:#bf8700,stroke-dasharray:4",
        "classDef affected stroke:#6e7781",
    ]
    drawn = "```mermaid\nflowchart LR\n" + "".join(f"  {line}\n" for line in lines) + "```"
    left_out = len(labels) - len(numbers)
    return [drawn, *([f"The graph leaves out {left_out:,} more."] if left_out else [])]


def _new(path: Sequence[str], numbers: Mapping[str, int]) -> list[str]:
    return [key for key in dict.fromkeys(path) if key not in numbers]


def _mermaid_text(text: str) -> str:
    """Write all but letters, digits and a few harmless signs as Mermaid's character codes."""
    return re.sub(
        r"[^\w .,-]|(?<![^\W_])_|_(?![^\W_])", lambda c: f"#{ord(c[0])};", _shortened(text)
    )


PRINTERS: Mapping[str, Callable[[CheckedDiff, int], None]] = {
    "text": print_text,
    "markdown": print_markdown,
    "json": print_json,
}
