"""Column lineage to post, and the answers about it in a form that is easy to compare."""

from tests.harness.events import dataset, label
from tests.harness.gateway import ref

NODE = "key kind hops entity { qualifiedName }"
EDGES = f"""nodes {{ {NODE} }} edges {{ fromKey toKey kind columnsComplete
    columns {{ fromKey fromColumn toColumn indirect confidence }} }}"""
CHECK = f"""query($ref: Ref!, $column: String, $change: PlannedChange!) {{
    checkChange(ref: $ref, column: $column, change: $change) {{
        safe truncated doubts owners {{ name }} warnings {{ source }}
        untraced {{ source place }} sources {{ name isWatching }}
        breaks {{ ...Reached }} mayBreak {{ ...Reached }} }} }}
    fragment Reached on Breakage {{ node {{ {NODE} }} columns owners {{ name }} }}"""


def fed(output, *links):
    """An output with a columnLineage facet. A link is an input, its column, and what that feeds.

    One that feeds None filters the whole output.
    """
    facet = {"fields": {}, "dataset": []}
    for origin, column, to in links:
        named = dataset(origin)
        field = {"namespace": named["namespace"], "name": named["name"], "field": column}
        if to is None:
            facet["dataset"].append(field)
        else:
            facet["fields"].setdefault(to, {"inputFields": []})["inputFields"].append(field)
    named = dataset(output)
    return named | {"facets": named["facets"] | {"columnLineage": facet}}


def mappings_in(graph):
    """Each as `table.column > table.column`, with `~` where no value flows, and `*` for all."""
    labels = {node["key"]: label(node) for node in graph["nodes"]}
    return sorted(
        {
            f"{labels[each['fromKey']]}.{each['fromColumn']} {'~' if each['indirect'] else '>'} "
            f"{labels[edge['toKey']]}.{each['toColumn'] or '*'}"
            for edge in graph["edges"]
            for each in edge["columns"] or ()
        }
    )


def mappings(client, subject, arguments="depth: null"):
    graph = client.get(subject, f"lineage({arguments}) {{ {EDGES} }}", "Traceable")["lineage"]
    return mappings_in(graph)


def impact(client, subject, column=None, field="columns"):
    """That field of each thing that is reached, by its label."""
    asked = f'(column: "{column}")' if column else ""
    fields = f"impact{asked} {{ nodes {{ node {{ {NODE} }} {field} }} }}"
    found = client.get(subject, fields, "Traceable")["impact"]["nodes"]
    return {label(each["node"]): each[field] for each in found}


def check(client, subject, change, column=None):
    return client.ask(CHECK, ref=ref(subject), column=column, change=change)


def verdicts(checked):
    """The labels of what breaks, and of what may."""
    return tuple(sorted(label(b["node"]) for b in checked[key]) for key in ("breaks", "mayBreak"))
