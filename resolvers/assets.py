"""Charts, dashboards and ML assets, which read datasets."""

import strawberry

from lakegraph.model.entities import ASSET_TYPES
from loaders.lineage import SubtypeByNameLoader, UrlByNameLoader
from resolvers.fields import Guard, batched_field
from resolvers.traceable import Traceable


@strawberry.interface(description="Something in another tool that is built on datasets.")
class Asset(Traceable):
    subtype: str | None = batched_field(
        SubtypeByNameLoader,
        key="name_id",
        needs=Guard.VISIBLE,
        description="What its own tool calls it, such as `notebook`.",
    )
    url: str | None = batched_field(
        UrlByNameLoader, key="name_id", needs=Guard.VISIBLE, description="Where to open it."
    )


ASSETS = [
    strawberry.type(type(model.__name__, (Asset,), {}), description=model.summary)
    for model in ASSET_TYPES.values()
]
