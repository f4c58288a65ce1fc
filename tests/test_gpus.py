import os
import sys
import threading
from types import SimpleNamespace

import pytest

import tuimon
from tests.runs import eventually
from tests.train.runs import live, rows, stand_in_nvidia_smi
from tuimon.host.gpus import GpuMonitor
from tuimon.host.processes import is_alive
from tuimon.model.hardware import Gpu

TWO_GPUS = """
echo '0, GPU-aaaa-0, 97, 61000, 81559, 68, 402.51, 700.00, NVIDIA H100, rev. 2'
echo 'Unable to determine the device handle for GPU1: Unknown Error'
echo '2, GPU-bbbb-0, [N/A], [Insufficient Permissions], 40960, 31, [Not Supported], [N/A], NVIDIA A100'
exit 15
"""


@pytest.fixture
def monitor():
    monitor = GpuMonitor()
    yield monitor
    monitor.close()


def test_each_gpu_has_its_figures_and_an_unsupported_one_is_none(monitor, tmp_path, monkeypatch):
    stand_in_nvidia_smi(tmp_path, monkeypatch, TWO_GPUS)
    monitor.start()
    assert [Gpu(**gpu) for gpu in eventually(monitor.latest)] == [
        Gpu(0, "GPU-aaaa-0", "NVIDIA H100, rev. 2", 97, 61000, 81559, 68, 402.51, 700),
        Gpu(2, "GPU-bbbb-0", "NVIDIA A100", memory_total=40960, temperature=31),
    ]


def test_without_a_driver_there_is_no_gpu_and_no_error(monitor, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PATH", str(tmp_path))
    before = set(threading.enumerate())
    monitor.start()
    eventually(lambda: set(threading.enumerate()) <= before)
    assert (monitor.latest(), capfd.readouterr()) == ([], ("", ""))


def test_a_hanging_query_delays_nothing_and_does_not_outlive_the_writer(tmp_path, monkeypatch):
    noted = tmp_path / "pid"
    stand_in_nvidia_smi(tmp_path, monkeypatch, f"echo $$ > '{noted}'; exec sleep 600")
    with tuimon.Writer(tmp_path / "run") as writer:
        writer.log({"loss": 1})
        query = {
            "host": os.uname().nodename,
            "pid": int(eventually(lambda: noted.exists() and noted.read_text())),
        }
        eventually(lambda: live(tmp_path / "run").get("beat", 0) > 1)
        assert live(tmp_path / "run")["gpus"] == []
    eventually(lambda: is_alive(query) is False)


def own_gpus(run):
    with tuimon.Writer(run) as writer:
        for _ in writer.track([0]):
            writer.log({"loss": 1})
        return [gpu["index"] for gpu in eventually(lambda: live(run).get("gpus")) if gpu["own"]]


def test_the_run_owns_the_gpus_on_which_torch_has_memory_whatever_their_index(tmp_path, monkeypatch):
    stand_in_nvidia_smi(tmp_path, monkeypatch, TWO_GPUS)
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        device_count=lambda: 2,
        get_device_properties=lambda device: SimpleNamespace(uuid=["bbbb-0", "aaaa-0"][device]),
        memory_reserved=[2**20, 0].__getitem__,
        max_memory_reserved=[2**31, 0].__getitem__,
    )
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)
    assert own_gpus(tmp_path / "run") == [2]
    assert rows(tmp_path / "run", "train_avg")[0]["gpu_peak_gib"] == 2


@pytest.mark.parametrize(("visible", "own"), [("GPU-aaaa", [0]), ("0", [])])
def test_without_torch_only_a_uuid_tells_which_gpu_is_the_runs(tmp_path, monkeypatch, visible, own):
    stand_in_nvidia_smi(tmp_path, monkeypatch, TWO_GPUS)
    monkeypatch.delitem(sys.modules, "torch.cuda", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert own_gpus(tmp_path / "run") == own
