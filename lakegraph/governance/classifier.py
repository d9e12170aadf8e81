"""Classifies columns: the tags that stewards have decided, and suggestions for the rest.

It is worked out for each caller, from the columns that they see, so nothing stored can go stale.
"""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.annotations.editor import Editor
from lakegraph.governance.copies import Copy, copies_into, top_name
from lakegraph.governance.detection import detect_by_name, has_personal_name
from lakegraph.lineage.walker import Walker
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, Readability, Table, with_members
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.model.governance import PersonalData, SuggestionBasis, TagSuggestion
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paths import folded_path
from lakegraph.store.annotations import (
    ENTITY_ANNOTATIONS,
    EntityAnnotations,
    confirmed_members,
    current_edit,
    members,
)
from lakegraph.store.store import Store


@dataclass(eq=False)
class ColumnTagState:
    """One column's governed tags: confirmed, rejected and suggested."""

    column: Column
    confirmed: set[str]
    rejected: set[str]
    personal_data: PersonalData | None
    suggested: dict[str, TagSuggestion] = field(default_factory=dict)

    def suggest(
        self, tag: str, basis: SuggestionBasis, origin: "ColumnTagState | None" = None
    ) -> bool:
        """Suggest a tag, unless it is decided or suggested already. Returns whether it is new."""
        if tag in self.confirmed or tag in self.rejected or tag in self.suggested:
            return False
        if origin and not self.personal_data:
            self.personal_data = origin.personal_data
        source = origin.column if origin else None
        self.suggested[tag] = TagSuggestion(self.column, tag, basis, self.personal_data, source)
        return True


# By a dataset's URN, and then by a column's dotted path in lower case.
ColumnTagStates = Mapping[str, Mapping[str, ColumnTagState]]


class Classified(NamedTuple):
    states: ColumnTagStates
    # False if an engine failed on something that a state may depend on.
    is_complete: bool


@dataclass(eq=False)
class ColumnClassifier:
    _store: Store
    _access: Access
    _walker: Walker
    _editor: Editor
    _limits: Limits

    async def of(
        self,
        caller: Caller,
        datasets: Collection[Dataset],
        partial_list: PartialList | None = None,
        names: Set[str] | None = None,
    ) -> Classified:
        """Classify these datasets' columns. Without `partial_list`, any outage fails the call.

        `names` has the `top_name` of every column that has a tag or can get one through lineage.
        With it, the columns that have nothing to say are left out.
        """
        wanted = {dataset.urn: dataset for dataset in datasets}
        find_copies = partial(copies_into, caller.workspace, wanted, self._limits, names=names)
        copies, vertices = await self._walker.read(caller, None, find_copies)
        revealed = await self._access.graph.visible_entities(caller, vertices)
        if partial_list:
            revealed = {**await partial_list.drop_undecided(revealed)}
        seen = {id_: entity for id_, each in revealed.items() if (entity := unwrap(each))}
        every = {e.urn: e for e in seen.values() if isinstance(e, Dataset)} | wanted
        strict = partial(self._access.columns, caller)
        list_columns = partial_list.columns if partial_list else strict
        listed = await list_columns(every.values())
        # The engine lists no column of a broken table.
        columns = {d.urn: unwrap(c) for d, c in listed.items() if not isinstance(c, BrokenTable)}
        annotations = await self._store.cached(ENTITY_ANNOTATIONS, columns)

        def matters(column: Column) -> bool:
            return names is None or top_name(column.name) in names or has_personal_name(column)

        def work_out() -> ColumnTagStates:
            states = {
                urn: {
                    dotted(column.parts, False): self._tag_state(caller, column, annotations[urn])
                    for column in with_members(filter(matters, dataset_columns))
                }
                for urn, dataset_columns in columns.items()
            }
            in_order = sorted(copies, key=repr)
            _propagate([pair for copy in in_order for pair in _pairs(copy, seen, states)])
            return {urn: states.get(urn, {}) for urn in wanted}

        unlisted = (dataset for dataset in every.values() if dataset not in listed)
        is_complete = len(revealed) == len(vertices) and all(map(_is_broken, unlisted))
        return Classified(await self._walker.run_on_thread(caller, work_out), is_complete)

    def _tag_state(
        self, caller: Caller, column: Column, annotations: EntityAnnotations
    ) -> ColumnTagState:
        governed, path = self._access.governed_tags, folded_path(column.parts)
        tags, rejections, samples = (
            annotations.get((caller.workspace, attribute), {}).get(path, ())
            for attribute in (Attribute.TAGS, Attribute.REJECTED_TAGS, Attribute.SAMPLED)
        )
        authority = self._editor.write_back_source(caller.workspace)
        confirmed = governed.among(confirmed_members(tags, authority))
        sampled = (sample := current_edit(samples)) and PersonalData(sample.value)
        named = detect_by_name(column.name, column.data_type)
        rejected = governed.among(members(rejections)) - confirmed
        state = ColumnTagState(column, confirmed, rejected, sampled or named)
        for tag in governed.among(members(tags)):
            state.suggest(tag, SuggestionBasis.SOURCE)
        if sampled or named:
            basis = SuggestionBasis.VALUES if sampled else SuggestionBasis.NAME
            state.suggest(governed.all[0], basis)
        return state


def _is_broken(dataset: Dataset) -> bool:
    return isinstance(dataset, Table) and dataset.readability is Readability.BROKEN


def _pairs(
    copy: Copy, seen: Mapping[int, Entity], states: ColumnTagStates
) -> Iterator[tuple[ColumnTagState, ColumnTagState]]:
    """Yield the origin and target columns of a copy. One through a hidden node has none."""
    if not all(id_ in seen for id_ in copy.hop if id_):
        return
    ends = (copy.hop.origin, copy.hop.target)
    origins, targets = (states.get(seen[id_].urn, {}) for id_ in ends)
    path, to = dotted(copy.column, False), dotted(copy.to, False)
    if (target := _nearest(targets, to)) is None:
        return
    container = path
    while container:
        if container in origins:
            yield origins[container], target
        container = container.rpartition(".")[0]
    for member in with_members(origins[path].column.fields) if path in origins else ():
        inner = dotted(member.parts, False)
        yield origins[inner], targets.get(to + inner.removeprefix(path), target)


def _nearest(states: Mapping[str, ColumnTagState], path: str) -> ColumnTagState | None:
    while path and path not in states:
        path = path.rpartition(".")[0]
    return states.get(path)


def _propagate(pairs: Sequence[tuple[ColumnTagState, ColumnTagState]]) -> None:
    """Suggest tags downstream along copies. A rejection stops a tag from going further."""
    onward = grouped(pairs, lambda pair: pair[0])
    waiting = deque(sorted(onward, key=lambda origin: origin.column.urn))
    while waiting:
        for origin, target in onward.get(waiting.popleft(), ()):
            for tag in sorted({*origin.confirmed, *origin.suggested}):
                if target.suggest(tag, SuggestionBasis.LINEAGE, origin):
                    waiting.append(target)
