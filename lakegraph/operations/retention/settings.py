"""The `[retention]` section."""

from typing import Annotated

from pydantic import Field, field_validator

from lakegraph.model.impact import RECENT
from lakegraph.model.settings import Settings

# 0 is for ever.
Days = Annotated[float, Field(ge=0, le=36_500)]


class RetentionSettings(Settings):
    run_days: Days = 180
    notice_days: Days = 180
    activity_days: Days = 90
    incident_days: Days = 0
    quality_days: Days = 0
    usage_days: Days = 0
    change_days: Days = 0

    @field_validator("usage_days")
    @classmethod
    def _serves_change_checks(cls, days: float) -> float:
        if 0 < days < RECENT.days:
            raise ValueError(f"must be 0, or at least the {RECENT.days} that a change check counts")
        return days
