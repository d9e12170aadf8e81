"""One long script of procedures in each dialect, and one that is ten times as long."""

from collections.abc import Iterator

from benchmarks.company import Company
from benchmarks.figures import Figure, ms
from benchmarks.fleet import new_folder, new_store
from benchmarks.measures.sources import sync_seconds
from benchmarks.servers import Ask, Client, serving

SIZES = (100, 1_000)
COLUMNS = [*(f"{size:,} procedures" for size in SIZES), "Ten times the script"]
GRAPH = """query($source: String) { projectLineage(source: $source, maxNodes: 10000) {
    edges { columns { fromColumn toColumn %s } } } }"""
STAGING = """CREATE {temporary} AS SELECT {column}, count(*) AS n FROM {origin} GROUP BY {column};
    INSERT INTO {target} (a, b) SELECT upper({column}), n FROM t;"""
PROCEDURES = {
    "mssql": """CREATE PROCEDURE etl.p{n} @day date AS BEGIN SET NOCOUNT ON
        DECLARE @v int SELECT {column}, count(*) AS n INTO #t FROM {origin} GROUP BY {column}
        IF @day > '2026-01-01' SELECT @v = max(n) FROM #t ELSE EXEC etl.p0 @day
        BEGIN TRY INSERT {target} (a, b) SELECT upper({column}), @v FROM #t END TRY
        BEGIN CATCH THROW END CATCH END\nGO\n""",
    "oracle": """CREATE PROCEDURE etl.p{n} (d DATE) IS CURSOR c IS SELECT * FROM {origin}; v NUMBER;
        BEGIN FOR r IN c LOOP IF d > SYSDATE THEN v := r.{column} + 1; ELSE etl.p0(d); END IF;
        INSERT INTO {target} (a, b) VALUES (upper(r.{column}), v); END LOOP;
        EXCEPTION WHEN OTHERS THEN RAISE; END;\n/\n""",
    "postgres": "CREATE PROCEDURE etl.p{n}() LANGUAGE plpgsql AS $$ BEGIN {staging} END $$;\n",
    "snowflake": "CREATE PROCEDURE etl.p{n}() RETURNS int AS $$ BEGIN {staging} END $$;\n",
    "bigquery": "CREATE PROCEDURE etl.p{n}() BEGIN {staging} END;\n",
    "mysql": "DELIMITER //\nCREATE PROCEDURE etl.p{n}() BEGIN {staging} END //\nDELIMITER ;\n",
}


def measure() -> Iterator[Figure]:
    tables, sources = Company(2 * max(SIZES)).built_tables, {}
    # The first is not timed, since it imports the dialect.
    for platform, procedure in PROCEDURES.items():
        for size in (5, *SIZES):
            texts = []
            for n, table in enumerate(tables[:size]):
                names = {"origin": f"raw.{table.name}", "target": f"{table.schema}.{table.name}"}
                names |= {"column": f"c{n % 40}", "temporary": "TEMPORARY TABLE t"}
                texts.append(procedure.format(n=n, staging=STAGING.format(**names), **names))
            (path := new_folder() / "etl.sql").write_text("".join(texts))
            place = {"platform": platform, "namespace": f"{platform}://host{size}"}
            sources[f"{platform}{size}"] = {"kind": "sql", "path": path, **place}
    unscheduled = {name: each | {"sync_interval_seconds": 0} for name, each in sources.items()}
    with serving({"store": {"url": new_store("PostgreSQL")}, "sources": unscheduled}) as gateway:
        admin = gateway.client("ada", "platform_admin")
        for platform in PROCEDURES:
            names = [f"{platform}{size}" for size in (5, *SIZES)]
            _, short, long = ([sync_seconds(admin, name) for _ in "12"] for name in names)
            yield _row(f"`sync` of {platform}: first, unchanged", short, long)
        short, long = (_graphs(admin, f"mssql{size}") for size in SIZES)
        yield _row("All of its graph: with `expression`, without", short, long)


def _graphs(admin: Client, source: str) -> list[float]:
    asks = [Ask(GRAPH % field, {"source": source}) for field in ("expression", "")]
    return [min(admin.ask(ask)[0] for _ in range(5)) for ask in asks]


def _row(name: str, short: list[float], long: list[float]) -> Figure:
    cells, growth = [", ".join(map(ms, each)) for each in (short, long)], long[0] / short[0]
    return Figure(name, " | ".join([*cells, f"{growth:.1f}×"]), None, 12, growth)
