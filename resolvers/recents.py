"""The datasets that the caller opened last."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model import curation as model
from resolvers.annotations import EntityPayload, entity_payload
from resolvers.context import Info
from resolvers.curation import EntityInput
from resolvers.datasets import Dataset
from resolvers.fields import Guard, described, root_field
from resolvers.paging import First

DEFAULT_COUNT = 20


@strawberry.type(description="A dataset that you opened.")
class RecentView:
    dataset: Dataset = described("The dataset.")
    at: datetime = described("When you last did.")


@strawberry.type
class RecentQuery:
    @root_field(
        list[RecentView] | None,
        needs=Guard.SIGHT,
        description="Yours in this workspace, the latest first, as far as you still see them.",
    )
    async def recently_viewed(
        self, info: Info, first: First = DEFAULT_COUNT
    ) -> list[model.RecentView]:
        count = DEFAULT_COUNT if first is None else first
        return await info.context.services.annotations.recents.latest(info.context.caller, count)


@strawberry.type
class RecentMutation:
    @root_field(
        EntityPayload | None,
        needs=Guard.SIGHT,
        description="Puts a dataset first in your `recentlyViewed`. No query does that.",
    )
    async def record_view(
        self,
        info: Info,
        input: Annotated[EntityInput, strawberry.argument(description="What you opened.")],
    ) -> EntityPayload:
        service = info.context.services.annotations.recents
        return await entity_payload(info, service.record(info.context.caller, input.ref.to_model()))

    @root_field(
        bool | None, needs=Guard.SIGHT, description="Empties your `recentlyViewed`. Answers true."
    )
    async def clear_recently_viewed(self, info: Info) -> bool:
        await info.context.written(
            info.context.services.annotations.recents.clear(info.context.caller)
        )
        return True
