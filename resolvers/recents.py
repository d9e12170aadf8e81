"""The datasets that the caller opened last."""

from datetime import datetime

import strawberry

from lakegraph.model import vocabulary as model
from resolvers.annotations import EntityPayload
from resolvers.context import Info
from resolvers.curation import EntityInput
from resolvers.datasets import Dataset
from resolvers.fields import Guard, Input, described, mutation, root_field
from resolvers.paging import First

DEFAULT_COUNT = 20


@strawberry.type(description="A dataset that you opened.")
class RecentView:
    dataset: Dataset = described("The dataset that you opened.")
    at: datetime = described("When you last opened it.")


@strawberry.type
class RecentQuery:
    @root_field(list[RecentView] | None, needs=Guard.VISIBLE)
    async def recently_viewed(
        self, info: Info, first: First = DEFAULT_COUNT
    ) -> list[model.RecentView]:
        """The datasets that you opened and still see in this workspace, latest first."""
        count = DEFAULT_COUNT if first is None else first
        return await info.services.annotations.recents.latest(info.caller, count)


@strawberry.type
class RecentMutation:
    @mutation(needs=Guard.VISIBLE)
    async def record_view(self, info: Info, input: Input[EntityInput]) -> EntityPayload:
        """Puts a dataset first in your `recentlyViewed`. No query does that."""
        entity = await info.services.annotations.recents.record(info.caller, input.ref.to_model())
        return EntityPayload(entity=entity)

    @mutation(needs=Guard.VISIBLE)
    async def clear_recently_viewed(self, info: Info) -> bool:
        """Empties your `recentlyViewed`. Returns true."""
        await info.services.annotations.recents.clear(info.caller)
        return True
