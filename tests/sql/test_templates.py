import pytest

from lakegraph.sources.sql.source import SQL
from lakegraph.sql.lineage.extractor import analyse
from tests.sources.reading import Reading

VALUES = {"db": "s", "n": 7, "on": "true", "off": "false"}


@pytest.mark.parametrize(
    ("platform", "script"),
    [
        ("hive", "INSERT INTO b (p) SELECT x FROM ${db}.a LIMIT ${hivevar:n}"),
        ("hive", "INSERT INTO b (p) SELECT x FROM $DB.a"),
        ("mssql", "INSERT INTO b (p) SELECT x FROM [$(db)].a"),
        ("postgres", "INSERT INTO b (p) SELECT x FROM @db.a WHERE y = '{{1, 2}}'"),
        ("postgres", """INSERT INTO b (p) SELECT x::int FROM :"db".a WHERE y = :'unset'"""),
        ("oracle", "INSERT INTO b (p) SELECT x FROM &db..a WHERE y = 'R&D' AND z = &&unset"),
        (
            "redshift",
            "{{if .unset}} INSERT INTO b (p) SELECT x FROM {{.db}}.a; {{else}} SELECT 1; {{end}}",
        ),
        (
            "spark",
            "MERGE INTO b USING s.a ON 1 = 1 WHEN MATCHED THEN UPDATE -- it\nSET p = a.x + ${n}",
        ),
        ("teradata", "INSERT INTO b (p) SELECT x FROM %%DB%%.a"),
        ("bigquery", "INSERT INTO b (p) SELECT x FROM `{db}.a`"),
        ("databricks", "INSERT INTO b (p) SELECT x FROM IDENTIFIER(:db || '.a')"),
        ("trino", "INSERT INTO b (p) {# it's a note #} SELECT x FROM {{ params.db | lower }}.a"),
        ("trino", "INSERT INTO b (p) SELECT x FROM {{ var('other', 's') }}.a WHERE d = '{{ ds }}'"),
        (
            "trino",
            "INSERT INTO b (p) SELECT x FROM {% if off %} c {% elif db == 's' %} s.a {% else "
            "%} d {% endif %}",
        ),
        (
            "trino",
            "INSERT INTO b (p) SELECT x FROM s.a {% if unset %} WHERE d > {{ day }} {% endif %}",
        ),
    ],
)
def test_the_setting_fills_each_kind_of_template(lineage, platform, script):
    found = lineage(platform, script, variables=VALUES)

    assert (found.columns, found.warnings) == ({"s.a.x>b.p"}, [])
    assert all(columns.is_complete for _, _, columns in found.hops)


@pytest.mark.parametrize(
    ("platform", "definition", "name"),
    [
        ("hive", "SET one=s;\nSET hivevar:db=${hiveconf:one};", "${db}.a"),
        ("spark", "-- it's set\nSET n = abs(\n1);\nSET db=s\n-- COMMAND ----------", "${db}.a"),
        ("mssql", ':setvar db "s"', "$(db).a"),
        ("oracle", "DEFINE db = 's'", "&db..a"),
        ("postgres", "\\set db s", ":db.a"),
        ("snowflake", "!define db=s", "&{db}.a"),
        ("trino", "{% set db = 's' %}", "{{ db }}.a"),
    ],
)
def test_a_value_that_the_script_sets_comes_before_the_setting(lineage, platform, definition, name):
    script = f"{definition}\nINSERT INTO b (p) SELECT x FROM {name}"

    assert lineage(platform, script, variables={"db": "other"}).columns == {"s.a.x>b.p"}


def test_a_widgets_default_comes_after_the_setting(lineage):
    script = "CREATE WIDGET TEXT db DEFAULT 's';\nINSERT INTO b SELECT x FROM ${db}.a"

    assert lineage("databricks", script).tables == {"s.a>b"}
    assert lineage("databricks", script, variables={"db": "t"}).tables == {"t.a>b"}


@pytest.mark.parametrize("name", ["${db}.a", "{{ db }}.a", "`{db}`.a", "$db.a", "db_${db}.a"])
def test_a_name_with_no_value_is_a_warning_and_no_table(lineage, name):
    found = lineage(
        "hive", f"{{# two\nlines #}}\nINSERT INTO b (p) SELECT c.x FROM c JOIN {name} a"
    )

    [(line, cause)] = found.warnings
    assert line == 3 and "no value for db" in cause
    assert found.datasets == {"b", "c"} and "a" in found.in_doubt


def test_an_update_of_a_table_with_no_name_changes_no_other(lineage):
    script = "WITH c AS (SELECT x FROM a), d AS (SELECT x FROM c) UPDATE ${t} t SET p = d.x FROM d"

    assert lineage("postgres", script).datasets == set()


def test_a_template_that_may_be_any_sql_leaves_the_columns_incomplete(lineage):
    for script in ("SELECT x, ${more} FROM a", "SELECT x FROM a WHERE y = 1 AND ${filter}"):
        [(_, _, columns)] = lineage("hive", f"CREATE TABLE b AS {script}").hops
        assert {link.column for link in columns.links} <= {("x",), ("y",)}
        assert not columns.is_complete


def test_a_branch_that_is_left_out_for_want_of_a_value_is_a_warning(lineage):
    found = lineage("trino", "INSERT INTO b SELECT x FROM {% if dev %} a\n{% else %} c {% endif %}")

    assert found.tables == {"a>b"} and "c" in found.in_doubt
    assert [line for line, _ in found.warnings] == [2]


def test_branches_that_are_whole_statements_are_all_read(lineage):
    script = "{% if x %} INSERT INTO b TABLE a; {% else %} INSERT INTO b TABLE c; {% endif %}"
    found = lineage("trino", script)

    assert (found.tables, found.warnings) == ({"a>b", "c>b"}, [])


def test_jinja_runs_no_code(lineage, tmp_path):
    mark = tmp_path / "ran"
    call = f"lipsum.__globals__['os'].system('touch {mark}')"

    assert lineage("trino", f"INSERT INTO b SELECT x FROM {{{{ {call} }}}}").tables == set()
    assert not mark.exists()


def test_values_that_double_are_refused_before_they_fill_the_memory(tmp_path):
    doubling = "".join(f"SET v{n + 1}=${{v{n}}}${{v{n}}};\n" for n in range(13))
    (tmp_path / "a.sql").write_text(f"SET v0=0123456789;\n{doubling}SELECT {'${v13}' * 1000}")

    [problem] = Reading(SQL, tmp_path, platform="hive").problems
    assert "at most 20,000,000 characters" in problem.cause


def test_a_name_in_another_template_syntax_is_unknown_only_in_a_script(lineage):
    sql = "INSERT INTO b (p) SELECT x FROM `<project>.d.t`"

    found = lineage("bigquery", sql)

    assert (found.tables, len(found.warnings)) == (set(), 1)
    assert analyse(sql, dialect="bigquery").flows[0].reads == {("<project>", "d", "t")}
