"""A dataset's health, incidents, and the root fields that list and change them."""

from datetime import datetime
from typing import Annotated, Any

import strawberry

from lakegraph.model import monitors as model
from lakegraph.model.capability import Capability
from lakegraph.model.monitors import (
    HealthStatus,
    IncidentFilter,
    IncidentKind,
    IncidentResolution,
    IncidentState,
    MonitorGap,
    MonitorStatus,
)
from loaders.monitors import (
    AffectedByIncidentLoader,
    DueTimeByMonitorLoader,
    OwnersByIncidentLoader,
    RunByRowIdLoader,
    RunByWriteLoader,
    ShownWriteLoader,
    VolumeByWriteLoader,
)
from resolvers.annotations import OR_CONFLICT, last_seen
from resolvers.context import Info
from resolvers.datasets import Dataset
from resolvers.entities import Entity
from resolvers.fields import (
    Guard,
    Input,
    argument,
    batched_field,
    described,
    mutation,
    optional,
    root_field,
)
from resolvers.nodes import Node
from resolvers.paging import (
    DEFAULT_PAGE,
    After,
    Connection,
    First,
    PartialConnection,
    page_arguments,
    page_request,
)
from resolvers.refs import RefInput
from resolvers.runs import Run
from resolvers.scalars import BigInt
from resolvers.vocabulary import Owner, OwnerInput

_GAP = "Why the status is UNKNOWN."


def _write(description: str) -> Any:
    return batched_field(
        ShownWriteLoader,
        key="judged",
        needs=Guard.VISIBLE,
        description=f"{description} A commit is shown if the engine lets you read the table's "
        "history, and a run if you see its job.",
    )


def _setting(description: str) -> Any:
    return described(description, default=strawberry.UNSET)


@strawberry.type(description="The rows of one load, and the range that was expected.")
class LoadVolume:
    rows: BigInt = described("The rows that it wrote.")
    low: BigInt = described("The fewest that are usual.")
    high: BigInt | None = described("The most that are usual. Null with `isTotal`.")
    is_total: bool = described("The table shrank, and the figures are for all of its rows.")


@strawberry.type(description="A commit or a completed run that wrote a dataset.")
class MonitoredWrite:
    at: datetime = described("When it was committed, or the run completed.")
    version: str | None = described("The Delta version or the Iceberg snapshot id, for a commit.")
    query_id: str | None = described("The id of the query that made it, where Trino recorded one.")
    run: Run | None = batched_field(
        RunByWriteLoader, needs=Guard.VISIBLE, description="The run, if one was reported."
    )
    volume: LoadVolume | None = batched_field(
        VolumeByWriteLoader,
        needs=Guard.VISIBLE,
        description="The load that it ended, if the volume monitor judged that. Null unless you "
        "own the dataset or are a steward, and you read all its rows.",
    )


@strawberry.type(description="Whether a dataset was written in time.")
class FreshnessMonitor:
    status: MonitorStatus = described("FAILING if it is late.")
    unknown_because: MonitorGap | None = described(_GAP)
    due_at: datetime | None = batched_field(
        DueTimeByMonitorLoader,
        needs=Guard.VISIBLE,
        description="From when it is late, unless it is written before. Null if that follows from "
        "a commit, and the engine does not let you read the table's history.",
    )
    last_write: MonitoredWrite | None = _write("Its latest write.")


@strawberry.type(description="Whether a dataset's latest load had a usual number of rows.")
class VolumeMonitor:
    status: MonitorStatus = described("FAILING if it did not.")
    unknown_because: MonitorGap | None = described(_GAP)
    last_write: MonitoredWrite | None = _write("The last write of that load.")


@strawberry.type(description="The settings of a dataset's monitors.")
class MonitorSettings:
    is_on: bool = described("Whether it is monitored.")
    enabled: bool | None = described("What was chosen. With null, it is monitored if certified.")
    muted_until: datetime | None = described("Until then it fires no event and has no incident.")
    max_age_minutes: int | None = described("A fixed deadline, in place of the learned one.")
    schedule: str | None = described("A cron line for the times at which that deadline applies.")
    time_zone: str | None = described("The cron line's time zone. Null is UTC.")
    always_read_commits: bool = described("Its log is read even if its writes are reported.")


