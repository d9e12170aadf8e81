"""Times, as warehouses and spreadsheets export them."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from lakegraph.model.errors import BadInput

MAX_CLOCK_SKEW = timedelta(days=1)
# A smaller number is more likely a duration, a compact date or a spreadsheet's count of days.
EARLIEST_EPOCH_SECONDS = 10**9
LATEST_EPOCH_SECONDS = 10**11
# BigQuery writes 1.76985E9. A spreadsheet's 1.77E+09 has lost its digits, and is refused.
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:E\d+)?")
_DATE_AND_TIME = re.compile(
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"
    r"(?:(?:T|\s+)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?P<half>[AP]M\b)?)?"
    r"\s*(?:(?:Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?|(?P<zone>[A-Z_]+(?:/[\w+-]+){1,2}))",
    re.IGNORECASE | re.ASCII,
)


def read_time(value: object) -> datetime:
    """A time with no zone is UTC."""
    text = " ".join(str(value).split()) if isinstance(value, str | int | float) else ""
    try:
        at = _from_epoch(text) if _NUMBER.fullmatch(text) else _from_text(text).astimezone(UTC)
    except (ValueError, OverflowError, LookupError, OSError):
        raise BadInput(
            "The time must look like 2026-01-31T09:00:00Z, with the year first, "
            "or count seconds or milliseconds since 1970."
        ) from None
    if at > datetime.now(UTC) + MAX_CLOCK_SKEW:
        raise BadInput("The time is more than a day in the future.")
    if at.year < 1970:
        raise BadInput("The time is before 1970.")
    return at


def _from_epoch(text: str) -> datetime:
    number = float(text.replace(",", "."))
    for per_second in (1, 10**3, 10**6, 10**9):
        if EARLIEST_EPOCH_SECONDS <= number / per_second < LATEST_EPOCH_SECONDS:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(text)


def _from_text(text: str) -> datetime:
    found = _DATE_AND_TIME.fullmatch(text)
    if not found:
        at = datetime.fromisoformat(text)
        return at if at.tzinfo else at.replace(tzinfo=UTC)
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].upper() == "PM" else 0)
    microsecond = int((found["fraction"] or "").ljust(6, "0")[:6])
    offset = datetime.fromisoformat(f"2000-01-01T00:00{found['offset'] or 'Z'}").tzinfo
    zone = ZoneInfo(found["zone"]) if found["zone"] else offset
    return datetime(year, month, day, hour, minute, second, microsecond, zone)
