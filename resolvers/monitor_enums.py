"""Publishes the enums of monitors and incidents. Any of them may gain values."""

from lakegraph.model.monitors import (
    HealthStatus,
    IncidentKind,
    IncidentResolution,
    IncidentState,
    MonitorGap,
    MonitorStatus,
)
from resolvers.enums import publish

publish(
    HealthStatus,
    "A dataset's health, by its monitors and the open incidents.",
    HEALTHY="It is on time, its volume is not known to be unusual, and no incident is upstream.",
    UNHEALTHY="One of its monitors is failing, or it has none and causes an open incident.",
    UPSTREAM_TROUBLE="No fault is known in it, but an incident is open upstream.",
    UNKNOWN="Its freshness is unknown, and no trouble is known.",
)
publish(
    MonitorStatus,
    "A monitor's result.",
    OK="The dataset is on time, or its latest load had a usual number of rows.",
    FAILING="The dataset is late, or its latest load had an unusual number of rows.",
    UNKNOWN="It cannot be judged. See `unknownBecause`.",
)
publish(
    MonitorGap,
    "Why a monitor has no result.",
    OFF="The dataset is not monitored.",
    NOT_CHECKED="Its first check is still to come.",
    TOO_LITTLE_HISTORY="Too few loads are known to learn from.",
    NO_ROW_COUNTS="Neither a run nor a commit says how many rows the latest load wrote.",
    AWAITING_SYNC="Its writes come from a source that has not been synced since its deadline.",
    LOG_DENIED="The engine does not let the gateway read the table's commits.",
    LOG_UNAVAILABLE="The engine failed to give the table's commits.",
    GONE="The dataset was dropped, or no engine serves it.",
)
publish(
    IncidentKind,
    "What went wrong first.",
    JOB_FAILED="A job failed or was aborted.",
    JOB_LATE="A job that writes several datasets has not completed in time.",
    DATASET_LATE="A dataset was not written in time, and nothing upstream explains that.",
    UNUSUAL_VOLUME="A load had an unusual number of rows.",
)
publish(
    IncidentState,
    "An incident's state.",
    OPEN="Nobody has acknowledged it.",
    ACKNOWLEDGED="Somebody is looking into it.",
    CLOSED="It affects nothing any more. See `resolution`.",
)
publish(
    IncidentResolution,
    "Why an incident, or a dataset's part in it, ended.",
    RECOVERED="The monitor's result is OK again.",
    SUPERSEDED="Another cause was found, and that has its own incident.",
    UNMONITORED="The monitor was muted or turned off, or can no longer judge the dataset.",
)
