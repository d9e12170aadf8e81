"""Prints the manual's tables of connectors: `python -m tests.connections.support_matrix`."""

from collections.abc import Iterable

from lakegraph.connectors.contract import CONNECTORS, Connector, ConnectorSettings
from lakegraph.model.batches import grouped
from lakegraph.model.connections import ProviderRole

_SHARED_KEYS = ConnectorSettings.model_fields
_SERVES = {
    ProviderRole.REACHABILITY: "Only through a binding",
    ProviderRole.METADATA: "Metadata",
    ProviderRole.QUERY: "Metadata, previews, quality",
    ProviderRole.FEDERATED: "Hosts bindings",
}


def support_matrix() -> str:
    """In Markdown, with a second table of each kind's settings."""

    def row(kind: Connector) -> list[str]:
        bound = dict.fromkeys(kind.trino.connectors.values() if kind.trino else ())
        return [
            f"`{kind.kind}`",
            kind.title + " (read-only)" * kind.is_read_only,
            _SERVES[kind.role],
            ", ".join(f"`{name}`" for name in bound),
            f"`{kind.extra}`" if kind.extra else "",
            kind.tested_against.capitalize(),
        ]

    head = ["Kind", "System", "On its own", "Trino connectors", "Extra", "Tested against"]
    settings = [
        [", ".join(f"`{each.kind}`" for each in alike), keys]
        for keys, alike in grouped(_installed(), _keys).items()
    ]
    return "\n".join(
        [
            _table(head, map(row, _installed())),
            _table(["Kind", "Settings, required in bold"], settings),
        ]
    )


def _keys(kind: Connector) -> str:
    own = {key: f for key, f in kind.settings.model_fields.items() if key not in _SHARED_KEYS}
    required = [f"**`{key}`**" for key, field in own.items() if field.is_required()]
    return ", ".join([*required, *(f"`{key}`" for key, f in own.items() if not f.is_required())])


def _table(head: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [head, ["---"] * len(head), *rows])


def _installed() -> list[Connector]:
    return list(map(CONNECTORS.load, CONNECTORS.names()))


if __name__ == "__main__":
    print(support_matrix(), end="")
