import re

import pytest

from tests.runs import START, append, learning, write_attempt

GIB = 2**30
READINGS = {
    "host": "gpu3",
    "timestamp": [START, START + 300, START + 600],
    "cpu": [None, 3.0, 3.5],
    "memory": [GIB, 9 * GIB, 2 * GIB],
    "memory_free": [63 * GIB, 55 * GIB, 62 * GIB],
    "disk_free": [None, None, None],
    "cores": 8,
    "memory_limit": 64 * GIB,
    "limited_by": "job",
}


def test_the_hardware_page_has_each_resource_and_says_what_is_not_known(show, plain_run):
    append(plain_run / "log-001" / "resources.tuimon", [READINGS])
    text = show(plain_run).press("g")
    for part in ("10m 00s earlier", "3.5 of 8 cores", "2.0 GiB, 62 GiB left", "job's 64 GiB", "peak 9.0 GiB"):
        assert part in text
    assert re.search(r"disk +n/a", text)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_resources_leave_room_for_the_ranks(show, full_run, size):
    for folder in full_run.glob("log-*"):
        append(folder / "resources.tuimon", [READINGS])
    text = show(full_run, size).press("g")
    assert "62 GiB left" in text
    assert "200 steps behind" in text


def started(run, command, **start):
    write_attempt(run, learning(range(1, 9)), command=command, **start)
    append(run / "log-001" / "live.json", [{"git": {"commit": "ab" * 20, "dirty": True}}])
    return run


def test_a_run_with_no_config_still_shows_how_it_was_started(show, tmp_path):
    job = {"job_id": "9", "array_job_id": "8", "array_task_id": "3"}
    run = started(tmp_path / "a", ["python", "train.py", "a [b]"], slurm=job)
    text = show(run).press("c")
    assert re.search(r"command +python train.py 'a \[b\]'", text)
    assert re.search(r"git +abababababab, with uncommitted changes.*\n.*job +8_3", text)


def test_a_long_command_leaves_room_for_the_config(show, tmp_path):
    config = {f"key{number}": number for number in range(50)}
    text = show(started(tmp_path / "a", ["--flag"] * 500, config=config)).press("c")
    assert "--flag …" in text
    assert "key8" in text