@strawberry.type(description="A dataset whose monitor fired in an incident.")
class AffectedDataset:
    dataset: Dataset = described("The dataset that was late, or whose load was unusual.")
    since: datetime = described("When it joined the incident.")
    ended_at: datetime | None = described("When it left. Null while it is still affected.")
    resolution: IncidentResolution | None = described("Why it left.")


@strawberry.type(description="Someone's word that they are looking into an incident.")
class IncidentAcknowledgement:
    actor: str = described("The name of the user who acknowledged the incident.")
    at: datetime = described("When they acknowledged it.")
    note: str | None = described("What they wrote.")


@strawberry.type(description="One cause of trouble, with the datasets whose monitors it set off.")
class Incident(Node):
    id: strawberry.ID = described("As the change log's entries have it, under `incident`.")
    state: IncidentState = described("Whether it is open, acknowledged or closed.")
    kind: IncidentKind | None = described("What went wrong. Null if the cause is hidden from you.")
    cause: Entity | None = described("The job or dataset where it began. Null if that is hidden.")
    opened_at: datetime = described("When the first monitor fired.")
    closed_at: datetime | None = described("When its last dataset left it.")
    resolution: IncidentResolution | None = described("Why that dataset left.")
    acknowledgement: IncidentAcknowledgement | None = described(
        "Null if there is none, or the cause is hidden."
    )
    run: Run | None = batched_field(
        RunByRowIdLoader,
        key="run_row_id",
        needs=Guard.VISIBLE,
        description="For JOB_FAILED: the latest run that failed.",
    )
    write: MonitoredWrite | None = _write("For UNUSUAL_VOLUME: the write that opened it.")
    affected: Connection[AffectedDataset] | None = batched_field(
        AffectedByIncidentLoader,
        arguments=page_arguments(),
        needs=Guard.VISIBLE,
        description="The monitored datasets that it affects and that you see, in name order.",
    )
    owners: list[Owner] | None = batched_field(
        OwnersByIncidentLoader,
        needs=Guard.VISIBLE,
        description="The nearest owners of its cause, then those of the affected datasets, as far "
        "as you see these.",
    )


@strawberry.type(description="A dataset's monitors, and the trouble at it and upstream of it.")
class DatasetHealth:
    status: HealthStatus = described(
        "Its monitors' results and its incidents, summed up in one value."
    )
    checked_at: datetime | None = described("When its monitors were last checked.")
    freshness: FreshnessMonitor = described("Whether it was written in time.")
    volume: VolumeMonitor = described("Whether its latest load had a usual number of rows.")
    settings: MonitorSettings = described("What its owners have chosen.")
    incidents: list[Incident] = described("The open ones that it causes or is affected by.")
    has_upstream_trouble: bool = described("An incident is open upstream, perhaps a hidden one.")
    upstream_incidents: list[Incident] = described("The open ones upstream that you see.")


@strawberry.type(description="How many incidents match, in each state, whatever `states` says.")
class IncidentTotals:
    open: int = described("Those that nobody has acknowledged.")
    acknowledged: int = described("Those that are acknowledged, and not closed.")
    closed: int = described("Those that are closed.")


@strawberry.type(description="A page of the incidents that you see.")
class IncidentConnection(PartialConnection[Incident]):
    totals: IncidentTotals = described("The totals by state.")


@strawberry.input(description="A dataset's monitor settings. One left out has its default.")
class MonitorSettingsInput:
    enabled: bool | None = _setting("Turns its monitors on or off. Null follows certification.")
    muted_until: datetime | None = _setting("Fires no event and opens no incident until then.")
    max_age_minutes: int | None = _setting("It is late once its last write is older than this.")
    schedule: str | None = _setting("A cron line. `maxAgeMinutes` then applies only at its times.")
    time_zone: str | None = _setting("The cron line's time zone, such as Europe/Oslo.")
    always_read_commits: bool | None = _setting("For a table of which only some writers report.")


