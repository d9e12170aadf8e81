import pytest

from lakegraph.sql.blocks.reader import plain_statements, read_script


def statements(text, dialect=None):
    return plain_statements(text, dialect)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_statement_has_the_line_of_its_first_word(line_end):
    text = "\ufeff-- one;\nselect\n1;;\n\n/* two; */ select 2; select 3\n-- end"

    assert [(each.line, each.sql) for each in read_script(text.replace("\n", line_end), None)] == [
        (2, "select\n1"),
        (5, "select 2"),
        (5, "select 3"),
    ]


@pytest.mark.parametrize(
    ("dialect", "statement"),
    [
        (None, "select 'a;\nb''s;\n', \"c;\", `d;` /* e; */ -- f;\n, 1"),
        ("trino", "select 'a\\'"),
        ("mysql", "select 'a\\';' # it's;\n, 1"),
        ("postgres", "select 1, $body$ begin a; $$;$$; end $body$"),
        ("postgres", "select /* a /* b; */ c; */ E'\\';'"),
        ("bigquery", 'select """a";\nb"""'),
        ("oracle", "select q'[it's;]' from v$session"),
        ("tsql", "select [it's;], '\nGO\n'"),
    ],
)
def test_a_quoted_separator_does_not_split(dialect, statement):
    assert statements(f"{statement};\nselect 2", dialect) == [statement, "select 2"]


def test_go_and_slash_split_on_a_line_of_their_own():
    assert statements("select go\n go 2 -- twice\nselect 2\nGO", "tsql") == [
        "select go",
        "select 2",
    ]
    assert statements("select a\n/ b\n/\nselect 2", "oracle") == ["select a\n/ b", "select 2"]
    assert statements("select a\n/\nb", "trino") == ["select a\n/\nb"]


@pytest.mark.parametrize("damaged", ["select 'a", 'select "a', "select /* a", "select $$ a"])
@pytest.mark.parametrize("later", ["select 2", "select '%b', \"c\"", "select '', 'd'"])
def test_damage_costs_only_its_own_statement(damaged, later):
    expected = ["select 1", damaged, later, "select 'e'"]

    assert statements(";\n".join(expected), "postgres") == expected


def test_t_sql_statements_need_no_semicolon_between_them():
    statements = [
        "insert into a (x) select x from b union all select x from c",
        "insert into a values (1)",
        "select x into d from a where x in (select 1)",
        "update d set x = 1",
        "create view v as select x from d",
        "merge into a using d on 1 = 1 when matched then update set x = 1",
    ]

    assert plain_statements("\n".join(statements), "tsql") == statements
