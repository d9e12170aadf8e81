"""Finds files, and reads them as bytes, text or nested zips, within the limits."""

import codecs
import gzip
import hashlib
import io
import json
import os
import re
import stat
import struct
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import chardet

from lakegraph.model.errors import BadInput
from lakegraph.model.limits import MIB, Limits
from lakegraph.model.settings import OUT_OF_REACH, anywhere
from lakegraph.model.text import made_storable
from lakegraph.runtime.read_log import Question, note, note_chance

GZIP_MAGIC = b"\x1f\x8b"
SAMPLE_BYTES = 4096
STRAY_NULS = 8
_SIZE = "The size in bytes"
# The questions that are logged.
_CONTENT, _FILES, _ENTRIES, _EXISTS, _IS_FOLDER = "content", "files", "entries", "exists", "folder"
_OPENED = "opened"
_BINARY = "The file is binary, and not text."
# Code is nearly all ASCII, which drowns the few names that tell one code page from another, so
# the detector is not shown the middle of a long run. An even count keeps UTF-16 aligned.
_LONG_ASCII = re.compile(rb"(?<=[\x01-~]{8})(?:[\x01-~]{16}(?=[\x01-~]{8}))++")
# In what is left, one control character would pass for binary. UTF-16's own bytes do not match.
_LONE_CONTROL = re.compile(rb"(?<=[^\x00-\x08]{2})[\x01-\x08\x0e-\x1f]")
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
# Unlike the methods of `Path`, these raise no error for a folder that may not be entered.
_exists, _is_file = os.path.exists, os.path.isfile


@dataclass(frozen=True)
class Files:
    """Reads files within the limits, in the encoding that is set or else the one detected."""

    limits: Limits
    encoding: str | None = None
    # Takes a path with its links resolved.
    may_read: Callable[[Path], bool] = anywhere

    def check(self, path: Path) -> None:
        """Raise `BadInput` if the path, or a link in it, leads where the source may not read."""
        try:
            target = path.resolve()
        except (RuntimeError, OSError):
            raise BadInput("The file's links cannot be followed.") from None
        if not self.may_read(target):
            raise BadInput(f"It {OUT_OF_REACH}.")

    def read_bytes(self, path: Path) -> bytes:
        return _joined(self.chunks(path))

    def chunks(self, path: Path) -> Iterator[bytes]:
        """Yield a file's content, decompressed. One that is too large is refused unread."""
        self.check(path)
        note((_OPENED, str(path)), None)
        digest = hashlib.sha256()
        try:
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode):
                    # A pipe gives its content only once.
                    note_chance()
                self.limits.check("file_bytes", status.st_size, _SIZE)
                is_compressed = file.peek(2).startswith(GZIP_MAGIC)
                for chunk in _bounded(file, self.limits, "file_bytes", is_compressed):
                    digest.update(chunk)
                    yield chunk
        except OSError as error:
            note_chance()
            raise BadInput(f"The file cannot be read: {error.strerror}.") from None
        note((_CONTENT, str(path)), digest.digest())

    def stream_unicode(self, path: Path) -> Iterator[str]:
        """Yield what `read_unicode` returns, in pieces. What it would refuse yields nothing."""
        if _is_file(path):
            deque(self._decoded(path), maxlen=0)
        return self._decoded(path)

    def _decoded(self, path: Path) -> Iterator[str]:
        chunks, size = self.chunks(path), 0
        first = next(chunks, b"")
        encoding = self.encoding or json.detect_encoding(first)
        errors = "strict" if self.encoding else "surrogateescape"
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        for number, chunk in enumerate(chain([first], chunks, [b""])):
            size += len(chunk)
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                raise _invalid(encoding, size - len(error.object) + error.start) from None
            except UnicodeError:
                raise _invalid(encoding, 0) from None
            if self.encoding and not number:
                _refuse_binary(text)
            yield text

    def read_text(self, path: Path) -> str:
        """Read a file that a person saved, in any encoding. Raises `BadInput` if it is empty."""
        if not (text := self.decode(self.read_bytes(path))):
            raise BadInput("The file is empty.")
        return text

    def read_unicode(self, path: Path) -> str:
        """Read a format that is always Unicode, so that one bad byte cannot garble the rest."""
        data = self.read_bytes(path)
        return self.decode(data) if self.encoding else decode_unicode(data)

    def decode(self, data: bytes) -> str:
        """Decode text, and strip the blanks and the Ctrl-Z that can end a file."""
        errors = "strict" if self.encoding else "surrogateescape"
        text = _decode(data, self.encoding or _detect_encoding(data), errors)
        _refuse_binary(text)
        return text.removeprefix("\ufeff").rstrip().removesuffix("\x1a")


