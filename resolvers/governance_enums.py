"""Publishes the enums of governance. Any of them may gain values."""

from lakegraph.model.governance import (
    AccessDecision,
    AccessRequestState,
    DriftKind,
    PersonalData,
    SuggestionBasis,
    TagReviewState,
    TagSyncState,
)
from lakegraph.model.leaks import LeakGapCode, Restriction, ValueFlow
from lakegraph.model.permissions import GrantEffect, PolicyScope, PrincipalKind, Privilege
from resolvers.enums import publish

publish(
    PersonalData,
    "A kind of personal data.",
    EMAIL="An email address.",
    PHONE="A phone number.",
    NATIONAL_ID="A social security, passport, tax or driving licence number.",
    PAYMENT_CARD="A card's number or code.",
    BANK_ACCOUNT="An account's number, such as an IBAN.",
    IP_ADDRESS="An IP address.",
    PERSON_NAME="A person's name.",
    POSTAL_ADDRESS="An address, or a part of one.",
    BIRTH_DATE="A date of birth.",
)
publish(
    SuggestionBasis,
    "Why a tag is suggested.",
    SOURCE="A source, such as dbt, gave it. It shows among the tags already.",
    VALUES="Most sampled values look like personal data.",
    NAME="The column's name does.",
    LINEAGE="Values flow into it from a column for which the tag is confirmed or suggested.",
)
publish(
    TagReviewState,
    "What stewards have decided about a governed tag on one entity.",
    UNREVIEWED="Nothing. It may be suggested, or come from a source.",
    CONFIRMED="It has the tag.",
    REJECTED="It does not have the tag, which is not suggested for it.",
)
publish(
    TagSyncState,
    "Whether the policy engine has a tag, or its removal.",
    PENDING="It has not been applied yet.",
    APPLIED="It had it at the last reconciliation. The engine follows at its next poll.",
    FAILED="It refused, or cannot be asked. That is tried again.",
)
publish(
    DriftKind,
    "How the policy engine's tags differ from those confirmed here.",
    MISSING="It had the tag, and lost it.",
    UNEXPECTED="It has a tag that nobody confirmed here. That is left alone.",
)
publish(
    AccessRequestState,
    "The state of a request for access.",
    OPEN="Nobody has decided it, or its grant failed.",
    GRANTED="The policy engine has the grant.",
    APPROVED="Its owner agreed, and the grant is made elsewhere.",
    DECLINED="Its owner refused.",
    WITHDRAWN="The requester took it back.",
)
publish(
    AccessDecision,
    "An answer to a request for access.",
    GRANT="Has the policy engine allow SELECT on the columns that you may read yourself.",
    APPROVE="Agrees, and grants nothing: for where access is managed elsewhere.",
    DECLINE="Refuses it, and grants nothing.",
)
publish(
    PrincipalKind,
    "What a principal's name refers to.",
    USER="One user, by the name that the engine knows them by.",
    GROUP="Every member of a group.",
    ROLE="A role of the policy engine.",
)
publish(
    Privilege,
    "A right in the policy engine. Some can only be revoked here.",
    SELECT="Read rows.",
    INSERT="Add rows.",
    DELETE="Delete rows.",
    CREATE="Create objects.",
    ALTER="Change objects.",
    DROP="Drop objects.",
    SHOW="Read definitions.",
    USE="Use a catalog or schema. Only for revoking.",
    EXECUTE="Run functions and procedures. Only for revoking.",
    GRANT="Grant rights to others. Only for revoking.",
    REVOKE="Revoke others' rights. Only for revoking.",
    IMPERSONATE="Act as another user. Only for revoking.",
    READ_SYSINFO="Read the engine's state. Only for revoking.",
    WRITE_SYSINFO="Change the engine's state. Only for revoking.",
    ALL="Every right, with delegated administration. Only for revoking.",
)
publish(
    PolicyScope,
    "How much a policy covers.",
    TABLE="This table, or some of its columns.",
    SOME_TABLES="Other tables too, by a list or a pattern.",
    SCHEMA="Every table of its schema.",
    CATALOG="Every table of its catalog.",
    GLOBAL="Every catalog.",
    TAG="Whatever has a tag.",
)
publish(
    GrantEffect,
    "What a policy does with some privileges.",
    ALLOW="Allows them.",
    DENY="Denies them, which beats an ALLOW of the same priority.",
    ALLOW_EXCEPTION="Takes the principal out of its own policy's ALLOW.",
    DENY_EXCEPTION="Takes the principal out of its own policy's DENY.",
)
publish(
    Restriction,
    "How an engine keeps a column's values from a user.",
    COLUMN_DENIED="They can read its table, but not this column.",
    MASKED="They get its values through a mask.",
    TABLE_DENIED="They can read none of its table.",
)
publish(
    ValueFlow,
    "How much of a column's values a copy keeps.",
    COPIED="The values, or something computed from them, or it is not known what.",
    HASHED="Only a hash. Values that can be guessed can still be matched with it.",
    AGGREGATED="Only a count, sum or other statistic. A small group's can still tell a value.",
)
publish(
    LeakGapCode,
    "Why a report may lack some leaks.",
    CANNOT_ASK="The gateway cannot ask an engine as that user.",
    GROUPS_UNKNOWN="Grants decide a catalog, and the user's roles and groups are not known.",
    MASKS_UNKNOWN="An engine did not tell whether a mask applies.",
    UNAVAILABLE="An engine failed, for you or for that user.",
    NO_ACCESS="The user can read nothing that was checked, as with a misspelt name.",
    NO_LINEAGE="No table that you see has lineage out of it.",
    NO_COLUMN_LINEAGE="Denied values may reach a readable table by a hop with unknown columns.",
    UNSEEN_STEP="They may do so through a table or job that is gone, or that you do not see.",
)
