"""Writes users' edits back to DataHub, in the aspects that DataHub's own UI would use."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

from lakegraph.model.annotations import Owner
from lakegraph.model.errors import DependencyUnavailable, for_operator
from lakegraph.model.health import ProbeResult
from lakegraph.model.limits import Limits
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.datahub import aspect_edits, edit_targets
from lakegraph.sources.datahub.aspect_edits import EntityDraft, TagLookup, rewrite, typed_value
from lakegraph.sources.datahub.edit_targets import EditTargets
from lakegraph.sources.datahub.entities import FIELD_ASPECTS, TYPES
from lakegraph.sources.datahub.gms import Gms
from lakegraph.sources.datahub.names import DatasetNames
from lakegraph.sources.datahub.settings import DataHubSettings, SyncState
from lakegraph.sources.datahub.urns import Urn, field_urn, is_too_long, simple_urn
from lakegraph.sources.write_back import Subject

log = logging.getLogger(__name__)


# Edits an aspect's value in place, given whether it is the primary entity's.
_Change: TypeAlias = Callable[[Json, bool], None]


@dataclass
class DataHubWriteBackClient:
    """Writes descriptions, tags, owners and structured properties to one DataHub server."""

    settings: DataHubSettings
    limits: Limits

    @cached_property
    def _gms(self) -> Gms:
        """The GMS client. Its timeout is shorter than a sync's, because a user is waiting."""
        seconds = min(self.settings.timeout_seconds, self.limits.engine_seconds)
        return Gms(self.settings.model_copy(update={"timeout_seconds": seconds}), self.limits)

    def probe(self) -> ProbeResult:
        versions = coerce.mapping(coerce.mapping(self._gms.get("/config")).get("versions"))
        if not versions:
            raise self._gms.failure("answered with something unexpected", "/config")
        version = coerce.mapping(versions.get("acryldata/datahub")).get("version")
        return ProbeResult(version if isinstance(version, str) else None)

    def describe(self, subject: Subject, text: str | None) -> str | None:
        change = partial(aspect_edits.describe, text)
        return self._writer(subject, adds=text is not None).write(None, change)

    def tag(self, subject: Subject, wanted: Mapping[str, bool]) -> str | None:
        tags = TagLookup(self._gms)
        change = partial(aspect_edits.retag, wanted, tags)
        part = self._writer(subject, adds=any(wanted.values())).write("globalTags", change)
        try:
            tags.define_new()
        except DependencyUnavailable as error:
            # The edit has succeeded, and a tag without a definition is read by its id.
            log.warning("A new tag has no definition. %s", for_operator(error))
        return part

    def set_owners(self, subject: Subject, wanted: Mapping[Owner, bool]) -> str | None:
        change = partial(aspect_edits.reassign, wanted, self._gms)
        return self._writer(subject, adds=any(wanted.values())).write("ownership", change)

    def set_properties(
        self, subject: Subject, wanted: Sequence[tuple[PropertyDefinition, Sequence[str]]]
    ) -> str | None:
        values = {
            simple_urn("structuredProperty", defined.key): [typed_value(defined, t) for t in texts]
            for defined, texts in wanted
        }
        change = partial(aspect_edits.assign, values)
        return self._writer(subject, any(values.values())).write("structuredProperties", change)

    def _writer(self, subject: Subject, adds: bool) -> "_EditWriter":
        found = SyncState.of(subject.checkpoint).deployments
        targets = EditTargets(subject, DatasetNames(self.settings, found, subject.engine_schemes))
        return _EditWriter(self._gms, subject, targets, adds)


@dataclass
class _EditWriter:
    """Writes one edit. An edit that only removes something creates nothing in DataHub."""

    gms: Gms
    subject: Subject
    targets: EditTargets
    adds: bool

    def write(self, aspect: str | None, change: _Change) -> str | None:
        """Change an aspect, or with None the edited description. Returns the URN to read again."""
        column = self.subject.column
        if not self.targets.urns or not edit_targets.is_spellable(column):
            return None
        if column and aspect in FIELD_ASPECTS:
            return self._write_field_entities(aspect, change)
        if column:
            return _part_to_reread(self._rewrite([], partial(self._edit_schema, aspect, change)))
        type_ = TYPES[self.targets.urns[0].type]
        if (name := aspect or type_.editable) not in type_.aspects:
            return None
        return _part_to_reread(self._rewrite([name], lambda it, first: change(it[name], first)))

    def _rewrite(
        self, aspects: list[str], change: Callable[[EntityDraft, bool], None]
    ) -> list[EntityDraft]:
        """Rewrite the subject's entities, and return those that describe it, the primary first."""
        targets, holders = self.targets, list[EntityDraft]()

        def change_all(entities: Sequence[EntityDraft]) -> None:
            holders[:] = filter(targets.can_hold, entities)
            if holders and self.adds:
                targets.complete(holders[0])
            for draft in holders:
                change(draft, self.adds and draft is holders[0])

        aspects = [*targets.aspects, *aspects]
        rewrite(self.gms, targets.urns, aspects, change_all, self.subject.actor)
        return [d for d in holders if (d.stored or d.changed) and not d.is_removed]

    def _edit_schema(
        self, key: str | None, edit: _Change, draft: EntityDraft, is_primary: bool
    ) -> None:
        column = self.subject.column
        primary = edit_targets.entry_to_edit(draft, column) if is_primary else None
        entries = edit_targets.edited_entries(draft, column)
        if key:
            # An edited description hides an ingested one, but an ingested tag would still show.
            entries += edit_targets.ingested_entries(draft, column)
        if primary and not any(entry is primary for entry in entries):
            entries.append(primary)
        for entry in entries:
            value = entry.get(key, {}) if key else entry
            edit(value, entry is primary)
            if key and value:
                entry[key] = value

    def _write_field_entities(self, aspect: str, change: _Change) -> str | None:
        """Change a column's owners or properties, which its own `schemaField` entity holds."""
        datasets = self._rewrite([], lambda *_: None)
        texts = [
            field_urn(dataset.urn.text, path)
            for dataset in datasets
            for path in edit_targets.field_paths(dataset, self.subject.column)
        ]
        if not (urns := [urn for t in texts if not is_too_long(t) and (urn := Urn.parse(t))]):
            return None

        def change_all(fields: Sequence[EntityDraft]) -> None:
            for field in fields:
                change(field[aspect], field is fields[0])

        rewrite(self.gms, urns, [aspect], change_all, self.subject.actor)
        return _part_to_reread(datasets)


def _part_to_reread(holders: Sequence[EntityDraft]) -> str | None:
    """Return the URN of a holder, preferring one that changed, since the next sync reads those."""
    return next((each.urn.text for each in sorted(holders, key=lambda d: not d.changed)), None)


def authority(settings: DataHubSettings, limits: Limits) -> DataHubWriteBackClient | None:
    return DataHubWriteBackClient(settings, limits) if settings.write_back else None
