"""Packs the files that a source reads, and unpacks them where a server can read them alike.

An upload is a zip of numbered files and a manifest. The server lays the files out as they were on
the client, under a temporary folder, and leaves that folder out of all that it stores or says.
"""

import io
import os
import zipfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, ValidationError

from lakegraph.model.errors import BadInput, LakegraphError, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.settings import Settings
from lakegraph.model.text import is_storable
from lakegraph.runtime.files import members, paths_asked_of
from lakegraph.runtime.plugins import validate_section
from lakegraph.runtime.read_log import logging_reads
from lakegraph.sources.contract import ReadContext, SourceSettings
from lakegraph.sources.registry import SOURCE_KINDS

_MANIFEST = "upload.json"


def _absolute(text: str) -> str:
    if not text.startswith("/") or ".." in PurePosixPath(text).parts or not is_storable(text):
        raise ValueError("must be an absolute path")
    return text


ClientPath = Annotated[str, AfterValidator(_absolute)]


class _Manifest(Settings):
    # The source's settings, without those that are paths.
    settings: dict[str, Any]
    # Those that are paths, once for each path that is loaded.
    paths: list[dict[str, ClientPath]] = Field(min_length=1)
    working_folder: ClientPath
    folders: list[ClientPath]
    # Each has the member that is named by its position.
    files: list[ClientPath]


class Upload(NamedTuple):
    """An upload that has been unpacked."""

    root: Path
    working_folder: Path
    sources: Sequence[SourceSettings]


_BEING_READ = ContextVar[Upload | None]("upload", default=None)


def pack(sources: Sequence[SourceSettings], values: Mapping[str, Any]) -> bytes:
    """Zip what reading these sources opens, and no other file. `values` are the settings as given.

    Of the files that are only looked for, such as `dbt_project.yml`, the names are sent.
    """
    with logging_reads() as log:
        for source in sources:
            _require_only_files(source)
            # The server will report the same failure.
            with suppress(LakegraphError):
                deque(SOURCE_KINDS.load(source.kind).read(source, ReadContext(Limits())), maxlen=0)
    found = paths_asked_of(log.answers)
    files = [path for path in found if not path.is_dir()]
    paths = [{k: _portable(v) for k, v in source if isinstance(v, Path)} for source in sources]
    manifest = _Manifest(
        settings={key: value for key, value in values.items() if key not in paths[0]},
        paths=paths,
        working_folder=_portable(Path.cwd()),
        folders=[_portable(path) for path in found if path.is_dir()],
        files=list(map(_portable, files)),
    )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        for number, file in enumerate(files):
            archive.writestr(str(number), _content(file) if found[file] else b"")
    return packed.getvalue()


def _portable(path: Path) -> str:
    text = "/" + "/".join(Path(os.path.normpath(path)).parts[1:])
    if not is_storable(text):
        raise BadInput(f"{text!a} cannot be uploaded, since its name is not UTF-8.")
    return text


def _content(file: Path) -> bytes:
    if not file.is_file():
        raise BadInput(f"{file} is a pipe or a device. Save its content in a file first.")
    try:
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"{file} cannot be read: {error.strerror}.") from None


def unpack(data: bytes, kind: str, workspace: str, root: Path, limits: Limits) -> Upload:
    """Write an upload's files under `root`, which is all that its sources may read."""
    root, unpacked = root.resolve(), members(data, limits, lambda _: True)
    first = next(unpacked, None)
    try:
        manifest = _Manifest.model_validate_json(unwrap(first.data) if first else b"")
    except ValidationError:
        raise BadInput("This is not what `lakegraph ingest --url` sends.") from None
    limits.check("archive_members", len(manifest.folders), "The number of folders")

    def local(path: str) -> Path:
        return root / path.lstrip("/")

    try:
        for folder in manifest.folders:
            local(folder).mkdir(parents=True, exist_ok=True)
        for file, member in zip(map(local, manifest.files), unpacked, strict=True):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(unwrap(member.data))
    except ValueError:
        raise BadInput("The upload does not hold the files that it lists.") from None
    except OSError as error:
        raise BadInput(f"The upload's files cannot be written: {error.strerror}.") from None
    sources = []
    for paths in manifest.paths:
        values = manifest.settings | {key: local(path) for key, path in paths.items()}
        values |= {"kind": kind, "workspace": workspace}
        source = validate_section(
            SOURCE_KINDS, values, root, may_read=lambda p: p.is_relative_to(root)
        )
        _require_only_files(source)
        sources.append(source)
    return Upload(root, local(manifest.working_folder), sources)


def _require_only_files(source: SourceSettings) -> None:
    if not SOURCE_KINDS.load(source.kind).reads_only_files(source) or any(source.endpoints()):
        raise BadInput("Only files can be uploaded. Configure a source that reads a server there.")


@contextmanager
def reading(upload: Upload) -> Iterator[None]:
    token = _BEING_READ.set(upload)
    try:
        yield
    finally:
        _BEING_READ.reset(token)


def is_reading_upload() -> bool:
    return _BEING_READ.get() is not None


def as_on_client(text: str) -> str:
    """Spell the paths in a message as the uploader knows them."""
    upload = _BEING_READ.get()
    return text.replace(str(upload.root), "") if upload else text


def lasting_name(path: Path) -> str:
    """Name a file so that the next upload of it matches, though CI checks it out elsewhere."""
    upload = _BEING_READ.get()
    if upload and path.is_relative_to(upload.working_folder):
        return str("uploaded" / path.relative_to(upload.working_folder))
    return as_on_client(str(path))
