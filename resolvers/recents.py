"""The datasets that the caller opened last."""

from datetime import datetime

import strawberry

from lakegraph.model import vocabulary as model
from resolvers.annotations import EntityPayload, entity_payload
from resolvers.context import Info
from resolvers.curation import EntityInput
from resolvers.datasets import Dataset
from resolvers.fields import Guard, Input, described, root_field
from resolvers.paging import First

DEFAULT_COUNT = 20


@strawberry.type(description="A dataset that you opened.")
class RecentView:
    dataset: Dataset = described("The dataset.")
    at: datetime = described("When you last opened it.")


@strawberry.type
class RecentQuery:
    @root_field(
        list[RecentView] | None,
        needs=Guard.VISIBLE,
        description="The datasets that you opened and still see in this workspace, latest first.",
    )
    async def recently_viewed(
        self, info: Info, first: First = DEFAULT_COUNT
    ) -> list[model.RecentView]:
        count = DEFAULT_COUNT if first is None else first
        return await info.services.annotations.recents.latest(info.caller, count)


@strawberry.type
class RecentMutation:
    @root_field(
        EntityPayload | None,
        needs=Guard.VISIBLE,
        description="Puts a dataset first in your `recentlyViewed`. No query does that.",
    )
    async def record_view(self, info: Info, input: Input[EntityInput]) -> EntityPayload:
        return await entity_payload(
            info, info.services.annotations.recents.record(info.caller, input.ref.to_model())
        )

    @root_field(
        bool | None, needs=Guard.VISIBLE, description="Empties your `recentlyViewed`. Returns true."
    )
    async def clear_recently_viewed(self, info: Info) -> bool:
        await info.mutate(info.services.annotations.recents.clear(info.caller))
        return True
