"""The settings of the `sql` source."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from lakegraph.model.settings import LocalPath
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.table_names import Namespace, Platform, SettingText, TableNamer
from lakegraph.sources.times import DateOrder


class SqlSettings(FileSettings):
    path: LocalPath
    platform: Platform
    namespace: Namespace | None = None
    database: SettingText | None = None
    # pydantic's models have a method named `schema`.
    schema_name: SettingText | None = Field(default=None, alias="schema")
    date_order: Annotated[DateOrder, BeforeValidator(lambda it: str(it).upper())] | None = None

    @property
    def naming(self) -> TableNamer:
        return TableNamer(self.platform, self.namespace)
