"""Writes users' edits back to DataHub, in the aspects that DataHub's own UI would use."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Protocol

from lakegraph.model.annotations import Owner
from lakegraph.model.errors import DependencyUnavailable, for_operator
from lakegraph.model.findings import ProbeResult
from lakegraph.model.limits import Limits
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.sources import loose
from lakegraph.sources.datahub import aspect_edits, schemas
from lakegraph.sources.datahub.drafts import Draft, Value, rewrite
from lakegraph.sources.datahub.entities import OF_FIELDS, TYPES
from lakegraph.sources.datahub.gms import Gms
from lakegraph.sources.datahub.homes import Homes
from lakegraph.sources.datahub.names import Names
from lakegraph.sources.datahub.references import Tags
from lakegraph.sources.datahub.server import State
from lakegraph.sources.datahub.settings import DataHubSettings
from lakegraph.sources.datahub.urns import Urn, field_urn, is_too_long
from lakegraph.sources.write_back import Subject

log = logging.getLogger(__name__)


class _Change(Protocol):
    def __call__(self, value: Value, /, *, is_home: bool) -> None: ...


class DataHubAuthority:
    """Writes descriptions, tags, owners and structured properties to one DataHub server."""

    def __init__(self, settings: DataHubSettings, limits: Limits) -> None:
        self._settings = settings
        self._limits = limits

    @cached_property
    def _gms(self) -> Gms:
        """The GMS client. Its timeout is shorter than a sync's, because a user is waiting."""
        seconds = min(self._settings.timeout_seconds, self._limits.engine_seconds)
        return Gms(self._settings.model_copy(update={"timeout_seconds": seconds}), self._limits)

    def probe(self) -> ProbeResult:
        versions = loose.mapping(loose.mapping(self._gms.get("/config")).get("versions"))
        if not versions:
            raise self._gms.failure("answered with something unexpected", "/config")
        version = loose.mapping(versions.get("acryldata/datahub")).get("version")
        return ProbeResult(version if isinstance(version, str) else None)

    def describe(self, subject: Subject, text: str | None) -> str | None:
        change = partial(aspect_edits.describe, text=text)
        return self._writing(subject, adds=text is not None).change(None, change)

    def tag(self, subject: Subject, wanted: Mapping[str, bool]) -> str | None:
        tags = Tags(self._gms)
        change = partial(aspect_edits.retag, wanted=wanted, tags=tags)
        part = self._writing(subject, adds=any(wanted.values())).change("globalTags", change)
        try:
            tags.define_new()
        except DependencyUnavailable as error:
            # The edit has succeeded, and a tag without a definition is read by its id.
            log.warning("A new tag has no definition. %s", for_operator(error))
        return part

    def own(self, subject: Subject, wanted: Mapping[Owner, bool]) -> str | None:
        change = partial(aspect_edits.reassign, wanted=wanted, gms=self._gms)
        return self._writing(subject, adds=any(wanted.values())).change("ownership", change)

    def set_properties(
        self, subject: Subject, wanted: Sequence[tuple[PropertyDefinition, Sequence[str]]]
    ) -> str | None:
        assigned = aspect_edits.assignments(wanted)
        writing = self._writing(subject, adds=any(assigned.values()))
        return writing.change("structuredProperties", partial(aspect_edits.assign, wanted=assigned))

    def _writing(self, subject: Subject, *, adds: bool) -> "_EditWriter":
        found = State.of(subject.checkpoint).deployments
        homes = Homes(subject, Names(self._settings, found, subject.engine_schemes))
        return _EditWriter(self._gms, subject, homes, adds)


class _EditWriter:
    """Writes one edit. An edit that only removes something creates nothing in DataHub."""

    def __init__(self, gms: Gms, subject: Subject, homes: Homes, adds: bool) -> None:
        self._gms = gms
        self._subject = subject
        self._homes = homes
        self._adds = adds

    def change(self, aspect: str | None, change: _Change) -> str | None:
        """Apply a change to an aspect of the subject, and return the URN to read again.

        An `aspect` of None means the aspect for edited descriptions, whose name depends on the
        entity type.
        """
        column = self._subject.column
        if not self._homes.urns or not schemas.is_spellable(column):
            return None
        if column and aspect in OF_FIELDS:
            return self._of_fields(aspect, change)
        if column:
            return _part_to_reread(self._rewrite([], partial(self._in_schema, aspect, change)))
        type_ = TYPES[self._homes.urns[0].type]
        if (name := aspect or type_.editable) not in type_.aspects:
            return None
        return _part_to_reread(
            self._rewrite([name], lambda it, is_home: change(it[name], is_home=is_home))
        )

    def _rewrite(self, aspects: list[str], change: Callable[[Draft, bool], None]) -> list[Draft]:
        """Rewrite the subject's entities, and return those that describe it, its home first."""
        homes, holders = self._homes, list[Draft]()

        def change_all(drafts: Sequence[Draft]) -> None:
            holders[:] = [d for d in drafts if homes.can_hold(d)]
            if holders and self._adds:
                homes.complete(holders[0])
            for draft in holders:
                change(draft, self._adds and draft is holders[0])

        rewrite(self._gms, homes.urns, [*homes.aspects, *aspects], change_all, self._subject.actor)
        return [d for d in holders if (d.stored or d.changed) and not d.is_removed]

    def _in_schema(
        self, aspect: str | None, change: _Change, dataset: Draft, is_home: bool
    ) -> None:
        column = self._subject.column
        home = schemas.entry_to_edit(dataset, column) if is_home else None
        entries = schemas.edited_entries(dataset, column)
        if aspect:
            # An edited description hides an ingested one, but an ingested tag would still show.
            entries += schemas.ingested_entries(dataset, column)
        if home and not any(entry is home for entry in entries):
            entries.append(home)
        for entry in entries:
            value = entry.get(aspect, {}) if aspect else entry
            change(value, is_home=entry is home)
            if aspect and value:
                entry[aspect] = value

    def _of_fields(self, aspect: str, change: _Change) -> str | None:
        """Change a column's owners or properties, which its own `schemaField` entity holds."""
        datasets = self._rewrite([], lambda _draft, _is_home: None)
        texts = [
            field_urn(dataset.urn.text, path)
            for dataset in datasets
            for path in schemas.field_paths(dataset, self._subject.column)
        ]
        if not (urns := [urn for t in texts if not is_too_long(t) and (urn := Urn.parse(t))]):
            return None

        def change_all(fields: Sequence[Draft]) -> None:
            for field in fields:
                change(field[aspect], is_home=field is fields[0])

        rewrite(self._gms, urns, [aspect], change_all, self._subject.actor)
        return _part_to_reread(datasets)


def _part_to_reread(holders: Sequence[Draft]) -> str | None:
    """Return the URN of a holder, preferring one that changed, since the next sync reads those."""
    return next((each.urn.text for each in sorted(holders, key=lambda d: not d.changed)), None)


def authority(settings: DataHubSettings, limits: Limits) -> DataHubAuthority | None:
    return DataHubAuthority(settings, limits) if settings.write_back else None
