import os
import subprocess

import pytest

from tests.runs import eventually
from tuimon.host import processes


@pytest.fixture(autouse=True, params=["proc", "ps"])
def way(request, monkeypatch):
    if request.param == "ps":
        monkeypatch.setattr(processes, "_HAS_PROC", False)


def test_a_process_is_recognised_from_another_time_zone(monkeypatch):
    recorded = processes.identity()
    monkeypatch.setenv("TZ", "JST-9")
    assert recorded["pid_start"]
    assert processes.is_alive(recorded) is True


def test_a_reused_pid_is_not_alive():
    earlier = {**processes.identity(), "pid_start": "Mon Jan 1 00:00:00 2024"}
    assert processes.is_alive(earlier) is False


def test_a_process_is_dead_even_before_its_parent_has_waited_for_it():
    with subprocess.Popen(["true"]) as child:
        recorded = {"host": os.uname().nodename, "pid": child.pid}
        eventually(lambda: processes.is_alive(recorded) is False)
    assert processes.is_alive(recorded) is False
