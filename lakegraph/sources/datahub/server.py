"""One reading of GMS: of what changed where that is enough, and otherwise of everything."""

import time
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from lakegraph.model.batches import grouped
from lakegraph.model.errors import DependencyUnavailable, LimitExceeded
from lakegraph.runtime.http import HttpError
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.datahub.change_log import Logged, end_of_log, logged_since
from lakegraph.sources.datahub.entities import TYPES, Entity
from lakegraph.sources.datahub.field_entities import read_all_fields, read_fields_of
from lakegraph.sources.datahub.gms import Gms, Stored
from lakegraph.sources.datahub.names import Names, deployments_in
from lakegraph.sources.datahub.settings import DataHubSettings, Deployment
from lakegraph.sources.datahub.translation import Translation
from lakegraph.sources.datahub.urns import Urn, field_in
from lakegraph.sources.records import Changes, Checkpoint, Record, Snapshot

# How far the search index is allowed to trail writes.
INDEX_LAG_SECONDS = 600
# What an entity's record takes from the entities that it names.
_CONTEXT = ("status", "siblings", "tagProperties", "propertyDefinition")


class State(BaseModel):
    """What one reading leaves for the next."""

    # Times and offsets in the change log, back to one that the search index has caught up with.
    trail: list[tuple[float, str]] = []
    full_read_at: float = 0
    deployments: list[Deployment] = []
    engines: list[Deployment] = []
    entangled: list[str] = []
    had_entities: bool = False

    @classmethod
    def of(cls, checkpoint: Any) -> "State":
        try:
            return cls.model_validate(checkpoint)
        except ValidationError:
            return cls()


