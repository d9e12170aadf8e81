"""Files in the encodings that people's tools save them in."""

import codecs

import pytest

from lakegraph.sources.informatica.source import INFORMATICA
from lakegraph.sources.ogg.source import OGG
from lakegraph.sources.sql.source import SQL
from tests.harness.command import invoke, write_config
from tests.sources.powercenter_xml import copying
from tests.sources.reading import Reading

PLAIN = "insert into a select x, y from b where z > 1;\r\n"
NAMES = [
    ("cp1251", "заказы", "клиенты"),
    ("cp1252", "año", "dirección"),
    ("cp1250", "zamówienia", "sprzedaż"),
    ("shift_jis", "売上データ", "商品マスタ"),
    ("utf-8", "é", "t"),
    ("utf-16", "заказы", "t"),
    ("utf-16-le", "ありがとうございますありがとうございます", "año"),
    ("utf-16-be", "замовлення", "клієнти"),
]


def read_script(folder, data, **settings):
    (folder / "a.sql").write_bytes(data)
    return Reading(SQL, folder, platform="postgres", **settings)


@pytest.mark.parametrize("before", ["", f"-- {PLAIN}" * 6000], ids=["short", "long"])
@pytest.mark.parametrize(("encoding", "origin", "target"), NAMES, ids=[each[0] for each in NAMES])
def test_a_script_keeps_its_names_in_any_encoding(tmp_path, encoding, origin, target, before):
    script = f"{before}insert into {target} select id from {origin};\r\n"
    reading = read_script(tmp_path, script.encode(encoding))

    assert (set(reading.edges), reading.problems) == ({(origin, target)}, [])


def test_a_control_character_does_not_make_a_script_binary(tmp_path):
    script = "insert into заказы select split(x, '\x01') from клиенты;\r\n\x1a"

    assert set(read_script(tmp_path, script.encode("cp1251")).edges) == {("клиенты", "заказы")}


def test_a_stray_byte_late_in_a_file_does_not_garble_the_rest(tmp_path):
    script = ("-- выгрузка заказов\n" * 200 + "insert into заказы select x from t;").encode()

    assert set(read_script(tmp_path, script + b" -- \xd0 \n").edges) == {("t", "заказы")}


def test_a_cut_character_in_a_json_log_does_not_garble_the_other_rows(tmp_path):
    row = '{"timestamp": "2026-01-31T09:00:00Z", "query": "select x from заказы -- %s"}\n'.encode()
    (tmp_path / "log.jsonl").write_bytes(row % b"\xd0" + row % b"")

    reads = Reading(SQL, tmp_path, platform="postgres").reads

    assert {each.reads[0].name.name for each in reads} == {"заказы"}


def test_the_encoding_setting_overrides_detection(tmp_path):
    script = "insert into t select x from счёт"
    assert set(read_script(tmp_path, script.encode("cp866"), encoding="cp866").edges) == {
        ("счёт", "t")
    }
    assert read_script(tmp_path, script.encode("utf-8-sig"), encoding="UTF-8").problems == []

    (tmp_path / "r.prm").write_bytes('MAP a."счёт", TARGET b.t;'.encode("cp866"))
    assert set(Reading(OGG, tmp_path, encoding="cp866").edges) == {("A.счёт", "B.T")}


def test_a_file_that_is_not_in_the_set_encoding_is_refused(tmp_path):
    script = "insert into t select x from счёт".encode("cp1251")
    reading = read_script(tmp_path, script, encoding="utf-8")

    assert [each.cause for each in reading.problems] == ["The text is not valid utf-8 at byte 28."]
    assert not reading.edges


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(tmp_path, name):
    options = ["--config", write_config(tmp_path), "--set", f"encoding={name}"]
    status, printed = invoke("ingest", "openlineage", tmp_path, *options)

    assert status != 0 and "encoding: must be" in printed


@pytest.mark.parametrize(
    ("table", "declared", "start", "encoding", "settings"),
    [
        ("ЗАКАЗЫ", "windows-1251", b"\r\n", "cp1251", {}),
        ("売上", "Shift_JIS", b"", "shift_jis", {}),
        ("GRÖSSEN", "ISO-8859-1", codecs.BOM_UTF8, "utf-8", {}),
        ("GRÖSSEN", "UTF-16", b"", "utf-16-be", {}),
        ("ЗАКАЗЫ", "UTF-8", b"", "cp1251", {"encoding": "windows-1251"}),
    ],
)
def test_xml_is_read_as_its_mark_its_declaration_or_the_setting_says(
    tmp_path, table, declared, start, encoding, settings
):
    text = copying(table, "T", "ID").replace("UTF-8", declared)
    (tmp_path / "a.xml").write_bytes(start + text.encode(encoding))
    ((origin, _),) = Reading(INFORMATICA, tmp_path, **settings).transfers

    assert origin.endswith(table)


@pytest.mark.parametrize("declared", ["UTF-8", "klingon"])
def test_xml_that_is_not_in_its_declared_encoding_is_refused(tmp_path, declared):
    text = copying("ЗАКАЗЫ", "T", "ID").replace("UTF-8", declared)
    (tmp_path / "a.xml").write_bytes(text.encode("cp1251"))
    reading = Reading(INFORMATICA, tmp_path)

    assert not reading.transfers and "`encoding`" in reading.problems[0].cause
