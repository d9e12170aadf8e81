"""The settings of the `sql` source."""

from pydantic import Field

from lakegraph.model.settings import LocalPath
from lakegraph.sources.contract import SourceSettings
from lakegraph.sources.table_names import Namespace, Naming, Platform, SettingText


class SqlSettings(SourceSettings):
    path: LocalPath
    platform: Platform
    namespace: Namespace | None = None
    database: SettingText | None = None
    # pydantic's models have a method named `schema`.
    schema_name: SettingText | None = Field(default=None, alias="schema")

    @property
    def naming(self) -> Naming:
        return Naming(self.platform, self.namespace)
