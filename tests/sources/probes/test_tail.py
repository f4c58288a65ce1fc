import os
import time

import pytest

from tests.sources.viewer import write
from tuimon.sources import messages as m
from tuimon.sources.agent.probes import tail

CRASH = b"Traceback (most recent call last):\n  File 'train.py', line 3\nKeyError: 'x'\n"


def question(logs, text, *, output_at=1005, log_at=1000):
    files = {"output": write(logs / "slurm-1.out", text), "log": write(logs / "log.jsonl", b"")}
    os.utime(files["output"], (output_at, output_at))
    os.utime(files["log"], (log_at, log_at))
    return {role: str(path) for role, path in files.items()}


def test_the_end_of_a_troubled_output_is_told_with_its_time(view_either, logs):
    text = b"step 1\n" * 100_000 + CRASH
    viewer = view_either(logs)
    viewer.source.send(m.ProbeRequest("tail", "run", question(logs, text)))
    assert viewer.sync().answers("tail") == [{"text": text[-256 * 1024 :].decode(), "after": 5}]


@pytest.mark.parametrize(
    "line",
    [
        b"slurmstepd: error: *** JOB 4 ON n1 CANCELLED AT 2026-12-25T16:51:12 DUE TO TIME LIMIT ***",
        b"job.sh: line 9:  4242 Killed                  python train.py",
        b"Segmentation fault",
        b"KeyboardInterrupt",
    ],
)
def test_an_ending_with_no_traceback_is_trouble_too(logs, line):
    assert tail.TailProbe().answer(question(logs, line))["text"] == line.decode()


def test_a_harmless_or_missing_output_is_not_sent(logs):
    asked = question(logs, b"using the default seed\nstep 1 loss 0.5\n")
    assert tail.TailProbe().answer(asked) is None
    assert tail.TailProbe().answer({**asked, "output": str(logs / "gone")}) is None


def test_an_output_that_is_being_written_is_not_sent(logs, monkeypatch):
    monkeypatch.setattr(tail, "_QUIET_SECONDS", 600)
    assert tail.TailProbe().answer(question(logs, CRASH, output_at=time.time())) is None


def test_the_answer_stops_changing_once_the_log_has_gone_well_past(logs):
    probe = tail.TailProbe()
    assert probe.answer(question(logs, CRASH, log_at=2000)) == probe.answer(
        question(logs, CRASH, log_at=3000)
    )
