"""Asks a provider's client what the gateway would ask it."""

from contextlib import closing

from lakegraph.catalog.preview_plan import PreviewPlan
from lakegraph.connectors.contract import CONNECTORS, ConnectorContext
from lakegraph.connectors.reading import Query
from lakegraph.model.entities import Column
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.model.quality import QualityStatus, ReferencesRule, Severity
from lakegraph.model.reach import Reach
from lakegraph.model.table_data import PreviewMode, PreviewRequest
from lakegraph.quality.checks import Scan, verdicts_of
from lakegraph.runtime.deadline import Call
from lakegraph.sql.literals import named_column
from tests.connections import awkward


def call(user=None):
    return Call(30, user)


def connected(kind, settings):
    provider = CONNECTORS.load(kind)
    context = ConnectorContext("tried", Limits(), Reach())
    return closing(provider.connect(provider.settings.model_validate(settings), context))


def rows_of(client, query, during=None):
    rows = []
    query = Query(query, {}) if isinstance(query, str) else query
    client.query(during or call(), query, lambda row: rows.append(list(row)) or True)
    return rows


class Table:
    def __init__(self, client, schema, name, user=None):
        self.client, self.user, self.path = client, user, TablePath("ignored", schema, name)
        (self.info,) = client.describe(call(user), schema, [name])
        self.columns = [Column.of(None, each, at) for at, each in enumerate(self.info.columns, 1)]
        self.types = {column.name: column.data_type for column in self.columns}

    def preview(self, columns=None, *filters, limit=100, percent=None, length=40):
        request = PreviewRequest(columns, limit, PreviewMode.FIRST_ROWS, filters)
        plan = PreviewPlan.of(request, self.columns, Limits(), lambda column: False)
        query = plan.query(self.client.syntax, self.path, percent, length)
        return rows_of(self.client, query, call(self.user))

    def judge(self, rules):
        """Runs `{name: (type, fields, ...)}` in one scan, and answers as `awkward.RULES` does."""
        scan = Scan(self.client.syntax, self.path, self.columns, awkward.NOW)
        checks = [
            self._check(scan, rule_type(name=name, severity=Severity.ERROR, **fields))
            for name, (rule_type, fields, *_) in rules.items()
        ]
        (row,) = rows_of(self.client, scan.query(checks), call(self.user))
        return {
            check.rule.name: status is QualityStatus.PASSED if count is None else count
            for check, (status, count, *_) in verdicts_of(checks, row).items()
        }

    def failing(self, rule_type, **fields):
        return self.judge({"only": (rule_type, fields)})["only"]

    def _check(self, scan, rule):
        if not isinstance(rule, ReferencesRule):
            return scan.check(rule)
        other = Table(self.client, self.path.schema, rule.to or awkward.PARENTS, self.user)
        return scan.reference(rule, other.path, named_column(other.columns, rule.to_column, ()))
