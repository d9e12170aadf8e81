"""A table's stored quality config: one annotation, with every author's rules."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

from cronsim import CronSim
from sqlalchemy import Connection

from lakegraph.access.rules import ColumnReference, RuleReferences
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.paths import split_name
from lakegraph.model.quality import (
    RULE_TYPES,
    QualityRule,
    ReferencesRule,
    Severity,
    Tolerance,
    columns_of,
)
from lakegraph.model.urn import Ref
from lakegraph.store.annotation_rows import Annotation, AnnotationTarget
from lakegraph.store.annotations import read_annotations


class Author(NamedTuple):
    """Who saved a rule, with their token's roles and groups, for an engine that needs those."""

    username: str
    roles: tuple[str, ...]
    groups: tuple[str, ...]

    def in_absence(self, workspace: str) -> Caller:
        username, roles, groups = self
        return Caller(username, workspace, roles=roles, groups=groups, is_impersonated=True)


class AuthoredRule(NamedTuple):
    rule: QualityRule
    # Whoever last changed it. A scheduled run must see no more than that person does.
    author: Author
    # Its fields that name columns, as they were before a rename. The rule has not changed by that.
    first_named: dict[str, Any] | None = None

    @property
    def definition(self) -> dict[str, Any]:
        fields = {"check": self.rule.check, **asdict(self.rule)}
        if self.rule.tolerance is None:
            # Its key is then what it was before rules had tolerances, and its results stay current.
            del fields["tolerance"]
        return fields | ({"to": fields["to"]["urn"]} if "to" in fields else {})

    @property
    def key(self) -> str:
        """A hash that changes whenever the rule does."""
        text = json.dumps(self.definition | (self.first_named or {}), sort_keys=True)
        return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()

    @property
    def references(self) -> RuleReferences:
        needs = [ColumnReference(None, split_name(path)[0]) for path in columns_of(self.rule)]
        if isinstance(self.rule, ReferencesRule):
            needs.append(ColumnReference(self.rule.to.urn, split_name(self.rule.to_column)[0]))
        return RuleReferences(tuple(needs), self.author.username)


@dataclass(frozen=True)
class StoredConfig:
    enabled: bool = False
    schedule: str | None = None
    rules: Sequence[AuthoredRule] = ()
    version: int = 0

    @classmethod
    def latest(cls, annotations: Sequence[Annotation]) -> "StoredConfig":
        return cls.from_json(annotations[-1].value) if annotations else cls()

    @classmethod
    def from_json(cls, value: Any) -> "StoredConfig":
        return cls(**value | {"rules": [_rule_from_json(rule) for rule in value["rules"]]})

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"rules": list(map(_rule_to_json, self.rules))}

    @property
    def is_scheduled(self) -> bool:
        return bool(self.enabled and self.schedule and self.rules)

    def due_after(self, time: datetime) -> datetime | None:
        return next(CronSim(self.schedule or "", time), None) if self.is_scheduled else None

    def with_rules(
        self, saved: Sequence[QualityRule], author: Author, shown: Collection[str]
    ) -> list[AuthoredRule]:
        """Replace the rules that the author was shown with `saved`, and keep the hidden ones."""
        known = {each.rule.name: each for each in self.rules if each.rule.name in shown}
        rules = [
            old
            if (old := known.get(rule.name)) and old.rule == rule
            else AuthoredRule(rule, author)
            for rule in saved
        ]
        taken = {rule.name for rule in saved}
        for kept in (each for each in self.rules if each.rule.name not in shown):
            hidden = kept.rule
            # Refusing a name because a hidden rule has it would give that rule away.
            if hidden.name in taken:
                in_use = taken | {each.rule.name for each in self.rules}
                numbered = (f"{hidden.name} ({n})" for n in count(2))
                hidden = replace(hidden, name=next(name for name in numbered if name not in in_use))
            taken.add(hidden.name)
            rules.append(kept._replace(rule=hidden))
        return rules


def read_config(db: Connection, workspace: str, urn: str) -> StoredConfig:
    annotations = read_annotations(db, workspace, Attribute.QUALITY, [urn])
    return StoredConfig.latest(annotations.get(AnnotationTarget(urn), ()))


def _rule_to_json(each: AuthoredRule) -> dict[str, Any]:
    renamed = {"first_named": each.first_named} if each.first_named else {}
    return each.definition | {"author": list(each.author)} | renamed


def _rule_from_json(stored: dict[str, Any]) -> AuthoredRule:
    fields: dict[str, Any] = stored | {"severity": Severity(stored["severity"])}
    if "to" in fields:
        fields["to"] = Ref(urn=fields["to"])
    if "tolerance" in fields:
        fields["tolerance"] = Tolerance(**fields["tolerance"])
    rule_type, (username, roles, groups) = RULE_TYPES[fields.pop("check")], fields.pop("author")
    author, first_named = Author(username, (*roles,), (*groups,)), fields.pop("first_named", None)
    return AuthoredRule(rule_type(**fields), author, first_named)
