"""Applies each kind of edit to the DataHub aspect that holds it, leaving the rest unchanged.

A value is added only to the primary entity, the one that takes the subject's edits. On other
entities, only values that would contradict the edit are changed.
"""

import random
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from urllib.parse import quote

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.errors import BadInput, Conflict, DependencyUnavailable
from lakegraph.model.vocabulary import PropertyDefinition, PropertyType
from lakegraph.runtime.http import HttpError
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.datahub.annotations import owner_in, tag_name
from lakegraph.sources.datahub.entities import TYPES, Entity, is_removed
from lakegraph.sources.datahub.gms import Aspect, Gms, StoredEntity
from lakegraph.sources.datahub.urns import Urn, simple_urn

ATTEMPTS = 8
FIRST_PAUSE_SECONDS = 0.005
# The aspects that record who last changed them.
_STAMPED = frozenset(
    {"ownership", "editableSchemaMetadata", "editableDatasetProperties"}
    | {f"editable{each}Properties" for each in ("DataFlow", "DataJob", "Chart", "Dashboard")}
)


class EntityDraft:
    """An entity's aspects as they were read, to be changed in place. One that it lacks is empty."""

    def __init__(self, urn: Urn, stored: dict[str, Aspect]) -> None:
        self.urn = urn
        self.stored = stored
        self._values: dict[str, Json] = {}

    def __getitem__(self, aspect: str) -> Json:
        if aspect not in self._values:
            self._values[aspect] = deepcopy(self._before(aspect))
        return self._values[aspect]

    @property
    def is_removed(self) -> bool:
        return self["status"].get("removed") is True

    @property
    def changed(self) -> list[str]:
        return [name for name, value in self._values.items() if value != self._before(name)]

    def proposal(self, actor: str) -> dict[str, Aspect]:
        """Return the aspects that changed, each with the version that it may replace."""
        stamp = {"time": int(time.time() * 1000), "actor": simple_urn("corpuser", actor)}
        return {
            name: Aspect(
                self[name] | ({"lastModified": stamp} if name in _STAMPED else {}),
                # An aspect from before GMS kept versions counts as the first version.
                (self.stored[name].version or "1") if name in self.stored else None,
            )
            for name in self.changed
        }

    def _before(self, aspect: str) -> Json:
        return self.stored[aspect].value if aspect in self.stored else {}


def rewrite(
    gms: Gms,
    urns: Sequence[Urn],
    aspects: Sequence[str],
    change: Callable[[Sequence[EntityDraft]], object],
    actor: str,
) -> None:
    """Change entities of one type in one write, and retry if another writer came first.

    GMS only replaces whole aspects. `change` must leave alone whatever is already right.
    """
    type_, texts = urns[0].type, [urn.text for urn in urns]
    # The error of a write that may or may not have been made. The next read tells which.
    uncertain_write: DependencyUnavailable | None = None
    conflicts = 0
    while conflicts < ATTEMPTS:
        stored = dict(gms.batch_get(type_, texts, aspects, versioned=True))
        drafts = [EntityDraft(urn, stored.get(urn.text, {})) for urn in urns]
        change(drafts)
        proposals = {each.urn.text: each.proposal(actor) for each in drafts if each.changed}
        if not proposals:
            return
        if uncertain_write:
            raise uncertain_write
        try:
            gms.upsert(type_, proposals)
        except DependencyUnavailable as error:
            if isinstance(error, HttpError) and error.status == 412:
                conflicts += 1
                time.sleep(random.uniform(0, FIRST_PAUSE_SECONDS * 2**conflicts))
            elif error.retryable:
                uncertain_write = error
            else:
                raise
        else:
            return
    raise Conflict("Others kept changing this in DataHub. Try again.", retryable=True)


def describe(text: str | None, holder: Json, is_primary: bool) -> None:
    if text is None:
        holder.pop("description", None)
    elif is_primary or coerce.text(holder.get("description")):
        holder["description"] = text


