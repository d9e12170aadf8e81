"""Every mutation that changes an entity, with the capability that guards it."""

OWNER = {"owners": [{"kind": "USER", "name": "someone"}]}
EDITS = {
    "setDescription": ("EDIT_DESCRIPTION", {"description": "text"}),
    "addTags": ("EDIT_TAGS", {"tags": ["t"]}),
    "removeTags": ("EDIT_TAGS", {"tags": ["t"]}),
    "addOwners": ("EDIT_OWNERS", OWNER),
    "removeOwners": ("EDIT_OWNERS", OWNER),
    "rejectSuggestedOwners": ("EDIT_OWNERS", OWNER),
    "undoOwnerRejections": ("EDIT_OWNERS", OWNER),
    "addTerms": ("EDIT_METADATA", {"terms": []}),
    "removeTerms": ("EDIT_METADATA", {"terms": []}),
    "setDomain": ("EDIT_METADATA", {"domain": None}),
    "setProperties": ("EDIT_METADATA", {"properties": []}),
    "setDeprecation": ("EDIT_METADATA", {"deprecated": False}),
    "saveQualityConfig": ("EDIT_QUALITY", {"enabled": True, "rules": [], "expectedVersion": 0}),
}


def code_of(reply):
    return reply["errors"][0]["extensions"]["code"] if "errors" in reply else None


def edit_codes(client, subject):
    """The error code of each mutation, or None where it worked."""
    return {
        name: code_of(client.mutation_reply(name, subject, **given))
        for name, (_, given) in EDITS.items()
    }


def can(client, subject, capability):
    """The code of a refusal, or None."""
    check = client.get(subject, f"can(capability: {capability}) {{ allowed code reason }}")["can"]
    assert check["allowed"] == (check["code"] is None) == (check["reason"] is None)
    return check["code"]
