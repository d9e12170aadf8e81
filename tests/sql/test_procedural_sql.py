"""Values flow through the variables, cursors, temporary tables and calls of procedural SQL."""

import pytest

# Each is a platform, a script, and every mapping into a column that it has.
CASES = {
    "a variable filled by a query": (
        "mssql",
        "DECLARE @n int, @m int SELECT @n = max(x), @m = min(y) FROM a INSERT b (p, q) VALUES "
        "(@n, @m)",
        "a.x>b.p a.y>b.q",
    ),
    "a variable that is set again": (
        "mssql",
        "DECLARE @n int = (SELECT x FROM a) SET @n = (SELECT y FROM c) INSERT b (p) VALUES (@n)",
        "c.y>b.p",
    ),
    "a variable that is set in one branch": (
        "mssql",
        "SET @n = (SELECT x FROM a) IF 1 = 1 SET @n = (SELECT y FROM c) INSERT b (p) VALUES (@n)",
        "a.x>b.p c.y>b.p",
    ),
    "a variable that is set in both branches": (
        "mssql",
        """SET @n = (SELECT x FROM a)
        IF 1 = 1 BEGIN SET @n = (SELECT y FROM c) END ELSE IF 2 = 2 SET @n = 0 ELSE SET @n += 1
        INSERT b (p) VALUES (@n)""",
        "a.x>b.p c.y>b.p",
    ),
    "one branch's value in the other branch": (
        "bigquery",
        """DECLARE n INT64; IF TRUE THEN SET n = (SELECT x FROM a);
        ELSEIF FALSE THEN INSERT b (p) VALUES (n); END IF;""",
        "",
    ),
    "a value from the round before": (
        "mysql",
        """DELIMITER $$
        CREATE DEFINER=`root`@`%` PROCEDURE p(IN n INT) READS SQL DATA main: BEGIN
          DECLARE done, this, last INT DEFAULT 0;
          DECLARE c CURSOR FOR SELECT x FROM a;
          DECLARE CONTINUE HANDLER FOR NOT FOUND SET done = 1;
          OPEN c;
          again: REPEAT INSERT INTO b (p) VALUES (last); FETCH c INTO this; SET last = this;
          UNTIL done END REPEAT again;
        END main$$
        DELIMITER ;
        INSERT INTO d (q) SELECT y FROM a;""",
        "a.x>b.p a.y>d.q",
    ),
    "a T-SQL cursor": (
        "mssql",
        """CREATE PROC p @from AS date = NULL WITH EXECUTE AS OWNER AS SET NOCOUNT ON
        DECLARE c CURSOR LOCAL FAST_FORWARD FOR SELECT l.id, r.id FROM l JOIN r ON 1 = 1
        FOR READ ONLY
        OPEN c FETCH NEXT FROM c INTO @l, @r
        WHILE @@FETCH_STATUS = 0 BEGIN
          BEGIN TRY INSERT INTO b (p, q) VALUES (@l, @r) END TRY BEGIN CATCH THROW END CATCH
          FETCH NEXT FROM c INTO @l, @r
        END CLOSE c DEALLOCATE c""",
        "l.id>b.p r.id>b.q",
    ),
    "a loop over a star": (
        "oracle",
        "BEGIN FOR r IN (SELECT * FROM a) LOOP UPDATE b SET p = r.x WHERE k = r.k; END LOOP; END;",
        "a.x>b.p",
    ),
    "a cursor's parameter": (
        "oracle",
        """DECLARE CURSOR c (x NUMBER) IS SELECT x + z AS total FROM d; BEGIN
        <<outer>> FOR r IN (SELECT x FROM a) LOOP FOR s IN c(r.x) LOOP
          EXIT outer WHEN s.total > 0; INSERT INTO b (p) VALUES (s.total); END LOOP; END LOOP outer;
        END;""",
        "a.x>b.p d.z>b.p",
    ),
    "a collection of records": (
        "oracle",
        """DECLARE TYPE r IS RECORD (one NUMBER, two a.y%TYPE); TYPE t IS TABLE OF r; rs t; BEGIN
        SELECT x, y BULK COLLECT INTO rs FROM a;
        FORALL i IN 1 .. rs.COUNT SAVE EXCEPTIONS INSERT INTO b (p) VALUES (rs(i).two);
        EXCEPTION WHEN no_data_found OR others THEN INSERT INTO log (m) VALUES (SQLERRM); END;""",
        "a.y>b.p",
    ),
    "a whole record": (
        "oracle",
        """CREATE TABLE b (p int, q int);
        DECLARE r b%ROWTYPE; BEGIN SELECT x INTO r.q FROM a; r.p := 1; INSERT INTO b VALUES
        r; END;""",
        "a.x>b.q",
    ),
    "a package's constant and cursor": (
        "oracle",
        """CREATE PACKAGE k AS g_day CONSTANT DATE := SYSDATE; CURSOR c IS SELECT x FROM a;
          PROCEDURE p; END k;
        /
        CREATE PACKAGE BODY k AS PROCEDURE p IS v NUMBER; BEGIN OPEN c; FETCH c INTO v;
          INSERT INTO b (p, q, r) SELECT v, g_day, other.g_night FROM d; END p; END k;
        /""",
        "a.x>b.p",
    ),
    "RETURNING INTO": (
        "postgres",
        """DO $$ DECLARE v int; BEGIN INSERT INTO a (y) VALUES (1) RETURNING id INTO v;
        INSERT INTO b (p) VALUES (v); END $$""",
        "a.id>b.p",
    ),
    "a PL/pgSQL record": (
        "postgres",
        """CREATE FUNCTION f(n int) RETURNS void AS ' DECLARE r record; v text; BEGIN
        FOR r IN SELECT x, y FROM a LOOP v = CASE WHEN r.x > n THEN r.y ELSE NULL END;
          CASE WHEN v IS NULL THEN RAISE NOTICE ''none''; ELSE INSERT INTO b (p) VALUES
        (v); END CASE;
        END LOOP; END ' LANGUAGE plpgsql""",
        "a.x~b.p a.y>b.p",
    ),
    "a write in a CTE": (
        "postgres",
        "WITH gone AS (DELETE FROM a WHERE old RETURNING x) INSERT INTO b (p) SELECT x FROM gone",
        "a.x>b.p",
    ),
    "a Snowflake block": (
        "snowflake",
        """DECLARE n int; c CURSOR FOR SELECT y FROM a; BEGIN SELECT max(x) INTO :n FROM a;
        FOR r IN c DO LET m int := r.y; INSERT INTO b (p, q, s) SELECT :n, :m, n FROM d; END FOR;
        RETURN n; EXCEPTION WHEN OTHER THEN RAISE; END;""",
        "a.x>b.p a.y>b.q d.n>b.s",
    ),
    "a BigQuery script": (
        "bigquery",
        """DECLARE n, m INT64; SET (n, m) = (SELECT AS STRUCT x, y FROM a);
        FOR r IN (SELECT z FROM c) DO WHILE n > 0 DO INSERT b (p, q) VALUES (m, r.z); END WHILE;
        END FOR; BEGIN TRANSACTION; COMMIT TRANSACTION;""",
        "a.y>b.p c.z>b.q",
    ),
    "a MySQL variable that runs along the rows": (
        "mysql",
        "INSERT INTO b (p, q) SELECT CASE WHEN 1 THEN @v := x END, @v FROM a",
        "a.x>b.p a.x>b.q",
    ),
    "a temporary table that is updated": (
        "mssql",
        """SELECT id, x INTO #t FROM a  ALTER TABLE #t ADD y int
        UPDATE t SET y = c.y FROM #t t JOIN c ON c.id = t.id  INSERT b (id, p, q) SELECT *
        FROM #t""",
        "a.id>b.id a.x>b.p c.y>b.q",
    ),
    "a temporary table that is emptied by DELETE": (
        "mssql",
        "DECLARE @t TABLE (v int) INSERT @t SELECT x FROM a DELETE @t INSERT @t SELECT y FROM c "
        "INSERT b (p) SELECT v FROM @t",
        "c.y>b.p",
    ),
    "OUTPUT of a MERGE into a table variable": (
        "mssql",
        """DECLARE @c TABLE (act char(6), v int);
        MERGE b USING a ON a.k = b.k WHEN MATCHED THEN UPDATE SET p = a.x OUTPUT $action,
        a.y INTO @c;
        INSERT d (q) SELECT v FROM @c""",
        "a.x>b.p a.y>d.q",
    ),
    "a trigger's rows": (
        "mssql",
        "CREATE TRIGGER g ON a AFTER INSERT, UPDATE AS IF UPDATE(x) INSERT b (p) SELECT x FROM "
        "inserted",
        "a.x>b.p",
    ),
    "an Oracle trigger": (
        "oracle",
        """CREATE TRIGGER g AFTER UPDATE OF x ON a FOR EACH ROW WHEN (new.x > 0)
        BEGIN INSERT INTO b (p, q) VALUES (:new.x, :old.y); END;""",
        "a.x>b.p a.y>b.q",
    ),
    "a MySQL trigger": (
        "mysql",
        "CREATE TRIGGER g BEFORE INSERT ON a FOR EACH ROW INSERT INTO b SET p = NEW.x",
        "a.x>b.p",
    ),
    "a trigger's function": (
        "postgres",
        """CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN INSERT INTO b (p) VALUES (NEW.x);
        INSERT INTO b (q) SELECT y FROM fresh; RETURN NEW; END $$ LANGUAGE plpgsql;
        CREATE TRIGGER g AFTER INSERT ON a REFERENCING NEW TABLE AS fresh FOR EACH ROW
        EXECUTE FUNCTION f();""",
        "a.x>b.p a.y>b.q",
    ),
    "a procedure's parameters": (
        "oracle",
        """CREATE PROCEDURE get (v OUT NUMBER) IS BEGIN SELECT x INTO v FROM a; END;
        CREATE PROCEDURE put (w NUMBER, v NUMBER) IS BEGIN INSERT INTO b (p) VALUES (v); END;
        CREATE PROCEDURE main IS n NUMBER; BEGIN get(n); put(v => n, w => 0); END;""",
        "a.x>b.p",
    ),
    "a local procedure": (
        "oracle",
        """DECLARE n NUMBER; PROCEDURE put IS BEGIN INSERT INTO b (p) VALUES (n); END;
        BEGIN SELECT x INTO n FROM a; put; END;""",
        "a.x>b.p",
    ),
    "a temporary table that two procedures share": (
        "mysql",
        """CREATE PROCEDURE fill() CREATE TEMPORARY TABLE t SELECT x FROM a;
        CREATE PROCEDURE main() BEGIN CALL fill(); INSERT INTO b (p) SELECT x FROM t; END;""",
        "a.x>b.p",
    ),
    "a procedure's result": (
        "mssql",
        "CREATE PROC s AS SELECT x, y FROM a\nGO\nINSERT INTO b (p, q) EXEC s",
        "a.x>b.p a.y>b.q",
    ),
    "a table function": (
        "mssql",
        """CREATE FUNCTION dbo.f (@n int) RETURNS TABLE AS RETURN (SELECT x AS v FROM a
        WHERE k = @n)
        GO
        CREATE FUNCTION dbo.g () RETURNS @r TABLE (w int) BEGIN INSERT @r SELECT y FROM c RETURN END
        GO
        INSERT b (p, q) SELECT f.v, g.w FROM dbo.f(1) f CROSS APPLY dbo.g() g""",
        "a.x>b.p c.y>b.q",
    ),
    "a PostgreSQL table function": (
        "postgres",
        """CREATE FUNCTION s.f() RETURNS TABLE (v int) AS $$ BEGIN RETURN QUERY SELECT x
        FROM a; END $$
        LANGUAGE plpgsql; INSERT INTO b (p) SELECT v FROM s.f()""",
        "a.x>b.p",
    ),
    "dynamic SQL that is built in steps": (
        "mssql",
        """DECLARE @t sysname = 'a', @s nvarchar(max) = N'INSERT b (p) '
        SET @s += 'SELECT x FROM ' + QUOTENAME(@t) + ' WHERE d = ''' + @day + ''''
        EXEC sp_executesql @s""",
        "a.x>b.p",
    ),
    "dynamic SQL with a table for each branch": (
        "postgres",
        """DO $$ DECLARE t text; BEGIN IF true THEN t := 'a'; ELSE t := 'c'; END IF;
        EXECUTE format('INSERT INTO %I (p) SELECT x FROM %I WHERE d = %L', 'b', t, now());
        END $$""",
        "a.x>b.p c.x>b.p",
    ),
    "dynamic SQL with bind variables": (
        "oracle",
        """DECLARE n NUMBER; BEGIN EXECUTE IMMEDIATE 'SELECT x FROM a' INTO n;
        EXECUTE IMMEDIATE q'[INSERT INTO b (p, q) VALUES (:one, :two)]' USING 0, n; END;""",
        "a.x>b.q",
    ),
    "a prepared statement": (
        "mysql",
        "SET @s = CONCAT('INSERT INTO b (p) ', 'SELECT x FROM a'); PREPARE s FROM @s; EXECUTE s;",
        "a.x>b.p",
    ),
    "a block in EXECUTE IMMEDIATE": (
        "snowflake",
        "EXECUTE IMMEDIATE $$ BEGIN INSERT INTO b (p) SELECT x FROM a; END; $$;",
        "a.x>b.p",
    ),
    "IDENTIFIER of a variable": (
        "snowflake",
        "SET t = 's.a'; INSERT INTO IDENTIFIER('b') (p) SELECT x FROM IDENTIFIER($t);",
        "s.a.x>b.p",
    ),
    "IDENTIFIER of an expression": (
        "databricks",
        """DECLARE VARIABLE s STRING DEFAULT 'old'; SET VAR s = 's';
        INSERT INTO b (p) SELECT x FROM IDENTIFIER(s || '.a')""",
        "s.a.x>b.p",
    ),
    "the commands of psql": (
        "postgres",
        "\\echo it's on\nCOPY c (x) FROM stdin;\nit's\n\\.\nINSERT INTO b (p) SELECT x FROM a;",
        "a.x>b.p",
    ),
    "the commands of SQL*Plus": (
        "oracle",
        "PROMPT it's on\nSET ECHO ON\n@other.sql\nINSERT INTO b (p) SELECT x FROM a;\nSHOW ERRORS",
        "a.x>b.p",
    ),
    "the commands of BTEQ": (
        "teradata",
        ".LOGON host/me\nINS b (p) SEL x FROM a;\n.IF ERRORCODE <> 0 THEN .QUIT 8\n",
        "a.x>b.p",
    ),
    "the cells of a notebook": (
        "databricks",
        "INSERT INTO b (p) SELECT x FROM a\n\n-- COMMAND ----------\n\nINSERT INTO b (q) "
        "SELECT y FROM a",
        "a.x>b.p a.y>b.q",
    ),
    "a compound assignment and OUTPUT": (
        "mssql",
        "UPDATE TOP (9) b SET p *= a.x OUTPUT inserted.p INTO log (q) FROM b JOIN a ON a.k = b.k",
        "a.x>b.p b.p>log.q",
    ),
    "a MERGE inside an INSERT": (
        "mssql",
        """INSERT d (q) SELECT y FROM (MERGE b USING a ON a.k = b.k
        WHEN MATCHED THEN UPDATE SET p = a.x OUTPUT a.y) AS changes;""",
        "a.x>b.p a.y>d.q",
    ),
    "a MERGE that deletes and logs errors": (
        "oracle",
        """MERGE INTO b USING a ON (a.k = b.k) WHEN MATCHED THEN UPDATE SET p = a.x
        DELETE WHERE a.x IS NULL WHEN NOT MATCHED THEN INSERT (q) VALUES (a.y) LOG ERRORS INTO e""",
        "a.x>b.p a.y>b.q",
    ),
    "an update of a join": (
        "oracle",
        "UPDATE (SELECT b.p, a.x FROM b JOIN a ON a.k = b.k) v SET v.p = v.x",
        "a.x>b.p",
    ),
    "a collection in FROM": (
        "oracle",
        """DECLARE rs list; BEGIN SELECT x, y BULK COLLECT INTO rs FROM a;
        INSERT INTO b (p) SELECT t.y FROM TABLE(rs) t; END;""",
        "a.y>b.p",
    ),
    "a result set": (
        "snowflake",
        """BEGIN LET rs RESULTSET := (SELECT x FROM TABLE('s.a')); LET c CURSOR FOR rs;
        FOR w IN c DO INSERT INTO b (p) VALUES (w.x); END FOR; END;""",
        "s.a.x>b.p",
    ),
    "a temporary table under its schema's name": (
        "postgres",
        "CREATE TEMP TABLE t AS SELECT x FROM a; INSERT INTO b (p) SELECT x FROM pg_temp.t",
        "a.x>b.p",
    ),
    "a view in a MySQL dump": (
        "mysql",
        "/*!50001 CREATE ALGORITHM=MERGE */ /*!50001 VIEW `b` AS select `x` AS `p` from `a` */;",
        "a.x>b.p",
    ),
    "Teradata's phrases": (
        "teradata",
        "REPLACE VIEW b AS LOCKING ROW FOR ACCESS SEL x (NOT CASESPECIFIC), y (DATE) FROM a",
        "a.x>b.x a.y>b.y",
    ),
    "a CTE that reads a later one": (
        "postgres",
        "WITH RECURSIVE u AS (SELECT x FROM v), v AS (SELECT x FROM a) INSERT INTO b (p) "
        "SELECT x FROM u",
        "a.x>b.p",
    ),
    "qualified names in a column list": (
        "oracle",
        "INSERT INTO b (b.p, b.q) SELECT x, y FROM a",
        "a.x>b.p a.y>b.q",
    ),
    "a T-SQL view with a CTE": (
        "mssql",
        "CREATE VIEW b WITH SCHEMABINDING AS WITH c AS (SELECT x FROM a) SELECT x AS p FROM c",
        "a.x>b.p",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_values_are_followed_and_no_table_is_invented(lineage, case):
    platform, script, expected = CASES[case]
    found = lineage(platform, script)

    assert found.warnings == []
    assert found.columns == set(expected.split())
    assert found.datasets <= {"a", "b", "c", "d", "l", "r", "log", "s.a"}


def test_a_variable_in_a_filter_makes_an_edge_with_no_target_column(lineage):
    script = "SELECT @last = max(at) FROM marks INSERT b (p) SELECT x FROM a WHERE at > @last"
    found = lineage("mssql", script)

    assert (found.tables, found.columns) == ({"a>b", "marks>b"}, {"a.x>b.p"})


def test_a_column_that_an_update_of_a_temporary_table_leaves_alone_is_no_filter(lineage):
    script = "SELECT x, y INTO #t FROM a UPDATE #t SET x = 1 INSERT b (p, q) SELECT x, y FROM #t"
    [(_, _, columns)] = lineage("mssql", script).hops

    assert {link.to for link in columns.links if link.column == ("y",)} == {("q",)}


@pytest.mark.parametrize(
    ("platform", "script", "cause"),
    [
        (
            "mssql",
            "SET @s = 'INSERT b SELECT x FROM a JOIN ' + @t + ' t ON 1 = 1' EXEC (@s)",
            "run time",
        ),
        ("mssql", "SET @s = dbo.text_for('dbo.a') EXEC (@s)", "run time"),
        ("mssql", "EXEC elsewhere.load 'dbo.a'", "no script defines"),
        ("mssql", "INSERT b SELECT f.x FROM dbo.elsewhere(1) f, a", "no script defines"),
        ("oracle", "BEGIN IF x FROBNICATE a; END;", "no THEN"),
        (
            "snowflake",
            "CREATE PROCEDURE p() RETURNS int LANGUAGE JAVASCRIPT AS $$ run('select 1 from a') $$",
            "not written in SQL",
        ),
    ],
)
def test_what_is_not_followed_is_a_warning_and_puts_its_tables_in_doubt(
    lineage, platform, script, cause
):
    found = lineage(platform, f"SELECT 1;\n{script}")

    [(line, said)] = found.warnings
    assert line == 2 and cause in said
    assert {"a", "dbo.a"} & found.in_doubt
    assert found.datasets <= {"a", "b"}


def test_a_warning_in_a_quoted_body_has_its_line_in_the_file(lineage):
    script = "\nCREATE PROCEDURE p() LANGUAGE plpgsql AS $$\nBEGIN\n  FROBNICATE;\nEND $$;"

    assert [line for line, _ in lineage("postgres", script).warnings] == [4]


def test_a_block_with_no_end_is_a_warning_and_keeps_its_lineage(lineage):
    found = lineage(
        "oracle", "BEGIN INSERT INTO b (p) SELECT x FROM a;\n/\nINSERT INTO d (p) SELECT x FROM a"
    )

    assert found.tables == {"a>b", "a>d"}
    assert "no END" in found.warnings[0][1]


def test_text_that_grows_in_a_loop_is_not_taken_for_a_constant(lineage):
    script = (
        "SET @t = 'a' WHILE 1 = 1 BEGIN EXEC ('INSERT b SELECT x FROM ' + @t) SET @t += '1' END"
    )

    assert lineage("mssql", script).tables == set()


def test_a_caller_gets_the_lineage_of_dynamic_sql_whose_names_it_passes(lineage):
    script = """CREATE PROC copy_table @to sysname, @from sysname AS
        EXEC ('INSERT ' + @to + ' (p) SELECT x FROM ' + @from)
        GO
        CREATE PROC nightly AS EXEC copy_table @from = 'a', @to = 'b'"""
    [transfer] = lineage("mssql", script).jobs["nightly"].transfers

    assert (transfer.origin.name, transfer.target.name) == ("a", "b")


def test_a_javascript_procedure_gives_the_lineage_of_its_whole_statements(lineage):
    script = """CREATE PROCEDURE p() RETURNS int LANGUAGE JAVASCRIPT AS $$ // it's nightly
        run(`INSERT INTO b (p) SELECT x FROM a WHERE d = '${day}'`);
        run("INSERT INTO b (q) " + "SELECT y FROM c_" + suffix); $$"""

    assert lineage("snowflake", script).columns == {"a.x>b.p"}


def test_a_temporary_table_that_another_procedure_fills_is_a_warning_and_no_dataset(lineage):
    found = lineage("mssql", "CREATE PROC p AS INSERT b (p) SELECT x FROM #staged")

    assert found.datasets == {"b"} and "filled elsewhere" in found.warnings[0][1]


def test_procedures_that_call_each_other_come_to_an_end(lineage):
    script = """CREATE PROC p @n int AS SELECT @n = x FROM a EXEC q @n
        GO
        CREATE PROC q @n int AS INSERT b (p) VALUES (@n) EXEC p @n SET @s = 'EXEC (@s)' EXEC (@s)"""

    assert lineage("mssql", script).columns == {"a.x>b.p"}


def test_a_name_may_have_combining_marks(lineage):
    found = lineage("mssql", "CREATE PROC di\u0301a AS INSERT b (p) SELECT नाम FROM a")

    assert (list(found.jobs), found.columns) == (["di\u0301a"], {"a.नाम>b.p"})
