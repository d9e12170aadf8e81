"""Writes the exports of other tools. Each has one copy for each of a company's built tables."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from benchmarks.company import BEGAN_AT, Table
from benchmarks.company_files import write_lines
from tests.sources import (
    datahub_aspects,
    dataiku_project,
    kafka_configs,
    powercenter_xml,
    ssis_packages,
    superset_content,
)

Settings = dict[str, Any]


def _select(table: Table) -> str:
    origin = table.inputs[0]
    return f"SELECT {', '.join(origin.columns)} FROM {origin.schema}.{origin.name}"


def _datahub(folder: Path, tables: Sequence[Table]) -> Settings:
    def urn(table: Table) -> str:
        return datahub_aspects.dataset(".".join(table.path))

    def aspects(table: Table) -> list[Any]:
        links = (((urn(origin), c), (urn(table), c)) for c, origin in table.origins.items())
        mapped = [datahub_aspects.mapped(*link) for link in links]
        return datahub_aspects.proposals(
            urn(table),
            schemaMetadata=datahub_aspects.schema(*table.columns),
            upstreamLineage=datahub_aspects.upstreams(*map(urn, table.inputs), columns=mapped),
        )

    datahub_aspects.write(folder / "export.json", *map(aspects, tables))
    return {"kind": "datahub"}


def _dataiku(folder: Path, tables: Sequence[Table]) -> Settings:
    project = dataiku_project.Project()
    for table in tables:
        origin = table.inputs[0]
        for each in (table, origin):
            project.table(each.name, " ".join(each.columns), schema=each.schema)
        project.recipe(table.job, "sql_query", origin.name, table.name, _select(table))
    project.save(folder)
    return {"kind": "dataiku"}


def _informatica(folder: Path, tables: Sequence[Table]) -> Settings:
    for table in tables:
        export = powercenter_xml.copying(table.inputs[0].name, table.name, " ".join(table.origins))
        (folder / f"{table.name}.xml").write_text(export)
    return {"kind": "informatica"}


def _kafka(folder: Path, tables: Sequence[Table]) -> Settings:
    for table in tables:
        schema = kafka_configs.record("Row", *table.columns)
        sink = kafka_configs.JDBC_SINK | {"topics": table.name}
        kafka_configs.save(folder, {f"{table.name}-value.avsc": schema, f"{table.job}.json": sink})
    return {"kind": "kafka", "namespace": kafka_configs.BROKERS}


def _ogg(folder: Path, tables: Sequence[Table]) -> Settings:
    maps = (f"MAP shop.{t.inputs[0].name}, TARGET {t.schema}.{t.name};\n" for t in tables)
    (folder / "replicat.prm").write_text("".join(maps))
    return {"kind": "ogg", "source_vendor": "oracle", "target_vendor": "postgres"}


def _query_log(folder: Path, tables: Sequence[Table]) -> Settings:
    rows = (
        {
            "query": f"INSERT INTO {table.schema}.{table.name} {_select(table)}",
            "timestamp": (BEGAN_AT + timedelta(seconds=number)).isoformat(),
        }
        for number, table in enumerate(tables)
    )
    write_lines(folder / "log.jsonl", rows)
    return {"kind": "sql", "platform": "snowflake", "database": "shop"}


def _ssis(folder: Path, tables: Sequence[Table]) -> Settings:
    for table in tables:
        flow = ssis_packages.copying(f"raw.{table.inputs[0].name}", table.name)
        package = ssis_packages.package(ssis_packages.server(), flow)
        (folder / f"{table.name}.dtsx").write_text(package)
    return {"kind": "ssis"}


def _superset(folder: Path, tables: Sequence[Table]) -> Settings:
    entries = [superset_content.database()]
    for table in tables:
        entries.append(superset_content.dataset(table.name, table.columns, schema=table.schema))
        entries.append(superset_content.chart(table.job, table.name, groupby=table.columns[:3]))
    superset_content.write(folder, *entries)
    return {"kind": "superset"}


# Each fills a folder, and returns the settings that read it.
WRITERS: dict[str, Callable[[Path, Sequence[Table]], Settings]] = {
    "`datahub`": _datahub,
    "`dataiku`": _dataiku,
    "`informatica`": _informatica,
    "`kafka`": _kafka,
    "`ogg`": _ogg,
    "`sql`, a query log": _query_log,
    "`ssis`": _ssis,
    "`superset`": _superset,
}
