"""OpenLineage events, and a graph in a form that is easy to compare."""

import re
from datetime import UTC, datetime, timedelta

METASTORE = "hive://hms:9083"
START = datetime(2025, 1, 1, tzinfo=UTC)
RESOLVE = """query($ns: String!, $name: String!) {
    openLineageDataset(namespace: $ns, name: $name) { urn } }"""
GRAPH = """
    truncated
    nodes { key kind hops hasMoreUpstream hasMoreDownstream entity { id name qualifiedName } }
    edges { key fromKey toKey kind sources confidence lastSeenAt }
"""


def dataset(name, namespace=METASTORE, symlink=None, **facets):
    """With the default namespace, a table of the small lake. A symlink is a table's name."""
    if isinstance(name, dict):
        return name
    if symlink:
        facets["symlinks"] = {"identifiers": [dataset(symlink) | {"type": "TABLE"}]}
    return {"namespace": namespace, "name": name, "facets": facets}


def outside(name, **facets):
    return dataset(name, "postgres://db:5432", **facets)


def job(name):
    return {"namespace": "etl", "name": name}


def at(hours):
    return (START + timedelta(hours=hours)).isoformat()


def now():
    return datetime.now(UTC).isoformat()


def event(
    name, inputs=(), outputs=(), hour=0, kind="COMPLETE", run=None, parent=None, root=None, **facets
):
    ancestry = {"run": {"runId": "p"}, "job": job(parent), "root": root and {"job": job(root)}}
    return {
        "eventType": kind,
        "eventTime": at(hour),
        "run": {"runId": run or f"{name}-{hour}", "facets": {"parent": ancestry} if parent else {}},
        "job": job(name) | {"facets": facets},
        "inputs": [dataset(each) for each in inputs],
        "outputs": [dataset(each) for each in outputs],
    }


def label(node):
    if node["entity"] is None:
        return "?"
    return re.sub(r"^(lake|etl|exposure\.shop)\.", "", node["entity"]["qualifiedName"])


def lineage(client, subject, arguments="depth: null"):
    return client.get(subject, f"lineage({arguments}) {{ {GRAPH} }}", "Traceable")["lineage"]


def arrows(client, subject, arguments="depth: null"):
    """Each edge as `from > to`, with `?` for a restricted node."""
    graph = lineage(client, subject, arguments)
    labels = {node["key"]: label(node) for node in graph["nodes"]}
    return sorted(f"{labels[edge['fromKey']]} > {labels[edge['toKey']]}" for edge in graph["edges"])


def jobs(client, fields="name"):
    """Every visible job, by name."""
    query = f"""{{ entities(kinds: [DATA_JOB], first: 1000) {{ nodes {{
        name ... on DataJob {{ {fields} }} }} }} }}"""
    return {node["name"]: node for node in client.ask(query)["nodes"]}


def ends(client, name):
    """The last parts of the names of a job's inputs, and of its outputs."""
    found = jobs(client, "inputs { nodes { name } } outputs { nodes { name } }")[name]
    return tuple(sorted(n["name"] for n in found[side]["nodes"]) for side in ("inputs", "outputs"))


def resolve(client, namespace, name):
    found = client.ask(RESOLVE, ns=namespace, name=name)
    return found and found["urn"]
