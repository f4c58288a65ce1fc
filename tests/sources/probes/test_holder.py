import os
import subprocess
import sys
import time
from unittest.mock import ANY

import pytest

from tests.sources.viewer import append, rows, write
from tuimon.sources import messages as m
from tuimon.sources.agent.probes import holder

pytestmark = pytest.mark.skipif(not os.path.exists("/proc/self/fd"), reason="needs /proc")

TRAINER = """
import sys
file = open(sys.argv[1], sys.argv[2])
print(flush=True)
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


@pytest.fixture
def log(logs):
    return write(logs / "log.jsonl", rows(0, 3))


@pytest.fixture
def start():
    processes = []

    def start(*command, **options):
        processes.append(subprocess.Popen(command, stdin=subprocess.PIPE, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def hold(start):
    def hold(path, mode="a"):
        process = start(sys.executable, "-c", TRAINER, path, mode, stdout=subprocess.PIPE, bufsize=0)
        process.stdout.readline()
        return process

    return hold


def tell(process, line):
    process.stdin.write(f"{line}\n".encode())
    process.stdout.readline()


def end(process):
    process.kill()
    process.wait()


def becomes(probe, log, expected):
    """Returns the answers on the way."""
    answers, deadline = [], time.monotonic() + 60
    while (answer := probe.answer(str(log))) != expected:
        assert time.monotonic() < deadline, answer
        answers.append(answer)
        time.sleep(0.05)
    return answers


def test_the_first_answer_names_the_writer_and_its_death_follows_its_last_rows(view_either, log, hold):
    trainer = hold(log)
    viewer = view_either(log.parent).sync()
    viewer.source.send(m.ProbeRequest("holder", str(log), str(log)))
    assert viewer.sync().answers("holder") == [{"pid": trainer.pid, "alive": True, "wrote_for": ANY}]
    tell(trainer, "file.write('{}\\n' * 500_000); file.flush()")
    end(trainer)
    viewer.until(lambda: not viewer.answers("holder")[-1]["alive"])
    assert viewer.answers("holder")[-1] == {"pid": trainer.pid, "alive": False, "wrote_for": ANY}
    assert viewer.content(log) == log.read_bytes()


def test_readers_copiers_and_the_viewer_itself_are_no_holders(log, hold, start):
    hold(log, "r")
    with log.open("a") as file:
        start("tail", "-f", os.devnull, stdout=file)
        assert holder.HolderProbe().answer(str(log)) is None


def test_a_process_that_closes_the_log_still_stands_for_the_run(log, hold):
    trainer, probe = hold(log), holder.HolderProbe()
    first = probe.answer(str(log))
    tell(trainer, "file.close()")
    assert probe.answer(str(log)) == first == {"pid": trainer.pid, "alive": True, "wrote_for": ANY}


def test_a_log_that_is_handed_on_is_never_dead(log, hold):
    first, probe = hold(log), holder.HolderProbe()
    probe.answer(str(log))
    second = hold(log)
    end(first)
    assert all(
        answer["alive"]
        for answer in becomes(probe, log, {"pid": second.pid, "alive": True, "wrote_for": ANY})
    )


def test_a_new_holder_revives_the_run(log, hold):
    first, probe = hold(log), holder.HolderProbe()
    probe.answer(str(log))
    end(first)
    becomes(probe, log, {"pid": first.pid, "alive": False, "wrote_for": ANY})
    becomes(probe, log, {"pid": hold(log).pid, "alive": True, "wrote_for": ANY})


def test_a_log_that_grows_after_the_death_has_an_unknown_writer(log, hold):
    trainer, probe = hold(log), holder.HolderProbe()
    probe.answer(str(log))
    end(trainer)
    becomes(probe, log, {"pid": trainer.pid, "alive": False, "wrote_for": ANY})
    append(log, rows(3, 4))
    assert probe.answer(str(log)) is None


def test_the_trainer_is_named_rather_than_the_shell_round_it(log, hold, start):
    with log.open("a") as file:
        start("sh", "-c", "read line", stdout=file)
    trainer = hold(log)
    assert holder.HolderProbe().answer(str(log))["pid"] == trainer.pid


def test_a_log_is_known_through_a_link_but_not_by_its_name_alone(log, hold, tmp_path):
    trainer, probe = hold(log), holder.HolderProbe()
    (tmp_path / "latest").symlink_to(log.parent)
    assert probe.answer(str(tmp_path / "latest" / log.name))["pid"] == trainer.pid
    assert probe.answer(str(write(tmp_path / "other" / log.name, b""))) is None
    assert probe.answer(str(tmp_path / "missing")) is None


def test_many_logs_share_one_scan(logs, monkeypatch):
    scans = []
    monkeypatch.setattr(holder, "pids_of", lambda users: scans.append(users) or [])
    monkeypatch.setattr(holder, "_PAUSE_IN_DOUBT", (600, 1))
    probe = holder.HolderProbe()
    for number in range(200):
        probe.answer(str(write(logs / f"{number}.log", b"")))
    assert len(scans) == 1