class ServerReading:
    def __init__(
        self, gms: Gms, settings: DataHubSettings, names: Names, context: ReadContext
    ) -> None:
        self._gms = gms
        self._settings = settings
        self._names = names
        self._state = State.of(context.checkpoint)
        self._stored_parts = context.stored_parts
        # Dated at its start, what it reads cannot overtake an edit that is written meanwhile.
        self._began_at = datetime.now(UTC)
        self._now = time.time()
        self._malformed: set[str] = set()

    def records(self) -> Iterator[Record | Problem]:
        trail = self._state.trail
        has_same_engines = self._state.engines == self._names.engines
        if trail and has_same_engines and self._now < self._state.full_read_at:
            if (logged := self._logged_since(trail[-1][1])) is None:
                return self._everything(None)
            if changes := self._changes(logged):
                return iter(changes)
        return self._everything(self._logged_since(trail[0][1]) if trail else None)

    def _changes(self, logged: Logged) -> list[Record | Problem] | None:
        """None where they cannot be read on their own."""
        state = self._state
        if logged.is_far_reaching or not logged.urns.isdisjoint(state.entangled):
            return None
        try:
            changed = self._get(logged.urns)
            if self._settings.write_back:
                read_fields_of(self._gms, changed)
            holders = [each for e in changed.values() for each in (e, *e.fields.values())]
            named = {urn for holder in holders for urn in _urns_in(holder.aspects)}
            context = self._get(named - logged.urns, only=_CONTEXT)
        except HttpError as error:
            if error.status == 400:  # One URN that GMS no longer accepts fails its whole batch.
                return None
            raise
        names = self._names.including(state.deployments)
        translation = Translation(context | changed, names, self._began_at)
        is_new = deployments_in(changed.values(), names) != names.found
        if is_new or not logged.urns.isdisjoint(translation.entangled):
            return None
        advanced = state.model_copy(update={"trail": self._extended(logged.offset)})
        checkpoint = Checkpoint(advanced.model_dump(mode="json"))
        return [*translation.records(sorted(changed)), Changes(logged.urns), checkpoint]

    def _everything(self, recent: Logged | None) -> Iterator[Record | Problem]:
        """Reads what GMS lists, and asks by URN for what its listing can lack.

        That is what was written lately, which `recent` names, and what GMS hides from search: the
        versions before an entity's latest, and the entities in a hidden lifecycle stage.
        """
        trail = self._extended(recent.offset) if recent else []
        if not recent and self._settings.full_read_interval_seconds:
            try:
                trail = [(self._now, end_of_log(self._gms))]
            except DependencyUnavailable as error:
                advice = "The change log cannot be read, so every reading is a full one."
                yield Problem("DataHub", f"{advice} {error.message}", is_minor=True)
        entities: dict[str, Entity] = {}
        for name, type_ in TYPES.items():
            entities |= self._entities(self._gms.scroll(name, type_.aspects))
        if self._state.had_entities and not entities:
            raise self._gms.failure("lists nothing, as it does while its search index is rebuilt")
        entities |= self._get(recent.urns - entities.keys() if recent else ())
        entities |= self._surviving({*self._stored_parts()} - entities.keys())
        if self._settings.write_back:
            read_all_fields(self._gms, entities, recent.fields if recent else ())

        found = deployments_in(entities.values(), self._names)
        translation = Translation(entities, self._names.including(found), self._began_at)
        yield from translation.records(entities)
        if self._malformed:
            cause = f"Entities left out, since their URNs are malformed: {len(self._malformed):,}."
            yield Problem("DataHub", cause, is_minor=True)
        yield Snapshot()
        wait = self._settings.full_read_interval_seconds
        if not trail or trail[0][0] > self._now - INDEX_LAG_SECONDS:
            wait = min(wait, INDEX_LAG_SECONDS)
        state = State(
            trail=trail,
            full_read_at=self._now + wait,
            deployments=sorted(found),
            engines=self._names.engines,
            entangled=sorted(translation.entangled),
            had_entities=bool(entities),
        )
        yield Checkpoint(state.model_dump(mode="json"))

    def _surviving(self, urns: Collection[str]) -> dict[str, Entity]:
        try:
            return {urn: entity for urn, entity in self._get(urns).items() if entity.aspects}
        except HttpError as error:
            if error.status != 400:
                raise
        # One URN that GMS no longer accepts fails its whole batch.
        if len(ordered := sorted(urns)) == 1:
            return {}
        return self._surviving(ordered[::2]) | self._surviving(ordered[1::2])

    def _logged_since(self, offset: str) -> Logged | None:
        try:
            logged = logged_since(self._gms, offset)
        except (DependencyUnavailable, LimitExceeded):
            return None
        if logged and self._settings.write_back:
            logged.urns.update(held[0].text for held in map(field_in, logged.fields) if held)
        return logged

    def _extended(self, offset: str) -> list[tuple[float, str]]:
        trail = self._state.trail
        indexed = sum(at <= self._now - INDEX_LAG_SECONDS for at, _ in trail)
        return [*trail[max(indexed - 1, 0) :], (self._now, offset)]

    def _get(self, urns: Collection[str], only: Collection[str] = ()) -> dict[str, Entity]:
        found: dict[str, Entity] = {}
        by_type = grouped(filter(None, map(Urn.parse, sorted(urns))), lambda urn: urn.type)
        for name in TYPES.keys() & by_type.keys():
            aspects = [each for each in TYPES[name].aspects if not only or each in only]
            texts = (urn.text for urn in by_type[name])
            found |= self._entities(self._gms.batch_get(name, texts, aspects))
        return found

    def _entities(self, items: Iterable[Stored]) -> dict[str, Entity]:
        found = {}
        for text, aspects in items:
            if not (urn := Urn.parse(text)) or urn.type not in TYPES:
                self._malformed.add(text)
                continue
            entity = found[text] = Entity(urn, part=text)
            for name in aspects.keys() & TYPES[urn.type].aspects:
                entity.put(name, aspects[name].value)
        return found


def _urns_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _urns_in(item)
    elif isinstance(value, str) and value.startswith("urn:li:"):
        yield field[0].text if (field := field_in(value)) else value
