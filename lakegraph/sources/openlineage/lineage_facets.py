"""Reads the `columnLineage` facet, and the `lineage` facet, which says what feeds each dataset."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from lakegraph.model.lineage import Confidence
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.openlineage import facets
from lakegraph.sources.records import (
    ColumnLineage,
    ColumnLink,
    ColumnPath,
    DatasetRecord,
    JobRecord,
    ReportedName,
)


def fed_by(
    output: object, confidence: Confidence, *, is_from_trino: bool
) -> Mapping[ReportedName, ColumnLineage]:
    """Return an output's lineage by input. An input that is mentioned is assumed to be complete."""
    misplaced = coerce.mapping(coerce.mapping(output).get("outputFacets")).get("columnLineage")
    facet = facets.facet(output, "columnLineage") or coerce.mapping(misplaced)
    links: defaultdict[ReportedName, list[ColumnLink]] = defaultdict(list)
    for field, to in _inputs(facet, "dataset", "inputFields"):
        # Trino's listener lists every column that it scans under `dataset`, but not how it is used.
        if to == () or (is_from_trino and to is None and not field.get("transformations")):
            continue
        if (origin := facets.optional_name(field)) and (column := column_path(field.get("field"))):
            links[origin].append(ColumnLink(column, to, to is None or _is_indirect(field)))
    return {name: ColumnLineage(frozenset(links[name]), True, confidence) for name in links}


def _inputs(facet: Json, of_all: str, of_field: str) -> Iterator[tuple[Json, ColumnPath | None]]:
    """Yield each input with the column that it feeds, or None for the whole target."""
    for each in coerce.mappings(facet.get(of_all)):
        yield each, None
    for name, described in coerce.mapping(facet.get("fields")).items():
        to = column_path(name)
        for each in coerce.mappings(coerce.mapping(described).get(of_field)):
            yield each, to


def _is_indirect(field: Json) -> bool:
    if not (steps := field.get("transformations")):
        return False
    return {str(step.get("type")).upper() for step in coerce.mappings(steps)} == {"INDIRECT"}


def column_path(name: object) -> ColumnPath:
    """Split a field's name into a path. Producers write nested fields with dots, and no quotes."""
    text = facets.column_name(name)
    if text is None or "." not in text or text != coerce.text(name):
        return (text,) if text else ()
    parts = tuple(text.split("."))
    return parts if all(parts) else (text,)


def upstreams_in(dataset: object) -> dict[ReportedName, ColumnLineage] | None:
    """Return the upstreams in a dataset's own `lineage` facet, or None if it has no such facet."""
    if not (entry := facets.facet(dataset, "lineage")):
        return None
    return _fed_by([entry], {}, Confidence.DECLARED)


def with_lineage_facets(job: JobRecord, event: Json, confidence: Confidence) -> JobRecord:
    """Add the datasets and mappings from the `lineage` facets of a job and of its outputs.

    A job among the entries is a step of this job, so its inputs feed whatever it feeds.
    """
    entries = list(coerce.mappings(facets.facet(event["job"], "lineage").get("entries")))
    for listed in coerce.mappings(event.get("outputs")):
        if (entry := facets.facet(listed, "lineage")) and not entry.get("_deleted"):
            entries.append(entry | {"namespace": listed["namespace"], "name": listed["name"]})
    if not entries:
        return job
    targets: defaultdict[ReportedName, list[Json]] = defaultdict(list)
    steps: defaultdict[ReportedName | None, list[Json]] = defaultdict(list)
    for entry in entries:
        if _is_job(entry):
            steps[facets.optional_name(entry) or job.name].append(entry)
        elif name := facets.optional_name(entry):
            targets[name].append(entry)
    # With no entry of its own, the event's job takes all of the event's inputs.
    steps[None] = steps.setdefault(job.name, [{"inputs": event.get("inputs")}])

    inputs, outputs = ({each.name: each for each in side} for side in (job.inputs, job.outputs))
    for name in _fed_by(entries, {}, confidence):
        inputs.setdefault(name, DatasetRecord(name, job.at))
    for name, target_entries in targets.items():
        output = outputs.get(name) or DatasetRecord(name, job.at)
        fed_by = _fed_by(target_entries, steps, confidence)
        for origin, columns in fed_by.items():
            if not columns.links:
                fed_by[origin] = output.fed_by.get(origin, columns)
        # A mapping from itself accounts for an output that no input feeds.
        unfed = {name: ColumnLineage(frozenset(), False, confidence)}
        outputs[name] = replace(output, fed_by=fed_by or unfed)
    return replace(job, inputs=list(inputs.values()), outputs=list(outputs.values()))


def _fed_by(
    entries: list[Json], steps: Mapping[ReportedName | None, list[Json]], confidence: Confidence
) -> dict[ReportedName, ColumnLineage]:
    links: defaultdict[ReportedName, set[ColumnLink]] = defaultdict(set)
    # The origins that feed some column, or pass through a job, in a way that is not spelt out.
    vague: set[ReportedName] = set()
    passed: set[ReportedName | None] = set()
    pending = [(entry, False) for entry in entries]
    while pending:
        entry, is_of_a_step = pending.pop()
        if entry.get("_deleted") is True:
            continue
        for source, to in _inputs(entry, "inputs", "inputs"):
            origin, column = facets.optional_name(source), column_path(source.get("field"))
            if _is_job(source):
                if origin not in passed:
                    passed.add(origin)
                    pending += [(step, True) for step in steps.get(origin, ())]
            elif origin:
                found = links[origin]
                if column and not is_of_a_step:
                    found.add(ColumnLink(column, to or None, not to or _is_indirect(source)))
                elif to or is_of_a_step:
                    vague.add(origin)
    # A facet that names only filters does not prove that no value flows.
    complete = {origin for origin in links if any(link.to for link in links[origin])} - vague
    return {it: ColumnLineage(frozenset(links[it]), it in complete, confidence) for it in links}


def _is_job(entry: Json) -> bool:
    return str(entry.get("type")).upper() == "JOB"
