import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import tuimon
from tests.runs import eventually
from tests.train.runs import live, rows, stand_in_nvidia_smi
from tuimon.host import gpus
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
    eventually(lambda: len(monitor.latest()) == 3)
    assert [Gpu(**gpu) for gpu in monitor.latest()] == [
        Gpu(0, "GPU-aaaa-0", "NVIDIA H100, rev. 2", 97, 61000, 81559, 68, 402.51, 700),
        Gpu(1, lost=True),
        Gpu(2, "GPU-bbbb-0", "NVIDIA A100", memory_total=40960, temperature=31),
    ]


def test_without_a_driver_there_is_no_gpu_and_no_error(monitor, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(gpus, "_WSL_PROGRAM", str(tmp_path / "nvidia-smi"))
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


def row(index, figures="97, 61000, 81559, 68, 402.51, 700.00"):
    return f"{index}, GPU-{index}, {figures}, H100"


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """A query that prints one GPU, then whatever it is given, and never ends by itself."""
    output, pids = tmp_path / "output", tmp_path / "pids"
    output.write_text(row(0) + "\n")
    pids.touch()
    body = f"case \"$*\" in *--loop=*) echo $$ >> '{pids}'; exec tail -n +1 -f '{output}';; esac"
    stand_in_nvidia_smi(tmp_path, monkeypatch, body)

    def prints(*lines):
        with output.open("a") as file:
            print(*lines, sep="\n", file=file)

    def queries():
        return [is_alive({"host": os.uname().nodename, "pid": int(pid)}) for pid in pids.read_text().split()]

    return SimpleNamespace(prints=prints, queries=queries)


def shows(monitor, utilization):
    return eventually(lambda: [gpu["utilization"] for gpu in monitor.latest()[:1]] == [utilization])


def test_monitors_share_one_query_until_the_last_is_closed(driver, monitor):
    other = GpuMonitor()
    other.start()
    monitor.start()
    shows(other, 97)
    other.close()
    driver.prints(row(0, "5, 1, 1, 1, 1, 1"))
    shows(monitor, 5)
    assert driver.queries() == [True]
    monitor.close()
    eventually(lambda: driver.queries() == [False])


@pytest.mark.parametrize(
    ("lines", "lost"),
    [
        ([row(1, ", ".join(["[GPU is lost]"] * 6))], True),
        ([row(1, "[N/A], 0, 81559, [GPU requires reset], [N/A], 700")], True),
        ([row(1, "[Unknown Error], [N/A], [N/A], [Unknown Error], [N/A], [N/A]")], True),
        (["Unable to determine the device handle for GPU1: 0000:34:00.0: Unknown Error"], True),
        (["Unable to determine the device handle for GPU0000:34:00.0: Unknown Error"], True),
        ([], True),
        ([row(1, "97, 61000, 81559, 68, [Unknown Error], 700")], False),
        ([row(1, ", ".join(["[N/A]"] * 6))], False),
        ([row(0), row(0), row(1)], False),
    ],
)
def test_a_gpu_is_lost_while_the_driver_cannot_reach_it(driver, monitor, lines, lost):
    driver.prints(row(1), row(0), *lines, row(0, "5, 1, 1, 1, 1, 1"))
    monitor.start()
    shows(monitor, 5)
    assert [(gpu["uuid"], gpu["lost"]) for gpu in monitor.latest()] == [("GPU-0", False), ("GPU-1", lost)]


def test_only_a_lost_gpu_stays_when_the_driver_falls_silent(driver, monitor, monkeypatch):
    monkeypatch.setattr(gpus, "_STALE_SECONDS", 0)
    driver.prints(row(1), row(0), row(1, ", ".join(["[GPU is lost]"] * 6)))
    monitor.start()
    assert [Gpu(**gpu) for gpu in eventually(monitor.latest)] == [Gpu(1, "GPU-1", "H100", lost=True)]


def test_a_query_that_ends_is_started_again(monitor, tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "_RESTART_SECONDS", 0.01)
    stand_in_nvidia_smi(tmp_path, monkeypatch, f"mkdir '{tmp_path}/tried' || echo '{row(0)}'")
    monitor.start()
    assert shows(monitor, 97)


def test_the_environment_turns_the_query_off(driver, monitor, monkeypatch):
    monkeypatch.setenv("TUIMON_GPUS", "0")
    before = set(threading.enumerate())
    monitor.start()
    assert set(threading.enumerate()) <= before
    assert (monitor.latest(), driver.queries()) == ([], [])


def test_in_wsl_the_program_is_found_off_the_path(monitor, tmp_path, monkeypatch):
    stand_in_nvidia_smi(tmp_path, monkeypatch, f"echo '{row(0)}'")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(gpus, "_WSL_PROGRAM", str(tmp_path / "bin" / "nvidia-smi"))
    monitor.start()
    assert shows(monitor, 97)


TRAINER = """
import os, signal, sys, time
from tuimon.host.gpus import GpuMonitor

def wait_for(utilization):
    while [gpu["utilization"] for gpu in monitor.latest()] != [utilization]:
        time.sleep(0.01)
    print(utilization, flush=True)

signal.signal(signal.SIGINT, lambda *_: None)
monitor = GpuMonitor()
monitor.start()
wait_for(97)
if os.fork() == 0:
    if sys.argv[1] == "closes":
        monitor.close()
    print("forked", flush=True)
    sys.stdin.read()
    sys.exit()
wait_for(5)
sys.stdin.read()
"""


@contextmanager
def trainer_with_a_worker(worker):
    command = [sys.executable, "-c", TRAINER, worker]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as trainer:
        try:
            assert [trainer.stdout.readline() for _ in range(2)] == ["97\n", "forked\n"]
            yield trainer
        finally:
            trainer.kill()
        assert trainer.communicate()[1] == ""


def test_the_query_ends_with_a_killed_trainer_whose_worker_lives_on(driver):
    with trainer_with_a_worker("waits") as trainer:
        trainer.kill()
        eventually(lambda: driver.queries() == [False])


def test_a_worker_that_closes_its_copy_of_the_monitor_leaves_the_query_running(driver):
    with trainer_with_a_worker("closes") as trainer:
        driver.prints(row(0, "5, 1, 1, 1, 1, 1"))
        assert (trainer.stdout.readline(), driver.queries()) == ("5\n", [True])


def test_ctrl_c_does_not_reach_the_query(driver):
    with trainer_with_a_worker("waits") as trainer:
        os.killpg(trainer.pid, signal.SIGINT)
        driver.prints(row(0, "5, 1, 1, 1, 1, 1"))
        assert (trainer.stdout.readline(), driver.queries()) == ("5\n", [True])


def own_gpus(run):
    with tuimon.Writer(run) as writer:
        for _ in writer.track([0]):
            writer.log({"loss": 1})
        eventually(lambda: len(live(run).get("gpus", ())) == 3)
        return [gpu["index"] for gpu in live(run)["gpus"] if gpu["own"]]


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
