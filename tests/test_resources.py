"""CPU, memory and disk of real processes, here and through a real sshd."""

import os
import subprocess

import numpy as np
import pytest

from tests.runs import TUIMON, eventually
from tests.sources.sshd import Host
from tests.train.runs import script
from tuimon.analysis.alerts import growth
from tuimon.analysis.health.monitor import Monitor
from tuimon.host import memory, process_tree, resources
from tuimon.store.loader import Loader
from tuimon.store.options import Options

MIB = 2**20
pytestmark = pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="needs /proc")

# Its child holds the memory, and ends when it does.
OTHER_TOOL = """
    import subprocess, time
    holder = [sys.executable, "-c", "kept = b'x' * 2**26; open(0).read()"]
    child = subprocess.Popen(holder, stdin=subprocess.PIPE)
    with open(RUN + "/log.csv", "w") as log:
        print("step,loss", *(f"{step},1" for step in range(1, 21)), sep="\\n", file=log, flush=True)
        time.sleep(600)
"""


@pytest.fixture
def start():
    started = []
    yield lambda command, **env: started.append(subprocess.Popen(command, env=os.environ | env))
    for process in started:
        process.terminate()
        process.wait()


def follow(path, condition, ssh=None):
    with Loader([str(path)], Options(ssh=ssh)) as loader:
        return eventually(lambda: next(filter(None, map(condition, loader.advance(0.1).runs)), None), 120)


@pytest.mark.parametrize("way", ["held", "over ssh", "tuimon run"])
def test_a_run_with_no_writer_has_the_memory_of_its_whole_tree(way, tmp_path, start):
    run = tmp_path / "run"
    run.mkdir()
    ssh = Host(tmp_path / "host").ssh if way == "over ssh" else None
    start([*([TUIMON, "run", "--dir", run, "--"] if way == "tuimon run" else []), *script(run, OTHER_TOOL)])
    eventually(lambda: [log for log in run.glob("log.csv") if log.stat().st_size])

    def resources_of(seen):
        used = seen.resources
        return used if used and used.memory[-1] > 64 * MIB and np.isfinite(used.cpu[-1]) else None

    used = follow(f"gpu3:{run}" if ssh else run, resources_of, ssh)
    assert used.memory[-1] < 128 * MIB
    assert 0 < used.disk_free[-1] <= used.disk_total
    assert bool(list(run.glob("command-001/resources.*"))) == (way == "tuimon run")


def test_a_real_leak_raises_the_alert_against_the_jobs_limit(tmp_path, start, monkeypatch):
    code = """
        import time
        from tuimon.host import resources
        from tuimon.train.disk import heartbeat
        resources.SHORTEST_INTERVAL, resources._REST_FACTOR, heartbeat._BEAT_SECONDS = 0.1, 0, 0.1
        kept = []
        with tuimon.Writer(RUN, total_steps=100_000) as writer:
            for step in range(2000):
                kept.append(b"x" * 2**18)
                writer.log({"loss": 1 / (step + 1)})
                time.sleep(0.05)
    """
    monkeypatch.setattr(growth, "_LEAST_SECONDS", 3)
    start(script(tmp_path / "run", code), SLURM_MEM_PER_NODE="400")
    eventually((tmp_path / "run" / "log-001").exists)
    monitor = Monitor()
    [alert] = follow(
        tmp_path / "run",
        lambda run: [alert for alert in monitor.assess(run).alerts if alert.kind == "memory"],
    )
    assert "it will reach the job's 400 MiB" in alert.message
    assert 700 < alert.step < 3000  # 1,500 steps fill it


def test_a_file_that_is_mapped_and_read_is_not_the_runs_memory(tmp_path):
    code = """
        import mmap
        from tuimon.host import process_tree
        with open(RUN, "w+b") as file:
            file.truncate(2**26)
            before = process_tree.memory([os.getpid()])
            sum((mapped := mmap.mmap(file.fileno(), 0))[::4096])
            print(process_tree.memory([os.getpid()]) - before)
    """
    if subprocess.check_output(["stat", "-fc", "%T", tmp_path], text=True).strip() == "tmpfs":
        pytest.skip("a file on tmpfs is memory")
    assert int(subprocess.check_output(script(tmp_path / "data", code))) < 8 * MIB


@pytest.mark.parametrize(
    "files",
    [
        {"memory.max": "1000", "memory.current": "990", "memory.stat": "active_file 100\ninactive_file 600"},
        {
            "memory.limit_in_bytes": "1000",
            "memory.usage_in_bytes": "990",
            "memory.stat": "total_active_file 100\ntotal_inactive_file 600",
        },
    ],
    ids=["v2", "v1"],
)
def test_the_limit_may_be_a_parent_cgroups_and_its_page_cache_is_free(files, tmp_path, monkeypatch):
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "step" / "memory.max").write_text("max")
    for name, text in files.items():
        (tmp_path / "job" / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "CGROUPS", str(tmp_path))
    monkeypatch.setattr(memory, "cgroup_of", lambda pid: f"{tmp_path}/job/step")
    assert min(memory.limits(os.getpid())) == (710, 1000, "cgroup")


def test_the_history_is_bounded_and_keeps_its_first_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "MOST_READINGS", 8)
    for name in ("LONGEST_INTERVAL", "_REST_FACTOR"):
        monkeypatch.setattr(resources, name, 1e-9)
    history = resources.ResourceHistory(os.getpid(), str(tmp_path))
    history.read_if_due()
    [first] = history.as_data()["timestamp"]
    assert all(history.read_if_due() for _ in range(20))
    times = history.as_data()["timestamp"]
    assert (len(times), times[0]) == (8, first)


def test_a_mapped_dataset_is_left_out_on_kernels_that_do_not_split_pss(monkeypatch):
    rollups = {
        "/proc/1/smaps_rollup": {"Pss": 5600, "Anonymous": 1000, "Private_Dirty": 200},
        "/proc/2/smaps_rollup": {"Pss": 5450, "Anonymous": 850, "Private_Dirty": 50},
    }
    monkeypatch.setattr(process_tree, "read_counts", rollups.get)
    assert process_tree.memory([1, 2]) == 1050
