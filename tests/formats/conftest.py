import os

import pytest


@pytest.fixture
def fuzz_rounds():
    return int(os.environ.get("TUIMON_FUZZ_ROUNDS", "150"))
