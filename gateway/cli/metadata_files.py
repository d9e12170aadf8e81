"""Runs `lakegraph apply` and `lakegraph export`, on a server or the store, and prints results."""

import asyncio
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from gateway.cli.asking import Asker
from gateway.cli.console import err, out, printable
from gateway.cli.remote import translating_errors
from lakegraph.client.files import ApplyReport, FieldChange, format_of, read_file, replacing
from lakegraph.model.bulk_edits import ApplyOptions
from lakegraph.model.caller import Role

DEADLINE_SECONDS = 3_600
# Whoever can open the store can do anything in it, so they need not name this role.
LOCAL_ROLES = [Role.STEWARD]


def apply_files(
    asker: Asker, files: Sequence[Path], within: str | None, options: ApplyOptions
) -> ApplyReport:
    if asker.url:
        with asker.connected(DEADLINE_SECONDS) as client:
            return client.apply(*files, within=within, **options._asdict())
    from lakegraph.exchange.formats.reading import GivenFile

    async def on_the_store() -> ApplyReport:
        given = [GivenFile(str(file), read_file(file)) for file in files]
        async with asker.opened_store(LOCAL_ROLES) as (installation, caller):
            service = installation.services.exchange.applying
            report = await service.apply_files(caller, given, within, options)
        return ApplyReport.read(report.to_json())

    with translating_errors():
        return asyncio.run(on_the_store())


def export_file(
    asker: Asker, file: Path, within: str | None, has_all: bool, is_partial: bool
) -> None:
    async def from_the_store() -> None:
        from lakegraph.exchange.exporting import ExportRequest
        from lakegraph.exchange.formats.exported import ExportFormat

        request = ExportRequest(ExportFormat(format_of(file)), within, has_all, is_partial)
        async with asker.opened_store(LOCAL_ROLES) as (installation, caller):
            with replacing(file) as opened:
                async for piece in installation.services.exchange.exporting.export(caller, request):
                    opened.write(piece)

    if asker.url:
        with asker.connected(DEADLINE_SECONDS) as client:
            client.export(file, within=within, all=has_all, partial=is_partial)
    else:
        with translating_errors():
            asyncio.run(from_the_store())
    out.print(f"Wrote {printable(str(file))} ({file.stat().st_size:,} bytes).")


def print_report(report: ApplyReport, *, is_dry_run: bool) -> None:
    """Print the notes, the problems and a summary, after the difference if it is a dry run."""
    subjects = [(name, [*its]) for name, its in groupby(report.changes, attrgetter("subject"))]
    for name, changes in subjects if is_dry_run else ():
        out.out(printable(name), style="bold")
        for change in changes:
            _print_change(change)
    for note in report.notes:
        err.out(printable(note), style="yellow")
    for problem in report.problems:
        err.out(printable(f"{problem.place}: {problem.message}"), style="red")
    counts = f"{len(subjects):,}. Unchanged: {report.unchanged_count:,}."
    problems = f" Problems: {len(report.problems):,}." * bool(report.problems)
    out.print(f"{'Changed' if report.applied else 'Would change'}: {counts}{problems}")
    if not (report.applied or is_dry_run):
        out.print("Nothing was applied. Mend the rows, or pass --partial.", style="red")


def _print_change(change: FieldChange) -> None:
    for sign, style, values in (("-", "red", change.removed), ("+", "green", change.added)):
        for value in values:
            out.out(printable(f"  {sign} {change.field}: {value}"), style=style)
