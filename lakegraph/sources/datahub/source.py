"""The `datahub` source. It reads only what changed in GMS if that is enough, or else everything."""

import time
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import filterfalse, starmap

from lakegraph.model.batches import grouped
from lakegraph.model.errors import DependencyUnavailable, LimitExceeded
from lakegraph.runtime.http import HttpError
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.datahub.annotations import Columns
from lakegraph.sources.datahub.authority import authority
from lakegraph.sources.datahub.entities import FIELD_ASPECTS, TYPES, Entities, Entity
from lakegraph.sources.datahub.files import Replay
from lakegraph.sources.datahub.gms import Gms, LogChanges, StoredEntity
from lakegraph.sources.datahub.names import DatasetNames, deployments_in
from lakegraph.sources.datahub.settings import DataHubSettings, SyncState
from lakegraph.sources.datahub.translation import Translation
from lakegraph.sources.datahub.urns import Urn, field_in, field_urn, is_too_long
from lakegraph.sources.problems import part_of, read_files, suppress_status, without_part
from lakegraph.sources.records import Changes, Checkpoint, Record, Snapshot

# How far the search index is allowed to trail writes.
INDEX_LAG_SECONDS = 600
# What an entity's record takes from the entities that it names.
_CONTEXT = ("status", "siblings", "tagProperties", "propertyDefinition")


def read(settings: DataHubSettings, context: ReadContext) -> Iterator[Record | Problem]:
    if settings.path is None:
        with Gms(settings, context.limits) as gms:
            yield from ServerSync(gms, settings, context).records()
        return
    replay = Replay(settings.files(context.limits))
    # One entity's aspects can be in several files, so a file that fails must retire nothing.
    yield from map(without_part, read_files(settings.path, [".json", ".jsonl"], replay.read))
    names = DatasetNames(settings, engines=context.engine_schemes)
    names = names.including(deployments_in(replay.entities.values(), names))
    # A damaged file can override what another says, or decide its names, so those stay as they are.
    frozen = {*context.stored_parts()} - replay.damaged if replay.damaged else set()
    loaded = [urn for urn, entity in replay.entities.items() if entity.part not in frozen]
    yield from Translation(replay.entities, names, datetime.now(UTC)).records(loaded)
    yield Snapshot(covers=part_of(settings.path))


class ServerSync:
    """One sync of a GMS server."""

    def __init__(self, gms: Gms, settings: DataHubSettings, context: ReadContext) -> None:
        self._gms = gms
        self._settings = settings
        self._names = DatasetNames(settings, engines=context.engine_schemes)
        self._state = SyncState.of(context.checkpoint)
        self._stored_parts = context.stored_parts
        # Records are dated at the start, so that they cannot overtake an edit made meanwhile.
        self._began_at = datetime.now(UTC)
        self._now = time.time()
        self._malformed: set[str] = set()

    def records(self) -> Iterator[Record | Problem]:
        trail = self._state.trail
        has_same_engines = self._state.engines == self._names.engines
        if trail and has_same_engines and self._now < self._state.full_read_at:
            if (logged := self._logged_since(trail[-1][1])) is None:
                return self._read_everything(None)
            if changes := self._read_changes(logged):
                return iter(changes)
        return self._read_everything(self._logged_since(trail[0][1]) if trail else None)

    def _read_changes(self, logged: LogChanges) -> list[Record | Problem] | None:
        """Return the records of what changed, or None if that needs a full read."""
        state = self._state
        if logged.is_far_reaching or not logged.urns.isdisjoint(state.entangled):
            return None
        try:
            changed = self._get(logged.urns)
            if self._settings.write_back:
                paths = ((urn, p) for urn in changed for p in Columns(changed[urn]).field_paths)
                fields = filterfalse(is_too_long, starmap(field_urn, paths))
                _attach_fields(changed, self._gms.batch_get("schemaField", fields, FIELD_ASPECTS))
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
        advanced = state.model_copy(update={"trail": self._trail_with(logged.offset)})
        checkpoint = Checkpoint(advanced.model_dump(mode="json"))
        return [*translation.records(sorted(changed)), Changes(logged.urns), checkpoint]

    def _read_everything(self, recent: LogChanges | None) -> Iterator[Record | Problem]:
        """Read what GMS lists, and fetch by URN what its listing can lack.

        That is what was written lately, which `recent` names, and what GMS hides from search: the
        versions before an entity's latest, and the entities in a hidden lifecycle stage.
        """
        trail = self._trail_with(recent.offset) if recent else []
        if not recent and self._settings.full_read_interval_seconds:
            try:
                trail = [(self._now, self._gms.poll(1, 0)[0])]
            except DependencyUnavailable as error:
                advice = "The change log cannot be read, so every reading is a full one."
                yield Problem("DataHub", f"{advice} {error.message}", is_minor=True)
        entities: dict[str, Entity] = {}
        for name, type_ in TYPES.items():
            entities |= self._entities(self._gms.scroll(name, type_.aspects))
        if self._state.had_entities and not entities:
            raise self._gms.failure("lists nothing, as it does while its search index is rebuilt")
        entities |= self._get(recent.urns - entities.keys() if recent else ())
        entities |= self._existing({*self._stored_parts()} - entities.keys())
        if self._settings.write_back:
            # Most fields have neither aspect. With the key aspect too, their pages are not empty.
            listed = self._gms.scroll("schemaField", ["schemaFieldKey", *FIELD_ASPECTS])
            _attach_fields(entities, listed)
            unindexed = sorted(recent.fields if recent else ())
            _attach_fields(entities, self._gms.batch_get("schemaField", unindexed, FIELD_ASPECTS))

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
        state = SyncState(
            trail=trail,
            full_read_at=self._now + wait,
            deployments=sorted(found),
            engines=self._names.engines,
            entangled=sorted(translation.entangled),
            had_entities=bool(entities),
        )
        yield Checkpoint(state.model_dump(mode="json"))

    def _existing(self, urns: Collection[str]) -> dict[str, Entity]:
        with suppress_status(400):
            return {urn: entity for urn, entity in self._get(urns).items() if entity.aspects}
        # One URN that GMS no longer accepts fails its whole batch.
        if len(ordered := sorted(urns)) == 1:
            return {}
        return self._existing(ordered[::2]) | self._existing(ordered[1::2])

    def _logged_since(self, offset: str) -> LogChanges | None:
        try:
            logged = self._gms.changes_since(offset)
        except (DependencyUnavailable, LimitExceeded):
            return None
        if logged and self._settings.write_back:
            logged.urns.update(parent[0].text for parent in map(field_in, logged.fields) if parent)
        return logged

    def _trail_with(self, offset: str) -> list[tuple[float, str]]:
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

    def _entities(self, items: Iterable[StoredEntity]) -> dict[str, Entity]:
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


def _attach_fields(entities: Entities, fields: Iterable[StoredEntity]) -> None:
    """Attach to their datasets the `schemaField` entities, which hold owners and properties."""
    for urn, aspects in fields:
        names = aspects.keys() & FIELD_ASPECTS
        if names and (parent := field_in(urn)) and (dataset := entities.get(parent[0].text)):
            field = dataset.fields[parent[1]] = Entity(dataset.urn, dataset.part)
            for name in names:
                field.put(name, aspects[name].value)


DATAHUB = SourceKind(
    kind="datahub",
    settings=DataHubSettings,
    read=read,
    authority=authority,
    reads_only_files=lambda settings: settings.path is not None,
)
