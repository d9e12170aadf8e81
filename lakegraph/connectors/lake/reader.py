"""Reads a lake table's rows, commits and partition columns from its files."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

from lakegraph.connectors.engine import RunAs
from lakegraph.connectors.lake import worker
from lakegraph.connectors.lake.delta import DeltaMetadata, read_commits, read_metadata, table_uri
from lakegraph.connectors.lake.syntax import LakeSyntax
from lakegraph.connectors.reading import Query, RowHandler, StoredTable, UnsupportedTable
from lakegraph.model.caller import Caller
from lakegraph.model.errors import StatementFailed, Unsupported, unwrap
from lakegraph.model.paths import TablePath, column_path
from lakegraph.model.table_data import Commit

CheckRead: TypeAlias = Callable[[RunAs, TablePath, Collection[str]], Awaitable[object]]
OnThread: TypeAlias = Callable[[Callable[[], Any]], Awaitable[Any]]

# The worker cuts each value, so this is never reached.
LONGEST_LINE = 2**31


class LakeReader:
    """The `Reader` of a lake. Each query runs in a process of its own: see `worker.py`."""

    syntax = LakeSyntax()

    def __init__(self, name: str, folder: Path, check_read: CheckRead, run: OnThread) -> None:
        self._name = name
        self._folder = folder
        self._check_read = check_read
        self._run = run

    async def query(self, who: Caller, query: Query, on_row: RowHandler) -> None:
        for path, columns in query.reads.items():
            if path.catalog != self._name:
                raise Unsupported("One query cannot read two engines.")
            await self._check_read(who, path, columns)
        with ExitStack() as stack:

            def addresses() -> dict[str, str]:
                return {
                    self.syntax.table(path): stack.enter_context(table_uri(self._folder_of(path)))
                    for path in query.reads
                }

            request = {"sql": query.sql, "characters": query.characters}
            await self._run_in_worker(request | {"tables": await self._run(addresses)}, on_row)

    async def _run_in_worker(self, request: object, on_row: RowHandler) -> None:
        # With -P, the file's own folder cannot shadow a library.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", worker.__file__, str(os.getpid())),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            limit=LONGEST_LINE,
        )
        try:
            await self._stream_rows(process, request, on_row)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def commits(
        self, who: RunAs, table: StoredTable, after: Commit | None, count: int
    ) -> list[Commit]:
        await self._check_read(who, table.path, ())
        folder = self._folder_of(table.path)
        return list(await self._run(lambda: read_commits(folder, after, count)))

    async def detailed_commits(self, who: RunAs, table: StoredTable, count: int) -> list[Commit]:
        return await self.commits(who, table, None, count)

    async def created_at(self, who: Caller, table: StoredTable) -> datetime | None:
        await self._check_read(who, table.path, ())
        return (await self._metadata(table)).created_at

    async def partition_columns(self, table: StoredTable) -> Sequence[str]:
        return [column_path([name]) for name in (await self._metadata(table)).partition_columns]

    async def _stream_rows(
        self, process: asyncio.subprocess.Process, request: object, on_row: RowHandler
    ) -> None:
        assert process.stdin
        assert process.stdout
        process.stdin.write(json.dumps(request).encode())
        process.stdin.close()
        while (line := await process.stdout.readline()).endswith(b"\n"):
            match json.loads(line):
                case {"error": worker.UNSUPPORTED}:
                    raise UnsupportedTable(self._name)
                case {"error": kind}:
                    raise StatementFailed(self._name, kind, "the query failed", retryable=False)
                case list(row) if on_row(row):
                    continue
            return
        raise StatementFailed(self._name, "CRASH", f"exit status {await process.wait()}")

    async def _metadata(self, table: StoredTable) -> DeltaMetadata:
        folder = self._folder_of(table.path)
        metadata: DeltaMetadata = await self._run(lambda: unwrap(read_metadata(self._name, folder)))
        return metadata

    def _folder_of(self, path: TablePath) -> Path:
        return self._folder / path.schema / path.table
