"""What reads datasets and is not one: charts, dashboards and ML assets."""

import strawberry

from loaders.lineage import SubtypeByNameLoader, UrlByNameLoader
from resolvers.fields import Guard, batched_field
from resolvers.traceable import Traceable


@strawberry.interface(description="Something built on datasets, in another tool.")
class Asset(Traceable):
    subtype: str | None = batched_field(
        SubtypeByNameLoader,
        key="name_id",
        needs=Guard.SIGHT,
        description="What its own tool calls it, such as `notebook`.",
    )
    url: str | None = batched_field(
        UrlByNameLoader, key="name_id", needs=Guard.SIGHT, description="Where to open it."
    )


@strawberry.type(description="One visualization.")
class Chart(Asset):
    pass


@strawberry.type(description="A dashboard, or another thing that people read, such as a notebook.")
class Dashboard(Asset):
    pass


@strawberry.type(description="A model, or a set of features for one.")
class MlAsset(Asset):
    pass
