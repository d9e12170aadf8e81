"""Finds the governed tags that proposed columns would take from those that they copy."""

from collections.abc import Sequence
from dataclasses import dataclass

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.governance.masks import Masks
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Dataset
from lakegraph.model.errors import input_at, unwrap
from lakegraph.model.impact import CarriedTags, ProposedCopy
from lakegraph.model.limits import Limits
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name


@dataclass(eq=False)
class CarriedTagService:
    _access: Access
    _masks: Masks
    _limits: Limits

    async def find(self, caller: Caller, copies: Sequence[ProposedCopy]) -> list[CarriedTags]:
        """List the copies that would carry a tag. One whose origin is not found carries none."""
        self._limits.check("lineage_nodes", len(copies), "The number of copies")
        refs = list({copy.ref: None for copy in copies})
        with input_at("copies"):
            found = map(unwrap, await self._access.lookup.find(caller, refs))
            datasets = {
                ref: each
                for ref, each in zip(refs, found, strict=True)
                if isinstance(each, Dataset) and not refusal(caller, each, Capability.LINEAGE)
            }
        listed = await self._access.columns(caller, set(datasets.values()))
        origins: list[tuple[Column, str]] = []
        for index, (ref, path, into) in enumerate(copies):
            with input_at("copies", index, "column"):
                parts = split_name(path)
            if ref in datasets and (column := pick_column(unwrap(listed[datasets[ref]]), parts)):
                origins.append((column, into))
        tags = await self._masks.tags(caller, [column for column, _ in origins]) if origins else {}
        return [CarriedTags(each, into, sorted(tags[each])) for each, into in origins if tags[each]]
