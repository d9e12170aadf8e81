"""Changes aspects, which GMS only replaces whole, without losing another writer's change."""

import random
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, TypeAlias

from lakegraph.model.errors import Conflict, DependencyUnavailable
from lakegraph.runtime.http import HttpError
from lakegraph.sources.datahub.gms import Aspect, Gms
from lakegraph.sources.datahub.urns import Urn, simple_urn

ATTEMPTS = 8
FIRST_PAUSE_SECONDS = 0.005
# Those that have a place for who changed them.
_STAMPED = frozenset(
    {"ownership", "editableSchemaMetadata", "editableDatasetProperties"}
    | {f"editable{each}Properties" for each in ("DataFlow", "DataJob", "Chart", "Dashboard")}
)

Value: TypeAlias = dict[str, Any]


class Draft:
    """An entity's aspects as they were read, to be changed in place. One that it lacks is empty."""

    def __init__(self, urn: Urn, stored: dict[str, Aspect]) -> None:
        self.urn = urn
        self.stored = stored
        self._values: dict[str, Value] = {}

    def __getitem__(self, aspect: str) -> Value:
        if aspect not in self._values:
            self._values[aspect] = deepcopy(self._before(aspect))
        return self._values[aspect]

    @property
    def is_removed(self) -> bool:
        return self["status"].get("removed") is True

    @property
    def changed(self) -> list[str]:
        return [name for name, value in self._values.items() if value != self._before(name)]

    def proposal(self, actor: str) -> dict[str, Aspect]:
        """What changed, each with the version that it may replace."""
        stamp = {"time": int(time.time() * 1000), "actor": simple_urn("corpuser", actor)}
        return {
            name: Aspect(
                self[name] | ({"lastModified": stamp} if name in _STAMPED else {}),
                # One that is older than versions counts as the first.
                (self.stored[name].version or "1") if name in self.stored else None,
            )
            for name in self.changed
        }

    def _before(self, aspect: str) -> Value:
        return self.stored[aspect].value if aspect in self.stored else {}


def rewrite(
    gms: Gms,
    urns: Sequence[Urn],
    aspects: Sequence[str],
    change: Callable[[Sequence[Draft]], object],
    actor: str,
) -> None:
    """Of entities of one type, in one write. `change` must leave alone what is as it should be."""
    type_, texts = urns[0].type, [urn.text for urn in urns]
    # Set after a write that may or may not have been made, which the next reading tells.
    doubt: DependencyUnavailable | None = None
    conflicts = 0
    while conflicts < ATTEMPTS:
        stored = dict(gms.batch_get(type_, texts, aspects, versioned=True))
        drafts = [Draft(urn, stored.get(urn.text, {})) for urn in urns]
        change(drafts)
        proposals = {each.urn.text: each.proposal(actor) for each in drafts if each.changed}
        if not proposals:
            return
        if doubt:
            raise doubt
        try:
            gms.upsert(type_, proposals)
        except DependencyUnavailable as error:
            if isinstance(error, HttpError) and error.status == 412:
                conflicts += 1
                time.sleep(random.uniform(0, FIRST_PAUSE_SECONDS * 2**conflicts))
            elif error.retryable:
                doubt = error
            else:
                raise
        else:
            return
    raise Conflict("Others kept changing this in DataHub. Try again.", retryable=True)
