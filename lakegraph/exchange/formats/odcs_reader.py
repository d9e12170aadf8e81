"""Reads a contract of the Open Data Contract Standard, version 3, as edits of its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any

from pydantic import Field

from lakegraph.exchange.formats.collecting import Collector
from lakegraph.exchange.formats.documents import Entry, Texts, entries_under
from lakegraph.exchange.formats.odcs_rules import Check, Number, Part
from lakegraph.model.bulk_edits import EntityEdit, QualityEdit
from lakegraph.model.contracts import ContractPromise
from lakegraph.model.errors import BadInput, Unsupported
from lakegraph.model.paths import column_path, qualified_name
from lakegraph.model.quality import (
    FreshnessRule,
    NotNullRule,
    PatternRule,
    QualityRule,
    RangeRule,
    Severity,
    UniqueRule,
)
from lakegraph.model.text import MAX_CHARACTERS

SECONDS = {
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1),
    **dict.fromkeys(["min", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3_600),
    **dict.fromkeys(["d", "day", "days"], 86_400),
    **dict.fromkeys(["w", "week", "weeks"], 7 * 86_400),
    **dict.fromkeys(["y", "yr", "year", "years"], 365 * 86_400),
}
_FRESHNESS = ("latency", "ly", "freshness")
# Owners may edit a table, so a member is one only if the contract says so.
_OWNER_ROLES = ("owner", "steward")


class _Element(Part):
    """What a table and a property both have."""

    name: str
    physical_name: str | None = None
    physical_type: str | None = None
    description: str | None = None
    tags: Texts = Field(default_factory=list)
    # These are read from the entry, for their lines, or say nothing that the engine does not.
    properties: Any = None
    quality: Any = None
    id: Any = None
    logical_type: Any = None


class _Options(Part):
    minimum: str | None = None
    maximum: str | None = None
    pattern: str | None = None


class _Property(_Element):
    required: bool = False
    unique: bool = False
    primary_key: bool = False
    primary_key_position: int = 0
    classification: str | None = None
    logical_type_options: _Options = Field(default_factory=_Options)
    items: Any = None


class _Server(Part):
    environment: str = ""
    catalog: str | None = None
    database: str | None = None
    project: str | None = None
    schema_name: str | None = Field(None, alias="schema")
    dataset: str | None = None

    @property
    def path(self) -> tuple[str, ...]:
        parts = (self.catalog or self.database or self.project, self.schema_name or self.dataset)
        return tuple(filter(None, parts))


class _Member(Part):
    username: str
    role: str = ""
    date_out: str = ""


class _Team(Part):
    name: str | None = None
    members: list[_Member] = Field(default_factory=list)


class _Latency(Part):
    value: Number
    unit: str = ""
    element: str | None = None
    description: str = ""


class _Contract(Part):
    api_version: str
    kind: str
    id: str
    version: str
    name: str | None = None
    status: str = "active"
    domain: str | None = None
    tags: Texts = Field(default_factory=list)
    servers: list[_Server] = Field(default_factory=list)
    team: _Team | list[_Member] = Field(default_factory=_Team)
    sla_default_element: str | None = None
    tables: Any = Field(None, alias="schema")
    sla_properties: Any = None


@dataclass
class _Table:
    """One table of a contract, as far as it has been read."""

    edit: EntityEdit
    names: set[str]
    # The path of each property's column, by the property's names.
    paths: dict[str, str] = field(default_factory=dict)
    rules: list[QualityRule] = field(default_factory=list)
    # The rules that a property's `required` and the like stand for.
    implied: list[QualityRule] = field(default_factory=list)
    schedules: list[str] = field(default_factory=list)
    key: list[tuple[int, str]] = field(default_factory=list)


def read_contract(collector: Collector, document: Entry) -> None:
    if not str(document.get("apiVersion")).startswith("v3."):
        raise BadInput(
            "Only version 3 of the Open Data Contract Standard is read: see `apiVersion`."
        )
    contract = _Contract.model_validate(document)
    if contract.kind != "DataContract":
        raise BadInput("`kind` must be DataContract.")
    _Reader(collector, contract).read(document)
    collector.note_omissions()


class _Reader:
    def __init__(self, collector: Collector, contract: _Contract) -> None:
        self._collector = collector
        self._contract = contract
        self._is_retired = contract.status.lower() == "retired"

    def read(self, document: Entry) -> None:
        collector, tables = self._collector, []
        collector.leave_out(self._contract.unknown_keys)
        container, owners = self._container(), self._owners()
        for entry in entries_under(document, "schema"):
            with collector.reporting(entry.line):
                tables.append(self._table(entry, container, owners))
        if not document.get("schema"):
            collector.note("The contract has no `schema`, so it names no table.")
        for entry in entries_under(document, "slaProperties"):
            with collector.reporting(entry.line):
                self._service_level(entry, tables)
        for table in tables:
            if not self._is_retired:
                table.edit.quality = self._quality(table)
            collector.add(table.edit)

    def _container(self) -> Sequence[str]:
        servers = [each for each in self._contract.servers if each.path]
        in_production = [each for each in servers if each.environment.lower().startswith("prod")]
        paths = sorted({each.path for each in in_production or servers})
        within = self._collector.within
        if paths[1:] and not within:
            named = " and ".join(map(qualified_name, paths[:2]))
            raise BadInput(f"Its servers name {named}. Say which is meant, with --within.")
        # A catalog that is given takes the place of the server's, and keeps its schema.
        return (*within, *paths[0][len(within) :]) if len(paths) == 1 else within

    def _owners(self) -> dict[str, bool]:
        team = self._contract.team
        members = team if isinstance(team, list) else team.members
        today = datetime.now(UTC).date().isoformat()
        owners = [f"group:{team.name}"] if isinstance(team, _Team) and team.name else []
        for each in members:
            has_left = "" < each.date_out <= today
            if not has_left and any(role in each.role.lower() for role in _OWNER_ROLES):
                owners.append(f"{'group' if each.role == GROUP_ROLE else 'user'}:{each.username}")
            else:
                self._collector.leave_out(["a team member who is no owner"])
        return dict.fromkeys(owners, True)

    def _table(self, entry: Entry, container: Sequence[str], owners: dict[str, bool]) -> _Table:
        given = _Element.model_validate(entry)
        physical = given.physical_name or given.name
        parts = [physical] if given.name == physical and container[1:] else physical.split(".")
        path, within = [*container[: max(3 - len(parts), 0)], *parts], self._collector.within
        name = qualified_name([*within, *path[len(within) :]])
        edit = self._edit(entry.line, name, (), given, None)
        if not self._is_retired:
            edit.tags |= dict.fromkeys(self._contract.tags, True)
            edit.owners, edit.domain = {**owners}, self._contract.domain
        table = _Table(edit, {given.name.lower(), physical.lower()})
        self._properties(table, entry, ())
        self._checks(table, entry, None)
        return table

    def _properties(self, table: _Table, parent: Entry, within: Sequence[str]) -> None:
        for entry in entries_under(parent, "properties"):
            with self._collector.reporting(entry.line):
                given = _Property.model_validate(entry)
                parts = (*within, given.physical_name or given.name)
                column, name = column_path(parts), str(table.edit.target)
                table.paths |= dict.fromkeys((given.name, ".".join(parts)), column)
                edit = self._edit(entry.line, name, parts, given, given.physical_type)
                if given.classification and not self._is_retired:
                    edit.tags[given.classification] = True
                self._collector.add(edit)
                # A field of what is null is null too, so its constraints would mean more here.
                if not within:
                    table.implied += _constraints(given, column)
                    table.key += [(given.primary_key_position, column)] * given.primary_key
                elif any(_constraints(given, column)):
                    self._collector.leave_out(["a constraint on a nested field"])
                self._collector.leave_out(given.logical_type_options.unknown_keys)
                self._checks(table, entry, column)
                self._properties(
                    table, given.items if isinstance(given.items, Entry) else entry, parts
                )

    def _edit(
        self, line: int, name: str, column: Sequence[str], given: _Element, data_type: str | None
    ) -> EntityEdit:
        contract, edit = self._contract, self._collector.new_edit(line, name, column)
        promise = ContractPromise(contract.id, contract.name, contract.version, data_type)
        edit.contracts[contract.id], edit.is_imported = None if self._is_retired else promise, True
        if not self._is_retired:
            edit.description = given.description and given.description.strip()
            edit.tags = dict.fromkeys(given.tags, True)
        self._collector.leave_out(given.unknown_keys)
        return edit

    def _checks(self, table: _Table, parent: Entry, column: str | None) -> None:
        for entry in entries_under(parent, "quality"):
            with self._collector.reporting(entry.line):
                check = Check.model_validate(entry)
                try:
                    table.rules.append(check.to_rule(column, table.paths))
                except Unsupported as error:
                    self._collector.note(f"Not carried over: {error.message}.", entry.line)
                    continue
                self._collector.leave_out(f"a rule's {key}" for key in check.unknown_keys)
                if check.schedule and check.scheduler == "cron":
                    table.schedules.append(check.schedule)
                elif check.schedule:
                    self._collector.leave_out(["a schedule that is not cron's"])

    def _service_level(self, entry: Entry, tables: Sequence[_Table]) -> None:
        if (kind := str(entry.get("property"))).lower() not in _FRESHNESS:
            self._collector.leave_out([f"the service level {kind}"])
            return
        given = _Latency.model_validate(entry)
        if given.unit.lower() not in SECONDS:
            raise BadInput(
                f"The unit of a latency is s, min, h, d, w or y, not {given.unit[:40]!r}."
            )
        seconds = int(given.value * SECONDS[given.unit.lower()])
        for element in (given.element or self._contract.sla_default_element or "").split(","):
            if not (found := next(_columns_called(element.strip(), tables), None)):
                cause = f"Not carried over: a latency of {element or 'no element'!r}"
                self._collector.note(f"{cause}, which is no column of the contract.", entry.line)
                continue
            table, column = found
            is_name = (
                0 < len(given.description) <= MAX_CHARACTERS and given.description.isprintable()
            )
            name = given.description if is_name else f"{column} is fresh"
            table.rules.append(
                FreshnessRule(
                    name=name, severity=Severity.ERROR, column=column, max_age_seconds=seconds
                )
            )

    def _quality(self, table: _Table) -> QualityEdit | None:
        if key := [column for _, column in sorted(table.key, key=lambda each: each[0])]:
            table.implied.append(
                UniqueRule(name="primary key", severity=Severity.ERROR, columns=key)
            )
        rules: dict[str, QualityRule] = {}
        for rule in table.rules:
            numbered = (f"{rule.name} ({number})" for number in count(2))
            name = (
                rule.name if rule.name not in rules else next(n for n in numbered if n not in rules)
            )
            rules[name] = replace(rule, name=name)
        for rule in table.implied:
            if all(replace(rule, name=each.name) != each for each in rules.values()):
                rules.setdefault(rule.name, rule)
        schedule, *others = dict.fromkeys(table.schedules) or [None]
        self._collector.leave_out(["a table's second schedule"] * len(others))
        return (
            QualityEdit([*rules.values()], True if schedule else None, schedule) if rules else None
        )


# A contract has one team, so a table's further groups are written as members with this role.
GROUP_ROLE = "owner (group)"


def _constraints(given: _Property, column: str) -> Iterator[QualityRule]:
    options, error = given.logical_type_options, Severity.ERROR
    if given.required:
        yield NotNullRule(name=f"{column} is required", severity=error, column=column)
    if given.unique:
        yield UniqueRule(name=f"{column} is unique", severity=error, columns=[column])
    if options.minimum or options.maximum:
        low, high = options.minimum, options.maximum
        yield RangeRule(
            name=f"{column} is in range", severity=error, column=column, min=low, max=high
        )
    if regex := options.pattern:
        yield PatternRule(
            name=f"{column} has its pattern", severity=error, column=column, regex=regex
        )


def _columns_called(element: str, tables: Sequence[_Table]) -> Iterator[tuple[_Table, str]]:
    """Find `table.column`, or just `column` in a contract of one table."""
    for table in tables:
        starts = [f"{name}." for name in table.names if element.lower().startswith(f"{name}.")]
        for start in [*starts, *[""] * (len(tables) == 1)]:
            if column := table.paths.get(element[len(start) :]):
                yield table, column
