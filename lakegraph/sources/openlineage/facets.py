"""Reads the few facets that are used. Others can hold secrets, and are neither kept nor logged."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import CodeLocation
from lakegraph.model.paths import split_name
from lakegraph.model.quality import QualityStatus, Severity
from lakegraph.model.text import MAX_ADDRESS_CHARACTERS, MAX_CHARACTERS, is_web_address
from lakegraph.sources import coerce
from lakegraph.sources.records import ReportedCheck, ReportedName, Symlink
from lakegraph.sources.required import required_object, required_text

MAX_NESTING = 32
_PRODUCERS = re.compile(r"\b(airflow|spark|flink|dbt|trino|hive|dagster|debezium)\b", re.IGNORECASE)
# A password may hold any character. What follows the colon is a port if it is only digits.
_PASSWORD = re.compile(r"(?<=://)[^/@:?;]*:(?!\d+(?:[/?;,]|$)).*@", re.DOTALL)
_ORACLE_LOGIN = re.compile(r"^jdbc:oracle:\w+:.*@(?://)?", re.DOTALL)
_URL_PARAMETERS = re.compile(r"[?;].*", re.DOTALL)

MOST_OWNERS = 100
_KINDS = {"user": OwnerKind.USER, "team": OwnerKind.GROUP, "group": OwnerKind.GROUP}
# Airflow's default owner, and the same after its log masking.
_NOBODY = ("airflow", "***")
# Matches a URL's login, which can be a token alone, with no colon.
_LOGIN = re.compile(r"(?<=://)[^/]*@")
_STATUSES = {"pass": QualityStatus.PASSED, "fail": QualityStatus.FAILED}
_QUOTED = re.compile(r'"([^"]+)"|`([^`]+)`')
_LISTED = re.compile(r'(?:"[^"]*"|`[^`]*`|[^,])+')


def facet(owner: object, name: str) -> dict[str, Any]:
    facets = owner.get("facets") if isinstance(owner, dict) else None
    return coerce.mapping(facets.get(name)) if isinstance(facets, dict) else {}


def text(owner: object, name: str, key: str) -> str | None:
    """Return a facet's text field: empty if the producer deleted the facet, None if unset."""
    found = facet(owner, name)
    return "" if found.get("_deleted") is True else coerce.text(found.get(key))


def platform(event: dict[str, Any]) -> str | None:
    if integration := text(event["job"], "jobType", "integration"):
        return integration.lower()[:100]
    mentioned = _PRODUCERS.findall(coerce.text(event.get("producer")) or "")
    return mentioned[-1].lower() if mentioned else None


def columns(holder: dict[str, Any], depth: int = 0) -> tuple[Field, ...]:
    if depth > MAX_NESTING:
        return ()
    fields: dict[str, Field] = {}
    for field in coerce.mappings(holder.get("fields")):
        if name := column_name(field.get("name")):
            type_, comment = coerce.text(field.get("type")), coerce.text(field.get("description"))
            members = columns(field, depth + 1) if "fields" in field else ()
            fields.setdefault(name, Field(name, type_, None, comment, members))
    return tuple(fields.values())


def without_credentials(namespace: str) -> str:
    """Strip the login and parameters from a namespace, which can be a connection string."""
    namespace = _ORACLE_LOGIN.sub("oracle://", namespace)
    if "://" not in namespace and not namespace.startswith("jdbc:"):
        return namespace
    return _URL_PARAMETERS.sub("", _PASSWORD.sub("", namespace))


def required_name(value: object, place: str) -> ReportedName:
    named = value if isinstance(value, dict) else required_object(value, f"`{place}`")
    namespace, name = named.get("namespace"), named.get("name")
    check = _cached_name if type(namespace) is type(name) is str else _checked_name
    return check(namespace, name, place)


def _checked_name(namespace: object, name: object, place: str) -> ReportedName:
    return ReportedName(
        without_credentials(required_text(namespace, f"{place}.namespace")),
        required_text(name, f"{place}.name"),
    )


# Column lineage names the same few datasets for every column.
_cached_name = lru_cache(maxsize=1024)(_checked_name)


def optional_name(value: object) -> ReportedName | None:
    try:
        return required_name(value, "")
    except BadInput:
        return None


def symlinks_of(dataset: object, name: ReportedName) -> list[Symlink]:
    return [
        Symlink(target, is_table=str(identifier.get("type")).upper() == "TABLE")
        for identifier in coerce.mappings(facet(dataset, "symlinks").get("identifiers"))
        if (target := optional_name(identifier)) and target != name
    ]


