"""Parses times in the formats that warehouses and spreadsheets export."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from enum import StrEnum
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

from dateutil import parser

from lakegraph.model.errors import BadInput

MAX_CLOCK_SKEW = timedelta(days=1)
MAX_TIME_CHARACTERS = 100
# A smaller number is more likely a duration, a compact date or a spreadsheet's count of days.
EARLIEST_EPOCH_SECONDS = 10**9
LATEST_EPOCH_SECONDS = 10**11
# BigQuery writes 1.76985E9. A spreadsheet's 1.77E+09 has lost its digits, and is refused.
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:E\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}(?:\D|\d{4})")
_MONTH_NAME = re.compile("|".join(names[0] for names in parser.parserinfo.MONTHS), re.IGNORECASE)
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d\d?)[^\w:]+(\d\d?)[^\w:]+(\d{4}|\d\d?)(?![\d:])")
_LEADING_DOTTED_CLOCK = re.compile(r"^(\d\d?\.\d\d) (?=\d)")
# dateutil knows no region's name, reads `UTC+3` with the opposite sign, and has no `12.00.00`.
_REGION = re.compile(r"(.*?) ?\[?([A-Za-z_]+(?:/[A-Za-z][\w+-]*){1,2})\]?")
_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT|Z) ?(?=[+-])", re.IGNORECASE)
_DOTTED_CLOCK = re.compile(
    r"(?:^|(?<=[ T])|(?<=-\d\d-\d\d-))\d\d?\.\d\d(?:\.\d\d)?(?!\d)", re.IGNORECASE
)
# Nor does it take `utc` in lower case, `13:00 PM`, or a zone after a date with no clock.
_NEEDLESS_PM = re.compile(r"((?<![\d:])(?:1[3-9]|2[0-3]):[\d:.,]+) ?PM", re.IGNORECASE)
_DATE_BEFORE_ZONE = re.compile(
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?) ?(?=(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$)"
)
_UNIVERSAL = re.compile(r"(?<![a-z])(?:utc|gmt|z)$", re.IGNORECASE)
# Python takes a fraction of an hour or of a minute for one of a second.
_EARLY_FRACTION = re.compile(r"(?:\d[ T]|^\d{4}-\d\d-\d\d\D)\d\d?(?::?\d\d)?[.,]\d", re.IGNORECASE)
# dateutil fills in what a date lacks from a default. These two differ in every part, so that a
# missing part shows.
_FILLERS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


class DateOrder(StrEnum):
    """The order of day, month and year in a date that is written as three numbers."""

    DMY = "DMY"
    MDY = "MDY"
    YMD = "YMD"


def read_time(value: object) -> datetime:
    """Parse a time, in UTC if it has no zone. Raises `BadInput` if it is invalid or ambiguous."""
    text = " ".join(str(value).split()) if isinstance(value, str | int | float) else ""
    if len(spellings := set(iso_spellings(text).values())) > 1:
        raise BadInput(
            f"The date in {text} can be read in more than one way, and the file's other rows do "
            "not settle which. Set `date_order` to DMY, MDY or YMD."
        )
    text = spellings.pop() if spellings else text
    try:
        at = _from_epoch(text) if _NUMBER.fullmatch(text) else _from_text(text).astimezone(UTC)
    except (ValueError, ArithmeticError, LookupError, OSError):
        raise BadInput(
            "The time must have a whole date, as in 2026-01-31T09:00:00Z or 31 Jan 2026 09:00, "
            "with any zone as an offset or a region, or count seconds or milliseconds since 1970."
        ) from None
    if at > datetime.now(UTC) + MAX_CLOCK_SKEW:
        raise BadInput("The time is more than a day in the future.")
    if at.year < 1970:
        raise BadInput("The time is before 1970.")
    return at


def iso_spellings(text: str) -> dict[DateOrder, str]:
    """Return the time with its date in ISO form, for each order in which that date exists.

    A reading far in the future is left out if there is another. The result is empty if a
    four-digit year comes first or the month is named, since no order applies.
    """
    if len(text) > MAX_TIME_CHARACTERS or _has_plain_order(text):
        return {}
    text = _LEADING_DOTTED_CLOCK.sub(_with_colons, text)
    if not (found := _THREE_NUMBERS.search(text)):
        return {}
    rest = f"{text[: found.start()]} {text[found.end() :]}".strip(" ,T")
    dates = _dates(" ".join(found.groups()))
    # A date that is only weeks ahead may be a wrong clock's, and must not settle a file's order.
    last = (datetime.now(UTC) + timedelta(days=180)).date().isoformat()
    dates = {order: date for order, date in dates.items() if date <= last} or dates
    return {order: f"{date} {rest}".rstrip() for order, date in dates.items()}


def _with_colons(clock: re.Match[str]) -> str:
    return clock[0].replace(".", ":")


@lru_cache(maxsize=1024)
def _dates(numbers: str) -> Mapping[DateOrder, str]:
    dates = {}
    for order in DateOrder:
        for year in ("%y", "%Y"):
            pattern = " ".join({"D": "%d", "M": "%m", "Y": year}[part] for part in order)
            with suppress(ValueError):
                dates[order] = datetime.strptime(numbers, pattern).date().isoformat()  # noqa: DTZ007
    return dates


def _has_plain_order(text: str) -> bool:
    return bool(_YEAR_FIRST.match(text) or _MONTH_NAME.search(_split_region(text)[0]))


def _split_region(text: str) -> tuple[str, str | None]:
    found = _REGION.fullmatch(text)
    return (found[1], found[2]) if found else (text, None)


def _from_epoch(text: str) -> datetime:
    number = float(text.replace(",", "."))
    for per_second in (1, 10**3, 10**6, 10**9):
        if EARLIEST_EPOCH_SECONDS <= number / per_second < LATEST_EPOCH_SECONDS:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(text)


def _from_text(text: str) -> datetime:
    if len(text) > MAX_TIME_CHARACTERS or not _has_plain_order(text):
        raise ValueError(text)
    text, region = _split_region(text)
    text, zone = _in_usual_form(text), ZoneInfo(region) if region else UTC
    if _EARLY_FRACTION.search(text):
        raise ValueError(text)
    # Warehouses write ISO 8601, which this reads many times faster.
    with suppress(ValueError):
        at = datetime.fromisoformat(text.removesuffix(" UTC").replace(" -", "-").replace(" +", "+"))
        return at if at.tzinfo else at.replace(tzinfo=zone)
    one, other = (parser.parse(text, default=f, tzinfos=partial(_zone, zone)) for f in _FILLERS)
    if one != other:
        raise ValueError(text)
    return one


def _in_usual_form(text: str) -> str:
    text = _UNIVERSAL.sub(lambda found: found[0].upper(), _BEFORE_OFFSET.sub("", text))
    text = _NEEDLESS_PM.sub(r"\1", _DOTTED_CLOCK.sub(_with_colons, text))
    return _DATE_BEFORE_ZONE.sub(r"\1 00:00 ", text)


def _zone(default: tzinfo, abbreviation: str | None, offset: int | None) -> tzinfo:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if abbreviation:
        # An abbreviation is ambiguous: IST is India's, Ireland's and Israel's.
        raise ValueError(abbreviation)
    return default
