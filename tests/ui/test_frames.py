"""The worker that loads and assesses, in its real thread."""

import queue
from dataclasses import replace

import pytest

from tests.runs import append, learning, write_attempt
from tuimon.analysis.health.monitor import Monitor
from tuimon.formats.items import RefusedError
from tuimon.model.state import State
from tuimon.store.loader import Loader
from tuimon.store.options import Options
from tuimon.ui.state import frames


@pytest.fixture
def follow():
    started = []

    def start(path):
        loader, made = Loader([str(path)], Options(live=True)), queue.SimpleQueue()
        worker = frames.FrameWorker(loader, Monitor())
        worker.on_frame = lambda: made.put(worker.frame)
        started.append((worker, loader))
        worker.start()

        def until(condition):
            while not condition(frame := made.get(timeout=60)):
                worker.drawn(0)
            worker.drawn(0)
            return frame

        return worker, loader, until

    yield start
    for worker, loader in started:
        worker.stop()
        loader.close()


def test_the_charts_catch_up_with_the_last_rows_of_a_run_that_has_ended(follow, tmp_path):
    run = write_attempt(tmp_path / "a", learning(range(1, 11)), end=None)
    worker, _, until = follow(run)
    until(lambda frame: frame.snapshot.scanned)
    append(run / "log-001/train.jsonl", learning(range(11, 16))["train"])
    append(run / "log-001/run.jsonl", [{"event": "end", "state": "finished"}])
    until(lambda frame: [run.step for run in frame.charted.values()] == [15] and worker.news)
    assert [(news.assessment.state, news.old) for news in worker.news] == [("finished", False)]


def test_a_sweep_is_assessed_whole_though_each_turn_has_time_for_one_run(follow, sweep, monkeypatch):
    monkeypatch.setattr(frames, "_ASSESSING_SECONDS", 0)
    worker, _, until = follow(sweep)
    frame = until(lambda frame: [found.state for found in frame.assessments.values()] == ["finished"] * 4)
    assert len(frame.snapshot.runs) == 4
    assert not worker.news


def test_stopping_releases_a_thread_that_waits_for_media(follow, plain_run):
    worker, loader, until = follow(plain_run)
    [run] = until(lambda frame: frame.snapshot.scanned).snapshot.runs
    worker.stop()
    with pytest.raises(RefusedError, match="closed"):
        loader.fetch(run.id, "log-001/train.jsonl", [])


def test_an_assessment_of_a_part_is_not_shown_for_the_whole_run(sweep, monkeypatch):
    with Loader([str(sweep)], Options()) as loader:
        whole, worker = loader.catch_up(), frames.FrameWorker(loader, Monitor())
        loader.snapshot = whole._replace(runs=tuple(replace(run, loaded=0.5) for run in whole.runs))
        assert len(worker.make_frame(whole=True).assessments) == 4
        monkeypatch.setattr(frames, "_ASSESSING_SECONDS", -1)
        loader.snapshot = whole
        worker.prefer([whole.runs[2].id])
        assert list(worker.make_frame().assessments) == [whole.runs[2].id]


@pytest.mark.parametrize(
    ("silences", "expected"), [([9.0], True), ([9.0, None], False), ([None], False), ([], False)]
)
def test_a_frame_is_silent_only_if_every_live_run_is(sweep, silences, expected):
    with Loader([str(sweep)], Options()) as loader:
        loader.catch_up()
        frame = frames.FrameWorker(loader, Monitor()).make_frame(whole=True)
    live = {
        id: replace(found, state=State.RUNNING, silence=silence)
        for (id, found), silence in zip(frame.assessments.items(), silences, strict=False)
    }
    assert frame._replace(assessments={**frame.assessments, **live}).is_silent == expected
