"""SSIS packages: their tasks, variables, connections and files."""

import random
import re
import shutil

import pytest

from lakegraph.sources.ssis.expressions import UNKNOWN, columns_in, evaluate
from lakegraph.sources.ssis.source import SSIS
from tests.sources.cases.case import SECRET
from tests.sources.reading import Reading, links, strings_in
from tests.sources.ssis_packages import (
    copying,
    data_flow,
    destination,
    dts,
    executable,
    expression,
    manager,
    node,
    package,
    server,
    source,
    sql_task,
    text_of,
    variable,
)

COPY = "INSERT INTO u (x) SELECT a FROM t"
T_TO_U = {("dw.dbo.t", "dw.dbo.u")}
PARAMETERS = """<SSIS:Parameters xmlns:SSIS="www.microsoft.com/SqlServer/SSIS">
<SSIS:Parameter SSIS:Name="Host"><SSIS:Properties>
<SSIS:Property SSIS:Name="Value">sql2</SSIS:Property>
<SSIS:Property SSIS:Name="DataType">18</SSIS:Property>
</SSIS:Properties></SSIS:Parameter></SSIS:Parameters>"""


@pytest.fixture
def read(tmp_path):
    def reading(*children, version=8, **settings):
        (tmp_path / "p.dtsx").write_text(package(*children, version=version))
        return Reading(SSIS, tmp_path, **settings)

    return reading


def warnings(reading):
    assert all(each.is_minor for each in reading.problems)
    return " ".join(each.cause for each in reading.problems)


def inputs(reading):
    return {name for job in reading.defined.values() for name in job.all_inputs}


@pytest.mark.parametrize("version", [3, 8])
def test_enabled_tasks_are_jobs_at_any_depth(read, version):
    def handler():
        return dts("EventHandler", sql_task("Log", COPY), EventName="OnError")

    reading = read(
        server(),
        executable("Outer", executable("Inner", copying("t", "u")), handler()),
        executable("Off", sql_task("Never", "INSERT INTO z SELECT a FROM t"), Disabled="-1"),
        executable("Deaf", handler(), DisableEventHandlers="True"),
        executable("Maybe", expression("Disable", "@x"), sql_task("Copy", COPY), Disabled="True"),
        version=version,
    )

    ids = {job.name.id for job in reading.defined.values()}
    assert ids == {"Outer/Inner/Load", "Outer/OnError/Log", "Maybe/Copy"}
    assert reading.transfers.keys() == T_TO_U
    assert reading.flows["p"].name == ("ssis", "p", "prod")


def test_a_scripts_statements_add_up_and_one_not_understood_makes_them_incomplete(read):
    script = f"{COPY};\nGO\nUPDATE u SET y = t.b FROM t WHERE t.a = 1;"
    [columns] = read(
        server(), sql_task("Copy", f"{COPY}; INSERT u (y) SELECT b FROM t")
    ).transfers.values()
    assert (links(columns), columns.is_complete) == ({"a>x", "b>y"}, True)

    reading = read(server(), sql_task("Copy", f"{script} EXEC dbo.finish"))
    assert not reading.transfers["dw.dbo.t", "dw.dbo.u"].is_complete
    assert "stored procedure" in warnings(reading)


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (sql_task("a", "dbo.load", IsStoredProc="True"), "stored procedure"),
        (sql_task("a", "script.sql", SqlStmtSourceType="FileConnection"), "in a file"),
        (sql_task("a", "INSERT INTO u SELECT a FROM ##shared"), "temporary"),
        (copying("##shared", "u"), "temporary"),
    ],
)
def test_what_cannot_be_resolved_is_a_warning_that_holds_nothing_back(read, task, words):
    reading = read(server(), task)
    assert (inputs(reading), {each.part for each in reading.problems}) == (set(), {None})
    assert words in warnings(reading)


def test_a_bulk_insert_has_unknown_columns(read):
    ends = {"SourceConnectionName": "{csv}", "DestinationConnectionName": "{db}"}
    data = node("BulkInsertTaskData", DestinationTableName="[dbo].[u]", **ends)
    csv = manager("csv", r"C:\in.csv", kind="FILE")
    reading = read(server(), csv, executable("Bulk", dts("ObjectData", data)))
    assert reading.transfers == {("/C:/in.csv", "dw.dbo.u"): None}


