"""Applies renames to annotations as they are read. What is stored stays under its old name."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.store.annotation_rows import Annotation, AnnotationTarget, Located
from lakegraph.store.column_renames import ColumnHistory, read_column_histories_by_urn
from lakegraph.store.tables import entity_names, renames

_SETS = (Attribute.TAGS, Attribute.OWNERS, Attribute.TERMS)


def after_renames(db: Connection, stored: list[Located]) -> list[Located]:
    """Move annotations to their columns' present names, and combine those that a rename joined."""
    of_columns = {a.subject.urn for _, it, a in stored if a.subject[1] or it == Attribute.QUALITY}
    referred = {
        rule["to"]
        for _, attribute, each in stored
        for rule in (each.value["rules"] if attribute == Attribute.QUALITY else ())
        if "to" in rule
    }
    if histories := read_column_histories_by_urn(db, of_columns | referred):
        stored = [(*each[:2], _moved(each, histories)) for each in stored]
    if not any(each.renamed_at for _, _, each in stored):
        return stored
    combined = {}
    edits = (it for it in stored if it[2].is_edit)
    for (_, attribute, _), alike in grouped(edits, lambda it: (*it[:2], it[2].subject)).items():
        rivals = [each for _, _, each in alike]
        if rivals[1:] and _are_independent(db, rivals):
            combined[rivals[-1].id] = _combined(attribute, rivals)
    return [(w, a, it._replace(value=combined.get(it.id, it.value))) for w, a, it in stored]


def _moved(located: Located, histories: Mapping[tuple[str, str], ColumnHistory]) -> Annotation:
    workspace, attribute, stored = located

    def follow(urn: str, text: str) -> tuple[str, datetime | None]:
        history = histories.get((workspace, urn))
        return history.follow_text(text, stored.observed_at) if history else (text, None)

    def moved_rule(rule: dict[str, Any]) -> dict[str, Any]:
        tables = {"column": stored.subject.urn, "to_column": rule.get("to", "")}
        after: dict[str, Any] = {k: follow(tables[k], rule[k])[0] for k in tables if k in rule}
        if "columns" in rule:
            after["columns"] = [follow(stored.subject.urn, each)[0] for each in rule["columns"]]
        before = {key: rule[key] for key in after}
        return rule if before == after else {"first_named": before} | rule | after

    if attribute == Attribute.QUALITY:
        rules = list(map(moved_rule, stored.value["rules"]))
        return stored._replace(value=stored.value | {"rules": rules})
    path, at = follow(*stored.subject)
    subject = AnnotationTarget(stored.subject.urn, path.lower())
    return stored._replace(subject=subject, renamed_at=at) if at else stored


def _are_independent(db: Connection, edits: Sequence[Annotation]) -> bool:
    """Tell whether the latest edit was made before a rename brought the others to its name."""
    latest = edits[-1]
    if not any(each.renamed_at and each.renamed_at > latest.observed_at for each in edits):
        return False
    if len({each.name_id for each in edits}) == 1:
        return True
    own, target, origin = (entity_names.alias().c for _ in range(3))
    earlier = select(renames.c.id).where(
        own.name_id == latest.name_id,
        (target.entity_id == own.entity_id) & (target.own_urn == own.own_urn),
        (renames.c.new_id == target.name_id) & (renames.c.renamed_at < latest.observed_at),
        (origin.name_id == renames.c.name_id) & (origin.entity_id == own.entity_id),
    )
    return db.scalar(earlier.limit(1)) is None


def _combined(attribute: str, edits: Sequence[Annotation]) -> Any:
    """Keep what both sides had. Where only one value fits, the present name's wins."""
    values = [each.value for each in sorted(edits, key=lambda each: bool(each.renamed_at))]
    if not (values := list(filter(None, values))):
        return edits[-1].value
    if attribute == Attribute.DESCRIPTION:
        return "\n\n".join(dict.fromkeys(values))
    if attribute in _SETS:
        return {name: any(it.get(name) for it in values) for value in values for name in value}
    if attribute == Attribute.QUALITY:
        return _combined_configs(values)
    if attribute == Attribute.PROPERTIES:
        return {key: its for value in reversed(values) for key, its in value.items()}
    return values[0]


def _combined_configs(configs: Sequence[Any]) -> Any:
    rules: dict[str, Any] = {}
    for rule in (rule for config in configs for rule in config["rules"]):
        name = rule["name"]
        while name in rules and rules[name] | {"author": None} != rule | {"author": None}:
            name += " (renamed)"
        rules.setdefault(name, rule | {"name": name})
    version = max(config["version"] for config in configs)
    return configs[0] | {"rules": list(rules.values()), "version": version}
