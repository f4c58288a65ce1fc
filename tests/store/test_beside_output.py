"""Printed text beside a better log gives no points. It is the run's output, and may tell how it ended."""

import os
import time

import pytest

from tests.formats.reading import write
from tests.runs import learning, write_attempt
from tuimon.analysis.health.monitor import Monitor
from tuimon.report.status.table import status_lines
from tuimon.store.loader import load

TABLE = "step,loss\n" + "".join(f"{step},{1 / step}\n" for step in range(1, 21))
PRINTED = "".join(f"step {step} loss {5 + 1 / step:.4f}\n" for step in range(1, 31))
CRASH = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\nValueError: bad batch\n'
TIME_LIMIT = "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2024-01-01T00:00:00 DUE TO TIME LIMIT ***\n"
DAY = 86_400


def runs_of(folder, files, ages=()):
    write(folder, files)
    for name in files:
        os.utime(folder / name, (time.time() - dict(ages).get(name, DAY),) * 2)
    return load([str(folder)])


def outputs(run):
    return [os.path.basename(output.file) for output in run.outputs]


@pytest.mark.parametrize("log", ["log.csv", "out/a/log.csv"])
def test_a_log_in_the_folder_or_below_gives_the_points(tmp_path, log):
    [run] = runs_of(tmp_path, {log: TABLE, "slurm-1.out": PRINTED})
    assert (run.format, run.step, outputs(run)) == ("csv", 20, ["slurm-1.out"])


def test_the_text_above_several_runs_is_no_run_and_none_of_theirs(tmp_path):
    runs = runs_of(tmp_path, {"a/log.csv": TABLE, "b/log.csv": TABLE, "slurm-1.out": PRINTED + CRASH})
    assert [(run.name, outputs(run), run.vitals.end_state) for run in runs] == [
        ("a", [], None),
        ("b", [], None),
    ]


def test_a_log_with_no_rows_yet_hides_no_printed_points(tmp_path):
    runs = runs_of(tmp_path, {"log.csv": "step,loss\n", "slurm-1.out": PRINTED})
    assert [(run.format, run.step) for run in runs] == [("console", 30)]


def test_text_that_is_named_is_read_beside_a_better_log(tmp_path):
    write(tmp_path, {"log.csv": TABLE, "slurm-1.out": PRINTED})
    assert [(run.format, run.step) for run in load([str(tmp_path / "slurm-1.out")])] == [("console", 30)]


@pytest.mark.parametrize(
    ("last_words", "state", "cause"),
    [
        (CRASH, "failed", "ValueError: bad batch"),
        (TIME_LIMIT, "dead", "time limit"),
        ("Done.\n", "unknown", ""),
    ],
)
def test_the_output_tells_how_the_run_ended(tmp_path, last_words, state, cause):
    [run] = runs_of(tmp_path, {"out/log.csv": TABLE, "slurm-1.out": PRINTED + last_words})
    assessment = Monitor().assess(run)
    assert (assessment.state, cause in assessment.reason) == (state, True)


@pytest.mark.parametrize("age", [2 * DAY, DAY / 2])
def test_the_crash_of_an_earlier_or_a_later_job_is_not_the_runs(tmp_path, age):
    [run] = runs_of(tmp_path, {"log.csv": TABLE, "slurm-1.out": PRINTED + CRASH}, {"slurm-1.out": age})
    assert run.vitals.end_state is None


def test_a_failure_with_no_cause_is_listed_without_a_colon(tmp_path):
    for name in "ab":
        write_attempt(tmp_path / name, learning(range(1, 11)), end="failed")
    runs = load([str(tmp_path)])
    assert "! a: failed · last good step 10" in status_lines(runs, list(map(Monitor().assess, runs)))
