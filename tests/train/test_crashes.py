"""What the viewer knows of a crash, each provoked for real."""

import os
import signal
import subprocess
import sys

import pytest

from tests.train.runs import ending, line_of, loaded, run_script, script, torchrun
from tuimon.host import memory


def place(ending):
    return os.path.basename(ending.frame.file), ending.frame.line, ending.frame.function


@pytest.mark.parametrize(
    "opening", ["with tuimon.Writer(RUN) as writer:", "if writer := tuimon.Writer(RUN):"]
)
def test_a_crash_has_the_users_innermost_frame_and_the_whole_traceback(run, opening):
    code = f"""
        import json
        def parse():
            json.loads("no")  # here
        def main():
            {opening}
                writer.log({{"loss": 1}})
                parse()
        main()
    """
    printed = run_script(run, code).stderr
    ending = loaded(run).vitals.ending
    assert ending.error.endswith("JSONDecodeError: Expecting value: line 1 column 1 (char 0)")
    assert place(ending) == ("script.py", line_of(run, "# here"), "parse")
    assert [line for line in ending.traceback.splitlines() if line.strip(" ^~")] == [
        line for line in printed.splitlines() if line.strip(" ^~")
    ]


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("(deep := lambda: deep())()", "RecursionError"),
        ("raise ValueError('x' * 10**7)", "ValueError"),
        ("raise ValueError('\\udc80')", "ValueError"),
        ("raise type('Mute', (Exception,), {'__str__': lambda self: 1 / 0})()", "Mute"),
    ],
)
def test_an_awkward_exception_is_recorded_in_bounded_room(run, statement, kind):
    run_script(run, f"tuimon.Writer(RUN).log({{'loss': 1}})\n{statement}")
    ending = loaded(run).vitals.ending
    assert kind in ending.error
    assert ending.frame.line == line_of(run, statement)
    assert (run / "log-001" / "run.jsonl").stat().st_size < 50_000


@pytest.mark.usefixtures("torch")
def test_a_crash_in_a_loader_worker_has_the_workers_own_frame(run):
    code = """
        from torch.utils.data import DataLoader
        class Shards:
            def __len__(self):
                return 8
            def __getitem__(self, index):
                return [1, 2, 3][index]  # here
        if __name__ == "__main__":
            with tuimon.Writer(RUN) as writer:
                for batch in writer.track(DataLoader(Shards(), num_workers=1)):
                    writer.log({"loss": batch.sum()})
    """
    run_script(run, code)
    ending = loaded(run).vitals.ending
    assert place(ending) == ("script.py", line_of(run, "# here"), "__getitem__")
    assert ending.error.strip().endswith("IndexError: list index out of range")


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("all_ranks", [False, True])
def test_the_rank_that_failed_first_comes_before_those_that_waited_for_it(run, all_ranks):
    code = f"""
        import signal, torch
        from torch import distributed
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # or torchrun may end rank 0 before its own error
        distributed.init_process_group("gloo")
        with tuimon.Writer(RUN, all_ranks={all_ranks}) as writer:
            for step in range(9):
                if step == 3 and distributed.get_rank() == 1:
                    raise KeyError("shard")  # here
                distributed.all_reduce(torch.ones(1))
                writer.log({{"loss": 1}})
    """
    subprocess.run(torchrun(run, code), capture_output=True, timeout=300)
    seen = loaded(run)
    assert [(failure.rank, failure.error[:8]) for failure in seen.failures] == [
        (1, "KeyError"),
        (0, "RuntimeE"),
    ]
    assert seen.failures[0].frame.line == line_of(run, "# here")
    assert (seen.step, seen.attempts[0].failures) == (3, seen.failures)


def test_a_rank_that_fails_before_rank_zero_has_written_is_the_runs_end(run):
    run_script(run, "writer = tuimon.Writer(RUN)\n1 / 0", RANK="1", WORLD_SIZE="2")
    seen = loaded(run)
    assert (seen.vitals.end_state, seen.failures[0].rank) == ("failed", 1)
    run_script(run, "tuimon.Writer(RUN).log({'loss': 1})")
    seen = loaded(run)
    assert (seen.vitals.end_state, seen.failures) == ("finished", ())
    assert [failure.error for failure in seen.failed_starts] == ["ZeroDivisionError: division by zero"]


def test_each_earlier_attempt_keeps_its_ending(run):
    for last in ("[][0]", "os.kill(os.getpid(), 9)", ""):
        run_script(run, f"writer = tuimon.Writer(RUN, resume=True)\nwriter.log({{'loss': 1}})\n{last}")
    endings = [attempt.ending for attempt in loaded(run).attempts]
    assert [ending.state for ending in endings] == ["failed", "dead", "finished"]
    assert "[][0]" in endings[0].traceback


@pytest.mark.parametrize("kills", [0, 1])
def test_a_death_is_put_down_to_memory_only_if_the_cgroup_counted_a_kill(run, tmp_path, monkeypatch, kills):
    """The cgroup is a stand-in, since a test may not make one."""
    cgroup = tmp_path / "cgroups"
    cgroup.mkdir()
    (cgroup / "memory.stat").touch()
    (cgroup / "memory.events").write_text("oom 5\noom_kill 5\n")
    monkeypatch.setattr(memory, "CGROUPS", str(cgroup))
    code = f"""
        import time
        from tuimon.host import memory
        memory.cgroup_of = lambda pid: {str(cgroup)!r}
        tuimon.Writer(RUN).log({{"loss": 1}})
        while not os.path.exists(RUN + "/log-001/live.json"):
            time.sleep(0.01)
        os.kill(os.getpid(), 9)
    """
    assert subprocess.run(script(run, code)).returncode == -signal.SIGKILL
    (cgroup / "memory.events").write_text(f"oom 5\noom_kill {5 + kills}\n")
    assert loaded(run).vitals.oom_killed == bool(kills)


@pytest.mark.parametrize(("kills", "reason"), [(0, "killed by SIGKILL"), (1, "out of memory")])
def test_under_tuimon_run_a_script_with_no_writer_is_judged_alike(run, tmp_path, kills, reason):
    (tmp_path / "memory.events").write_text("oom_kill 0\n")
    job = f"echo step 1 loss 2; echo oom_kill {kills} >memory.events; kill -9 $$"
    code = f"""
        import runpy
        from tuimon.host import memory
        memory.cgroup_of = lambda pid: {str(tmp_path)!r}
        sys.argv[1:] = ["run", "--dir", RUN, "--", "sh", "-c", {job!r}]
        runpy.run_module("tuimon", run_name="__main__")
    """
    subprocess.run(script(run, code), cwd=tmp_path, capture_output=True, timeout=120)
    assert loaded(run).vitals.end_reason == reason


def test_an_exit_over_a_caught_exception_is_told_by_that_exception(run):
    code = """
        import multiprocessing
        def train():
            tuimon.Writer(RUN).log({"loss": 1})
            int("x")
        def wrap():
            try:
                train()
            except Exception:
                sys.exit(1)
        multiprocessing.get_context("fork").Process(target=wrap).start()
    """
    run_script(run, code)
    end = ending(run)
    assert end["state"] == "failed"
    if sys.version_info < (3, 13):  # from which a child keeps only its exit status
        assert (end["error"][:10], end["frame"]["function"]) == ("ValueError", "train")