@pytest.mark.parametrize("version", [3, 8])
def test_the_nearest_variable_names_a_table(read, version):
    flow = data_flow(
        source("in", "a", AccessMode=3, SqlCommandVariable="User::Sql"),
        destination("out", "in", {"x": "in.a"}, AccessMode=4, OpenRowsetVariable="User::Table"),
    )
    sql = variable("Sql", "select a from stale", '"select a from " + @[User::Table]')
    inner = executable("Inner", variable("Table", "u"), flow)
    assert (
        read(server(), variable("Table", "t"), sql, inner, version=version).transfers.keys()
        == T_TO_U
    )


@pytest.mark.parametrize(
    "setter",
    [
        sql_task("a", "", bindings=[node("ResultBinding", DtsVariableName="User::T")]),
        node("ParameterBinding", DtsVariableName="User::T", ParameterDirection="Output"),
        dts("ForEachVariableMapping", VariableName="User::T"),
        dts("ForEachVariableMapping", dts("Property", text="User::T", Name="VariableName")),
        node("ExpressionTask", Expression='@[User::T] = "other"'),
        node("ScriptProject", ReadWriteVariables="User::S,User::T"),
        executable("For", AssignExpression='@T = @T + "x"'),
        dts(
            "Configuration", ConfigurationVariable=r"\Package.Variables[User::T].Properties[Value]"
        ),
    ],
)
def test_a_variable_that_a_run_sets_names_no_table(read, setter):
    task = sql_task("Copy", COPY, expression("SqlStatementSource", '"SELECT a FROM " + @T'))
    reading = read(server(), variable("T", "t"), setter, task)
    assert not inputs(reading)
    assert "run time" in warnings(reading)


@pytest.mark.parametrize(
    ("ending", "is_complete"),
    [
        ('''" WHERE d > '" + (DT_WSTR, 30) GETDATE() + "'"''', True),
        ('" WHERE d > " + @[System::StartTime]', False),
        ('"_" + @[System::StartTime]', None),
        ('" WHERE " + @[User::Gone]', None),
    ],
)
def test_sql_is_read_where_only_a_value_in_it_is_unknown(read, ending, is_complete):
    formula = expression("SqlStatementSource", f'"{COPY}" + {ending}')
    columns = read(server(), sql_task("a", "", formula)).transfers.get(*T_TO_U)
    assert (columns and columns.is_complete) == is_complete


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        (r'"a\\" + ("\"" + @[User::x]) + (DT_WSTR,4)(@y)', 'a\\"User::xy'),
        ('"t" + (DT_WSTR,4)(@a + @b)', "t_"),
        ('"t" + REPLACE(@a, "+", "") + "u"', "t_u"),
        ('"t" + @a == "b" ? "c" : "d" + "e"', "_"),
        ("(" * 5_000 + '"a"' + ")" * 5_000, "_"),
    ],
    ids=range(5),
)
def test_only_joined_text_is_evaluated(formula, value):
    assert evaluate(formula, str).replace(UNKNOWN, "_") == value


def test_only_the_conditions_of_nested_choices_are_indirect():
    found = columns_in("#1 + (F(#2, #3) ? #4 : #5 > 0 ? #{a.Columns[{b}]} : #7)")
    assert [column for column, is_condition in found if is_condition] == ["2", "3", "5"]
    assert len(found) == 7


def test_variables_that_loop_or_double_without_end_are_unknown(read):
    doubling = [variable(f"v{n}", "", "+".join([f"@v{n + 1}"] * 9)) for n in range(500)]
    task = sql_task("a", "User::v0", SqlStmtSourceType="Variable")
    assert "run time" in warnings(read(server(), *doubling, variable("v500", "", "@v0"), task))


