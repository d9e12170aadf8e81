"""The `edit_metadata` tool, which `mcp.editing` turns on."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from gateway.mcp.replies import Reply
from gateway.mcp.session import OperationFailed, Session
from gateway.mcp.tool import Arguments, Name, Named, Tool, find, named
from lakegraph.client.editing import owner_inputs
from lakegraph.model.errors import BadInput


class EditMetadata(Arguments):
    name: Name
    description: str | None = Field(
        None, description="Replaces the whole text. Blank brings back the source's own."
    )
    expected_description: str | None = Field(
        None, description="Changes nothing unless this is the present text. Blank stands for none."
    )
    add_tags: list[str] = []
    remove_tags: list[str] = []
    add_owners: list[str] = Field([], description="A group is @name.")
    remove_owners: list[str] = []
    add_terms: list[str] = Field([], description="Terms that the glossary has.")
    remove_terms: list[str] = []
    domain: str | None = Field(None, description="One that exists. Blank removes it.")


class Edited(Named, Reply):
    applied: list[str] = Field(description="The arguments that were applied.")


async def run(session: Session, given: EditMetadata) -> Edited:
    if not (edits := list(_edits(given))):
        raise BadInput("Give something to change, such as `description` or `add_tags`.")
    entity = await find(session, given.name)
    applied: list[str] = []
    for argument, mutation, input_type, values in edits:
        document = (
            f"mutation($input: {input_type}!) {{ {mutation}(input: $input) {{ __typename }} }}"
        )
        try:
            await session.ask(document, {"input": {"ref": {"urn": entity["urn"]}, **values}})
        except OperationFailed as failure:
            before = f"Applied before that: {', '.join(applied) or 'nothing'}."
            message = f"`{argument}` failed. {failure} {before} Nothing after it was tried."
            raise OperationFailed({**failure.entry, "message": message}) from None
        applied.append(argument)
    return Edited(**named(entity), applied=applied)


def _edits(given: EditMetadata) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """Yield each argument that is given, with its mutation, that one's input type, and values."""
    if given.description is not None:
        values = {"description": given.description or None}
        if given.expected_description is not None:
            values["expectedDescription"] = given.expected_description or None
        yield "description", "setDescription", "SetDescriptionInput", values
    elif given.expected_description is not None:
        raise BadInput("`expected_description` goes with `description`.")
    for what in ("tags", "terms", "owners"):
        # Owners go last, and are added first, since an owner who is removed can edit no more.
        for verb in ("add", "remove"):
            if names := getattr(given, argument := f"{verb}_{what}"):
                listed = {what: owner_inputs(*names) if what == "owners" else names}
                yield argument, f"{verb}{what.title()}", f"{what.title()}Input", listed
        if what == "terms" and given.domain is not None:
            yield "domain", "setDomain", "SetDomainInput", {"domain": given.domain or None}


TOOL = Tool(
    "edit_metadata",
    "Edit metadata",
    "Change the description, tags, terms, domain or owners of one entity, as the user. Each is "
    "authorized and logged on its own. Before you rewrite a description, read all of it with "
    "`get_entity` and part=description.",
    EditMetadata,
    Edited,
    run,
    writes=True,
)
