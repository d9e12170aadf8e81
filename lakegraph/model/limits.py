"""Every configurable limit. Exceeding one gives an error that names it, never a silent clamp."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from lakegraph.model.errors import LimitExceeded
from lakegraph.model.settings import Settings

MIB = 1024 * 1024


class Limits(Settings):
    requests_per_minute: PositiveInt | None = None
    body_bytes: PositiveInt = MIB
    query_tokens: PositiveInt = 10_000
    depth: PositiveInt = 20
    aliases: PositiveInt = 100
    fields: PositiveInt = 10_000
    variable_values: PositiveInt = 50_000
    page_size: PositiveInt = 1_000
    representations: PositiveInt = 10_000
    objects: PositiveInt = 500_000
    result_bytes: PositiveInt = 128 * MIB
    field_errors: PositiveInt = 20_000
    walks: PositiveInt = 2_000
    walked_nodes: PositiveInt = 1_000_000
    lineage_nodes: PositiveInt = 10_000
    impact_nodes: PositiveInt = 500_000
    walk_seconds: PositiveFloat = 10
    parse_seconds: PositiveFloat = 5
    engine_seconds: PositiveFloat = 15
    caller_queries: PositiveInt = 4
    concurrent_queries: PositiveInt = 16
    table_reads: PositiveInt = 100
    preview_rows: PositiveInt = 1_000
    preview_columns: PositiveInt = 50
    preview_cell_bytes: PositiveInt = 1024
    preview_bytes: PositiveInt = MIB
    quality_seconds: PositiveFloat = 900
    concurrent_quality_runs: PositiveInt = 2
    pending_quality_runs: PositiveInt = 20
    kept_quality_runs: PositiveInt = 100
    profile_columns: PositiveInt = 200
    profile_values: PositiveInt = 2_000_000
    kept_profiles: PositiveInt = 30
    event_request_bytes: PositiveInt = 32 * MIB
    batch_events: PositiveInt = 100_000
    upload_bytes: PositiveInt = 256 * MIB
    apply_bytes: PositiveInt = 32 * MIB
    apply_rows: PositiveInt = 200_000
    file_bytes: PositiveInt = 1024 * MIB
    archive_members: PositiveInt = 100_000
    reply_bytes: PositiveInt = 256 * MIB
    description_characters: PositiveInt = 20_000
    tags: PositiveInt = 100
    owners: PositiveInt = 100
    terms: PositiveInt = 100
    properties: PositiveInt = 100
    values: PositiveInt = 100
    definitions: PositiveInt = 10_000
    search_characters: PositiveInt = 1_000
    search_words: PositiveInt = 32
    searches: PositiveInt = 2_000
    search_checks: PositiveInt = 10_000
    index_seconds: PositiveFloat = 10
    recent_views: PositiveInt = 50
    follows: PositiveInt = 1_000
    inbox_days: Annotated[int, Field(gt=0, le=36_500)] = 30
    subscriptions: PositiveInt = 20
    sockets: PositiveInt = 50
    quality_rules: PositiveInt = 500
    sources: PositiveInt = 200
    upstreams: PositiveInt = 1_000
    surveyed_datasets: PositiveInt = 50_000
    connections: PositiveInt = 200
    catalog_grants: PositiveInt = 1_000
    binding_seconds: PositiveFloat = 60
    open_access_requests: PositiveInt = 100
    keys: PositiveInt = 100
    personal_key_days: PositiveInt = 90

    def check(self, limit: str, amount: int, what: str) -> None:
        if amount > getattr(self, limit):
            raise self.exceeded(limit, what)

    def exceeded(self, limit: str, what: str) -> LimitExceeded:
        return LimitExceeded(what, limit, getattr(self, limit))
