"""The settings of the `ogg` source, and the names that they give to each side's tables."""

from string import Template
from typing import NamedTuple

from pydantic import field_validator

from lakegraph.model.settings import LocalPath
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import Namespace, Naming, Platform, SettingText
from lakegraph.sql.lineage.results import TableName

OWN_PLATFORM = "ogg"
_KEYWORDS = ("fullyQualifiedTableName", "tableName", "schemaName", "catalogName")


class Side(NamedTuple):
    naming: Naming
    database: str | None
    # Set where its tables are topics.
    topic_template: str | None = None

    def name_of(self, table: TableName) -> ReportedName | None:
        if self.database and len(table) == 2:
            table = (self.database, *table)
        if self.topic_template is None:
            return self.naming.name_of(table)
        values = (".".join(table), *reversed(table), "", "")
        topic = Template(self.topic_template).substitute(dict(zip(_KEYWORDS, values, strict=False)))
        return self.naming.reported(topic)


class OggSettings(FileSettings):
    path: LocalPath
    source_vendor: Platform | None = None
    source_namespace: Namespace | None = None
    source_database: SettingText | None = None
    target_vendor: Platform | None = None
    target_namespace: Namespace | None = None
    target_database: SettingText | None = None
    topic_template: SettingText = "${fullyQualifiedTableName}"

    @field_validator("topic_template")
    @classmethod
    def _has_known_keywords(cls, text: str) -> str:
        template = Template(text)
        if not template.is_valid() or not set(template.get_identifiers()) <= set(_KEYWORDS):
            raise ValueError(f"may hold only {', '.join(f'${{{each}}}' for each in _KEYWORDS)}")
        return text

    @property
    def source(self) -> Side:
        naming = _naming("source", self.source_vendor, self.source_namespace)
        return Side(naming, self.source_database)

    @property
    def target(self) -> Side:
        naming = _naming("target", self.target_vendor, self.target_namespace)
        template = self.topic_template if naming.platform == "kafka" else None
        return Side(naming, self.target_database, template)


def _naming(side: str, vendor: str | None, namespace: str | None) -> Naming:
    if namespace:
        return Naming(vendor or namespace.partition(":")[0].lower(), namespace)
    return Naming(vendor, None) if vendor else Naming(OWN_PLATFORM, f"{OWN_PLATFORM}://{side}")
