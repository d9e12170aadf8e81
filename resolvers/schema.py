"""The one schema, assembled from each domain's root fields."""

from typing import Any

import strawberry
from graphql import GraphQLError
from strawberry.schema.config import StrawberryConfig

import resolvers.enums
import resolvers.governance_enums
import resolvers.monitor_enums  # noqa: F401 (all three publish)
from resolvers.access_requests import AccessRequestMutation, AccessRequestQuery
from resolvers.adoption import AdoptionMutation, AdoptionQuery
from resolvers.alerts import AlertMutation, AlertQuery
from resolvers.annotations import AnnotationMutation
from resolvers.bindings import BindingMutation, TargetQuery
from resolvers.bulk_edits import BulkEditMutation
from resolvers.catalog import CatalogQuery
from resolvers.change_checks import ChangeCheckQuery
from resolvers.changes import ChangeMutation, ChangeQuery, Subscription
from resolvers.classification import ClassificationMutation, ClassificationQuery
from resolvers.connections import ConnectionMutation, ConnectionQuery
from resolvers.context import Info
from resolvers.curation import CurationMutation
from resolvers.datasets import ExternalDataset
from resolvers.definitions import DefinitionMutation, DefinitionQuery
from resolvers.directives import IfSupported
from resolvers.federation import ENTITY_UNION, FederationQuery
from resolvers.fields import Modelled
from resolvers.health import HealthQuery
from resolvers.jobs import ASSETS, DataFlow, DataJob
from resolvers.keys import KeyMutation, KeyQuery
from resolvers.leaks import LeakMutation, LeakQuery
from resolvers.lineage_edits import IdentityQuery, LineageMutation
from resolvers.lookup import LookupQuery
from resolvers.models import ModelMutation, ModelQuery
from resolvers.monitors import IncidentQuery, MonitorMutation
from resolvers.permissions import PermissionMutation
from resolvers.previews import RequestMutation
from resolvers.profiles import ProfileMutation
from resolvers.quality import QualityMutation, QualityQuery, ReferencesRule
from resolvers.quality_results import QualityResultQuery
from resolvers.quality_types import RULES
from resolvers.recents import RecentMutation, RecentQuery
from resolvers.repairs import RepairMutation, RepairQuery
from resolvers.runs import RunQuery
from resolvers.scalars import SCALARS
from resolvers.search import SearchQuery
from resolvers.sources import CoverageQuery, SourceMutation, SourceQuery
from resolvers.traceable import ProjectQuery


@strawberry.type(
    description="Anything that is hidden from the caller looks exactly as if it did not exist."
)
class Query(
    LeakQuery,
    RunQuery,
    IncidentQuery,
    KeyQuery,
    HealthQuery,
    ConnectionQuery,
    TargetQuery,
    AccessRequestQuery,
    ClassificationQuery,
    QualityQuery,
    QualityResultQuery,
    SourceQuery,
    IdentityQuery,
    ChangeQuery,
    AlertQuery,
    AdoptionQuery,
    RecentQuery,
    RepairQuery,
    DefinitionQuery,
    SearchQuery,
    CoverageQuery,
    ChangeCheckQuery,
    ProjectQuery,
    ModelQuery,
    CatalogQuery,
    LookupQuery,
):
    pass


@strawberry.type(description="A write shows in the next read, in the same request too.")
class Mutation(
    LeakMutation,
    KeyMutation,
    MonitorMutation,
    RequestMutation,
    BindingMutation,
    ConnectionMutation,
    AccessRequestMutation,
    PermissionMutation,
    ClassificationMutation,
    ModelMutation,
    SourceMutation,
    LineageMutation,
    QualityMutation,
    ProfileMutation,
    ChangeMutation,
    AlertMutation,
    AdoptionMutation,
    RecentMutation,
    RepairMutation,
    DefinitionMutation,
    CurationMutation,
    AnnotationMutation,
    BulkEditMutation,
):
    pass


class _Schema(strawberry.Schema):
    def process_errors(self, errors: list[GraphQLError], execution_context: object = None) -> None:
        """Log nothing here. The gateway logs errors, once it knows which are unexpected."""


@strawberry.type(name="Query", description="Lakegraph's root fields, with those for a router.")
class _SubgraphQuery(FederationQuery, Query):
    pass


def build_schema(query: type = Query, **execution: Any) -> strawberry.Schema:
    return _Schema(
        query,
        Mutation,
        Subscription,
        types=[ExternalDataset, DataJob, DataFlow, *ASSETS, *RULES, ReferencesRule, IfSupported],
        config=StrawberryConfig(scalar_map=SCALARS, info_class=Info),
        **execution,
    )


def build_subgraph(**execution: Any) -> strawberry.Schema:
    """Build the schema that a federation router is served.

    Other clients are not, since its scalar would fail a strict code generator that lacks it.
    """
    schema = build_schema(_SubgraphQuery, **execution)
    # Strawberry resolves a union's members only from instances of its own classes.
    union: Any = schema._schema.type_map[ENTITY_UNION]
    union.resolve_type = Modelled.resolve_type
    return schema
