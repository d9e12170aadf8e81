"""A table's quality config as it is kept: one annotation, with every author's rules."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from lakegraph.model.quality import RULE_TYPES, QualityRule, Severity
from lakegraph.model.ref import Ref
from lakegraph.store.annotations import Note


class AuthoredRule(NamedTuple):
    rule: QualityRule
    # Whoever last changed it. A scheduled run must see no more than that person does.
    author: str


@dataclass(frozen=True)
class StoredConfig:
    enabled: bool = False
    schedule: str | None = None
    rules: Sequence[AuthoredRule] = ()
    version: int = 0

    @classmethod
    def latest(cls, notes: Sequence[Note]) -> "StoredConfig":
        if not notes:
            return cls()
        value = notes[-1].value
        return cls(**value | {"rules": [_rule_from_json(rule) for rule in value["rules"]]})

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"rules": [_rule_to_json(rule) for rule in self.rules]}

    def with_rules(
        self, saved: Sequence[QualityRule], author: str, shown: Collection[str]
    ) -> list[AuthoredRule]:
        """`saved` takes the place of the rules that its author was shown. The others survive."""
        known = {each.rule.name: each for each in self.rules if each.rule.name in shown}
        rules = [
            known[rule.name]
            if rule.name in known and known[rule.name].rule == rule
            else AuthoredRule(rule, author)
            for rule in saved
        ]
        taken = {rule.name for rule in saved}
        for hidden, its_author in (each for each in self.rules if each.rule.name not in shown):
            # Refusing a name because a hidden rule has it would give that rule away.
            if hidden.name in taken:
                in_use = taken | {each.rule.name for each in self.rules}
                free = next(
                    name for n in count(2) if (name := f"{hidden.name} ({n})") not in in_use
                )
                hidden = replace(hidden, name=free)
            taken.add(hidden.name)
            rules.append(AuthoredRule(hidden, its_author))
        return rules


def _rule_to_json(authored: AuthoredRule) -> dict[str, Any]:
    fields = asdict(authored.rule)
    if "to" in fields:
        fields["to"] = fields["to"]["urn"]
    return {"check": authored.rule.check, "author": authored.author, **fields}


def _rule_from_json(stored: dict[str, Any]) -> AuthoredRule:
    fields = stored | {"severity": Severity(stored["severity"])}
    if "to" in fields:
        fields["to"] = Ref(urn=fields["to"])
    rule_type, author = RULE_TYPES[fields.pop("check")], fields.pop("author")
    return AuthoredRule(rule_type(**fields), author)
