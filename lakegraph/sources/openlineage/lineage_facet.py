"""Reads the `lineage` facet, which says exactly what feeds each dataset."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lakegraph.model.lineage import Confidence
from lakegraph.sources import loose
from lakegraph.sources.openlineage import facets
from lakegraph.sources.openlineage.column_lineage import NameOf, column_path, is_indirect
from lakegraph.sources.records import (
    ColumnLineage,
    ColumnLink,
    ColumnPath,
    DatasetRecord,
    JobRecord,
    ReportedName,
)

Entry = dict[str, Any]


def upstreams_in(dataset: object, name_of: NameOf) -> dict[ReportedName, ColumnLineage] | None:
    """Return the upstreams in a dataset's own `lineage` facet, or None if it has no such facet."""
    if not (entry := facets.facet(dataset, "lineage")):
        return None
    return _fed_by([entry], {}, name_of, Confidence.DECLARED)


def with_lineage_facets(
    job: JobRecord, event: Entry, name_of: NameOf, confidence: Confidence
) -> JobRecord:
    """Add the datasets and mappings from the `lineage` facets of a job and of its outputs.

    A job among the entries is a step of this job, so its inputs feed whatever it feeds.
    """
    entries = list(loose.mappings(facets.facet(event["job"], "lineage").get("entries")))
    for listed in loose.mappings(event.get("outputs")):
        if (entry := facets.facet(listed, "lineage")) and not entry.get("_deleted"):
            entries.append(entry | {"namespace": listed["namespace"], "name": listed["name"]})
    if not entries:
        return job
    targets: defaultdict[ReportedName, list[Entry]] = defaultdict(list)
    steps: defaultdict[ReportedName | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        if _is_job(entry):
            steps[name_of(entry) or job.name].append(entry)
        elif name := name_of(entry):
            targets[name].append(entry)
    # With no entry of its own, the event's job takes all of the event's inputs.
    steps[None] = steps.setdefault(job.name, [{"inputs": event.get("inputs")}])

    inputs, outputs = ({each.name: each for each in side} for side in (job.inputs, job.outputs))
    for name in _fed_by(entries, {}, name_of, confidence):
        inputs.setdefault(name, DatasetRecord(name, job.at))
    for name, its_entries in targets.items():
        output = outputs.get(name) or DatasetRecord(name, job.at)
        fed_by = _fed_by(its_entries, steps, name_of, confidence)
        for origin, columns in fed_by.items():
            if not columns.links:
                fed_by[origin] = output.fed_by.get(origin, columns)
        # A mapping from itself accounts for an output that no input feeds.
        unfed = {name: ColumnLineage(frozenset(), False, confidence)}
        outputs[name] = replace(output, fed_by=fed_by or unfed)
    return replace(job, inputs=list(inputs.values()), outputs=list(outputs.values()))


def _fed_by(
    entries: Sequence[Entry],
    steps: Mapping[ReportedName | None, Sequence[Entry]],
    name_of: NameOf,
    confidence: Confidence,
) -> dict[ReportedName, ColumnLineage]:
    links: defaultdict[ReportedName, set[ColumnLink]] = defaultdict(set)
    # The origins that feed some column, or pass through a job, in a way that is not spelt out.
    vague: set[ReportedName] = set()
    passed: set[ReportedName | None] = set()
    pending = [(entry, False) for entry in entries]
    while pending:
        entry, is_of_a_step = pending.pop()
        for source, to in _sources(entry):
            origin, column = name_of(source), column_path(source.get("field"))
            if _is_job(source):
                if origin not in passed:
                    passed.add(origin)
                    pending += [(step, True) for step in steps.get(origin, ())]
            elif origin:
                its_links = links[origin]
                if column and not is_of_a_step:
                    its_links.add(ColumnLink(column, to, to is None or is_indirect(source)))
                elif to or is_of_a_step:
                    vague.add(origin)
    return {
        origin: ColumnLineage(frozenset(its), _has_values(its) and origin not in vague, confidence)
        for origin, its in links.items()
    }


def _has_values(links: set[ColumnLink]) -> bool:
    """Check whether any link has a target column.

    A facet that names only filters does not prove that no value flows.
    """
    return any(link.to for link in links)


def _sources(entry: Entry) -> Iterator[tuple[Entry, ColumnPath | None]]:
    """Yield each input of an entry with the column that it feeds, or None for the whole target."""
    if entry.get("_deleted") is True:
        return
    for source in loose.mappings(entry.get("inputs")):
        yield source, None
    for name, described in loose.mapping(entry.get("fields")).items():
        for source in loose.mappings(loose.mapping(described).get("inputs")):
            yield source, column_path(name) or None


def _is_job(entry: Entry) -> bool:
    return str(entry.get("type")).upper() == "JOB"
