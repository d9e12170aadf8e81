"""Recognizes personal data by a column's name, or by its values."""

import ipaddress
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from lakegraph.model.entities import Column, Field
from lakegraph.model.governance import PersonalData
from lakegraph.search.words import words_in_order

MATCHING_SHARE = 0.5
_PEOPLE = "first|last|middle|full|given|family|maiden|customer|employee|patient|contact|person"
_NAMES = {
    PersonalData.EMAIL: "e ?mail( ?address)?",
    PersonalData.PHONE: "(tele|cell ?)?phone( ?number)?|mobile( ?(number|no))?$|msisdn|fax",
    PersonalData.NATIONAL_ID: "ssn|social security|passport|national (id|insurance)|tax ?id"
    "|drivers? licen[sc]e",
    PersonalData.PAYMENT_CARD: "credit ?card|(card|cc) ?(number|num|no)|cvv|cvc",
    PersonalData.BANK_ACCOUNT: "iban|bank account|routing number",
    PersonalData.IP_ADDRESS: "ip( ?addr(ess)?)?|remote addr",
    PersonalData.BIRTH_DATE: "dob|birth ?(date|day)|date of birth",
    PersonalData.PERSON_NAME: f"({_PEOPLE}) ?name|surname|forename",
    PersonalData.POSTAL_ADDRESS: "(?<!mac )(?<!web )address|street|(post|postal|zip) ?code|zip$",
}
_PATTERNS = {kind: re.compile(rf"\b(?:{words})(?:e?s)?\b") for kind, words in _NAMES.items()}
# A column with such a name describes personal data, and does not hold it.
_ABOUT = re.compile(
    r"^(is|has|num|total)\b|\b(count|flag|type|status|verified|valid|opt in|opt out|at|sent|opens"
    r"|template|subject|campaign|domain|(?<!tax )(?<!national )(?<!passport )id)$"
)


@lru_cache(maxsize=1 << 16)
def detect_by_name(name: str, data_type: str | None) -> PersonalData | None:
    words = " ".join(words_in_order(name))
    if (data_type or "").lower().startswith("bool") or _ABOUT.search(words):
        return None
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(words)), None)


def has_personal_name(column: Column | Field) -> bool:
    """Tell whether `detect_by_name` finds anything in a column or in one of its members."""
    is_named = detect_by_name(column.name, column.data_type) is not None
    return is_named or any(map(has_personal_name, column.members))


def detect_by_values(values: Iterable[str | None]) -> PersonalData | None:
    filled = [value.strip() for value in values if value and value.strip()]
    for kind, matches in _VALUES.items():
        if filled and sum(bool(matches(value)) for value in filled) > len(filled) * MATCHING_SHARE:
            return kind
    return None


def _is_card(value: str) -> bool:
    if not re.fullmatch(r"[2-6](?:[ -]?[0-9]){12,18}", value):
        return False
    digits = [int(digit) for digit in reversed(value) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(d * 2, 10)) for d in digits[1::2])) % 10 == 0


def _is_iban(value: str) -> bool:
    plain = value.replace(" ", "")
    if not re.fullmatch(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}", plain):
        return False
    return int("".join(str(int(character, 36)) for character in plain[4:] + plain[:4])) % 97 == 1


def _is_ip_address(value: str) -> bool:
    try:
        return bool(ipaddress.ip_address(value))
    except ValueError:
        return False


_VALUES: dict[PersonalData, Callable[[str], object]] = {
    PersonalData.EMAIL: re.compile(r"[^@\s]+@(?:[\w-]+\.)+[^\W\d_]{2,}").fullmatch,
    PersonalData.NATIONAL_ID: re.compile(r"\d{3}-\d{2}-\d{4}").fullmatch,
    PersonalData.PAYMENT_CARD: _is_card,
    PersonalData.BANK_ACCOUNT: _is_iban,
    PersonalData.IP_ADDRESS: _is_ip_address,
    # Bare digits are as likely an id, so a number needs its plus or its usual punctuation.
    PersonalData.PHONE: re.compile(
        r"\+\d(?:[ ().-]{0,2}\d){7,14}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
    ).fullmatch,
}
