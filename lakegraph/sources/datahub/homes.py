"""Finds the DataHub entities that hold an edit's subject, and creates what they lack.

The subject's home is the entity that takes the edit. It must have enough aspects to be read back as
the same subject.
"""

from lakegraph.model.entities import EntityKind
from lakegraph.sources.datahub.drafts import Draft
from lakegraph.sources.datahub.entities import TYPES
from lakegraph.sources.datahub.names import Names
from lakegraph.sources.datahub.schemas import complete_schema
from lakegraph.sources.datahub.siblings import is_model
from lakegraph.sources.datahub.urns import Urn, escaped, is_too_long, simple_urn
from lakegraph.sources.write_back import Subject

_SUBTYPES = {EntityKind.CATALOG: "Database", EntityKind.SCHEMA: "Schema"}
_OF_ANY = ("status", "dataPlatformInstance")
_DEFINING = {
    "container": (*_OF_ANY, "containerProperties", "subTypes"),
    "dataset": (*_OF_ANY, "datasetProperties", "schemaMetadata", "editableSchemaMetadata"),
}


class Homes:
    """The DataHub entities that represent the subject of one edit."""

    def __init__(self, subject: Subject, names: Names) -> None:
        self._subject = subject
        self._names = names
        # The first URN takes the edit. The rest are siblings, which must not contradict it.
        self.urns = self._urns()

    @property
    def aspects(self) -> list[str]:
        """The aspects that `can_hold` and `complete` need."""
        type_ = self.urns[0].type
        return list(_DEFINING.get(type_) or TYPES[type_].aspects)

    def can_hold(self, home: Draft) -> bool:
        """Check whether a later sync would find an edit that was written to this entity."""
        if home.urn.type == "container" and (properties := home["containerProperties"]):
            return self._names.kind_of_container(properties) is self._subject.kind
        # A delete is undone only if an engine confirms that the subject exists.
        is_gone = home.is_removed or not (home.stored or home.urn.type == "dataset")
        return bool(self._subject.scheme) or not is_gone

    def complete(self, home: Draft) -> None:
        """Add the aspects that the home lacks, without replacing anything that ingestion wrote."""
        subject = self._subject
        if home.is_removed or not home.stored:
            home["status"]["removed"] = False
        if home.urn.type == "container" and not home["containerProperties"]:
            self._define_container(home)
        elif home.urn.type == "dataset":
            if not home["datasetProperties"]:
                home["datasetProperties"].update(
                    name=subject.name, qualifiedName=subject.qualified_name
                )
                _place(home, *self._names.split(home.urn)[0][:2])
            complete_schema(home, subject)

    def _urns(self) -> list[Urn]:
        subject = self._subject
        if subject.kind in _SUBTYPES:
            return list(filter(None, [Urn.parse(subject.urn)]))
        known = [urn for urn in map(Urn.parse, subject.parts) if urn and urn.type in TYPES]
        if subject.kind is not EntityKind.DATASET:
            return known
        known.sort(key=lambda urn: (urn.parts[0] != subject.platform, is_model(urn)))
        if known and (known[0].parts[0] == subject.platform or not is_model(known[0])):
            return known
        return [*self._new_urns()[:1], *known]

    def _new_urns(self) -> list[Urn]:
        """Return URNs for a new dataset. Those in a deployment that DataHub has come first."""
        subject, names = self._subject, self._names
        urns = [
            urn
            for name in subject.names
            for urn in names.spellings(name)
            if not subject.scheme or urn.parts[0] == subject.platform
            if not is_too_long(urn.text) and subject.is_named(names.of(urn))
            if names.admits(names.split(urn)[0])
        ]
        return sorted(urns, key=lambda urn: (is_model(urn), names.split(urn)[0] not in names.found))

    def _define_container(self, home: Draft) -> None:
        subject, scheme = self._subject, self._subject.scheme
        assert scheme
        key = {"platform": scheme.platform, "env": scheme.env}
        key |= {"instance": scheme.instance} if scheme.instance else {}
        key |= zip(("database", "schema"), subject.path, strict=False)
        home["containerProperties"].update(name=subject.name, customProperties=key)
        home["subTypes"].setdefault("typeNames", [_SUBTYPES[subject.kind]])
        _place(home, scheme.platform, scheme.instance)


def _place(home: Draft, platform: str, instance: str | None) -> None:
    if not (aspect := home["dataPlatformInstance"]):
        aspect["platform"] = urn = simple_urn("dataPlatform", platform)
        if instance:
            aspect["instance"] = f"urn:li:dataPlatformInstance:({urn},{escaped(instance)})"
