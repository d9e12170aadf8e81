"""The check that a new rule tests no value that previews mask.

Its outcome would answer a guess at such a value. A steward may save it, as they can lift the mask.
"""

from collections import defaultdict
from collections.abc import Sequence

from lakegraph.access.access import Access
from lakegraph.catalog.previews import MaskedPaths, overlap
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import Forbidden
from lakegraph.model.mappings import dotted
from lakegraph.model.paths import split_name
from lakegraph.model.quality import ColumnRule, NotNullRule, QualityRule, ReferencesRule


async def require_unmasked(
    access: Access, masks: MaskedPaths, caller: Caller, table: Table, rules: Sequence[QualityRule]
) -> None:
    # The name of each rule and the column that it tests, by that column's table.
    tested = defaultdict[Table, list[tuple[str, str]]](list)
    for rule in rules:
        if isinstance(rule, ColumnRule) and not isinstance(rule, NotNullRule):
            tested[table].append((rule.name, rule.column))
        if isinstance(rule, ReferencesRule):
            referenced = await access.lookup.require(caller, rule.to)
            assert isinstance(referenced, Table)
            tested[referenced].append((rule.name, rule.to_column))
    asked = [(each, Capability.CLASSIFY) for each in tested]
    refusals = await access.capabilities.refusals(caller, asked)
    for holder, is_no_steward in zip(tested, refusals, strict=True):
        masked = await masks(caller, holder) if is_no_steward else ()
        for name, column in tested[holder]:
            if any(overlap(dotted(split_name(column), False), path) for path in masked):
                raise Forbidden(
                    f"Rule {name!r} tests the values of {column}, which are masked. "
                    "Only a steward can add or change such a rule."
                )
