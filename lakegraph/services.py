"""The services that resolvers and loaders call, built domain by domain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from lakegraph.access.access import Access
from lakegraph.access.keys import KeyVisibility
from lakegraph.access.settings import PolicySettings
from lakegraph.annotations.contracts import ContractService
from lakegraph.annotations.curation import CurationService, SuggestionService
from lakegraph.annotations.curation_edits import CurationEdits
from lakegraph.annotations.definitions import ContactService, DefinitionService
from lakegraph.annotations.editor import Editor, WriteBack
from lakegraph.annotations.left_behind import LeftBehindService
from lakegraph.annotations.moves import MoveService
from lakegraph.annotations.provenance import ProvenanceService
from lakegraph.annotations.recents import RecentService
from lakegraph.annotations.service import AnnotationService
from lakegraph.annotations.tagging import TagEdits
from lakegraph.catalog.capabilities import CapabilityService
from lakegraph.catalog.directory import Directory
from lakegraph.catalog.facts import TableFactService
from lakegraph.catalog.previews import PreviewService
from lakegraph.catalog.service import CatalogService
from lakegraph.catalog.snapshot_sync import SnapshotSync, snapshot_syncs
from lakegraph.catalog.syncs import Syncable, SyncService
from lakegraph.changes.alerts import AlertService
from lakegraph.changes.channel_checks import ChannelService
from lakegraph.changes.follows import FollowService
from lakegraph.changes.inbox import InboxService
from lakegraph.changes.log import ChangeLog
from lakegraph.changes.notices import NoticeService
from lakegraph.changes.outbox import Outbox
from lakegraph.changes.quality import QUALITY_ACTIONS, narrow_quality
from lakegraph.changes.staleness import SYNC_ACTIONS, StalenessLog
from lakegraph.changes.subjects import SubjectReader
from lakegraph.changes.visibility import ChangeVisibility
from lakegraph.connections.bindings import BindingService
from lakegraph.connections.profiles import ConnectionService
from lakegraph.connections.registrations import EngineService, RegistrationService
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.connections.targets import TargetService
from lakegraph.exchange.applying import ApplyService
from lakegraph.exchange.exporting import ExportService
from lakegraph.governance.carried_tags import CarriedTagService
from lakegraph.governance.classification import ClassificationService
from lakegraph.governance.classifier import ColumnClassifier
from lakegraph.governance.enforcers import Enforcers
from lakegraph.governance.grants import GrantService
from lakegraph.governance.leaks.acceptances import AcceptanceService
from lakegraph.governance.leaks.service import LeakService
from lakegraph.governance.leaks.starts import StartReader
from lakegraph.governance.masks import Masks, ViewRefresh
from lakegraph.governance.request_log import RequestLog
from lakegraph.governance.request_times import RequestTimeService
from lakegraph.governance.request_writer import AccessRequestWriter
from lakegraph.governance.requests import AccessRequestService
from lakegraph.governance.tag_states import TagStateService
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.lineage.change_checks import ChangeCheckService
from lakegraph.lineage.coverage import CoverageService
from lakegraph.lineage.deletions import DeletionService
from lakegraph.lineage.edits import EdgeEditService
from lakegraph.lineage.engine_events import EngineEventService
from lakegraph.lineage.expressions import ExpressionService
from lakegraph.lineage.graphs import GraphService, MappingService
from lakegraph.lineage.identities import IdentityService
from lakegraph.lineage.impacts import ImpactService
from lakegraph.lineage.projects import ProjectService
from lakegraph.lineage.run_details import RunDetailService
from lakegraph.lineage.run_list import RunListService
from lakegraph.lineage.run_pages import RunService
from lakegraph.lineage.service import LineageService
from lakegraph.lineage.sources import Sources
from lakegraph.lineage.unused import UnusedService
from lakegraph.lineage.uploads import UploadService
from lakegraph.lineage.usage import UsageService
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.walker import Walker
from lakegraph.model.changes import REQUEST_ACTIONS, ChangeAction
from lakegraph.model.limits import Limits
from lakegraph.monitors.checker import MonitorChecker
from lakegraph.monitors.evidence import EvidenceService
from lakegraph.monitors.health import DatasetHealthService
from lakegraph.monitors.incidents import IncidentService
from lakegraph.monitors.log_entries import INCIDENT_ACTIONS, IncidentLog
from lakegraph.operations.health import Dependency, HealthService
from lakegraph.quality.background import BackgroundRuns
from lakegraph.quality.export import Exports
from lakegraph.quality.profiles.classified import ClassifiedColumns
from lakegraph.quality.profiles.log import ProfileLog
from lakegraph.quality.profiles.measuring import Profiler
from lakegraph.quality.profiles.results import ProfileResults
from lakegraph.quality.profiles.runner import ProfileRunner
from lakegraph.quality.profiles.schedules import ProfileSchedules
from lakegraph.quality.results import ResultService
from lakegraph.quality.run_log import RunLog
from lakegraph.quality.runner import QualityRunner
from lakegraph.quality.service import QualityService
from lakegraph.search.index import Index
from lakegraph.search.pickers import Pickers
from lakegraph.search.quality_results import QualityResultList
from lakegraph.search.service import SearchService
from lakegraph.snapshot.refresh import TableRefresh
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.store import tables
from lakegraph.store.people import SeenPeople
from lakegraph.store.store import Store
from lakegraph.topology.router import Router
from lakegraph.workspaces.adoption import AdoptionService
from lakegraph.workspaces.audit import AuditLog
from lakegraph.workspaces.keys import KeyService
from lakegraph.workspaces.models import ModelService
from lakegraph.workspaces.provisioning import ProvisioningService
from lakegraph.workspaces.records import RecordFinder
from lakegraph.workspaces.sources import SourceService


@dataclass
class Core:
    """What the services of several domains share."""

    store: Store
    router: Router
    access: Access
    entity_resolver: EntityResolver
    snapshot_writer: SnapshotWriter
    sources: Sources
    enforcers: Enforcers
    write_backs: Mapping[str, WriteBack]
    policy: PolicySettings
    limits: Limits
    # The installation's key for hashing and for sealing cursors.
    secret: bytes

    def __post_init__(self) -> None:
        store, access, limits = self.store, self.access, self.limits
        self.directory = Directory(store, access, limits)
        self.people = SeenPeople(store)
        self.editor = Editor(store, access, self.entity_resolver, self.write_backs)
        self.views = ViewLineage(store, self.entity_resolver, self.router, limits)
        self.walker = Walker(store, access, self.views, self.sources)
        self.tables = TableRefresh(store, self.router, self.entity_resolver, self.snapshot_writer)
        refresh = ViewRefresh(store, self.tables, self.views)
        masks = Masks(store, access, self.walker, self.views, refresh, limits)
        self.tag_flow = masks
        self.classified = ClassifiedColumns(masks.paths, self.policy.previews != "off")
        self.masks = masks.paths if self.policy.previews == "masked" else None


class AnnotationServices:
    def __init__(self, core: Core) -> None:
        store, access, editor, limits = core.store, core.access, core.editor, core.limits
        self.service = AnnotationService(store, access, editor, limits)
        self.contacts = ContactService(store, limits)
        self.contracts = ContractService(store, access)
        self.curation = CurationService(store, access, core.policy.confirmation_days)
        self.curation_edits = CurationEdits(store, access, editor, limits)
        self.definitions = DefinitionService(store, limits)
        self.left_behind = LeftBehindService(store, access, limits)
        self.moves = MoveService(store, access, core.entity_resolver, self.left_behind)
        self.provenance = ProvenanceService(store, access)
        self.recents = RecentService(store, access, limits)
        self.suggestions = SuggestionService(store, access, self.curation)
        self.tag_edits = TagEdits(store, access, editor, limits)


class CatalogServices:
    def __init__(self, core: Core) -> None:
        store, access, limits = core.store, core.access, core.limits
        self.tree = CatalogService(store, access, core.policy, limits)
        self.cancellations = access.reads.cancellations
        self.capabilities = CapabilityService(access)
        self.directory = core.directory
        self.keys = KeyVisibility(store, access)
        self.facts = TableFactService(access, limits)
        self.previews = PreviewService(access, limits, masks=core.masks)
        snapshot = SnapshotSync(
            store, core.router, core.entity_resolver, core.snapshot_writer, core.views.follow_sync
        )

        async def syncables() -> list[Syncable]:
            return [*await snapshot_syncs(snapshot), *await core.sources.configured()]

        self.syncs = SyncService(store, access, syncables)


class LineageServices:
    def __init__(self, core: Core, syncs: SyncService) -> None:
        store, access, walker, limits = core.store, core.access, core.walker, core.limits
        self.entities = LineageService(store, access, limits)
        self.coverage = CoverageService(store, access, limits)
        self.edges = EdgeEditService(store, access, core.entity_resolver, core.views, limits)
        self.deletions = DeletionService(store, access, core.entity_resolver)
        self.mappings = MappingService(access, walker)
        self.expressions = ExpressionService(core.store, access)
        self.graphs = GraphService(access, walker, self.mappings, limits, core.secret)
        self.projects = ProjectService(access, walker, self.graphs, limits, core.secret)
        self.identities = IdentityService(store, access, core.entity_resolver, limits)
        self.impacts = ImpactService(access, walker, limits, core.secret)
        name_resolver = core.entity_resolver.name_resolver
        contracts = ContractService(store, access)
        self.checks = ChangeCheckService(
            access, walker, self.impacts, contracts, name_resolver, limits
        )
        self.unused = UnusedService(store, access, walker, name_resolver, limits)
        self.runs = RunService(store, limits)
        self.run_list = RunListService(store, access, limits)
        self.run_details = RunDetailService(store, access)
        self.uploads = UploadService(store, access, core.sources, syncs, limits)
        self.usage = UsageService(store, access, limits)
        self.ingest = core.sources.ingest
        self.engine_events = EngineEventService(
            store,
            core.router,
            name_resolver,
            self.ingest,
            core.views,
            core.tables,
        )


class QualityServices:
    def __init__(self, core: Core) -> None:
        store, access, limits = core.store, core.access, core.limits
        self.configs = QualityService(store, access, core.entity_resolver, core.masks, limits)
        self.exports = Exports(store, core.router)
        self.results = ResultService(store, access, self.configs, limits)
        run_log = RunLog(core.entity_resolver, limits)
        self.background = background = BackgroundRuns(store, access, limits)
        self.runner = QualityRunner(store, access, self.configs, self.results, run_log, background)


class ProfileServices:
    def __init__(self, core: Core, background: BackgroundRuns) -> None:
        store, access, limits = core.store, core.access, core.limits
        self.results = ProfileResults(store, access, core.classified, limits)
        profiler = Profiler(store, access, core.classified, limits)
        log = ProfileLog(core.entity_resolver, limits)
        self.runner = ProfileRunner(store, access, profiler, self.results, background, log, limits)
        self.schedules = ProfileSchedules(store, access, core.entity_resolver, self.runner)


class MonitorServices:
    def __init__(self, core: Core, run_details: RunDetailService) -> None:
        store, access, limits = core.store, core.access, core.limits
        self.checker = MonitorChecker(store, access.commit_logs, core.sources)
        self.evidence = EvidenceService(store, access, run_details)
        self.incidents = IncidentService(store, access, limits)
        self.health = DatasetHealthService(
            store, access, core.entity_resolver, self.checker, self.incidents, limits
        )


class SearchServices:
    def __init__(self, core: Core, quality_results: ResultService) -> None:
        store, access, limits = core.store, core.access, core.limits
        index = Index(
            store, access, quality_results, core.people, core.policy.confirmation_days, limits
        )
        self.queries = SearchService(access, index, limits, core.secret, core.people.activity)
        self.quality_results = QualityResultList(self.queries, limits)
        self.indexer = index.indexer
        self.pickers = Pickers(index, limits)


class ChangeServices:
    def __init__(
        self,
        core: Core,
        checks: ChangeCheckService,
        results: ResultService,
        syncs: SyncService,
        outbox: Outbox,
    ) -> None:
        store, access, limits = core.store, core.access, core.limits
        self.visibility = visibility = ChangeVisibility(access)
        self.log = ChangeLog(store, access, visibility, limits)
        self.staleness = StalenessLog(store, syncs)
        visibility.presenters |= dict.fromkeys(SYNC_ACTIONS, self.staleness.show)
        visibility.narrowers |= dict.fromkeys(QUALITY_ACTIONS, partial(narrow_quality, results))
        self.subjects = subjects = SubjectReader(store, access)
        self.alerts = AlertService(store, access, visibility, subjects, outbox)
        self.channels = ChannelService(store, access, outbox)
        self.follows = FollowService(store, access, core.entity_resolver, limits)
        self.inbox = InboxService(store, access, visibility, subjects, limits)
        self.notices = NoticeService(store, access, core.entity_resolver, checks, outbox, limits)


class GovernanceServices:
    def __init__(self, core: Core, usage: UsageService, changes: ChangeServices) -> None:
        store, access, limits = core.store, core.access, core.limits
        self.grants = GrantService(store, access, core.entity_resolver, core.enforcers)
        writer = AccessRequestWriter(store, access, limits, core.secret)
        self.access_requests = AccessRequestService(store, access, writer, self.grants, limits)
        self.request_times = RequestTimeService(store, access)
        classifier = ColumnClassifier(store, access, core.walker, core.editor, limits)
        sampler = PreviewService(access, limits) if core.policy.sample_values else None
        self.classification = ClassificationService(
            store, access, core.entity_resolver, classifier, sampler, limits
        )
        request_log = RequestLog(store, self.access_requests, changes.subjects)
        changes.visibility.presenters |= dict.fromkeys(REQUEST_ACTIONS, request_log.show)
        changes.visibility.narrowers[ChangeAction.TAG_SUGGESTED] = self.classification.log.narrow
        self.tag_states = TagStateService(store, access, core.editor, core.enforcers)
        self.carried_tags = CarriedTagService(access, core.tag_flow, limits)
        self.leak_acceptances = AcceptanceService(store, access, core.walker, limits)
        self.leaks = LeakService(
            store,
            access,
            core.walker,
            StartReader(store, core.router, core.views),
            self.leak_acceptances,
            usage,
            core.people,
            limits,
        )


class ExchangeServices:
    def __init__(
        self, core: Core, curation: CurationEdits, edges: EdgeEditService, quality: QualityService
    ) -> None:
        store, access, editor = core.store, core.access, core.editor
        self.applying = ApplyService(
            store, access, editor, curation, edges, quality, core.people, core.limits
        )
        self.exporting = ExportService(store, access, editor, core.directory, edges, quality)


class WorkspaceServices:
    def __init__(self, core: Core) -> None:
        store, access, limits = core.store, core.access, core.limits
        self.adoption = AdoptionService(store, core.people.activity, limits)
        self.audit = AuditLog(store, access, limits)
        self.keys = KeyService(store, limits)
        self.people = core.people
        self.provisioning = ProvisioningService(store)
        self.models = ModelService(store, access, core.directory, limits)
        self.sources = SourceService(
            store, access, core.entity_resolver, core.sources, core.router, limits
        )


class ConnectionServices:
    def __init__(self, core: Core) -> None:
        repository = ConnectionRepository(core.store, core.router, core.entity_resolver)
        self.profiles = ConnectionService(repository)
        self.bindings = BindingService(repository, core.access)
        self.engines = EngineService(repository)
        self.registrations = RegistrationService(repository)
        self.targets = TargetService(repository, core.access)


class Services:
    """Every service, by domain."""

    def __init__(self, core: Core, outbox: Outbox, dependencies: Sequence[Dependency]) -> None:
        self.annotations = AnnotationServices(core)
        self.catalog = CatalogServices(core)
        self.lineage = LineageServices(core, self.catalog.syncs)
        self.quality = QualityServices(core)
        self.monitors = MonitorServices(core, self.lineage.run_details)
        self.profiles = ProfileServices(core, self.quality.background)
        self.search = SearchServices(core, self.quality.results)
        self.lineage.ingest.between_steps.append(self.search.indexer.catch_up)
        self.changes = ChangeServices(
            core, self.lineage.checks, self.quality.results, self.catalog.syncs, outbox
        )
        incident_log = IncidentLog(core.access, self.monitors.incidents)
        self.changes.visibility.narrowers |= dict.fromkeys(INCIDENT_ACTIONS, incident_log.narrow)
        self.governance = GovernanceServices(core, self.lineage.usage, self.changes)
        self.exchange = ExchangeServices(
            core, self.annotations.curation_edits, self.lineage.edges, self.quality.configs
        )
        self.workspaces = WorkspaceServices(core)
        self.records = RecordFinder(
            core.store,
            core.access,
            {
                tables.access_requests: self.governance.access_requests.one,
                tables.changes: self.changes.log.one,
                tables.notices: self.changes.notices.sent,
                tables.incidents: self.monitors.incidents.one,
                tables.profiles: self.profiles.results.one,
            },
        )
        self.connections = ConnectionServices(core)
        self.health = HealthService(dependencies, core.router, core.enforcers)
