"""Adds the column lineage that a job's SQL shows and its producer did not report.

Schemas come from the event and the engines, never from other events, so order changes nothing.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from lakegraph.identity.matching import SPARK_CATALOG
from lakegraph.identity.parsing import parse_address, parse_name
from lakegraph.lineage.writing.stored_forms import alias_name, node_name
from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.platforms import dialect_of
from lakegraph.sources.flows import lineage_by_origin, without_values
from lakegraph.sources.records import ColumnLineage, DatasetRecord, JobRecord, ReportedName
from lakegraph.sql.lineage.results import TableName
from lakegraph.sql.lineage.scripts import analyse_script
from lakegraph.store.names import Name, NameKind

# A dataset of the job: its name, each spelling of that as a table, and its columns.
_Dataset = tuple[ReportedName, tuple[TableName, ...], tuple[Field, ...]]
_FedBy = Mapping[ReportedName, Mapping[ReportedName, ColumnLineage]]
_UNKNOWN = ColumnLineage(frozenset(), is_complete=False, confidence=Confidence.PARSED)


def is_worth_parsing(job: JobRecord) -> bool:
    return bool(job.query and job.inputs and any(map(_lacks_filters, job.outputs)))


def names_of(dataset: DatasetRecord) -> list[Name]:
    return [node_name(dataset.name), *map(alias_name, dataset.symlinks)]


def with_parsed(
    job: JobRecord, in_engines: Mapping[Name, Sequence[Field]], seconds: float
) -> tuple[JobRecord, JobRecord]:
    """Return the event, and a second event of the same run with the lineage from its SQL.

    A facet with no filter columns is marked incomplete: only the SQL can tell that it is not.
    """
    assert job.query
    inputs, outputs = (tuple(_dataset(d, in_engines) for d in s) for s in (job.inputs, job.outputs))
    platforms = [job.query.dialect, parse_address(job.outputs[0].name.namespace).platform]
    if job.platform == "spark":
        platforms.insert(1, job.platform)
    dialect = next(filter(None, (dialect_of(p) for p in (*platforms, job.platform) if p)), None)
    found, is_whole = _parse(job.query.text, dialect, inputs, outputs, seconds)
    reported, parsed = [], []
    for output in job.outputs:
        facet, fed_by = output.fed_by, {}
        if _lacks_filters(output):
            facet = {origin: each._replace(is_complete=False) for origin, each in facet.items()}
            fed_by = dict(found.get(output.name, {}))
        if fed_by and not facet and not is_whole:
            # What was not understood may lead any input here.
            fed_by = {each.name: _UNKNOWN for each in job.inputs} | fed_by
        reported.append(replace(output, fed_by=facet))
        parsed.append(replace(output, fed_by=fed_by))
    return replace(job, outputs=reported), replace(job, outputs=parsed)


def _lacks_filters(output: DatasetRecord) -> bool:
    """Check for a facet with no indirect link. Many producers map only the flow of values."""
    return not any(link.is_indirect for each in output.fed_by.values() for link in each.links)


def _dataset(dataset: DatasetRecord, in_engines: Mapping[Name, Sequence[Field]]) -> _Dataset:
    names = names_of(dataset)
    spellings = (parse_name(*name[1:], is_table=name.kind == NameKind.TABLE) for name in names)
    tables = tuple(tuple(map(str.lower, each.parts)) for each in spellings if each.parts)
    columns = next((in_engines[name] for name in names if name in in_engines), dataset.columns)
    return dataset.name, tables, tuple(columns)


@lru_cache(maxsize=256)
def _parse(
    sql: str,
    dialect: str | None,
    inputs: tuple[_Dataset, ...],
    outputs: tuple[_Dataset, ...],
    seconds: float,
) -> tuple[_FedBy, bool]:
    """Return the lineage by output and input, and whether all of the SQL was understood."""

    def columns_of(table: TableName) -> Sequence[Field] | None:
        dataset = _match(table, inputs) or _match(table, outputs)
        return dataset[2] if dataset and dataset[2] else None

    def input_named(table: TableName) -> ReportedName | None:
        dataset = _match(table, inputs)
        return dataset and dataset[0]

    statements = analyse_script(sql, dialect=dialect, columns_of=columns_of, seconds=seconds)
    analyses = [each.analysis for each in statements]
    flows = [without_values(flow, dialect) for analysis in analyses for flow in analysis.flows]
    # An input that the text never names, or a name that is no input, shows that there is more.
    named = {input_named(table) for flow in flows for table in flow.reads}
    is_whole = named == {name for name, _, _ in inputs} and not any(
        each.problem or any(map(input_named, each.untraced)) for each in analyses
    )
    found: dict[ReportedName, dict[ReportedName, ColumnLineage]] = {}
    for flow in flows:
        # dbt and Airflow send only the query, and say that its result is the one output.
        is_the_output = len(flows) == len(outputs) == 1 and flow.target is None
        if output := outputs[0] if is_the_output else _match(flow.target or (), outputs):
            fed_by = found.setdefault(output[0], {})
            for origin, lineage in lineage_by_origin(flow, input_named).items():
                earlier = fed_by.get(origin, lineage)
                fed_by[origin] = lineage._replace(
                    links=lineage.links | earlier.links,
                    expressions=lineage.expressions | earlier.expressions,
                    is_complete=is_whole and lineage.is_complete and earlier.is_complete,
                )
    return found, is_whole


def _match(table: TableName, datasets: Iterable[_Dataset]) -> _Dataset | None:
    """Return the only dataset whose name ends with this table name."""
    parts = tuple(part.lower() for part in table if part.lower() != SPARK_CATALOG)
    ending_so = (each for each in datasets if any(n[-len(parts) :] == parts for n in each[1]))
    matches = {dataset[0]: dataset for dataset in ending_so} if parts else {}
    return matches.popitem()[1] if len(matches) == 1 else None
