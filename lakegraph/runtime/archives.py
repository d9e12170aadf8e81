"""Reads a zip, and the zips inside it, in memory and within the limits."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.model.limits import MIB, Limits
from lakegraph.model.text import made_storable

ZIP_MAGIC = b"PK"
MAX_DEPTH = 4
_DIRECTORY_ENTRY = b"PK\x01\x02"
_ENCRYPTED_FLAG = 1
# zipfile cannot stop the other methods part way through a block, however much comes out of it.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OverflowError,
    ValueError,
)


class Member(NamedTuple):
    """One file of a zip, or the error in reading it."""

    # Its name, after those of the inner zips that it is in.
    path: tuple[str, ...]
    data: bytes | BadInput


def members(data: bytes, limits: Limits, is_wanted: Callable[[str], bool]) -> Iterator[Member]:
    """Yield the wanted files. An unreadable one fails alone. A damaged zip, or a limit, raises."""
    return _Unpacker(limits, is_wanted).members(data, ())


class _Unpacker:
    def __init__(self, limits: Limits, is_wanted: Callable[[str], bool]) -> None:
        self._limits = limits
        self._is_wanted = is_wanted
        self._bytes = self._count = 0

    def members(self, data: bytes, within: tuple[str, ...]) -> Iterator[Member]:
        with self._open(data, within) as archive:
            for entry in archive.infolist():
                name = made_storable(entry.filename.replace("\\", "/"))
                try:
                    if name.endswith("/") or name.startswith("__MACOSX/"):
                        continue
                    if name.lower().endswith(".zip"):
                        yield from self.members(self._read(archive, entry), (*within, name))
                    elif self._is_wanted(name):
                        yield Member((*within, name), self._read(archive, entry))
                except BadInput as error:
                    yield Member((*within, name), error)

    def _open(self, data: bytes, within: tuple[str, ...]) -> zipfile.ZipFile:
        if len(within) >= MAX_DEPTH:
            raise BadInput(f"Zips are nested more than {MAX_DEPTH} deep.")
        # Counted before zipfile makes an object of each.
        count = self._count + data.count(_DIRECTORY_ENTRY)
        self._limits.check("archive_members", count, "The number of files in the zip")
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise BadInput("The zip is damaged, or was cut short.") from None
        self._count += len(archive.infolist())
        return archive

    def _read(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
        if entry.flag_bits & _ENCRYPTED_FLAG:
            raise BadInput("The file is encrypted.")
        if entry.compress_type not in _BOUNDED_METHODS:
            raise BadInput("The file is compressed with a method other than deflate.")
        data = io.BytesIO()
        try:
            with archive.open(entry) as stream:
                while chunk := stream.read(MIB):
                    self._bytes += len(chunk)
                    self._limits.check("file_bytes", self._bytes, "The unpacked size in bytes")
                    data.write(chunk)
        except _DAMAGE:
            raise BadInput("The file is damaged.") from None
        return data.getvalue()
