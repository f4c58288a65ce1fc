import signal

import pytest

import tuimon
from tests.runs import status
from tests.train.runs import ending, events, folders, points, run_script

ENDINGS = [
    ("pass", "finished", None),
    ("raise ValueError('no data')", "failed", "ValueError: no data"),
    ("raise KeyboardInterrupt", "stopped", None),
    ("sys.exit(0)", "stopped", None),
    ("exit(0)", "stopped", None),
    ("writer.log({'loss': 1}); sys.exit()", "finished", None),
    ("sys.exit(3)", "failed", "SystemExit: 3"),
]
SHAPES = {
    "left open": "writer = tuimon.Writer(RUN, total_steps=2)\nwriter.log({'loss': 1})\n%s",
    "with": "with tuimon.Writer(RUN, total_steps=2) as writer:\n writer.log({'loss': 1})\n %s",
    "finally": "writer = tuimon.Writer(RUN, total_steps=2)\ntry:\n writer.log({'loss': 1})\n %s\n"
    "finally:\n writer.close()",
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("last_line", "state", "error"), ENDINGS)
def test_the_end_record_says_how_the_script_ended(run, shape, last_line, state, error):
    done = run_script(run, SHAPES[shape] % last_line)
    assert (ending(run)["state"], ending(run)["error"]) == (state, error)
    assert (done.returncode == 3) == (last_line == "sys.exit(3)")


@pytest.mark.parametrize(
    ("main", "call", "state"),
    [
        ("pass", "main()", "finished"),
        ("exit()", "main()", "finished"),
        ("return 0", "sys.exit(main())", "finished"),
        ("return 2", "sys.exit(main())", "failed"),
        ("exit(1)", "main()", "failed"),
        ("quit('bad data')", "main()", "failed"),
        ("raise SystemExit('bad data')", "main()", "stopped"),
    ],
)
def test_with_no_total_only_a_script_that_is_seen_to_succeed_has_finished(run, main, call, state):
    run_script(run, f"def main():\n tuimon.Writer(RUN).log({{'loss': 1}})\n {main}\n{call}")
    assert ending(run)["state"] == state


def test_an_exit_whose_status_is_lost_says_so_unless_the_total_was_reached(run):
    for total in (1, 2):
        run_script(run, f"tuimon.Writer(RUN, total_steps={total}).log({{'loss': 1}})\nraise SystemExit")
    assert ending(run)["state"] == "finished"
    assert "exit status not known" in status(run)["reason"]


def test_a_failure_before_the_first_row_shows(run):
    done = run_script(run, "writer = tuimon.Writer(RUN, sinks=[tuimon.Console()])\nopen('/no/such/data')")
    assert status(run)["state"] == "failed"
    assert done.stderr.splitlines()[-1].startswith("FileNotFoundError")


def test_an_exception_that_is_older_than_the_writer_is_not_its_end(run):
    try:
        raise MemoryError
    except MemoryError:
        tuimon.Writer(run).close()
    assert ending(run)["state"] == "finished"


def test_the_first_close_decides(writer, run):
    with pytest.raises(ValueError, match="state"):
        writer.close("done")
    writer.close("stopped")
    writer.close()
    assert ending(run)["state"] == "stopped"


def test_signals_stay_the_scripts_own(run):
    code = """
        import signal
        before = list(map(signal.getsignal, signal.valid_signals()))
        writer = tuimon.Writer(RUN)
        writer.log({"loss": 1})
        assert before == list(map(signal.getsignal, signal.valid_signals()))
        os.kill(os.getpid(), signal.SIGTERM)
    """
    assert run_script(run, code).returncode == -signal.SIGTERM
    assert status(run)["state"] == "dead"


def test_a_signal_handler_may_close_the_writer_in_the_middle_of_a_row(run):
    code = """
        import signal
        writer = tuimon.Writer(RUN)
        def preempted(*_):
            writer.state_dict()
            writer.close("stopped")
            sys.exit(0)
        signal.signal(signal.SIGALRM, preempted)
        writer.log({"loss": 1})
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        for _ in writer.track(range(10**9)):
            writer.log({"loss": 1})
    """
    done = run_script(run, code)
    assert (done.returncode, done.stderr, ending(run)["state"]) == (0, "", "stopped")


def test_a_forked_child_neither_repeats_rows_nor_ends_the_run(run):
    code = """
        with tuimon.Writer(RUN, sinks=[tuimon.Console(keys="train/loss", every=1)]) as writer:
            for index in writer.track(range(3)):
                writer.log({"loss": index})
                if not os.fork():
                    sys.exit(1)
                os.wait()
    """
    done = run_script(run, code)
    assert points(run, "loss") == [(1, 0), (2, 1), (3, 2)]
    assert (folders(run), ending(run)["state"]) == (["log-001"], "finished")
    assert len(done.stdout.splitlines()) == 3


def test_a_forked_child_that_logs_only_adds_points(run):
    code = """
        import multiprocessing
        writer = tuimon.Writer(RUN)
        writer.log({"loss": 1})
        child = multiprocessing.get_context("fork").Process(target=writer.log, args=({"val/loss": 2},))
        child.start()
        child.join()
    """
    run_script(run, code)
    assert events(run, "start", "log-002")[0]["role"] == "eval"
    assert set(status(run)["metrics"]) == {"train/loss", "val/loss"}


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize(
    ("last_line", "state"), [("pass", "finished"), ("1 / 0", "failed"), ("raise SystemExit(2)", "failed")]
)
def test_a_writer_left_open_in_a_child_process_is_ended(run, method, last_line, state):
    code = f"""
        import multiprocessing
        def work():
            tuimon.Writer(RUN, total_steps=5).log({{"loss": 1}})
            {last_line}
        if __name__ == "__main__":
            multiprocessing.get_context({method!r}).Process(target=work).start()
    """
    run_script(run, code)
    assert ending(run)["state"] == state


@pytest.mark.parametrize("catch", ["with contextlib.suppress(SystemExit): sys.exit(2)", "caught()"])
def test_an_exit_that_the_script_caught_has_no_say(run, catch):
    code = f"""
        import contextlib
        def caught():
            try:
                sys.exit(2)
            except SystemExit:
                pass
        def main():
            tuimon.Writer(RUN, total_steps=1).log({{"loss": 1}})
            {catch}
            raise SystemExit
        main()
    """
    run_script(run, code)
    assert ending(run)["state"] == "finished"


def test_sys_exit_looks_and_works_as_it_does_without_tuimon(run):
    code = """
        import inspect, pickle
        assert (repr(sys.exit), sys.exit.__name__) == ("<built-in function exit>", "exit")
        assert inspect.isbuiltin(sys.exit) and repr(exit).startswith("Use exit()")
        assert pickle.loads(pickle.dumps(sys.exit)) is sys.exit
        class App:
            leave = sys.exit
        App().leave(7)
    """
    done = run_script(run, code)
    assert (done.stderr, done.returncode) == ("", 7)
