"""The mutation that edits many entities at once."""

import strawberry
from strawberry import Maybe

from lakegraph.model import bulk_edits as model
from lakegraph.model.bulk_edits import CLEAR, Clear
from lakegraph.model.errors import BadInput, ErrorCode
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, mutation, optional
from resolvers.refs import RefInput
from resolvers.vocabulary import OwnerInput


@strawberry.input(description="The values of one property.")
class PropertyValuesInput:
    name: str = described("The property's name.")
    values: list[str] = described("They replace the present ones. None clears the property.")


@strawberry.input(description="The changes to one entity. What is left out stays as it is.")
class EntityEditInput:
    ref: RefInput = described("The entity's id, URN, path or name.")
    description: Maybe[str | None] = described("The new description. Null removes the edit.")
    add_tags: list[str] | None = optional("The names of tags to add.")
    remove_tags: list[str] | None = optional("The names of tags to remove.")
    add_owners: list[OwnerInput] | None = optional("The owners to add.")
    remove_owners: list[OwnerInput] | None = optional("The owners to remove.")
    add_terms: list[str] | None = optional("The names of glossary terms to add.")
    remove_terms: list[str] | None = optional("The names of glossary terms to remove.")
    domain: Maybe[str | None] = described("The name of its own domain. Null removes that.")
    properties: list[PropertyValuesInput] | None = optional("The properties to set.")
    certified: bool | None = optional("True certifies it, and false withdraws that.")
    certification_note: str | None = optional("What it is fit for, if `certified` is true.")

    def to_model(self, place: model.Place) -> model.EntityEdit:
        def owners(given: list[OwnerInput] | None) -> list[str]:
            return [str(owner.to_model()) for owner in given or ()]

        def replaced(given: Maybe[str | None]) -> str | Clear | None:
            return None if given is None else CLEAR if given.value is None else given.value

        if self.certification_note and not self.certified:
            raise BadInput("`certificationNote` goes with `certified: true`.")
        certified = model.Certified(self.certification_note) if self.certified else CLEAR
        return model.EntityEdit(
            place,
            model.EditTarget(self.ref.to_model()),
            replaced(self.description),
            model.additions_and_removals(self.add_tags or (), self.remove_tags or ()),
            model.additions_and_removals(owners(self.add_owners), owners(self.remove_owners)),
            model.additions_and_removals(self.add_terms or (), self.remove_terms or ()),
            replaced(self.domain),
            {each.name: each.values for each in self.properties or ()},
            None if self.certified is None else certified,
        )


@strawberry.input(description="Edits of many entities.")
class EditEntitiesInput:
    edits: list[EntityEditInput] = described("Up to `limits.apply_rows` of them.")
    dry_run: bool = described("Only report what would change.", default=False)
    partial: bool = described("Apply the good edits, even if others have problems.", default=False)


@strawberry.type(description="How one field of one entity changes.")
class FieldChange:
    subject: str = described("The entity's qualified name.")
    field: str = described("Such as `description`, `tags` or `property: Tier`.")
    removed: list[str] = described("The values that it loses.")
    added: list[str] = described("The values that it gains.")
    position: int = described("The position of the entity's first edit in `edits`, from 0.")


@strawberry.type(description="Why one edit cannot be applied.")
class EditProblem:
    code: ErrorCode = described("The code that a single mutation would fail with.")
    message: str = described("The cause, as text for users.")
    position: int = described("The edit's position in `edits`, from 0.")


@strawberry.type(description="What a bulk edit changed, or would change.")
class EditEntitiesPayload:
    is_applied: bool = described(
        "False for a dry run, and if a problem kept everything from being applied.", name="applied"
    )
    changes: list[FieldChange] = described("The changes of the edits that have no problem.")
    problems: list[EditProblem] = described("In the order of `edits`.")
    unchanged_count: int = described("How many entities already were as the edits ask.")


@strawberry.type
class BulkEditMutation:
    @mutation(EditEntitiesPayload, needs=Guard.VISIBLE)
    async def edit_entities(self, info: Info, input: Input[EditEntitiesInput]) -> model.ApplyReport:
        """Edits many entities.

        Each change needs the capability of its single mutation, and is logged as that is. If an
        edit has a problem, none is applied, unless `partial` is set.
        """
        edits = model.EditSet()
        for index, each in enumerate(input.edits):
            place = model.Place(None, index)
            try:
                edits.entities.append(each.to_model(place))
            except BadInput as error:
                edits.problems.append(model.EditProblem.of(place, error))
        options = model.ApplyOptions(input.dry_run, input.partial)
        return await info.services.exchange.applying.apply(info.caller, edits, options)
