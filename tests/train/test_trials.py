"""Several runs in one script, each with its writer left open."""

import textwrap

import pytest

from tests.train.runs import ending, events, folders, points, run_script

# A trial's plan is "whole", "raises" or "patience".
TRIAL = """
import contextlib, multiprocessing, threading
from concurrent import futures
kept = []
def trial(job):
    number, plan = job
    writer = tuimon.Writer(f"{RUN}/{number}", total_steps=5)
    if KEEP:
        kept.append(writer)
    for step in range(1, 6):
        if plan == "raises" and step == 3:
            raise MemoryError("too big")
        writer.log({"loss": 1, "val/loss": step})
        if plan == "patience" and writer.should_stop("val/loss", 1):
            break
"""


def states(run, plans, main, keep=False):
    body = textwrap.indent(textwrap.dedent(main), "    ")
    code = f"KEEP, JOBS = {keep}, {list(enumerate(plans))}{TRIAL}if __name__ == '__main__':\n{body}"
    run_script(run, code)
    return [ending(run / str(number))["state"] for number in range(len(plans))]


@pytest.mark.parametrize("keep", [False, True])
def test_trials_in_a_loop_end_by_how_far_they_came(run, keep):
    main = "for job in JOBS:\n with contextlib.suppress(MemoryError): trial(job)"
    found = states(run, ["raises", "whole", "patience", "raises"], main, keep)
    assert found == ["stopped", "finished", "finished", "stopped"]


@pytest.mark.parametrize("keep", [False, True])
def test_an_uncaught_exception_fails_only_the_trial_that_raised_it(run, keep):
    found = states(run, ["whole", "patience", "raises"], "for job in JOBS: trial(job)", keep)
    assert found == ["finished", "finished", "failed"]


def test_an_exception_after_the_last_trial_is_blamed_on_none(run):
    assert states(run, ["whole", "whole"], "for job in JOBS: trial(job)\n1 / 0") == ["finished"] * 2


@pytest.mark.parametrize(("then", "state"), [("pass", "finished"), ("1 / 0", "failed")])
@pytest.mark.parametrize("plan", ["whole", "patience"])
def test_a_scripts_only_writer_ends_as_the_script_does(run, plan, then, state):
    assert states(run, [plan], f"trial(JOBS[0])\n{then}") == [state]


def test_a_trial_whose_thread_raised_has_failed(run):
    main = "for job in JOBS: threading.Thread(target=trial, args=[job]).start()"
    assert states(run, ["raises", "whole", "patience"], main) == ["failed", "finished", "finished"]
    assert ending(run / "0")["error"] == "MemoryError: too big"


def test_a_trial_with_no_total_whose_task_raised_in_a_thread_has_failed(run):
    code = """
        from concurrent import futures
        kept = []
        def trial(number):
            kept.append(tuimon.Writer(f"{RUN}/{number}"))
            kept[-1].log({"loss": 1})
            assert number != 1
        with futures.ThreadPoolExecutor(1) as pool:
            results = [pool.submit(trial, number) for number in range(3)]
    """
    run_script(run, code)
    assert [ending(run / name)["state"] for name in "012"] == ["finished", "failed", "finished"]


@pytest.mark.parametrize(
    ("kind", "state"), [("ThreadPoolExecutor", "failed"), ("ProcessPoolExecutor", "stopped")]
)
def test_a_trial_whose_error_an_executor_keeps_is_not_finished(run, kind, state):
    main = f"with futures.{kind}(2) as pool: results = [pool.submit(trial, job) for job in JOBS]"
    assert states(run, ["raises", "whole"], main) == [state, "finished"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pools_trials_end_before_the_pool_kills_its_workers(run, method):
    main = f"with multiprocessing.get_context({method!r}).Pool(2) as pool: pool.map(trial, JOBS, 1)"
    found = states(run, ["whole", "patience", "whole", "raises"], main, keep=True)
    assert found == ["finished", "finished", "finished", "failed"]


def test_a_writer_that_a_pool_worker_keeps_for_its_next_task_loses_no_row(run):
    code = """
        import functools, multiprocessing
        writer = functools.cache(lambda: tuimon.Writer(RUN))
        def task(loss):
            writer().log({"loss": loss})
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(task, [1, 2, 3], 1)
    """
    run_script(run, code)
    assert points(run, "loss") + points(run, "loss", folder="log-002") == [(1, 1), (2, 2), (3, 3)]


def test_an_evaluator_after_the_training_does_not_make_it_a_trial(run):
    code = """
        tuimon.Writer(RUN, total_steps=5).log({"loss": 1})
        tuimon.Writer(RUN, role="eval").log({"test/loss": 1})
    """
    run_script(run, code)
    assert ending(run)["state"] == "finished"


@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_dropped_writers_give_back_their_descriptors_and_threads(run, in_a_cycle):
    code = f"""
        import gc, threading
        gc.set_threshold(10**9)
        for trial in range(60):
            writer = tuimon.Writer(f"{{RUN}}/{{trial}}")
            writer.owner = writer if {in_a_cycle} else None
            writer.log({{"loss": 1}})
        print(len(os.listdir("/dev/fd")), threading.active_count())
    """
    assert max(map(int, run_script(run, code, TUIMON_GPUS="0").stdout.split())) < 80  # of 180


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
@pytest.mark.parametrize(("work", "roles"), [("pass", []), ("writer.log({'val/loss': 1})", ["eval"])])
def test_a_worker_that_imports_the_script_again_can_only_add_points(run, method, work, roles):
    code = f"""
        import multiprocessing
        writer = tuimon.Writer(RUN)
        writer.log_text("note", "at module level")
        def work():
            {work}
        if __name__ == "__main__":
            multiprocessing.get_context({method!r}).Process(target=work).start()
    """
    assert run_script(run, code).stderr == ""
    assert [events(run, "start", folder)[0]["role"] for folder in folders(run)] == ["train", *roles]
    assert {ending(run, folder)["state"] for folder in folders(run)} == {"finished"}


@pytest.mark.parametrize(("last_line", "state"), [("pass", "stopped"), ("writer.close()", "finished")])
def test_a_frameworks_run_is_finished_only_if_it_is_closed(run, last_line, state):
    code = f"""
        from tuimon.train.driven import DrivenWriter
        writer = DrivenWriter(RUN, total_steps=2)
        writer.step_done(1, 0)
        {last_line}
    """
    run_script(run, code)
    assert ending(run)["state"] == state


def test_a_pool_task_may_make_any_number_of_writers(run):
    code = """
        import multiprocessing
        def task(count):
            for number in range(count):
                tuimon.Writer(f"{RUN}/{number}").close()
            sys.setrecursionlimit(60)
            return count
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(task, [80]))
    """
    assert run_script(run, code, TUIMON_GPUS="0").stdout == "80\n"
