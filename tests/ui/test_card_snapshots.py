"""The card and its page, with their colours."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tests.runs import learning, write_attempt
from tests.ui.test_snapshots import painted
from tests.ui.viewer import NOW
from tuimon.analysis.eta.forecast import Eta
from tuimon.model.checkpoint import Checkpoint
from tuimon.model.ending import Ending
from tuimon.model.job import Job
from tuimon.model.resources import Resources
from tuimon.model.run import Vitals
from tuimon.model.stacks import Collectives, RankStacks, StackFrame, ThreadStack
from tuimon.model.state import State
from tuimon.ui.parts.health.header import progress_lines

ERROR = "KeyError: '[bold]label'"
TRACEBACK = f"""Traceback (most recent call last):
  File "train.py", line 31, in main
    loss = model(batch)
  File "/env/site-packages/torch/nn/module.py", line 9, in _call
    return forward(*args)
{ERROR}"""
SAVED = (Checkpoint(100, "best.pt"), Checkpoint(400, "last.pt", overwritten=True))
SILENT = Vitals(process_alive=True, pid=41, last_step_at=NOW - 200, last_activity_at=NOW - 200)


def stack(rank):
    function, line, begun = ("load_shard", 88, 50) if rank == 5 else ("main", 31, 51)
    threads = (ThreadStack("MainThread", (StackFrame("data.py", line, function, True),)),)
    return RankStacks(
        rank, f"node{rank // 4}", 41 + rank, threads, collectives=(Collectives("0", begun, 50),)
    )


TROUBLES = {
    "crash": {"vitals": Vitals().ended(Ending(State.FAILED, "", ERROR, TRACEBACK)), "checkpoints": SAVED},
    "hang": {"vitals": SILENT, "stacks": tuple(map(stack, range(8))), "world_size": 8},
    "time limit": {"vitals": Vitals().ended(Ending(State.DEAD, "time limit"))},
}


@pytest.mark.parametrize("keys", ["", "W"], ids=["card", "page"])
@pytest.mark.parametrize("trouble", TROUBLES)
def test_trouble(trouble, keys, show, tmp_path, snapshot):
    screen = show(write_attempt(tmp_path / "a", learning(range(1, 501)), total_steps=1000))
    screen.replace_run(replace(screen.session.run, **TROUBLES[trouble]))
    assert painted(screen, keys) == snapshot


def test_a_run_that_finished_on_nan_has_no_tick_in_the_table(show, sweep):
    logged = learning(range(1, 601))
    for row in logged["train"][500:]:
        row["loss"] = math.nan
    write_attempt(sweep / "blown", logged, total_steps=600)
    screen = show(sweep, (140, 24))
    assert "! 1 finished (NaN)" in screen.text
    assert "✓" not in screen.line_with("blown")


def test_the_header_has_the_job_and_a_short_silence(show, plain_run):
    screen = show(plain_run)
    vitals = replace(SILENT, last_step_at=NOW - 12, last_activity_at=NOW - 12)
    job = Job("4123", "RUNNING", ends_at=NOW + 7800)
    title = screen.replace_run(replace(screen.session.run, vitals=vitals, job=job)).splitlines()[0]
    assert "running" in title
    assert "silent for 12s · job 4123 · 2h 10m left" in title


def test_the_out_of_memory_killer_is_named_with_the_last_reading(show, plain_run):
    screen, readings = show(plain_run), np.ones(1)
    used = Resources("gpu3", readings, readings, readings * 7.9 * 2**30, readings, readings)
    used = replace(used, memory_limit=8 * 2**30, limited_by="job")
    vitals = replace(SILENT, process_alive=False, oom_killed=True)
    text = screen.replace_run(replace(screen.session.run, vitals=vitals, resources=used))
    assert "─ killed by the out-of-memory killer ─" in text
    assert "at the last reading it took 7.9 GiB of the job's 8.0 GiB" in text
    assert "kill -9" not in text


@pytest.mark.parametrize(("wanders", "remark"), [(True, "pace varies"), (False, "11:28")])
def test_the_header_gives_no_clock_time_while_the_pace_varies(wanders, remark, show, plain_run):
    session = show(plain_run).session
    eta = Eta(3600, 1800, 7200, sure=False, wanders=wanders)
    assessment = replace(session.assessment(session.run), state=State.RUNNING, eta=eta)
    [line] = progress_lines(session.run, assessment, NOW, 80)
    assert f"ETA 30m 00s–2h 00m ({remark})" in "".join(span.text for span in line)
