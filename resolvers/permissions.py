"""A table's policies in the policy engine, and the mutations that grant and revoke access."""

import strawberry

from lakegraph.model import entities
from lakegraph.model import permissions as model
from lakegraph.model.capability import Capability
from lakegraph.model.permissions import GrantEffect, PolicyScope, PrincipalKind, Privilege
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Input, Modelled, described, mutation
from resolvers.refs import RefInput

WITHHELD = "Null where it names a column that is hidden from you, or reads another table."


@strawberry.type(description="Whom a policy is about.")
class Principal:
    kind: PrincipalKind = described("What the name refers to.")
    name: str = described("As the policy engine has it. The group `public` is everyone.")


@strawberry.type(description="One policy of the policy engine.")
class Policy:
    id: str = described("Its id in the policy engine.")
    name: str | None = described("Null where it could reveal something hidden from you.")
    scope: PolicyScope = described("How much it covers.")
    is_override: bool = described("It is tried before those that are not.")
    tag: str | None = described("For the scope TAG: the tag that brings it in.")


@strawberry.interface(description="What one policy says of one principal.")
class PolicyItem(Modelled):
    policy: Policy = described("The policy that holds it.")
    principal: Principal = described("Whom it is about.")
    is_inherited: bool = described("Its policy covers more than this table, and outlasts a revoke.")
    is_conditional: bool = described("It holds only at some times, or under some conditions.")


@strawberry.type(description="Privileges that are allowed or denied.")
class Grant(PolicyItem):
    effect: GrantEffect = described("What it does with them.")
    privileges: list[str] = described("The policy engine's names, in upper case, such as `ALL`.")
    columns: list[str] | None = described(
        "Among those that you see. Null is every column, and empty is the table alone."
    )


@strawberry.type(description="What a principal is shown in the place of a column's values.")
class Mask(PolicyItem):
    column: str = described("The column's name.")
    type: str = described("Such as `MASK_HASH`.")
    expression: str | None = described(f"The SQL of a custom mask. {WITHHELD}")


@strawberry.type(description="The rows that a principal is shown.")
class RowFilter(PolicyItem):
    expression: str | None = described(f"Its SQL. Empty for all rows. {WITHHELD}")


@strawberry.type(description="The policies that reach a table. The policy engine applies them.")
class Permissions:
    grants: list[Grant] = described("With denials, and the exceptions to both.")
    masks: list[Mask] = described("In order: the first that fits a user applies.")
    row_filters: list[RowFilter] = described("In order: the first that fits a user applies.")


@strawberry.input(description="A user, group or role of the policy engine.")
class PrincipalInput:
    kind: PrincipalKind = described("What the name refers to.")
    name: str = described("One name. A list or a pattern is BAD_INPUT.")


@strawberry.input(description="Some privileges of one principal.")
class AccessInput:
    ref: RefInput = described("A catalog, schema or table, with all that is in it.")
    principal: PrincipalInput = described("Whose privileges they are.")
    privileges: list[Privilege] = described("At least one.")


@strawberry.type(description="The result of a grant or a revocation.")
class AccessPayload:
    entity: entities.Entity = described("What it was on.", graphql_type=Entity)
    changed: bool = described("False if its policy already said so.")


@strawberry.type
class PermissionMutation:
    @mutation(needs=Capability.MANAGE_ACCESS)
    async def grant_access(self, info: Info, input: Input[AccessInput]) -> AccessPayload:
        """Allows privileges.

        On a table, it covers only the columns that you see, and SELECT covers its history and
        leaves out the columns that are denied to you.
        """
        return await _change(info, input, is_grant=True)

    @mutation(needs=Capability.MANAGE_ACCESS)
    async def revoke_access(self, info: Info, input: Input[AccessInput]) -> AccessPayload:
        """Removes privileges from the object's own policies. Wider policies stay."""
        return await _change(info, input, is_grant=False)


async def _change(info: Info, given: AccessInput, *, is_grant: bool) -> AccessPayload:
    principal = model.Principal(given.principal.kind, given.principal.name)
    grants, ref = info.services.governance.grants, given.ref.to_model()
    change = grants.change(info.caller, ref, principal, given.privileges, is_grant=is_grant)
    entity, changed = await change
    return AccessPayload(entity=entity, changed=changed)