def files_under(path: Path, suffixes: Collection[str]) -> list[Path]:
    """List a folder's files that have one of the suffixes. A path to a file gives just that."""
    if not is_folder(path):
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.name.lower().removesuffix(".gz").endswith(tuple(suffixes))
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    )
    note((_FILES, str(path), *suffixes), list(map(str, files)))
    if not files:
        raise BadInput(f"The folder holds no {' or '.join(suffixes)} file.")
    return files


def entries_of(folder: Path) -> list[Path]:
    """List what a folder holds that is not hidden. A folder that is not there holds nothing."""
    entries = []
    with suppress(FileNotFoundError, NotADirectoryError):
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    note((_ENTRIES, str(folder)), [entry.name for entry in entries])
    return entries


def exists(path: Path) -> bool:
    note((_EXISTS, str(path)), answer := _exists(path))
    return answer


def is_folder(path: Path) -> bool:
    note((_IS_FOLDER, str(path)), answer := path.is_dir())
    return answer


def look_again(questions: Iterable[Question], reader: Files) -> None:
    """Repeat those of the questions that were asked of files, so that the answers are logged."""
    lookups = {_ENTRIES: entries_of, _EXISTS: exists, _IS_FOLDER: is_folder}
    for verb, *subject in questions:
        if verb in lookups:
            lookups[verb](Path(subject[0]))
        elif verb == _FILES:
            files_under(Path(subject[0]), subject[1:])
        elif verb == _CONTENT and _is_file(subject[0]):
            deque(reader.chunks(Path(subject[0])), maxlen=0)


def paths_asked_of(questions: Iterable[Question]) -> dict[Path, bool]:
    """Return what exists of the paths in some logged questions, each with whether it was read."""
    seen: list[Path] = []
    opened: list[Path] = []
    for verb, *subject in questions:
        if verb == _OPENED:
            opened.append(Path(subject[0]))
        elif verb in (_EXISTS, _IS_FOLDER, _ENTRIES):
            seen += [Path(subject[0]), *(entries_of(Path(subject[0])) if verb == _ENTRIES else ())]
        elif verb == _FILES:
            with suppress(BadInput):
                seen += files_under(Path(subject[0]), subject[1:])
    found = dict.fromkeys(seen, False) | dict.fromkeys(opened, True)
    return {path: is_read for path, is_read in found.items() if _exists(path)}


def read_bounded(
    stream: io.BufferedIOBase, limits: Limits, limit: str, *, is_compressed: bool
) -> bytes:
    """Read a stream, and stop as soon as its decompressed size is over the limit."""
    return _joined(_bounded(stream, limits, limit, is_compressed))


def _bounded(
    stream: io.BufferedIOBase, limits: Limits, limit: str, is_compressed: bool
) -> Iterator[bytes]:
    source, size = gzip.GzipFile(fileobj=stream) if is_compressed else stream, 0
    try:
        while chunk := source.read(MIB):
            limits.check(limit, size := size + len(chunk), _SIZE)
            yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"The gzip data is damaged: {error}.") from None


def _joined(chunks: Iterable[bytes]) -> bytes:
    """Join chunks, without holding them all as well as the result."""
    data = io.BytesIO()
    data.writelines(chunks)
    return data.getvalue()


def decode_unicode(data: bytes) -> str:
    """Decode Unicode. A byte that is not UTF-8 becomes a lone surrogate, and spoils one record."""
    return _decode(data, json.detect_encoding(data), "surrogateescape")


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


def _detect_encoding(data: bytes) -> str:
    sample = _LONE_CONTROL.sub(b" ", _LONG_ASCII.sub(b"", data)[: SAMPLE_BYTES + 1])
    found = chardet.detect(
        sample,
        max_bytes=SAMPLE_BYTES,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )
    if found["encoding"] is None:
        raise BadInput(_BINARY)
    return found["encoding"]


def _decode(data: bytes, encoding: str, errors: str) -> str:
    try:
        return data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        raise _invalid(encoding, error.start) from None


def _invalid(encoding: str, at: int) -> BadInput:
    return BadInput(f"The text is not valid {encoding} at byte {at}.")


def _refuse_binary(text: str) -> None:
    # A set encoding decodes anything, even the store, which holds every workspace's SQL.
    if text.count("\0", 0, SAMPLE_BYTES) > STRAY_NULS:
        raise BadInput(_BINARY)
