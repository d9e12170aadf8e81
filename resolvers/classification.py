"""A steward's queue of suggested tags, and the comparison of tags with the policy engines'."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model import governance as model
from lakegraph.model.capability import Capability
from lakegraph.model.governance import DriftKind, TagReviewState
from lakegraph.model.paging import Page
from resolvers.annotations import OR_CONFLICT, EntityPayload, last_seen
from resolvers.context import Info
from resolvers.datasets import Column, TagSuggestion
from resolvers.entities import Entity
from resolvers.fields import Guard, Input, argument, described, mutation, optional, root_field
from resolvers.paging import DEFAULT_PAGE, After, CountedConnection, First, page_request
from resolvers.refs import RefInput

Within = Annotated[RefInput | None, argument("A catalog, schema or dataset. Left out: all tables.")]


@strawberry.input(description="A steward's answer to a suggestion.")
class ReviewTagInput:
    ref: RefInput = described("The column to confirm or reject the tag for.")
    tag: str = described("A governed tag.")
    confirmed: bool = described("True adds it. False removes it, and it is not suggested again.")
    expected_state: TagReviewState | None = optional(
        f"What you last saw, which is UNREVIEWED for a suggestion. {OR_CONFLICT}"
    )


@strawberry.input(description="A governed tag that was rejected.")
class UndoTagRejectionInput:
    ref: RefInput = described("What it was rejected for.")
    tag: str = described("The name of the rejected tag.")


@strawberry.type(description="A governed tag that a steward rejected for a column, or removed.")
class TagRejection:
    column: Column = described("The column that the tag is no longer suggested for.")
    tag: str = described("The name of the rejected tag.")


@strawberry.input(description="A table to look at.")
class SampleValuesInput:
    ref: RefInput = described("The table whose text columns are sampled for personal data.")


@strawberry.type(description="The result of sampling some rows. No value is kept.")
class SamplePayload:
    row_count: int = described("How many rows were read. 0 if it has no text column.")
    suggestions: list[TagSuggestion] = described("All of the table's current suggestions.")


@strawberry.type(description="A governed tag on which the policy engine and the gateway differ.")
class TagDrift:
    entity: Entity = described("The entity whose tags differ.")
    tag: str = described("The name of the tag that only one of the two has.")
    kind: DriftKind = described("Which of the two has it.")
    found_at: datetime = described("When that was noticed.")
    is_mended: bool = described("It was pushed again. It is still reported for a week.")


@strawberry.type(description="The last comparison of tags with one engine's policy engine.")
class TagReconciliation:
    engine: str = described("The engine's name.")
    is_watching: bool = described("Another tool writes the tags, and the gateway only reports.")
    finished_at: datetime | None = described("Null until the first comparison ends.")
    problem: str | None = described("Why it failed. `drift` is then from before.")
    drift: list[TagDrift] = described("The differences on entities that you see.")


@strawberry.type(description="The result of reconciling.")
class ReconcileTagsPayload:
    reconciliations: list[model.Reconciliation] = described(
        "As in `tagReconciliations`.", graphql_type=list[TagReconciliation]
    )


@strawberry.type
class ClassificationQuery:
    @root_field(CountedConnection[TagSuggestion] | None, needs=Guard.STEWARD)
    async def tag_suggestions(
        self, info: Info, within: Within = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.TagSuggestion] | None:
        """For the columns that you see, by table. Null if `within` finds nothing."""
        service = info.services.governance.classification
        ref = within.to_model() if within else None
        return await service.queue(info.caller, ref, page_request(first, after))

    @root_field(CountedConnection[TagRejection] | None, needs=Guard.STEWARD)
    async def tag_rejections(
        self, info: Info, within: Within = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.TagRejection] | None:
        """For the columns that you see, by table. Null if `within` finds nothing."""
        service = info.services.governance.classification
        ref = within.to_model() if within else None
        return await service.rejections(info.caller, ref, page_request(first, after))

    @root_field(list[TagReconciliation] | None, needs=Guard.STEWARD)
    async def tag_reconciliations(self, info: Info) -> list[model.Reconciliation]:
        """One for each engine whose policy engine takes your workspace's tags."""
        return await info.services.governance.tag_states.reconciliations(info.caller, run_now=False)


@strawberry.type
class ClassificationMutation:
    @mutation(needs=Capability.CLASSIFY)
    async def review_tag(self, info: Info, input: Input[ReviewTagInput]) -> EntityPayload:
        """Confirms or rejects a governed tag, whether or not it was suggested."""
        service, ref = info.services.annotations.tag_edits, input.ref.to_model()
        caller, expected = info.caller, last_seen(input.expected_state, "expectedState")
        review = service.review(caller, ref, input.tag, expected, is_confirmed=input.confirmed)
        return EntityPayload(entity=await review)

    @mutation(needs=Capability.CLASSIFY)
    async def undo_tag_rejection(
        self, info: Info, input: Input[UndoTagRejectionInput]
    ) -> EntityPayload:
        """Makes a rejected tag UNREVIEWED, so that it can be suggested again."""
        service, ref = info.services.annotations.tag_edits, input.ref.to_model()
        return EntityPayload(entity=await service.undo_rejection(info.caller, ref, input.tag))

    @mutation(SamplePayload, needs=Capability.CLASSIFY)
    async def sample_values(self, info: Info, input: Input[SampleValuesInput]) -> model.Sample:
        """Reads up to 100 rows of a table as you, and suggests tags by their values.

        UNSUPPORTED unless the operator allows it.
        """
        service, ref = info.services.governance.classification, input.ref.to_model()
        return await service.sample(info.caller, ref)

    @mutation(needs=Guard.STEWARD)
    async def reconcile_tags(self, info: Info) -> ReconcileTagsPayload:
        """Compares the tags now, pushes what is due, and waits for that."""
        run = info.services.governance.tag_states.reconciliations(info.caller, run_now=True)
        return ReconcileTagsPayload(reconciliations=await run)