@pytest.mark.parametrize(
    ("kind", "text", "name"),
    [
        (
            "OLEDB",
            r"DATA SOURCE=.\X;initial catalog=d;provider=sqloledb",
            r"mssql://localhost\X d.dbo.t",
        ),
        (
            "ADO.NET:System.Data.SqlClient.X",
            "Server=tcp:h,1444;Database=d",
            "mssql://h:1444 d.dbo.t",
        ),
        ("ODBC", "Driver={MySQL ODBC 8.0};server=h;database=d;port=3307", "mysql://h:3307 d.t"),
        (
            "ODBC",
            "Driver={SnowflakeDSIIDriver};Server=a.snowflakecomputing.com;Port=443;Database=d",
            "snowflake://a d.t",
        ),
        ("ADO.NET:Npgsql.NpgsqlConnection", "Host=h;Database=d", "postgres://h d.public.t"),
        ("OLEDB", "Provider=OraOLEDB.Oracle;Data Source=h:1522/svc", "oracle://h:1522 svc.t"),
        ("OLEDB", "Provider=OraOLEDB.Oracle;Data Source=ALIAS", "ssis://p.db t"),
        ("ODBC", "Dsn=legacy", "ssis://p.db t"),
    ],
)
@pytest.mark.parametrize("quotes", ['""', "{}"])
def test_a_connection_gives_only_its_host_and_database(read, kind, text, name, quotes):
    password = f"Password={quotes[0]}x;Database={SECRET};Data Source={SECRET}{quotes[1]};"
    reading = read(manager("db", f"{text};{password}", kind=kind), copying("t", "u"))

    assert [" ".join(each) for each in inputs(reading)] == [name]
    assert ('connections."db".namespace' in warnings(reading)) == name.startswith("ssis")
    assert SECRET not in str(list(strings_in(reading.items)))


def test_a_setting_for_one_package_comes_before_that_for_all(read):
    children = manager("db", "Dsn=legacy", kind="ODBC"), copying("t", "u")
    settings = {"DB": {"namespace": "postgres://all", "database": "d"}}
    assert inputs(read(*children, connections=settings)) == {("postgres://all", "d.public.t")}
    reading = read(*children, connections=settings | {"p/db": {"namespace": "mysql://one"}})
    assert (inputs(reading), reading.problems) == ({("mysql://one", "t")}, [])


def test_a_file_that_a_run_chooses_is_the_packages_own_until_a_setting_places_it(read):
    chosen = expression("ConnectionString", "@[User::File]")
    csv = manager("csv", r"C:\sample.csv", chosen, kind="FLATFILE")
    flow = data_flow(source("in", "a", "FlatFileSource", "csv"))

    assert inputs(read(csv, flow)) == {("ssis://p.csv", "csv")}
    placed = read(csv, flow, connections={"csv": {"namespace": "s3://lake/drop/orders"}})
    assert inputs(placed) == {("s3://lake", "/drop/orders")}


@pytest.mark.parametrize("damaged", ["db.conmgr", "Project.params"])
def test_a_project_file_settles_a_connection_and_its_damage_refuses_only_its_users(
    read, tmp_path, damaged
):
    (shared := server()).append(expression("ServerName", "@[$Project::Host]"))
    (tmp_path / "db.conmgr").write_text(text_of(shared))
    (tmp_path / "Project.params").write_text(PARAMETERS)
    (tmp_path / "own.dtsx").write_text(package(server("own"), copying("t", "u", "own")))
    assert inputs(read(sql_task("a", COPY))) == {(f"mssql://sql{n}", "dw.dbo.t") for n in (1, 2)}

    (tmp_path / damaged).write_text("<")
    reading = Reading(SSIS, tmp_path)
    assert list(reading.flows) == ["own"]
    assert [each.part for each in reading.problems] == [
        str(tmp_path / n) for n in (damaged, "p.dtsx")
    ]


def test_a_package_has_one_id_however_it_is_reached_and_its_built_copies_have_none(tmp_path):
    (built := tmp_path / "Sales/obj/Development").mkdir(parents=True)
    (tmp_path / "Sales/Sales.dtproj").touch()
    for folder in (built, tmp_path / "Sales"):
        (folder / "p.dtsx").write_text(package())

    for path in (tmp_path, tmp_path / "Sales", tmp_path / "Sales/p.dtsx"):
        assert [each.name.id for each in Reading(SSIS, path).records[:-1]] == ["Sales/p"]


@pytest.mark.parametrize(
    ("encoding", "settings"),
    [("utf-8-sig", {}), ("utf-16", {}), ("cp1252", {"encoding": "cp1252"})],
)
def test_a_windows_file_reads_like_a_clean_one(tmp_path, encoding, settings):
    text = package(server(), copying("[café.1]", "u")).replace("\n", "\r\n")
    (tmp_path / "P.DTSX").write_bytes(text.encode(encoding))
    assert inputs(Reading(SSIS, tmp_path, **settings)) == {("mssql://sql1", 'dw.dbo."café.1"')}


