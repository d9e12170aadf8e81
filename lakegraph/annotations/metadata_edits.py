"""The edits of an entity's terms, domain, properties, and records such as its certification."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from lakegraph.annotations.editor import SharedEdit
from lakegraph.annotations.writer import AnnotationWriter
from lakegraph.model.annotations import Attribute, Expected, require_as_expected
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.vocabulary import Domain, GlossaryTerm, PropertyDefinition, Vocabulary
from lakegraph.sources.write_back import Subject, WriteBackClient
from lakegraph.store.annotation_rows import Annotation
from lakegraph.store.annotations import current_edit, nearest_domain, property_values


@dataclass
class ChangeTerms:
    """The edit that adds and removes glossary terms."""

    attribute = Attribute.TERMS
    # Each term's name, and whether the entity is to have it.
    wanted: Sequence[tuple[str, bool]]
    limits: Limits

    def check(self, writer: AnnotationWriter) -> None:
        vocabulary = writer.targets.vocabulary
        writer.check_members(self._by_key(vocabulary), self.limits, partial(term_names, vocabulary))

    def save(self, writer: AnnotationWriter) -> None:
        vocabulary = writer.targets.vocabulary
        writer.change_members(self._by_key(vocabulary), partial(term_names, vocabulary))

    def _by_key(self, vocabulary: Vocabulary) -> dict[str, bool]:
        return {
            vocabulary.named(GlossaryTerm, name, ["input", "terms", index]).key: is_in
            for index, (name, is_in) in enumerate(self.wanted)
        }


def term_names(vocabulary: Vocabulary, keys: Sequence[str]) -> list[str]:
    return [term.name for term in vocabulary.of(GlossaryTerm, keys)]


@dataclass
class SetDomain:
    """The edit of an entity's own domain. A `name` of None removes it."""

    attribute = Attribute.DOMAIN
    name: str | None
    expected: Expected | None = None
    # The annotations of each ancestor, since the expected domain may be an inherited one.
    inherited: Sequence[Sequence[Annotation]] = ()

    def check(self, writer: AnnotationWriter) -> None:
        self._key(writer.targets.vocabulary)
        shown = nearest_domain(writer.targets.vocabulary, [writer.stored, *self.inherited])
        require_as_expected(
            self.expected, shown and shown.name, self.name, key=lambda it: it and it.casefold()
        )

    def save(self, writer: AnnotationWriter) -> None:
        vocabulary = writer.targets.vocabulary
        writer.replace(
            self._key(vocabulary),
            lambda key: next((each.name for each in vocabulary.of(Domain, [key])), None),
        )

    def _key(self, vocabulary: Vocabulary) -> str | None:
        if self.name is None:
            return None
        return vocabulary.named(Domain, self.name, ["input", "domain"]).key


@dataclass
class SetRecord:
    """The edit that replaces a single-valued annotation, or removes it with None."""

    attribute: Attribute
    value: Any
    # The time of the value that the caller last saw.
    expected: Expected | None = None

    def check(self, writer: AnnotationWriter) -> None:
        current = current_edit(writer.stored)
        if self.value != (current and current.value):
            require_as_expected(self.expected, current and current.observed_at)

    def save(self, writer: AnnotationWriter) -> None:
        writer.replace(self.value)


@dataclass
class SetProperties(SharedEdit):
    """The edit of structured properties."""

    attribute = Attribute.PROPERTIES
    # Each property's name and values, and the values that the caller last saw.
    given: Sequence[tuple[str, Sequence[str]]]
    expected: Sequence[Expected | None]
    # The properties that the write-back source defined, whose values are sent to it.
    shared: Sequence[PropertyDefinition]
    limits: Limits

    def check(self, writer: AnnotationWriter) -> None:
        vocabulary, wanted = self._read_wanted(writer)
        current = property_values(writer.stored)
        for expected, (key, values) in zip(self.expected, wanted.items(), strict=True):
            require_as_expected(expected, current.get(key, []), values)
        count = len(values_by_name(vocabulary, current | wanted))
        if count > len(values_by_name(vocabulary, current)):
            self.limits.check("properties", count, "The number of properties")

    def send(self, authority: WriteBackClient, subject: Subject) -> str | None:
        return authority.set_properties(subject, self._to_send) if self._to_send else None

    def save(self, writer: AnnotationWriter) -> None:
        vocabulary, wanted = self._read_wanted(writer)
        current = property_values(writer.stored)
        if changed := {k: values for k, values in wanted.items() if values != current.get(k, [])}:
            writer.log(
                values_by_name(vocabulary, current), values_by_name(vocabulary, current | changed)
            )
        sent = {definition.key: values for definition, values in self._to_send}
        writer.assign(sent | wanted if writer.receipt else changed, sent)

    @property
    def _to_send(self) -> list[tuple[PropertyDefinition, list[str]]]:
        shared = Vocabulary({each.key: each for each in self.shared})
        found = ((shared.find(PropertyDefinition, name), values) for name, values in self.given)
        return [(each, each.checked(values, ())) for each, values in found if each]

    def _read_wanted(self, writer: AnnotationWriter) -> tuple[Vocabulary, dict[str, list[str]]]:
        vocabulary = writer.targets.vocabulary
        return vocabulary, checked_properties(vocabulary, self.given, self.limits)


def checked_properties(
    vocabulary: Vocabulary, given: Sequence[tuple[str, Sequence[str]]], limits: Limits
) -> dict[str, list[str]]:
    checked: dict[str, list[str]] = {}
    for index, (name, values) in enumerate(given):
        at = ("input", "properties", index)
        defined = vocabulary.named(PropertyDefinition, name, [*at, "name"])
        if defined.key in checked:
            raise BadInput(f"{defined.name!r} is given twice.", [*at, "name"])
        limits.check("values", len(values), "The number of values")
        checked[defined.key] = defined.checked(values, [*at, "values"])
    return checked


def values_by_name(vocabulary: Vocabulary, values: dict[str, list[str]]) -> dict[str, list[str]]:
    defined = vocabulary.of(PropertyDefinition, list(values))
    return {each.name: values[each.key] for each in defined if values[each.key]}
