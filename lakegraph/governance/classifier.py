"""Classifies columns: the tags that stewards have decided, and suggestions for the rest.

It is worked out for each caller, from the columns that they see, so nothing stored can go stale.
"""

import ipaddress
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.annotations.editor import Editor
from lakegraph.governance.copies import Copy, copies_into
from lakegraph.lineage.walker import Walker
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, with_members
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.model.governance import PersonalData, SuggestionBasis, TagSuggestion
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paths import folded_path
from lakegraph.search.words import words_in_order
from lakegraph.store.annotations import (
    ENTITY_ANNOTATIONS,
    EntityAnnotations,
    confirmed_members,
    current_edit,
    members,
)
from lakegraph.store.store import Store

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


@dataclass(eq=False)
class ColumnTagState:
    """One column's governed tags: confirmed, rejected and suggested."""

    column: Column
    confirmed: set[str]
    rejected: set[str]
    personal_data: PersonalData | None
    suggested: dict[str, TagSuggestion] = field(default_factory=dict)

    def suggest(
        self, tag: str, basis: SuggestionBasis, origin: "ColumnTagState | None" = None
    ) -> bool:
        """Suggest a tag, unless it is decided or suggested already. Returns whether it is new."""
        if tag in self.confirmed or tag in self.rejected or tag in self.suggested:
            return False
        if origin and not self.personal_data:
            self.personal_data = origin.personal_data
        source = origin.column if origin else None
        self.suggested[tag] = TagSuggestion(self.column, tag, basis, self.personal_data, source)
        return True


# By a dataset's URN, and then by a column's dotted path in lower case.
ColumnTagStates = Mapping[str, Mapping[str, ColumnTagState]]


@dataclass(eq=False)
class ColumnClassifier:
    _store: Store
    _access: Access
    _walker: Walker
    _editor: Editor
    _limits: Limits

    async def of(
        self, caller: Caller, datasets: Collection[Dataset], partial_list: PartialList | None = None
    ) -> ColumnTagStates:
        """Classify these datasets' columns. Without `partial_list`, any outage fails the call."""
        wanted = {dataset.urn: dataset for dataset in datasets}
        find_copies = partial(copies_into, caller.workspace, wanted, self._limits)
        copies, vertices = await self._walker.read(caller, None, find_copies)
        revealed = await self._access.graph.visible_entities(caller, vertices)
        if partial_list:
            revealed = {**await partial_list.drop_undecided(revealed)}
        seen = {id_: entity for id_, each in revealed.items() if (entity := unwrap(each))}
        every = {e.urn: e for e in seen.values() if isinstance(e, Dataset)} | wanted
        strict = partial(self._access.columns, caller)
        list_columns = partial_list.columns if partial_list else strict
        listed = await list_columns(every.values())
        # The engine lists no column of a broken table.
        columns = {d.urn: unwrap(c) for d, c in listed.items() if not isinstance(c, BrokenTable)}
        annotations = await self._store.cached(ENTITY_ANNOTATIONS, columns)

        def work_out() -> ColumnTagStates:
            states = {
                urn: {
                    dotted(column.parts, False): self._tag_state(caller, column, annotations[urn])
                    for column in with_members(dataset_columns)
                }
                for urn, dataset_columns in columns.items()
            }
            in_order = sorted(copies, key=repr)
            _propagate([pair for copy in in_order for pair in _pairs(copy, seen, states)])
            return {urn: states.get(urn, {}) for urn in wanted}

        return await self._walker.run_on_thread(caller, work_out)

    def _tag_state(
        self, caller: Caller, column: Column, annotations: EntityAnnotations
    ) -> ColumnTagState:
        governed, path = self._access.governed_tags, folded_path(column.parts)
        tags, rejections, samples = (
            annotations.get((caller.workspace, attribute), {}).get(path, ())
            for attribute in (Attribute.TAGS, Attribute.REJECTED_TAGS, Attribute.SAMPLED)
        )
        authority = self._editor.write_back_source(caller.workspace)
        confirmed = governed.among(confirmed_members(tags, authority))
        sampled = (sample := current_edit(samples)) and PersonalData(sample.value)
        named = detect_by_name(column.name, column.data_type)
        rejected = governed.among(members(rejections)) - confirmed
        state = ColumnTagState(column, confirmed, rejected, sampled or named)
        for tag in governed.among(members(tags)):
            state.suggest(tag, SuggestionBasis.SOURCE)
        if sampled or named:
            basis = SuggestionBasis.VALUES if sampled else SuggestionBasis.NAME
            state.suggest(governed.all[0], basis)
        return state


def _pairs(
    copy: Copy, seen: Mapping[int, Entity], states: ColumnTagStates
) -> Iterator[tuple[ColumnTagState, ColumnTagState]]:
    """Yield the origin and target columns of a copy. One through a hidden node has none."""
    if not all(id_ in seen for id_ in copy.hop if id_):
        return
    ends = (copy.hop.origin, copy.hop.target)
    origins, targets = (states.get(seen[id_].urn, {}) for id_ in ends)
    path, to = dotted(copy.column, False), dotted(copy.to, False)
    if (target := _nearest(targets, to)) is None:
        return
    container = path
    while container:
        if container in origins:
            yield origins[container], target
        container = container.rpartition(".")[0]
    for member in with_members(origins[path].column.fields) if path in origins else ():
        inner = dotted(member.parts, False)
        yield origins[inner], targets.get(to + inner.removeprefix(path), target)


def _nearest(states: Mapping[str, ColumnTagState], path: str) -> ColumnTagState | None:
    while path and path not in states:
        path = path.rpartition(".")[0]
    return states.get(path)


def _propagate(pairs: Sequence[tuple[ColumnTagState, ColumnTagState]]) -> None:
    """Suggest tags downstream along copies. A rejection stops a tag from going further."""
    onward = grouped(pairs, lambda pair: pair[0])
    waiting = deque(sorted(onward, key=lambda origin: origin.column.urn))
    while waiting:
        for origin, target in onward.get(waiting.popleft(), ()):
            for tag in sorted({*origin.confirmed, *origin.suggested}):
                if target.suggest(tag, SuggestionBasis.LINEAGE, origin):
                    waiting.append(target)


@lru_cache(maxsize=1 << 16)
def detect_by_name(name: str, data_type: str | None) -> PersonalData | None:
    words = " ".join(words_in_order(name))
    if (data_type or "").lower().startswith("bool") or _ABOUT.search(words):
        return None
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(words)), None)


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