def column_name(value: object) -> str | None:
    """Return a field's name without the quotes that Spark's Snowflake connector leaves on it."""
    name = coerce.text(value)
    return quoted[1] or quoted[2] if name and (quoted := _QUOTED.fullmatch(name)) else name


def owners_of(holder: object) -> list[Owner]:
    owners = []
    for each in coerce.mappings(facet(holder, "ownership").get("owners"))[:MOST_OWNERS]:
        name = (coerce.text(each.get("name")) or "").strip()
        prefix, _, rest = name.partition(":")
        kind = _KINDS.get(prefix.lower())
        name = rest.strip() if kind else name
        if 0 < len(name) <= MAX_CHARACTERS and name.isprintable() and name not in _NOBODY:
            kind = kind or _KINDS.get(str(each.get("type")).lower(), OwnerKind.USER)
            owners.append(Owner(kind, name))
    return owners


def schedule_of(run: object) -> str | None:
    """Return an Airflow DAG's schedule. It is empty for a DAG that is only started by hand."""
    dag = _dag(run)
    expression = coerce.mapping(dag.get("timetable")).get("expression")
    reported = (expression, dag.get("schedule_interval"), dag.get("timetable_summary"))
    schedule = next(filter(None, map(coerce.text, reported)), None)
    return "" if schedule == "None" else schedule and schedule[:MAX_CHARACTERS]


def code_of(job: object, run: object) -> CodeLocation | None:
    reported = facet(job, "sourceCodeLocation")
    path = _address(reported.get("path")) or _address(_dag(run).get("fileloc"))
    if not reported and not path:
        return None
    url, repository = (_without_login(reported.get(key)) for key in ("url", "repoUrl"))
    revision = _address(reported.get("version") or reported.get("tag") or reported.get("branch"))
    link = url if url and is_web_address(url) else None
    code = CodeLocation(link, repository or (None if link else url), path, revision)
    return code if any(code) else None


def _dag(run: object) -> dict[str, Any]:
    reported = facet(run, "airflow") or facet(run, "airflowDagRun")
    return coerce.mapping(reported.get("dag"))


def _address(value: object) -> str | None:
    found = coerce.text(value)
    return found if found and len(found) <= MAX_ADDRESS_CHARACTERS else None


def _without_login(value: object) -> str | None:
    address = _address(value)
    return address and _LOGIN.sub("", without_credentials(address))


# Great Expectations once had a facet of its own.
_ASSERTION_FACETS = [
    (holder, facet)
    for holder in ("inputFacets", "outputFacets", "facets")
    for facet in ("dataQualityAssertions", "greatExpectations_assertions")
]


def checks_of(dataset: dict[str, Any]) -> list[ReportedCheck]:
    places = [
        coerce.mapping(dataset[at]).get(facet) for at, facet in _ASSERTION_FACETS if at in dataset
    ]
    if not any(places):
        return []
    listed = next(filter(None, map(coerce.mapping, places)), {}).get("assertions")
    seen = Counter[str]()
    checks = []
    for check in map(_check, coerce.mappings(listed)):
        seen[check.name] += 1
        number = seen[check.name]
        checks.append(check._replace(name=f"{check.name} ({number})") if number > 1 else check)
    return checks


def _check(assertion: dict[str, Any]) -> ReportedCheck:
    column = coerce.text(assertion.get("column"))
    kind = coerce.text(assertion.get("assertion") or assertion.get("expectationType"))
    kind = kind or "assertion"
    name = coerce.text(assertion.get("name")) or (f"{kind}({column})" if column else kind)
    is_warning = str(assertion.get("severity")).lower().startswith("warn")
    return ReportedCheck(
        " ".join(name.split())[:MAX_CHARACTERS],
        _status(assertion),
        Severity.WARNING if is_warning else Severity.ERROR,
        reads=[(None, name) for name in _checked_columns(column or "")],
    )


def _checked_columns(text: str) -> list[str]:
    """Return the top-level columns in a list such as `id, "Email", address.city`."""
    try:
        return [split_name(name)[0] for name in _LISTED.findall(text)]
    except BadInput:
        return [text]


def _status(assertion: dict[str, Any]) -> QualityStatus:
    status, success = coerce.text(assertion.get("status")), assertion.get("success")
    if status is None and isinstance(success, bool):
        status = "pass" if success else "fail"
    return _STATUSES.get((status or "").lower(), QualityStatus.ERRORED)
