import random
import zipfile
from contextlib import suppress

import pytest

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.model.limits import Limits
from lakegraph.runtime.files import members
from tests.sources.iics_zips import zipped


def unpacked(data, **limits):
    found = members(data, Limits(**limits), lambda name: not name.endswith(".jpg"))
    return {"|".join(path): getattr(content, "message", content) for path, content in found}


def test_wanted_members_come_from_every_level():
    inner = zipped({"bin\\a": b"1", "b.jpg": b"2", "empty/": b""})
    data = zipped({"x/inner.ZIP": inner, "c": b"3", "__MACOSX/x/._inner.zip": b"4"})

    assert unpacked(data) == {"x/inner.ZIP|bin/a": b"1", "c": b"3"}


def test_the_limits_count_all_levels_together():
    inner = zipped({"a": bytes(6_000), "b": b""})
    data = zipped({"1.zip": inner, "2.zip": inner})

    assert len(unpacked(data, file_bytes=13_000, archive_members=8)) == 4
    with pytest.raises(LimitExceeded, match="file_bytes"):
        unpacked(data, file_bytes=10_000)
    with pytest.raises(LimitExceeded, match="archive_members"):
        unpacked(data, archive_members=5)


def test_a_member_that_cannot_be_read_fails_alone():
    deep = zipped({"a": b""})
    for _ in range(3):
        deep = zipped({"z.zip": deep})
    inner = {
        "cut.zip": deep[:30],
        "deep.zip": deep,
        "bz.zip": zipped({"a": b""}, zipfile.ZIP_BZIP2),
    }
    data = bytearray(zipped({"locked": b"", "bent": b"payload", **inner, "ok": b"1"}, 0))
    data[data.rindex(b"locked") - 38] |= 1

    assert unpacked(bytes(data).replace(b"payload", b"PAYLOAD")) == {
        "locked": "The file is encrypted.",
        "bent": "The file is damaged.",
        "cut.zip": "The zip is damaged, or was cut short.",
        "deep.zip|z.zip|z.zip|z.zip": "Zips are nested more than 4 deep.",
        "bz.zip|a": "The file is compressed with a method other than deflate.",
        "ok": b"1",
    }


def test_changed_bytes_never_give_other_content():
    chance, data = random.Random(1), zipped({"i.zip": zipped({"a": b"x" * 50}), "b": b"x" * 50})
    for _ in range(2_000):
        changed = bytearray(data)
        for _ in range(3):
            changed[chance.randrange(len(data))] = chance.randrange(256)
        with suppress(BadInput):
            found = unpacked(bytes(changed)).values()
            assert all(isinstance(each, str) or each == b"x" * 50 for each in found)
