from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from lakegraph.connectors.contract import ConnectorSettings
from lakegraph.model.settings import LocalPath


class SqliteSettings(ConnectorSettings):
    path: LocalPath = Field(
        description="The file, on the gateway's machine. It is only read, and never created."
    )

    @property
    def data_files(self) -> Sequence[Path]:
        return [self.path]
