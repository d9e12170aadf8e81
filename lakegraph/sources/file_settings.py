"""The settings that every source which reads files has."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from lakegraph.model.limits import Limits
from lakegraph.model.settings import path_check_in
from lakegraph.runtime.files import Files
from lakegraph.sources.contract import SourceSettings


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("must be a text encoding, such as utf-8 or windows-1251") from None
    return name


class FileSettings(SourceSettings):
    """The keys of every kind of source that reads files."""

    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = None
    _may_read: Callable[[Path], bool]

    def model_post_init(self, context: Any) -> None:
        self._may_read = path_check_in(context)

    def files(self, limits: Limits) -> Files:
        """Return a reader that keeps to the folders that these settings were allowed to name."""
        return Files(limits, self.encoding, self._may_read)
