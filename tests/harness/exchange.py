"""Applies and exports files through the HTTP routes."""

import csv
import io

from openpyxl import Workbook

ROUTE = "/api/v1/metadata"


def _parameters(given):
    return {key: "true" if value is True else value for key, value in given.items()}


def post_files(client, files, **options):
    """`files` maps each name to its content. Text alone is `sheet.csv`."""
    files = files if isinstance(files, dict) else {"sheet.csv": files}
    parts = [("file", (name, data)) for name, data in files.items()]
    return client.http.post(ROUTE, params=_parameters(options), files=parts, headers=client.headers)


def attempt(client, files, **options):
    reply = post_files(client, files, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()


def apply(client, files, **options):
    report = attempt(client, files, **options)
    assert report["problems"] == []
    assert report["applied"] != options.get("dryRun", False)
    return report


def differences(report):
    return [(it["subject"], it["field"], it["removed"], it["added"]) for it in report["changes"]]


def problems(report):
    return [(each["line"], each["message"]) for each in report["problems"]]


def get_file(client, format, **options):
    parameters = _parameters({"format": format, **options})
    return client.http.get(ROUTE, params=parameters, headers=client.headers)


def export(client, format, **options):
    reply = get_file(client, format, **options)
    assert reply.status_code == 200, reply.text
    return reply.content


def exported_rows(client, **options):
    """The filled cells of each row, by its name."""
    text = export(client, "csv", **options).decode("utf-8-sig")
    rows = csv.DictReader(io.StringIO(text, newline=""))
    return {row.pop("name"): {key: it for key, it in row.items() if it} for row in rows}


def workbook(**sheets):
    book, saved = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()
