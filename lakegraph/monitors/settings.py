"""Reads, validates and stores what owners have chosen for their datasets' monitors."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from sqlalchemy import Connection

from lakegraph.model.annotations import Attribute
from lakegraph.model.errors import BadInput
from lakegraph.model.monitors import MonitorSettings
from lakegraph.quality.validation import checked_schedule
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.annotations import current_edit, read_annotations

MAX_AGE_MINUTES = 2 * 366 * 24 * 60
MAX_SCHEDULE_CHARACTERS = 500
# Each setting's key in the annotation, and so in the change log.
_KEYS = {
    "enabled": "enabled",
    "muted_until": "mutedUntil",
    "max_age_minutes": "maxAgeMinutes",
    "schedule": "schedule",
    "time_zone": "timeZone",
    "always_read_commits": "alwaysReadCommits",
}
_time_zones = cache(available_timezones)


def read_settings(
    db: Connection, workspace: str, urns: Collection[str]
) -> dict[str, MonitorSettings]:
    chosen = read_annotations(db, workspace, Attribute.MONITOR, urns)
    certified = read_annotations(db, workspace, Attribute.CERTIFICATION, urns)

    def of(target: AnnotationTarget) -> MonitorSettings:
        edit = current_edit(chosen.get(target, ()))
        is_certified = current_edit(certified.get(target, ())) is not None
        return replace(settings_of(edit and edit.value), is_certified=is_certified)

    return {urn: of(AnnotationTarget(urn)) for urn in urns}


def settings_of(stored: Mapping[str, Any] | None) -> MonitorSettings:
    values = {name: stored[key] for name, key in _KEYS.items() if stored and key in stored}
    if until := values.get("muted_until"):
        values["muted_until"] = datetime.fromisoformat(until)
    return MonitorSettings(**values)


def stored_form(settings: MonitorSettings) -> dict[str, Any] | None:
    """Return the settings that differ from the defaults, as JSON, or None if none does."""
    default = MonitorSettings()
    chosen = {
        key: value.isoformat() if isinstance(value, datetime) else value
        for name, key in _KEYS.items()
        if (value := getattr(settings, name)) != getattr(default, name)
    }
    return chosen or None


def changed(settings: MonitorSettings, given: Mapping[str, Any]) -> MonitorSettings:
    """Apply the given settings, and validate the result. None restores a default."""
    default = MonitorSettings()
    values = {name: getattr(default, name) if it is None else it for name, it in given.items()}
    result = replace(settings, **values)
    if result.max_age_minutes is not None and not 0 < result.max_age_minutes <= MAX_AGE_MINUTES:
        message = f"`maxAgeMinutes` must be from 1 to {MAX_AGE_MINUTES:,}."
        raise BadInput(message, ["input", "maxAgeMinutes"])
    if result.time_zone is not None and result.time_zone not in _time_zones():
        message = "`timeZone` must be an IANA name, such as Europe/Oslo."
        raise BadInput(message, ["input", "timeZone"])
    if result.schedule is None:
        return result
    if len(result.schedule) > MAX_SCHEDULE_CHARACTERS:
        message = f"`schedule` can have {MAX_SCHEDULE_CHARACTERS} characters at most."
        raise BadInput(message, ["input", "schedule"])
    if result.max_age_minutes is None:
        message = "`schedule` needs `maxAgeMinutes`: how old the data may be at those times."
        raise BadInput(message, ["input", "schedule"])
    return replace(result, schedule=checked_schedule(result.schedule))
