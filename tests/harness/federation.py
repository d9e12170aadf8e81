"""Asks for entities as a federation router does."""

from copy import copy

ENTITIES = """query($all: [_Any!]!) { _entities(representations: $all) { __typename
    ... on Entity { qualifiedName } ... on GlossaryTerm { name } ... on Domain { name }
    ... on PropertyDefinition { name } ... on Tag { name } ... on Owner { name } } }"""


def router(client):
    """The same caller, at the subgraph's address."""
    routed = copy(client)
    routed.path = "/graphql/subgraph"
    return routed


def keyed(type_, **key):
    return {"__typename": type_, **key}


def represented(client, representations):
    """The name of each, or None."""
    found = router(client).ask(ENTITIES, all=list(representations))
    return [each and (each.get("qualifiedName") or each["name"]) for each in found]
