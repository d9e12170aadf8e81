"""Reads a job's or dataset's owners, a job's schedule, and the location of its code."""

import re
from typing import Any

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.labels import MAX_ADDRESS_CHARACTERS, MAX_CHARACTERS, is_web_address
from lakegraph.model.lineage import CodeLocation
from lakegraph.sources import loose
from lakegraph.sources.openlineage import facets

MOST_OWNERS = 100
_KINDS = {"user": OwnerKind.USER, "team": OwnerKind.GROUP, "group": OwnerKind.GROUP}
# Airflow's default owner, and the same after its log masking.
_NOBODY = ("airflow", "***")
# Matches a URL's login, which can be a token alone, with no colon.
_LOGIN = re.compile(r"(?<=://)[^/]*@")


def owners_of(holder: object) -> list[Owner]:
    owners = []
    for each in loose.mappings(facets.facet(holder, "ownership").get("owners"))[:MOST_OWNERS]:
        name = (loose.text(each.get("name")) or "").strip()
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
    expression = loose.mapping(dag.get("timetable")).get("expression")
    reported = (expression, dag.get("schedule_interval"), dag.get("timetable_summary"))
    schedule = next(filter(None, map(loose.text, reported)), None)
    return "" if schedule == "None" else schedule and schedule[:MAX_CHARACTERS]


def code_of(job: object, run: object) -> CodeLocation | None:
    reported = facets.facet(job, "sourceCodeLocation")
    path = _text(reported.get("path")) or _text(_dag(run).get("fileloc"))
    if not reported and not path:
        return None
    url, repository = (_without_login(reported.get(key)) for key in ("url", "repoUrl"))
    revision = _text(reported.get("version") or reported.get("tag") or reported.get("branch"))
    link = url if url and is_web_address(url) else None
    code = CodeLocation(link, repository or (None if link else url), path, revision)
    return code if any(code) else None


def _dag(run: object) -> dict[str, Any]:
    reported = facets.facet(run, "airflow") or facets.facet(run, "airflowDagRun")
    return loose.mapping(reported.get("dag"))


def _text(value: object) -> str | None:
    text = loose.text(value)
    return text if text and len(text) <= MAX_ADDRESS_CHARACTERS else None


def _without_login(value: object) -> str | None:
    address = _text(value)
    return address and _LOGIN.sub("", facets.without_credentials(address))
