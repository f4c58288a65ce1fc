"""A signal handler's exception, raised inside the writer at each place in turn where Python runs handlers."""

import itertools
import os
import signal
import sys
from functools import partial

import pytest

import tuimon
from tests.train.runs import ending, events, folders, points, run_script

PACKAGE = os.path.dirname(tuimon.__file__)


def raise_through(call, place, kind):
    """What came out of `call`, with a handler raising as its C call number `place` returns, and the error."""
    error, calls, fired = kind("pre-empted"), itertools.count(), []

    def handler(frame, event, _):
        if event == "c_return" and frame.f_code.co_filename.startswith(PACKAGE) and next(calls) == place:
            fired.append(error)
            raise error

    sys.setprofile(handler)  # like a signal's handler, it is given the frame that it interrupts
    try:
        call()
    except BaseException as caught:
        return caught, fired[0]
    finally:
        sys.setprofile(None)
    return None, next(iter(fired), None)


def whole_pass(writer):
    for _ in writer.track(range(2), "val"):
        writer.log({"loss": 1})


def broken_pass(writer):
    for _ in writer.track(range(2), "val"):
        writer.log({"loss": 1})
        break
    writer.count(frames=1)


CALLS = {
    "log": lambda writer: writer.log({"loss": 1, "val/loss": 1}),
    "track": whole_pass,
    "break": broken_pass,
    "text": lambda writer: writer.log_text("note", "text"),
    "state": lambda writer: writer.state_dict(),
    "close": lambda writer: writer.close(),
}


@pytest.mark.parametrize("kind", [TimeoutError, RuntimeError])
@pytest.mark.parametrize("name", CALLS)
def test_the_exception_comes_out_and_the_writer_goes_on(tmp_path, monkeypatch, capsys, name, kind):
    monkeypatch.setenv("TUIMON_GPUS", "0")
    monkeypatch.setattr(os, "fsync", lambda fd: None)
    for place in itertools.count():
        run = tmp_path / str(place)
        with tuimon.Writer(run) as writer:
            caught, raised = raise_through(partial(CALLS[name], writer), place, kind)
            assert caught is raised
            if name != "close":
                writer.log({"loss": 2})
                assert [loss for _, loss in points(run, "loss")] in ([1, 2], [2])
        assert folders(run) == ["log-001"]
        assert len(events(run, "start")) == 1
        assert ending(run)["state"] in ("finished", "failed")
        assert capsys.readouterr().err == ""
        if raised is None:
            break
    assert place > 1


def deletes_its_arguments(number, frame):
    del number, frame
    raise TimeoutError


def removes_itself(*_):
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    raise TimeoutError


@pytest.mark.parametrize("handler", [deletes_its_arguments, partial(deletes_its_arguments), removes_itself])
@pytest.mark.parametrize("argument", ["loss", "weight", "step"])
def test_the_exception_comes_out_of_a_value_that_blocks(writer, capsys, handler, argument):
    class Blocking:
        def item(self):
            signal.raise_signal(signal.SIGUSR1)

    given = {"loss": 1, argument: Blocking()}
    before = signal.signal(signal.SIGUSR1, handler)
    try:
        with pytest.raises(TimeoutError):
            writer.log({"loss": given.pop("loss")}, **given)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert capsys.readouterr().err == ""


def test_a_first_call_that_finds_no_descriptor_costs_no_row(writer, run, monkeypatch):
    def refuse(*arguments, **keywords):
        raise OSError(24, "Too many open files")

    with monkeypatch.context() as broken:
        broken.setattr(os, "listdir", refuse)
        writer.log({"loss": 1})
    writer.log({"loss": 2})
    writer.close()
    assert points(run, "loss") == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    "call",
    [
        "log_histogram('h', [1, 2, 3])",
        "log_image('i', [[0, 1]])",
        "log_audio('a', [0.0, 0.5], 8000)",
    ],
)
def test_the_exception_comes_out_of_a_call_that_imports(run, call):
    code = f"""
        import signal, threading
        from importlib import _bootstrap_external as finder

        def time_out(number, frame):
            raise TimeoutError("pre-empted")

        def stat_with_a_signal(path, stat=finder._path_stat):
            finder._path_stat = stat
            signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
            return stat(path)

        def note_import(event, arguments):
            if event == "import" and threading.get_ident() == threading.main_thread().ident:
                print("imported", arguments[0])

        signal.signal(signal.SIGALRM, time_out)
        with tuimon.Writer(RUN) as writer:
            sys.addaudithook(note_import)
            finder._path_stat = stat_with_a_signal
            try:
                writer.{call}
            except TimeoutError as error:
                print(error)
            writer.{call}
    """
    done = run_script(run, code)
    assert (done.stdout, done.stderr) == ("pre-empted\n", "")
    assert ending(run)["state"] == "finished"
