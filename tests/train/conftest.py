import pytest

import tuimon


@pytest.fixture
def run(tmp_path, monkeypatch):
    for variable in ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path / "run"


@pytest.fixture
def writer(run):
    with tuimon.Writer(run) as writer:
        yield writer


@pytest.fixture
def torch():
    return pytest.importorskip("torch")
