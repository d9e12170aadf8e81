"""Files are refused by their size alone, and JSON is read in pieces."""

import gzip
import json
import tracemalloc

import pytest

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.model.limits import MIB, Limits
from lakegraph.runtime.files import Files
from lakegraph.sources.json_stream import json_values
from tests.lineage.test_files import DAMAGED, SAVED

TEXTS = {
    **{
        name: SAVED[name].decode() for name in ("JSON Lines", "an array", "files joined end to end")
    },
    **{name: data.decode(errors="replace") for name, (data, *_) in DAMAGED.items()},
    "numbers and words": '[12345, -1.5e10, true, null, "\\ud83d\\ude00"]',
    "an error far along a line": f"  {json.dumps(list(range(99)))[:-1]}, nothing]\n  {{}}",
}


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", TEXTS)
def test_text_in_pieces_gives_the_values_and_errors_of_the_whole(name):
    def read(text):
        return [(line, repr(value)) for line, value in json_values(text)]

    text = TEXTS[name]
    for size in (1, 2, 3, 7, 50, 400):
        assert read(text[at : at + size] for at in range(0, len(text), size)) == read(text)


@pytest.mark.parametrize("between", [",", "\n"])
def test_a_file_of_values_is_never_held_whole(tmp_path, between):
    (file := tmp_path / "a.json").write_text(f"[{between.join([json.dumps('é' * 2000)] * 2000)}]")
    counts = []

    def count():
        counts.append(sum(1 for _ in json_values(Files(Limits()).stream_unicode(file))))

    assert peak_bytes(count) < file.stat().st_size / 2
    assert counts == [2000]


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (file := tmp_path / "a.json").open("wb") as opened:
        opened.truncate(50 * MIB + 1)

    def read():
        with pytest.raises(LimitExceeded):
            Files(Limits(file_bytes=50 * MIB)).read_bytes(file)

    assert peak_bytes(read) < MIB


def test_a_stream_that_is_damaged_at_its_end_gives_nothing(tmp_path):
    (file := tmp_path / "a.json.gz").write_bytes(gzip.compress(b"{}\n" * MIB)[:-9])

    with pytest.raises(BadInput, match="gzip data is damaged"):
        Files(Limits()).stream_unicode(file)
