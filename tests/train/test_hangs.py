"""The stacks of a silent run."""

import gc
import subprocess
import threading
import weakref

import pytest

import tuimon
from tests.runs import eventually
from tests.train.runs import line_of, live, loaded, run_script, script, torchrun
from tuimon.train.disk import rank_note
from tuimon.train.process.ranks import JobRank
from tuimon.train.trouble import hangs, stacks

IMPATIENT = """
        import time
        from tuimon.train.trouble import hangs
        hangs.LEAST_SILENCE_SECONDS = hangs.STARTING_SILENCE_SECONDS = 0.5
        hangs._LOOK_SECONDS = 0.1
        def wait_for_the_test():
            while not os.path.exists(RUN + ".go"): time.sleep(0.05)  # waits
"""


@pytest.fixture
def start(run):
    started = []
    yield lambda command: started.append(subprocess.Popen(command))
    run.with_suffix(".go").touch()
    assert [process.wait(300) for process in started] == [0]


def stacks_once(run, condition):
    def look():
        seen = run.exists() and loaded(run)
        return seen and seen.stacks and condition(seen.stacks) and seen.stacks

    return eventually(look, 300)


def is_waiting(rank):
    return rank.threads[0].user_frame.function == "wait_for_the_test"


def test_every_threads_stack_is_shown_until_the_run_moves_again(run, start):
    code = """
        import threading
        threading.Thread(target=wait_for_the_test, name="prefetch").start()
        with tuimon.Writer(RUN) as writer:
            writer.log({"loss": 1})
            wait_for_the_test()
            writer.log({"loss": 1})
    """
    start(script(run, IMPATIENT + code))
    [rank] = stacks_once(run, lambda ranks: is_waiting(ranks[0]))
    assert [thread.name for thread in rank.threads] == ["MainThread", "prefetch"]
    assert (rank.step, rank.threads[0].user_frame.line) == (1, line_of(run, "# waits"))
    run.with_suffix(".go").touch()
    eventually(lambda: loaded(run).vitals.end_state)
    assert "stacks" not in live(run)


def test_a_run_that_hangs_before_its_first_row_is_seen(run, start):
    start(script(run, IMPATIENT + "        writer = tuimon.Writer(RUN)\n        wait_for_the_test()"))
    stacks_once(run, lambda ranks: is_waiting(ranks[0]))
    assert loaded(run).vitals.process_alive


def test_a_rank_that_is_absent_from_a_collective_is_seen_without_all_ranks(torch, run, start):
    code = """
        import torch
        from torch import distributed
        distributed.init_process_group("gloo")
        with tuimon.Writer(RUN) as writer:
            for step in range(6):
                if step == 4 and distributed.get_rank() == 1:
                    wait_for_the_test()
                distributed.all_reduce(torch.ones(1))  # joins
                writer.log({"loss": 1})
        distributed.destroy_process_group()
    """
    start(torchrun(run, IMPATIENT + code))
    present, absent = stacks_once(run, lambda ranks: [rank.step for rank in ranks] == [4, 4])
    assert is_waiting(absent)
    assert present.threads[0].user_frame.line == line_of(run, "# joins")
    if hasattr(torch._C._distributed_c10d, "_dump_fr_trace_json"):
        assert present.collectives[0].enqueued == absent.collectives[0].enqueued + 1
    run.with_suffix(".go").touch()
    eventually(lambda: not list(run.glob("ranks/*")))


def test_no_stack_is_taken_while_all_is_well(run, monkeypatch):
    taken, looks = [], threading.Semaphore(0)
    monkeypatch.setattr(stacks, "take", lambda *given: taken.append(given))
    monkeypatch.setattr(hangs, "_LOOK_SECONDS", 0.001)
    with tuimon.Writer(run) as writer:
        activity = writer._output.activity
        writer._output.activity = lambda: looks.release() or activity()
        for _ in range(50):
            writer.log({"loss": 1})
            looks.acquire()
    assert not taken
    assert not (run / "ranks").exists()


def test_the_watch_ends_with_its_writer(run):
    before = set(threading.enumerate())
    for _ in range(5):
        tuimon.Writer(run).close()
    eventually(lambda: set(threading.enumerate()) <= before)


def test_a_writer_that_is_dropped_unused_keeps_no_thread(run):
    code = """
        import threading, time
        for _ in range(20):
            tuimon.Writer(RUN)
        time.sleep(0.2)
        while threading.active_count() > 1:
            time.sleep(0.05)
    """
    assert run_script(run, code).returncode == 0


@pytest.mark.parametrize(
    ("pauses", "seconds"),
    [([], 300), ([1] * 9, 30), ([200, 200, *[1] * 9], 30), ([1] * 5 + [100], 150), ([100] * 9, 200)],
    ids=["starting", "quick", "compiled", "one pause", "slow"],
)
def test_the_limit_follows_the_runs_own_pauses(pauses, seconds):
    limit = hangs.SilenceLimit()
    for rows, pause in enumerate([0, *pauses], 1):
        limit.note_activity(pause, rows)
    assert limit.seconds == seconds


def test_taking_the_stacks_keeps_none_of_the_scripts_tensors_alive():
    class Tensor:
        pass

    def slow_step():
        activations = Tensor()
        watch = threading.Thread(target=stacks.take, args=(threading.current_thread(), 1))
        watch.start()
        watch.join()
        return weakref.ref(activations)

    gc.disable()  # as large trainings do
    try:
        assert slow_step()() is None
    finally:
        gc.enable()


def test_two_threads_may_withdraw_one_note(run, monkeypatch):
    note = rank_note.RankNote(str(run))
    note.write(JobRank(1), stacks={})

    def let_the_other_go_first(*kinds):
        monkeypatch.undo()
        note.withdraw()
        return rank_note.tolerate(*kinds)

    monkeypatch.setattr(rank_note, "tolerate", let_the_other_go_first)
    note.withdraw()
    assert list((run / "ranks").iterdir()) == []
