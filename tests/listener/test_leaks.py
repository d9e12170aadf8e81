"""Trino's rules say what Gil is denied, and its listener says what was copied and read."""

from tests.harness.gateway import ref
from tests.harness.leaks import by_pair, gaps, leak_report, pairs
from tests.listener.asking import column_counts, soon

STATEMENTS = [
    "CREATE TABLE people AS SELECT 1 id, varchar '1-2' ssn, varchar '555' phone",
    "CREATE TABLE inbox AS SELECT varchar 'hello' note",
    """CREATE TABLE contacts AS SELECT p.id, ssn AS code, to_hex(md5(to_utf8(phone))) AS digest,
       note FROM people p JOIN inbox ON note <> phone WHERE ssn <> ''""",
    "CREATE TABLE covered AS SELECT phone FROM people",
    "CREATE TABLE lifted AS SELECT phone FROM people",
    "CREATE TABLE dropbox AS SELECT ssn FROM people",
    "CREATE TABLE staged AS SELECT ssn FROM people",
    "CREATE TABLE loaded AS SELECT ssn FROM staged",
    "DROP TABLE staged",
    "CREATE VIEW as_owner AS SELECT count(ssn) AS n, max(phone) AS phone FROM leaking.people",
    "CREATE VIEW as_reader SECURITY INVOKER AS SELECT phone FROM leaking.people",
    "CREATE VIEW refused SECURITY INVOKER AS SELECT ssn FROM leaking.people",
]
# Each leak's restriction, and how its values flow.
LEAKS = {
    "people.phone > as_owner.phone": ("MASKED", "COPIED"),
    "people.ssn > contacts.code": ("COLUMN_DENIED", "COPIED"),
    "inbox.note > contacts.note": ("TABLE_DENIED", "COPIED"),
    "people.phone > lifted.phone": ("MASKED", "COPIED"),
    "people.phone > contacts.digest": ("MASKED", "HASHED"),
    "people.ssn > as_owner.n": ("COLUMN_DENIED", "AGGREGATED"),
}
PREFIX = "lake.leaking."


def test_hidden_masked_and_insert_only_columns_leak_into_what_trino_lets_the_user_select(listening):
    steward = listening.user("root", "steward")
    listening.run("CREATE SCHEMA leaking")
    for sql in STATEMENTS:
        assert listening.run(sql, schema="leaking")["metadata"]["queryState"] == "FINISHED"
    listening.run("SELECT code FROM contacts", "gil", "leaking")
    listening.run("SELECT note FROM contacts", "alice", "leaking")
    soon(lambda: steward.get(f"{PREFIX}refused") is not None, True)
    soon(lambda: column_counts(steward, "leaking.contacts"), {"code": 1, "note": 1})

    def gils_report():
        return leak_report(steward, "gil", within=ref("lake.leaking"))

    soon(lambda: pairs(gils_report(), PREFIX), sorted(LEAKS))
    soon(lambda: gaps(gils_report()), {"UNSEEN_STEP": [f"{PREFIX}people > {PREFIX}loaded"]})
    report = gils_report()

    def having(field):
        return [pair for pair, value in by_pair(report, field, PREFIX).items() if value]

    assert [(leak["restriction"], leak["flow"]) for leak in report["nodes"]] == [*LEAKS.values()]
    assert having("flow") == list(LEAKS)
    assert having("doubt") == ["people.phone > lifted.phone"]
    # The gateway's own statements as Gil are no reads.
    assert having("hasRead") == having("lastReadAt") == ["people.ssn > contacts.code"]
    assert None not in by_pair(report, "hasRead").values()
    assert report["nodes"][1]["job"] == {"name": f"CREATE TABLE {PREFIX}contacts AS SELECT"}
    values = (
        "SELECT code, (SELECT phone FROM as_owner), (SELECT phone FROM as_reader) FROM contacts"
    )
    assert listening.trino.run(values, "gil", catalog="lake", schema="leaking") == [
        ["1-2", "555", "***"]
    ]
