"""Real trainings that go wrong, and what the screen and `status` then say."""

import math
import time
from dataclasses import replace
from pathlib import Path

from tests.runs import eventually, status, tuimon
from tuimon.report.status.fields import status_json

CODE = Path(__file__).with_name("trainer.py").read_text().splitlines()


def place(function, code):
    return f"{function} (trainer.py:{next(n for n, line in enumerate(CODE, 1) if code in line)})"


def test_a_crash_in_a_loader_worker_is_told_by_the_workers_own_line(train, watch, tmp_path):
    train("worker-crash").wait()
    headline = f"crashed in {place('__getitem__', 'index + len(self)')}"
    error = "IndexError: index 2560 is out of bounds for dimension 0 with size 1600"
    rescue = "last good step 120 · checkpoint run/last.pt (step 100)"
    viewer = watch()
    for told in (viewer.text, tuimon("status", tmp_path / "run").stdout):
        assert all(told.count(fact) == 1 for fact in (headline, rescue, "raised in DataLoader worker 0"))
        assert error in told
        assert "Traceback" not in told
    assert "grad_norm" in viewer.text
    assert "Traceback (most recent call last)" in viewer.press("W")
    assert "Original Traceback" in viewer.press("end")

    found = status(tmp_path / "run")["diagnosis"]
    assert (found["kind"], found["headline"], found["last_good_step"]) == ("crash", headline, 120)
    assert (found["ending"]["error"], found["ending"]["frame"]["function"]) == (error, "__getitem__")
    assert "in _worker_loop" in found["ending"]["traceback"]


def test_the_rank_that_failed_first_is_named(train, watch, tmp_path):
    train("rank-crash", ranks=True).wait()
    assert f"rank 1 crashed in {place('go_wrong', 'a bad label')}" in watch().text
    found = status(tmp_path / "run")
    ending = found["diagnosis"]["ending"]
    assert (ending["rank"], ending["error"]) == (1, "ValueError: a bad label")
    assert "by peer" not in found["reason"]


def test_a_rank_that_was_killed_is_named_and_not_the_one_that_lost_it(train, tmp_path):
    train("rank-kill", ranks=True).wait()
    found = status(tmp_path / "run")
    assert (found["state"], found["diagnosis"]["headline"]) == ("failed", "rank 1 killed by SIGKILL")
    assert found["reason"].startswith("killed by SIGKILL")


def test_an_absent_rank_is_the_odd_one_out(train, watch_hang):
    train("absent", ranks=True)
    viewer = watch_hang(
        lambda run: (
            run.step == 120
            and [rank.step for rank in run.stacks][:1] == [120]
            and len(run.stacks) == 2
            and run.stacks[1].threads[0].user_frame.function == "load_shard"
        )
    )
    where = place("load_shard", "time.sleep(600)")
    assert viewer.text.count("stalled in") == 1
    assert f"stalled in {where} on rank 1" in viewer.text
    assert "rank 1 is the odd one out: it has not joined collective" in viewer.text
    assert f"rank 0 waits in {place('train', 'loss.backward()')}" in viewer.text
    assert "silent for 1h" in viewer.text
    assert "it/s" not in viewer.text
    assert "collectives begun" in viewer.press("W")

    run = viewer.session.run
    [found] = status_json([run], [viewer.session.assessment(run)])["runs"]
    hang = found["diagnosis"]["hang"]
    assert (hang["odd_ranks"], [fold["ranks"] for fold in hang["stacks"]]) == ([1], [[1], [0]])
    assert found["alerts"][0]["message"].startswith(f"stalled at step 120 in {where}")

    viewer.resize(200, 24)
    elsewhere = replace(
        run.vitals, process_alive=None, heartbeat_seen=time.time() + 3600, heartbeat_moved=True
    )
    viewer.replace_run(replace(run, vitals=elsewhere))
    assert f"py-spy dump --nonblocking --pid {run.stacks[1].pid}" in viewer.press("p")


def test_the_rank_that_hung_is_named_and_not_the_one_that_timed_out(train, tmp_path):
    train("time-out", ranks=True).wait()
    found = status(tmp_path / "run")["diagnosis"]
    assert found["headline"] == f"rank 1 hung in {place('load_shard', 'time.sleep(600)')}"
    assert "Timed out waiting" in found["ending"]["error"]


def test_a_killed_run_and_its_resumption(train, watch, tmp_path):
    train("kill").wait()
    viewer = watch()
    eventually(lambda: "died without a word" in viewer.reread())
    assert "last good step 120 · checkpoint run/last.pt (step 100)" in viewer.text
    assert status(tmp_path / "run")["diagnosis"]["kind"] == "death"

    train("worker-crash").wait()
    train("resume").wait()
    eventually(lambda: "✓ finished" in viewer.reread())
    assert "last good step" not in viewer.text
    assert "attempt 2, to step 120: crashed in __getitem__" in viewer.press("W")
    assert "attempt 1, to step 120: died without a word" in viewer.press("end")
    found = status(tmp_path / "run")
    killed, crashed = (attempt["ending"] for attempt in found["earlier_attempts"])
    assert (found["diagnosis"], killed["state"], crashed["state"]) == (None, "dead", "failed")
    assert "index + len(self)" in crashed["traceback"]
    assert "- attempt 2, to step 120: crashed in" in tuimon("status", tmp_path / "run").stdout


def test_a_blow_up_is_one_story_and_gets_no_tick(train, watch, tmp_path):
    assert train("blow-up").wait() == 0
    viewer = watch()
    loss = viewer.session.run.series["train/loss"]
    first_nan = next(
        int(step) for step, value in zip(loss.step, loss.value, strict=True) if math.isnan(value)
    )
    found = status(tmp_path / "run")
    steps = [event["step"] for event in found["diagnosis"]["blow_up"]]
    assert (found["state"], found["ended_on_nan"]) == ("finished", True)
    assert steps == sorted(steps)
    assert 110 <= found["diagnosis"]["last_good_step"] < steps[0] <= 123
    assert steps[-1] == first_nan
    assert "the loss diverged from" in viewer.line_with("gradients")
    assert "checkpoint run/last.pt (step 100) has been overwritten" in viewer.text
    for told in (viewer.text, tuimon("status", tmp_path / "run").stdout):
        assert "finished (NaN)" in told
        assert "✓" not in told
        assert "became" not in told
    assert tuimon("wait", tmp_path / "run").returncode == 0
    assert "printed at step 200" in viewer.press("u")
    assert "printed at step 200" not in viewer.press("escape", "W", "u")


def test_a_learning_rate_of_zero_is_flat(train, tmp_path):
    train("no-rate").wait()
    [alert] = status(tmp_path / "run")["alerts"]
    assert alert["kind"] == "flat"
    assert alert["message"].endswith("since step 1: the learning rate is zero")
