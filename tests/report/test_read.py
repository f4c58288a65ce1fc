import subprocess
import sys

import numpy as np
import pytest

import tuimon
from tests.runs import START
from tests.sources.sshd import Host
from tests.sweeps import write_ragged


def test_a_folder_of_runs(tmp_path):
    runs = tuimon.read(write_ragged(tmp_path))
    assert [run.name for run in runs] == ["fast-a", "fast-b", "slow-a", "slow-b", "young"]
    run, loss = runs[0], runs[0].metrics["val/loss"]
    assert (run.state, run.config) == ("finished", {"lr": 0.1, "seed": 1})
    assert (loss.step.tolist(), loss.step.dtype) == ([100, 200, 300, 400, 500], np.int64)
    assert (loss.value[-1], loss.timestamp[0]) == (1.2, START + 50)
    table = run.to_pandas()
    assert list(table) == ["run", "split", "metric", "step", "timestamp", "value"]
    assert table.query("split == 'val' and metric == 'loss'").value.tolist() == loss.value.tolist()


def test_another_tools_log_with_no_clock(tmp_path):
    (tmp_path / "log.csv").write_text("tick,loss\n5,2\n10,nan\n")
    [run] = tuimon.read(tmp_path / "log.csv", step_key="tick")
    loss = run.metrics["train/loss"]
    np.testing.assert_equal([loss.step, loss.value, loss.timestamp], [[5, 10], [2, np.nan], [np.nan, np.nan]])


def test_a_remote_path(tmp_path):
    host = Host(tmp_path / "host")
    [run] = tuimon.read(f"gpu3:{write_ragged(tmp_path / 'runs')}/young", ssh=host.ssh)
    assert run.metrics["val/loss"].value.tolist() == [1.5]


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        tuimon.read(tmp_path / "nowhere")


def test_importing_tuimon_loads_only_the_standard_library():
    script = "import sys; before = set(sys.modules); import tuimon; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"tuimon"}


def test_a_pattern_that_is_no_regular_expression_is_a_value_error(tmp_path):
    with pytest.raises(ValueError, match="unterminated"):
        tuimon.read(tmp_path, pattern="(?P<loss>")
