"""The edits that any entity takes. Each is one mutation, and returns the entity as it now is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from types import EllipsisType
from typing import Any, Self

from lakegraph.client.values import Names, Owner, listed, ref_of


class Editable(ABC):
    @abstractmethod
    def _edit(self, mutation: str, input_type: str, **given: Any) -> Self: ...

    def set_description(
        self, description: str | None, *, expected: str | EllipsisType | None = ...
    ) -> Self:
        """Set the description. None brings back the source's own.

        With `expected`, raises `Conflict` unless that is the present description.
        """
        check = {} if expected is ... else {"expectedDescription": expected}
        return self._edit("setDescription", "SetDescriptionInput", description=description, **check)

    def add_tags(self, *tags: str) -> Self:
        return self._edit("addTags", "TagsInput", tags=tags)

    def remove_tags(self, *tags: str) -> Self:
        return self._edit("removeTags", "TagsInput", tags=tags)

    def add_owners(self, *owners: str | Owner) -> Self:
        """Add owners. `ann` is a user, and `@sales` a group."""
        return self._edit("addOwners", "OwnersInput", owners=owner_inputs(*owners))

    def remove_owners(self, *owners: str | Owner) -> Self:
        return self._edit("removeOwners", "OwnersInput", owners=owner_inputs(*owners))

    def add_terms(self, *terms: str) -> Self:
        return self._edit("addTerms", "TermsInput", terms=terms)

    def remove_terms(self, *terms: str) -> Self:
        return self._edit("removeTerms", "TermsInput", terms=terms)

    def set_domain(self, domain: str | None) -> Self:
        return self._edit("setDomain", "SetDomainInput", domain=domain)

    def set_properties(self, properties: Mapping[str, Names | None]) -> Self:
        """Set some properties, and leave the others. None clears one."""
        values = [{"name": name, "values": listed(each)} for name, each in properties.items()]
        return self._edit("setProperties", "SetPropertiesInput", properties=values)

    def certify(self, note: str | None = None) -> Self:
        return self._edit("setCertification", "SetCertificationInput", certified=True, note=note)

    def withdraw_certification(self) -> Self:
        return self._edit("setCertification", "SetCertificationInput", certified=False)

    def deprecate(
        self,
        note: str | None = None,
        *,
        replacement: str | None = None,
        removal_at: datetime | None = None,
    ) -> Self:
        """Mark it as deprecated. `replacement` is a name or a URN."""
        return self._edit(
            "setDeprecation",
            "SetDeprecationInput",
            deprecated=True,
            note=note,
            replacement=ref_of(replacement) if replacement else None,
            removalAt=removal_at.isoformat() if removal_at else None,
        )

    def withdraw_deprecation(self) -> Self:
        return self._edit("setDeprecation", "SetDeprecationInput", deprecated=False)


def owner_inputs(*owners: str | Owner) -> list[dict[str, str]]:
    return [asdict(Owner.of(owner)) for owner in owners]
