from functools import partial

import pytest

from tests.sql.scripts import Lineage


@pytest.fixture
def lineage(tmp_path):
    return partial(Lineage, tmp_path)
