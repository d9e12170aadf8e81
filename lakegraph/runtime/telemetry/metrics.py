"""What this process counts. No label holds a name that a caller or an admin chose."""

from prometheus_client import Counter, Histogram

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 5, 15, 60)

REQUESTS = Histogram(
    "lakegraph_request_seconds", "Requests, by HTTP status.", ["route", "status"], buckets=_SECONDS
)
ERRORS = Counter("lakegraph_errors", "Requests whose reply had an error of a code.", ["code"])
UPSTREAM_CALLS = Histogram(
    "lakegraph_upstream_seconds", "Calls to other systems.", ["system"], buckets=_SECONDS
)
UPSTREAM_FAILURES = Counter(
    "lakegraph_upstream_failures", "Those that met an outage or were given up.", ["system"]
)
VISIBILITY_MISSES = Counter(
    "lakegraph_visibility_misses",
    "Listings that this process did not hold, by what answered.",
    ["answered_by"],
)
DISCOVERY_FAILURES = Counter(
    "lakegraph_discovery_failures", "Listings that an engine could not give a caller."
)
PREVIEWS = Counter("lakegraph_previews", "Previews that were served.")
PREVIEW_ROWS = Counter("lakegraph_preview_rows", "Their rows.")
