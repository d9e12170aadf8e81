"""A quality rule as YAML has it, in the shape of the API's input."""

import json
from dataclasses import asdict, fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic.alias_generators import to_camel

from lakegraph.exchange.formats.documents import Strict, present
from lakegraph.model.bulk_edits import EditTarget, ref_named
from lakegraph.model.errors import BadInput
from lakegraph.model.quality import RULE_TYPES, QualityRule, ReferencesRule, Severity, Tolerance

_COMMON = {each.name for each in fields(QualityRule)}
# The arguments that a check may leave out.
_BOUNDS = ("min", "max", "min_rows", "max_rows")


@cache
def _adapter(check: str) -> TypeAdapter[QualityRule]:
    return TypeAdapter(RULE_TYPES[check])


class _Tolerance(Strict):
    rows: int | None = None
    percent: float | None = None


class RuleEntry(Strict):
    name: str
    severity: str = Severity.ERROR
    check: dict[str, dict[str, Any]]
    tolerance: _Tolerance | None = None

    def to_model(self) -> QualityRule:
        try:
            return self._rule()
        except BadInput as error:
            raise BadInput(f"Rule {self.name[:200]!r}: {error.message}") from None

    def _rule(self) -> QualityRule:
        if len(self.check) != 1 or not self.check.keys() <= RULE_TYPES.keys():
            raise BadInput(f"`check` must have just one of {', '.join(RULE_TYPES)}.")
        ((check, given),) = self.check.items()
        names = {
            to_camel(f.name): f.name for f in fields(RULE_TYPES[check]) if f.name not in _COMMON
        }
        if unknown := given.keys() - names.keys():
            raise BadInput(f"`{check}` takes {', '.join(names)}, and not `{min(unknown)[:40]}`.")
        if self.severity.upper() not in Severity.__members__:
            raise BadInput("`severity` must be ERROR or WARNING.")
        tolerance = self.tolerance and Tolerance(self.tolerance.rows, self.tolerance.percent)
        if tolerance and (tolerance.rows is None) == (tolerance.percent is None):
            raise BadInput("`tolerance` must have either `rows` or `percent`.")
        values: dict[str, Any] = {name: None for name in names.values() if name in _BOUNDS}
        values |= {names[key]: value for key, value in given.items()}
        if isinstance(values.get("to"), str):
            values["to"] = ref_named(values["to"])
        elif "to" in values:
            raise BadInput("`to` must be a table's name.")
        values |= {"name": self.name, "severity": self.severity.upper(), "tolerance": tolerance}
        return _adapter(check).validate_python(values)


def rule_entry(rule: QualityRule) -> dict[str, Any]:
    arguments = {to_camel(key): value for key, value in vars(rule).items() if key not in _COMMON}
    if isinstance(rule, ReferencesRule):
        arguments["to"] = str(EditTarget(rule.to))
    return present(
        name=rule.name,
        severity=None if rule.severity is Severity.ERROR else rule.severity.value,
        check={rule.check: present(**arguments)},
        tolerance=rule.tolerance and present(**asdict(rule.tolerance)),
    )


def rule_text(rule: QualityRule) -> str:
    """Describe a rule in one line."""
    entry = rule_entry(rule)
    name, check = entry.pop("name"), entry.pop("check")
    return f"{name}: {json.dumps(check | entry, ensure_ascii=False)[1:-1]}"
