"""Reads the few facets that are used. Others can hold secrets, and are neither kept nor logged."""

import re
from typing import Any

from lakegraph.model.entities import Field
from lakegraph.sources import loose

MAX_NESTING = 32
_PRODUCERS = re.compile(r"\b(airflow|spark|flink|dbt|trino|hive|dagster|debezium)\b", re.IGNORECASE)
# A password may hold any character. What follows the colon is a port if it is only digits.
_PASSWORD = re.compile(r"(?<=://)[^/@:?;]*:(?!\d+(?:[/?;,]|$)).*@", re.DOTALL)
_ORACLE_LOGIN = re.compile(r"^jdbc:oracle:\w+:.*@(?://)?", re.DOTALL)
_URL_PARAMETERS = re.compile(r"[?;].*", re.DOTALL)


def facet(owner: object, name: str) -> dict[str, Any]:
    held = owner.get("facets") if isinstance(owner, dict) else None
    return loose.mapping(held.get(name)) if isinstance(held, dict) else {}


def text(owner: object, name: str, key: str) -> str | None:
    """Return a facet's text field: empty if the producer deleted the facet, None if unset."""
    found = facet(owner, name)
    return "" if found.get("_deleted") is True else loose.text(found.get(key))


def platform(event: dict[str, Any]) -> str | None:
    if integration := text(event["job"], "jobType", "integration"):
        return integration.lower()[:100]
    mentioned = _PRODUCERS.findall(loose.text(event.get("producer")) or "")
    return mentioned[-1].lower() if mentioned else None


def columns(holder: dict[str, Any], depth: int = 0) -> tuple[Field, ...]:
    if depth > MAX_NESTING:
        return ()
    fields: dict[str, Field] = {}
    for field in loose.mappings(holder.get("fields")):
        if name := loose.text(field.get("name")):
            type_, comment = loose.text(field.get("type")), loose.text(field.get("description"))
            members = columns(field, depth + 1) if "fields" in field else ()
            fields.setdefault(name, Field(name, type_, None, comment, members))
    return tuple(fields.values())


def without_credentials(namespace: str) -> str:
    """Strip the login and parameters from a namespace, which can be a connection string."""
    namespace = _ORACLE_LOGIN.sub("oracle://", namespace)
    if "://" not in namespace and not namespace.startswith("jdbc:"):
        return namespace
    return _URL_PARAMETERS.sub("", _PASSWORD.sub("", namespace))
