"""Leak reports, in a form that is easy to compare."""

from tests.harness.gateway import ref

REPORT = """query($user: String!, $roles: [String!], $groups: [String!], $within: Ref,
                  $includeAccepted: Boolean, $first: Int = 1000, $after: String) {
    accessLeaks(user: $user, roles: $roles, groups: $groups, within: $within,
                includeAccepted: $includeAccepted, first: $first, after: $after) {
        totalCount acceptedCount restrictedColumnCount isComplete
        user { name status roles groups } pageInfo { hasNextPage endCursor }
        gaps { code message names nameCount } warnings { source }
        nodes {
            originName copyName restriction flow tags doubt isSecondCatalog hasRead lastReadAt
            origin { name } copy { name } job { name } owners { name }
            path { column { qualifiedName } job { name } sources flow }
            acceptance { origin { qualifiedName } copy { qualifiedName } reason actor } } } }"""
ACCEPT = "mutation($i: AcceptLeakInput!) { acceptLeak(input: $i) { acceptance { reason } } }"
WITHDRAW = """mutation($i: WithdrawLeakAcceptanceInput!) {
    withdrawLeakAcceptance(input: $i) { acceptance { reason } } }"""


def leak_report(client, user, **arguments):
    return client.ask(REPORT, user=user, **arguments)


def by_pair(report, field, prefix="lake."):
    """That field of each leak, in the report's order, by `origin > copy` without the prefix."""
    return {
        " > ".join(leak[end].removeprefix(prefix) for end in ("originName", "copyName")): leak[
            field
        ]
        for leak in report["nodes"]
    }


def pairs(report, prefix="lake."):
    found = by_pair(report, "flow", prefix)
    assert len(found) == len(report["nodes"])
    return sorted(found)


def gaps(report):
    return {gap["code"]: gap["names"] for gap in report["gaps"]}


def ends(origin, copy, **more):
    """The input of ACCEPT or WITHDRAW."""
    return {"origin": ref(origin), "copy": ref(copy), **more}


def closure(steps):
    """Every pair of different nodes that some steps connect."""
    found = set(steps)
    while more := {(a, d) for a, b in found for c, d in steps if b == c} - found:
        found |= more
    return {(a, b) for a, b in found if a != b}