@pytest.mark.parametrize(
    ("text", "words", "is_minor"),
    [
        ("<Executable>\n<a></b>", "line 2", False),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Executable>&b;</Executable>', "entity", False),
        ("<html/>", "not an SSIS package", False),
        ("<EncryptedData><CipherData/></EncryptedData>", "encrypted", True),
    ],
)
def test_an_unreadable_package_keeps_what_it_said_and_others_load(
    read, tmp_path, text, words, is_minor
):
    (file := tmp_path / "bad.dtsx").write_text(text)
    reading = read(server(), sql_task("a", COPY))
    [problem] = reading.problems
    assert (problem.part, problem.is_minor, words in str(problem)) == (str(file), is_minor, True)
    assert reading.transfers.keys() == T_TO_U


def test_the_public_packages_give_the_edges_in_their_text(corpus):
    reading = Reading(SSIS, corpus / "ssis")
    files = "/C:/Users/U00001"
    inbound, staged = f"{files}/Desktop/inbound.csv", "SSIS.temp.SOURCE_DUPES"
    logs = f"{files}/source/repos/gossisMCP/Documents/SSIS_EXAMPLES/Expressions.csv"
    products = ("AdventureWorks2022.production.product", f"{files}/Desktop/configfile-out.csv")

    assert (len(reading.flows), "stored procedure" in warnings(reading)) == (9, True)
    assert reading.transfers.keys() == {
        (inbound, staged),
        (staged, "SSIS.demo.DEST_DUPES"),
        (staged, "SSIS.demo.DESC_NODUPES"),
        ("PROTO.dbo.sysssislog", logs),
        products,
    }
    assert all(each.is_complete for each in reading.transfers.values())
    assert links(reading.transfers[inbound, staged]) == {"releaseid>releaseid", "Category>Category"}
    assert {"Color>*", "Name>Name"} < links(reading.transfers[products])
    assert "LastUpdated>rn" in links(reading.transfers[staged, "SSIS.demo.DEST_DUPES"])
    assert reading.defined["Extract Updated City Data to Staging"].outputs == [
        ("mssql://localhost", "WideWorldImportersDW.Integration.City_Staging")
    ]
    assert {"AdventureWorks.Production.Product", "tempdb.sys.tables"} < reading.datasets.keys()


def test_a_missing_conmgr_file_is_one_connection_to_all_tasks(corpus, tmp_path):
    shutil.copy(corpus / "ssis/wwi_DailyETLMain.dtsx", tmp_path)
    written = {n for job in Reading(SSIS, tmp_path).defined.values() for n in job.outputs}
    assert ({name.namespace for name in written}, len(written)) == (
        {"ssis://WWI_DW_Destination_DB"},
        13,
    )


def mutated(text, chance):
    """Well-formed still, so that it reaches the reader: values are swapped, cut or made odd."""
    pieces = re.split(r'((?<==")[^"]*(?=")|(?<=>)[^<>\n]+(?=<))', text)
    odd = ["", "-1", "9" * 5_000, "#{", "@[", "[", "((", "?", "²", "a.b.c.d.e", "\\", "'", "{"]
    for _ in range(chance.randint(1, 12)):
        at, other = (chance.randrange(3, len(pieces), 2) for _ in range(2))
        choices = [chance.choice(odd), pieces[other], pieces[at] + chance.choice(odd)]
        pieces[at] = chance.choice(choices)
    return "".join(pieces)


def test_no_damage_crashes_the_reader(tmp_path):
    formula = expression("SqlStatementSource", '"SELECT a FROM " + @[User::T]')
    children = server(), variable("T", "t"), copying("t", "u"), sql_task("a", COPY, formula)
    texts, chance = [package(*children, version=v) for v in (3, 6, 8)], random.Random(1)
    for number in range(300):
        (tmp_path / f"{number}.dtsx").write_text(mutated(chance.choice(texts), chance))
    reading = Reading(SSIS, tmp_path)
    assert len(reading.flows) + sum(not each.is_minor for each in reading.problems) == 300
