"""The input that names one entity."""

import strawberry
from strawberry import Maybe

from lakegraph.model.urn import Ref
from resolvers.fields import described


@strawberry.input(description="A dataset's name as a producer of OpenLineage gives it.")
class OpenLineageName:
    namespace: str = described("Such as `trino://host:8080`, or only the platform.")
    name: str = described("Such as `lake.raw.orders`.")


@strawberry.input(name="Ref", one_of=True, description="Names one entity.")
class RefInput:
    id: Maybe[strawberry.ID] = described("An id that this API gave out.")
    urn: Maybe[str] = described("A URN, current or former.")
    path: Maybe[list[str]] = described(
        "Catalog, then schema, table, column and nested fields, as far as needed. No quoting."
    )
    name: Maybe[str] = described(
        "A dataset as people type it: `catalog.schema.table` (SQL quoting allowed), "
        "`<platform>.<db>.<schema>.<table>`, or any alias. "
        "Where no dataset has the name, it is the `qualifiedName` of a column, schema or catalog. "
        "Several visible matches are BAD_INPUT, with `candidates`."
    )
    open_lineage: Maybe[OpenLineageName] = described("A dataset, as in `openLineageDataset`.")

    def to_model(self) -> Ref:
        reported = self.open_lineage.value if self.open_lineage else None
        return Ref(
            id=self.id.value if self.id else None,
            urn=self.urn.value if self.urn else None,
            path=tuple(self.path.value) if self.path else None,
            name=self.name.value if self.name else None,
            reported=(reported.namespace, reported.name) if reported else None,
        )
