"""The routes that `lakegraph apply --url` and `lakegraph export --url` call."""

from collections.abc import AsyncGenerator, AsyncIterator

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from gateway.routes.endpoint import authenticated, compressed, json_response, read_body
from gateway.routes.errors import ErrorReport
from gateway.wiring import Installation
from lakegraph.exchange.exporting import ExportRequest
from lakegraph.exchange.formats.exported import ExportFormat
from lakegraph.exchange.formats.reading import GivenFile
from lakegraph.model.bulk_edits import ApplyOptions
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput, Unsupported
from lakegraph.model.text import is_storable

MEDIA_TYPES = {
    ExportFormat.CSV: "text/csv",
    ExportFormat.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ExportFormat.YAML: "application/yaml",
    ExportFormat.ODCS: "application/yaml",
}
_APPLY_FLAGS = ("dryRun", "partial", "replace", "createMissing")


@authenticated
async def post_files(
    request: Request, installation: Installation, caller: Caller, _: ErrorReport
) -> Response:
    within, flags = _parameters(request, _APPLY_FLAGS)
    if not request.headers.get("Content-Type", "").startswith("multipart/form-data"):
        raise Unsupported("Send the files as multipart/form-data.")
    files = await _files(
        request, await read_body(request, installation.config.limits, "apply_bytes")
    )
    service = installation.services.exchange.applying
    report = await service.apply_files(caller, files, within, ApplyOptions(*flags))
    return await compressed(request, json_response(report.to_json()))


@authenticated
async def get_file(
    request: Request, installation: Installation, caller: Caller, _: ErrorReport
) -> Response:
    within, flags = _parameters(request, ("all", "partial"), "format")
    if (name := request.query_params.get("format")) not in MEDIA_TYPES:
        raise BadInput(f"`format` must be one of {', '.join(ExportFormat)}.")
    wanted = ExportRequest(ExportFormat(name), within, *flags)
    pieces = installation.services.exchange.exporting.export(caller, wanted)
    # Until the first piece, a failure still gets its own status. Later it cuts the reply short.
    first = await anext(pieces)

    async def whole() -> AsyncIterator[bytes]:
        yield first
        async for piece in pieces:
            yield piece

    suffix = "odcs.yaml" if wanted.format is ExportFormat.ODCS else wanted.format
    headers = {
        "Content-Disposition": f'attachment; filename="metadata.{suffix}"',
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(whole(), headers=headers, media_type=MEDIA_TYPES[wanted.format])


def _parameters(
    request: Request, flags: tuple[str, ...], *others: str
) -> tuple[str | None, list[bool]]:
    """Return `within`, and each flag. A misspelt `dryRun` must not go unnoticed."""
    given, known = request.query_params, (*flags, *others, "within")
    if not given.keys() <= set(known):
        raise BadInput(f"The parameters are {', '.join(known)}.")
    if wrong := [name for name in flags if given.get(name, "false") not in ("true", "false")]:
        raise BadInput(f"`{wrong[0]}` must be true or false.")
    if not is_storable(given.get("within", "")):
        raise BadInput("`within` is not text.")
    return given.get("within"), [given.get(name) == "true" for name in flags]


async def _files(request: Request, body: bytes) -> list[GivenFile]:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield body

    try:
        form = await MultiPartParser(request.headers, stream()).parse()
    except (MultiPartException, ValueError):
        raise BadInput("The body is not valid multipart/form-data.") from None
    try:
        uploads = [each for _, each in form.multi_items() if isinstance(each, UploadFile)]
        if not uploads or len(uploads) < len(form.multi_items()):
            raise BadInput("Each part must be a file, with its name. Options go in the address.")
        return [GivenFile(each.filename or "", await each.read()) for each in uploads]
    finally:
        await form.close()
