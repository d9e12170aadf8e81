"""Reads a dataset's `dataQualityAssertions` facet. Any data values in it are not kept."""

import re
from collections import Counter
from typing import Any

from lakegraph.model.errors import BadInput
from lakegraph.model.labels import MAX_CHARACTERS
from lakegraph.model.paths import split_name
from lakegraph.model.quality import Severity
from lakegraph.model.quality_runs import QualityStatus
from lakegraph.sources import loose
from lakegraph.sources.records import ReportedCheck

# Great Expectations once had a facet of its own.
_PLACES = [
    (holder, facet)
    for holder in ("inputFacets", "outputFacets", "facets")
    for facet in ("dataQualityAssertions", "greatExpectations_assertions")
]
_STATUSES = {"pass": QualityStatus.PASSED, "fail": QualityStatus.FAILED}
_LISTED = re.compile(r'(?:"[^"]*"|`[^`]*`|[^,])+')


def checks_of(dataset: dict[str, Any]) -> list[ReportedCheck]:
    places = [loose.mapping(dataset[at]).get(facet) for at, facet in _PLACES if at in dataset]
    if not any(places):
        return []
    listed = next(filter(None, map(loose.mapping, places)), {}).get("assertions")
    seen = Counter[str]()
    checks = []
    for check in map(_check, loose.mappings(listed)):
        seen[check.name] += 1
        number = seen[check.name]
        checks.append(check._replace(name=f"{check.name} ({number})") if number > 1 else check)
    return checks


def _check(assertion: dict[str, Any]) -> ReportedCheck:
    column = loose.text(assertion.get("column"))
    kind = loose.text(assertion.get("assertion") or assertion.get("expectationType"))
    kind = kind or "assertion"
    name = loose.text(assertion.get("name")) or (f"{kind}({column})" if column else kind)
    is_warning = str(assertion.get("severity")).lower().startswith("warn")
    return ReportedCheck(
        " ".join(name.split())[:MAX_CHARACTERS],
        _status(assertion),
        Severity.WARNING if is_warning else Severity.ERROR,
        reads=[(None, name) for name in _columns(column or "")],
    )


def _columns(text: str) -> list[str]:
    """Return the top-level columns in a list such as `id, "Email", address.city`."""
    try:
        return [split_name(name)[0] for name in _LISTED.findall(text)]
    except BadInput:
        return [text]


def _status(assertion: dict[str, Any]) -> QualityStatus:
    status, success = loose.text(assertion.get("status")), assertion.get("success")
    if status is None and isinstance(success, bool):
        status = "pass" if success else "fail"
    return _STATUSES.get((status or "").lower(), QualityStatus.ERRORED)
