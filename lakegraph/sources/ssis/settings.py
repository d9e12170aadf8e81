"""The settings of the `ssis` source."""

from pydantic import Field

from lakegraph.model.settings import LocalPath
from lakegraph.sources.databases import ConnectionNaming
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.table_names import SettingText

PLATFORM = "ssis"


class SsisSettings(FileSettings):
    path: LocalPath
    cluster: SettingText = "prod"
    connections: dict[str, ConnectionNaming] = Field(default_factory=dict)
