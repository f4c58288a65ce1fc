from contextlib import nullcontext, suppress

import pytest

import tuimon
from tests.runs import status
from tests.train.runs import folders, lines, points, run_script
from tuimon.schema import partial_evaluations


def validate(writer, losses, *, then=None):
    """`then` is raised, or else the loop is left by `break`, after the first batch."""
    for loss in writer.track(losses, "val"):
        writer.log({"loss": loss})
        if then:
            raise then
        break


def one_whole_epoch(writer):
    writer.log({"loss": 1})
    for loss in writer.track([4, 6], "val"):
        writer.log({"loss": loss})
    writer.log({"loss": 1})


def values(writer):
    return [one.value for one in writer.history("val/loss")]


def resumed(run):
    with tuimon.Writer(run, resume=True) as writer:
        return values(writer)


@pytest.mark.parametrize("is_timed", [False, True])
@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError, SystemExit])
def test_an_interrupted_evaluation_stays_on_disk_but_is_no_result_after_a_resume(run, error, is_timed):
    with suppress(error), tuimon.Writer(run, total_steps=9) as writer:
        one_whole_epoch(writer)
        for _ in writer.track(range(3)):
            with writer.timer("val/seconds") if is_timed else nullcontext():
                validate(writer, [1, 9], then=error)
    assert values(writer) == resumed(run) == [5]
    assert points(run, "loss", "val") == [(1, 5), (2, 1)]


def test_that_holds_for_a_writer_left_open_whose_loader_fails(run):
    code = """
        def loader():
            yield 1
            raise OSError("bad shard")
        writer = tuimon.Writer(RUN)
        for losses in ([4, 6], loader()):
            writer.log({"loss": 1})
            for loss in writer.track(losses, "val"):
                writer.log({"loss": loss})
    """
    assert run_script(run, code).returncode == 1
    assert resumed(run) == [5]


def test_a_checkpoint_taken_on_ctrl_c_leaves_the_interrupted_evaluation_out(writer):
    one_whole_epoch(writer)
    try:
        validate(writer, [1, 9], then=KeyboardInterrupt)
    except KeyboardInterrupt:
        state = writer.state_dict()
    writer.load_state_dict(state)
    assert values(writer) == [5]


@pytest.mark.parametrize("go_on", [values, lambda writer: writer.log({"loss": 1}), tuimon.Writer.close])
def test_an_evaluation_left_by_break_is_a_result_whatever_comes_later(run, go_on):
    with suppress(KeyboardInterrupt), tuimon.Writer(run) as writer:
        one_whole_epoch(writer)
        validate(writer, [1, 9])
        go_on(writer)
        raise KeyboardInterrupt
    assert resumed(run) == [5, 1]


def test_an_exception_that_is_older_than_the_pass_does_not_interrupt_it(writer):
    try:
        raise MemoryError
    except MemoryError:
        validate(writer, [1, 9])
        assert values(writer) == [1]


def evaluate(writer, loss, batches):
    """Of three batches, so that fewer leave the pass early."""
    writer.log({"loss": 1})
    for done, _ in enumerate(writer.track(range(3), "val")):
        if done == batches:
            break
        writer.log({"loss": loss})


def never_best(run):
    records = [record for folder in folders(run) for record in lines(run / folder / "run.jsonl")]
    return sorted(step for _, step, _ in partial_evaluations(records))


@pytest.mark.parametrize("goes_on_by", ["itself", "resume", "state"])
@pytest.mark.parametrize(
    ("batches", "best_step", "left_out"),
    [((3, 3, 1), 2, [3]), ((3, 2, 1), 1, [2, 3]), ((3, 1, 1), 3, []), ((1, 3, 1), 3, []), ((1, 1, 2), 3, [])],
)
def test_a_short_evaluation_is_never_the_best_unless_its_count_is_seen_twice(
    run, goes_on_by, batches, best_step, left_out
):
    writer = tuimon.Writer(run)
    for loss, count in zip((3, 2, 1), batches, strict=True):
        evaluate(writer, loss, count)
        if goes_on_by != "itself":
            state = writer.state_dict()
            writer.close()
            writer = tuimon.Writer(run, resume=goes_on_by == "resume")
        if goes_on_by == "state":
            writer.load_state_dict(state)
    assert (writer.ranked("val/loss")[0].step, writer.is_best("val/loss")) == (best_step, best_step == 3)
    writer.close()
    assert never_best(run) == left_out


def test_a_count_that_is_seen_again_makes_the_first_evaluation_count_too(writer):
    for loss, count in [(3, 3), (1, 2), (2, 2)]:
        evaluate(writer, loss, count)
    assert writer.ranked("val/loss")[0].value == 1


def test_an_interrupted_evaluation_makes_no_count_deliberate(writer, run):
    one_whole_epoch(writer)
    try:
        validate(writer, [1, 9], then=MemoryError)
    except MemoryError:
        writer.log({"loss": 1})
    validate(writer, [1, 9])
    assert not writer.is_best("val/loss")
    assert never_best(run) == [2, 3]


def test_records_of_any_shape_are_passed_over():
    odd = [{}, {"event": "left_early", "split": [], "step": {}}, {"event": "interrupted", "split": "val"}]
    assert partial_evaluations(odd) == set()


def test_a_whole_evaluation_in_the_same_millisecond_as_a_short_one_counts(run, monkeypatch):
    monkeypatch.setattr("tuimon.train.recording.tracking.time", lambda: 1_700_000_000.0)
    with tuimon.Writer(run) as writer:
        for step, loss, batches in [(1, 3, 4), (2, 1, 2), (2, 2, 4)]:
            writer.log({"loss": 1}, step=step)
            for batch in writer.track(range(4), "val"):
                if batch == batches:
                    break
                writer.log({"loss": loss})
    assert status(run)["metrics"]["val/loss"]["best"] == 2
    with tuimon.Writer(run, resume=True) as writer:
        assert [result.value for result in writer.ranked("val/loss")] == [2, 3, 1]