@strawberry.input(description="Settings to change. One left out is kept, and null resets one.")
class SetMonitorInput(MonitorSettingsInput):
    ref: RefInput = described("The dataset whose monitors are set.")
    expected_settings: MonitorSettingsInput | None = optional(
        f"All the settings, as you last saw them. {OR_CONFLICT}"
    )


@strawberry.input(description="An incident to acknowledge.")
class AcknowledgeIncidentInput:
    id: strawberry.ID = described("The `id` of one of `incidents`.")
    note: str | None = optional("What you know, or are doing.")
    expected_state: IncidentState | None = optional(f"The state that you last saw. {OR_CONFLICT}")


@strawberry.type(description="The dataset whose monitors were set.")
class SetMonitorPayload:
    dataset: Dataset = described("The dataset. Its `health` has the result of a new check.")


@strawberry.type(description="The incident that was acknowledged.")
class IncidentPayload:
    incident: Incident | None = described("The incident, with its acknowledgement.")


@strawberry.type
class IncidentQuery:
    @root_field(IncidentConnection | None, needs=Guard.VISIBLE)
    async def incidents(
        self,
        info: Info,
        states: Annotated[
            list[IncidentState] | None, argument("Keeps the incidents in one of these states.")
        ] = None,
        kinds: Annotated[
            list[IncidentKind] | None, argument("Keeps the incidents of one of these kinds.")
        ] = None,
        within: Annotated[
            RefInput | None,
            argument("Keeps those that involve this dataset, job, schema, catalog or flow."),
        ] = None,
        owner: Annotated[
            OwnerInput | None, argument("Keeps those that involve something of this owner's.")
        ] = None,
        since: Annotated[datetime | None, argument("Keeps those opened then or later.")] = None,
        until: Annotated[datetime | None, argument("Keeps those opened before then.")] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> model.IncidentPage | None:
        """The incidents of which you see the cause or an affected dataset, newest first.

        Null if `within` finds nothing.
        """
        wanted = IncidentFilter(
            None if states is None else frozenset(states),
            None if kinds is None else frozenset(kinds),
            within.to_model() if within else None,
            owner.to_model() if owner else None,
            since,
            until,
        )
        service = info.services.monitors.incidents
        return await service.page(info.caller, wanted, page_request(first, after))

    @root_field(Incident | None, needs=Guard.VISIBLE)
    async def incident(
        self, info: Info, id: Annotated[strawberry.ID, argument("The `id` of one of `incidents`.")]
    ) -> model.Incident | None:
        """The incident with this id. Null unless you see its cause or a dataset that it affects."""
        return await info.services.monitors.incidents.one(info.caller, id)


@strawberry.type
class MonitorMutation:
    @mutation(needs=Capability.EDIT_METADATA)
    async def set_monitor(self, info: Info, input: Input[SetMonitorInput]) -> SetMonitorPayload:
        """Changes the settings of a dataset's monitors, logs that, and checks them at once."""
        given = {name: it for name, it in vars(input).items() if it is not strawberry.UNSET}
        ref = given.pop("ref").to_model()
        seen, service = given.pop("expected_settings", None), info.services.monitors.health
        chosen = seen and {k: v for k, v in vars(seen).items() if v not in (None, strawberry.UNSET)}
        expected = last_seen(seen and model.MonitorSettings(**chosen), "expectedSettings")
        dataset: Any = await service.set_monitor(info.caller, ref, given, expected)
        return SetMonitorPayload(dataset=dataset)

    @mutation(needs=Capability.EDIT_METADATA)
    async def acknowledge_incident(
        self, info: Info, input: Input[AcknowledgeIncidentInput]
    ) -> IncidentPayload:
        """Says that you are looking into an incident, and logs that. A repeat changes nothing.

        The capability can be on its cause, or on any dataset that it affects.
        """
        service = info.services.monitors.incidents
        expected = last_seen(input.expected_state, "expectedState")
        incident: Any = await service.acknowledge(info.caller, input.id, input.note, expected)
        return IncidentPayload(incident=incident)