class TagLookup:
    """Looks up tags by name during one edit. A tag's id need not be its name."""

    def __init__(self, gms: Gms) -> None:
        self._gms = gms
        self._defined: dict[str, Entity] = {}
        self._fetched: set[str] = set()
        self._is_listed = False
        self._new: dict[str, str] = {}

    def named(self, name: str, texts: Collection[str]) -> list[str]:
        """Return those of the URNs in `texts` that are the tag with this name."""
        self._remember(
            self._gms.batch_get("tag", sorted({*texts} - self._fetched), TYPES["tag"].aspects)
        )
        self._fetched.update(texts)
        return [text for text in texts if self._is_named(text, name)]

    def urn_of(self, name: str) -> str:
        plain = simple_urn("tag", name)
        is_free = bool(self.named(name, [plain]))
        if is_free and plain in self._defined:
            return plain
        if not self._is_listed:
            self._remember(self._gms.scroll("tag", TYPES["tag"].aspects))
            self._is_listed = True
        if namesakes := [text for text in self._defined if self._is_named(text, name)]:
            return min(namesakes)
        if not is_free:
            raise Conflict(f"DataHub's tag with the id {name!r} was renamed or deleted there.")
        self._new[plain] = name
        return plain

    def define_new(self) -> None:
        """Create a definition for each new tag, so that DataHub's UI offers it."""
        if new := {u: {"tagProperties": Aspect({"name": n}, None)} for u, n in self._new.items()}:
            self._gms.upsert("tag", new)

    def _is_named(self, text: str, name: str) -> bool:
        urn = Urn.parse(text)
        if not urn or urn.type != "tag" or is_removed(self._defined, urn):
            return False
        # A tag never matches by its id alone, or anyone could set a governed tag by using that id.
        shown = tag_name(self._defined, urn) or ""
        return shown == name or (urn.parts[0] == name and shown.casefold() == name.casefold())

    def _remember(self, found: Iterable[StoredEntity]) -> None:
        for text, aspects in found:
            if urn := Urn.parse(text):
                self._defined[text] = Entity(urn, text, {n: a.value for n, a in aspects.items()})


def retag(wanted: Mapping[str, bool], tags: TagLookup, aspect: Json, is_primary: bool) -> None:
    for name, is_wanted in wanted.items():
        entries = coerce.mappings(aspect.get("tags"))
        present = tags.named(name, [entry["tag"] for entry in entries])
        if present and not is_wanted:
            aspect["tags"] = [entry for entry in entries if entry["tag"] not in present]
        elif is_wanted and is_primary and not present:
            aspect["tags"] = [*entries, {"tag": tags.urn_of(name)}]


def reassign(wanted: Mapping[Owner, bool], gms: Gms, aspect: Json, is_primary: bool) -> None:
    for owner, is_wanted in wanted.items():
        entries = coerce.mappings(aspect.get("owners"))
        others = [entry for entry in entries if owner_in(entry) != owner]
        if others != entries and not is_wanted:
            aspect["owners"] = others
        elif is_wanted and is_primary and others == entries:
            added = {"owner": owner_urn(gms, owner), "type": "TECHNICAL_OWNER"}
            aspect["owners"] = [*entries, added]


def assign(wanted: Mapping[str, list[Json]], aspect: Json, is_primary: bool) -> None:
    """Set structured properties in an aspect. `wanted` has their typed values, by URN."""
    for urn, values in wanted.items():
        entries = coerce.mappings(aspect.get("properties"))
        present = [entry.get("values") for entry in entries if entry.get("propertyUrn") == urn]
        if present != [values] and (present or (values and is_primary)):
            others = [entry for entry in entries if entry.get("propertyUrn") != urn]
            added = [{"propertyUrn": urn, "values": values}] if values else []
            aspect["properties"] = others + added


def typed_value(defined: PropertyDefinition, text: str) -> Json:
    if defined.type is not PropertyType.NUMBER:
        return {"string": text}
    if defined.spell(str(float(text)), ()) != text:
        message = f"DataHub would round {text[:40]!r}, since it keeps {defined.name!r} as a double."
        raise BadInput(message, ["input", "properties"])
    return {"double": float(text)}


def owner_urn(gms: Gms, owner: Owner) -> str:
    """Return an owner's URN. A group from an identity provider has its name URL-encoded."""
    encoded = simple_urn("corpGroup", quote(owner.name, safe=""))
    if owner.kind is not OwnerKind.GROUP or encoded == owner.urn:
        return owner.urn
    return encoded if list(gms.batch_get("corpGroup", [encoded], ["corpGroupInfo"])) else owner.urn
