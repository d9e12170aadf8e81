"""Renames as producers report them, and answers about them in a form that is easy to compare."""

from tests.harness.events import dataset, event
from tests.harness.gateway import ref

MOVE = """mutation($from: Ref!, $to: Ref!) {
    moveMetadata(input: {from: $from, to: $to}) { entity { urn } } }"""
LEFT_BEHIND = """query($ref: Ref) { leftBehind(ref: $ref) {
    nodes { qualifiedName suggestions { qualifiedName } } } }"""


def changed(named, change, previous=None):
    """A dataset with a `lifecycleStateChange` facet."""
    named, facet = dataset(named), {"lifecycleStateChange": change}
    if previous:
        facet["previousIdentifier"] = dataset(previous)
    return named | {"facets": named["facets"] | {"lifecycleStateChange": facet}}


def rename(old, new, hour):
    """A dataset event, which makes no job."""
    return {"eventTime": event("", hour=hour)["eventTime"], "dataset": changed(new, "RENAME", old)}


def move(client, origin, target):
    """None if it worked, or else the error's code."""
    reply = client.reply(MOVE, **{"from": ref(origin), "to": ref(target)})
    return reply["errors"][0]["extensions"]["code"] if "errors" in reply else None


def left_behind(client, subject=None):
    nodes = client.ask(LEFT_BEHIND, ref=subject and ref(subject))["nodes"]
    return {n["qualifiedName"]: [s["qualifiedName"] for s in n["suggestions"]] for n in nodes}


def describe(client, subject, text):
    client.mutate("setDescription", subject, description=text)


def description(client, subject):
    return client.get(subject, "description")["description"]


def actions(client, subject):
    query = "query($ref: Ref) { changes(ref: $ref) { nodes { action } } }"
    return [node["action"] for node in client.ask(query, ref=ref(subject))["nodes"]]
