"""Finds the DataHub URNs of the tags and owners that users name in an edit."""

from collections.abc import Collection, Iterable
from urllib.parse import quote

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.errors import Conflict
from lakegraph.sources.datahub.entities import TYPES, Entity, is_removed
from lakegraph.sources.datahub.gms import Aspect, Gms, Stored
from lakegraph.sources.datahub.notes import tag_name
from lakegraph.sources.datahub.urns import Urn, simple_urn


class Tags:
    """Looks up tags by name during one edit. A tag's id need not be its name."""

    def __init__(self, gms: Gms) -> None:
        self._gms = gms
        self._defined: dict[str, Entity] = {}
        self._asked: set[str] = set()
        self._is_listed = False
        self._new: dict[str, str] = {}

    def called(self, name: str, texts: Collection[str]) -> list[str]:
        """Return those of the URNs in `texts` that are the tag with this name."""
        self._keep(self._gms.batch_get("tag", sorted({*texts} - self._asked), TYPES["tag"].aspects))
        self._asked.update(texts)
        return [text for text in texts if self._is_called(text, name)]

    def urn_of(self, name: str) -> str:
        plain = simple_urn("tag", name)
        is_free = bool(self.called(name, [plain]))
        if is_free and plain in self._defined:
            return plain
        if not self._is_listed:
            self._keep(self._gms.scroll("tag", TYPES["tag"].aspects))
            self._is_listed = True
        if namesakes := [text for text in self._defined if self._is_called(text, name)]:
            return min(namesakes)
        if not is_free:
            raise Conflict(f"DataHub's tag with the id {name!r} was renamed or deleted there.")
        self._new[plain] = name
        return plain

    def define_new(self) -> None:
        """Create a definition for each new tag, so that DataHub's UI offers it."""
        if new := {u: {"tagProperties": Aspect({"name": n}, None)} for u, n in self._new.items()}:
            self._gms.upsert("tag", new)

    def _is_called(self, text: str, name: str) -> bool:
        urn = Urn.parse(text)
        if not urn or urn.type != "tag" or is_removed(self._defined, urn):
            return False
        # A tag never matches by its id alone, or anyone could set a governed tag by using that id.
        shown = tag_name(self._defined, urn) or ""
        return shown == name or (urn.parts[0] == name and shown.casefold() == name.casefold())

    def _keep(self, found: Iterable[Stored]) -> None:
        for text, aspects in found:
            if urn := Urn.parse(text):
                self._defined[text] = Entity(urn, text, {n: a.value for n, a in aspects.items()})


def owner_urn(gms: Gms, owner: Owner) -> str:
    """Return an owner's URN. A group from an identity provider has its name URL-encoded."""
    encoded = simple_urn("corpGroup", quote(owner.name, safe=""))
    if owner.kind is not OwnerKind.GROUP or encoded == owner.urn:
        return owner.urn
    return encoded if list(gms.batch_get("corpGroup", [encoded], ["corpGroupInfo"])) else owner.urn
