import json

import pytest

import tuimon
from tests.runs import status
from tests.train.runs import ending, events, folders, points


def train(writer, epochs, val_loss=1.0):
    for epoch in epochs:
        for _ in writer.track(range(10), epoch=epoch):
            writer.log({"loss": 1 + epoch})
        writer.log({"loss": val_loss + epoch}, split="val")


def trained(run, epochs=3, **options):
    with tuimon.Writer(run, **options) as writer:
        train(writer, range(epochs))
    return writer


@pytest.mark.parametrize(
    ("resume", "step", "epoch", "evaluations"),
    [(True, 30, 2, 3), (20, 20, 1, 2), (11, 11, 1, 1), (99, 99, 2, 3)],
)
def test_resume_brings_back_step_epoch_and_history(run, capsys, resume, step, epoch, evaluations):
    first = trained(run)
    with tuimon.Writer(run, resume=resume) as writer:
        assert (writer.step, writer.epoch) == (step, epoch)
        for key in ("val/loss", "train/loss"):
            assert writer.history(key) == first.history(key)[:evaluations]
        writer.log({"loss": 0})
    assert points(run, "loss", folder="log-002") == [(step + 1, 0)]
    assert events(run, "start", "log-002")[0]["resume_step"] == step
    assert capsys.readouterr().err == ""


def test_resume_skips_what_was_superseded_and_what_an_evaluator_added(run):
    trained(run)
    with tuimon.Writer(run, resume=10) as writer:
        train(writer, [1], val_loss=10.0)
    with tuimon.Writer(run, role="eval") as evaluator:
        evaluator.log({"val/loss": 0, "train/loss": 0}, step=15)
    tuimon.Writer(run).close()
    with tuimon.Writer(run, resume=True) as writer:
        assert writer.step == 20
        assert writer.history("val/loss") == [(0, 10, 1.0), (1, 20, 11.0)]


def test_resume_reads_past_torn_and_foreign_lines(run):
    trained(run)
    for name in ("train.jsonl", "val.jsonl", "run.jsonl"):
        with open(run / "log-001" / name, "ab") as file:
            file.write(b'[1]\n\0\0\xff\n{"step":"x"}\n{"step":31,"lo')
    with tuimon.Writer(run, resume=True) as writer:
        assert (writer.step, len(writer.history("val/loss"))) == (30, 3)


def test_resume_with_nothing_there_starts_at_the_beginning(run):
    assert trained(run, resume=True).step == 30


def test_a_fresh_start_over_rows_says_so_in_one_line(run, capsys):
    trained(run)
    trained(run, epochs=1)
    [line] = capsys.readouterr().err.splitlines()
    assert "up to step 30" in line
    assert len(points(run, "loss")) == 30


def test_a_crash_right_after_a_resume_supersedes_nothing(run):
    trained(run)
    with tuimon.Writer(run, resume=True) as writer, writer.timer("load"):
        pass
    assert status(run)["metrics"]["val/loss"]["count"] == 3


def test_a_state_brings_back_everything(run):
    first = trained(run)
    with tuimon.Writer(run) as writer:
        writer.load_state_dict(json.loads(json.dumps(first.state_dict())))
        assert writer.state_dict() == first.state_dict()
        assert (writer.step, writer.epoch, writer.meter("loss").global_mean) == (30, 2, 2)
        assert writer.should_stop("val/loss", patience=1)


def test_a_state_loads_with_weights_only(run, torch):
    state = trained(run).state_dict()
    torch.save(state, run / "state.pt")
    assert torch.load(run / "state.pt", weights_only=True) == state


def test_a_rollback_begins_a_new_attempt(writer, run):
    for index in writer.track(range(6)):
        writer.log({"loss": index})
        if index == 1:
            state = writer.state_dict()
        if index == 3:
            writer.load_state_dict(state)
    writer.close()
    assert points(run, "loss") == [(1, 0), (2, 1), (3, 2), (4, 3)]
    assert points(run, "loss", folder="log-002") == [(3, 4), (4, 5)]
    assert [ending(run, folder)["state"] for folder in folders(run)] == ["stopped", "finished"]
    seen = status(run)
    assert (seen["attempts"], seen["metrics"]["train/loss"]["count"], seen["state"]) == (2, 4, "finished")


@pytest.mark.parametrize("state", [{"model": {}}, None, {"version": 99}])
def test_a_wrong_state_is_refused_and_changes_nothing(writer, run, state):
    writer.log({"loss": 1})
    with pytest.raises(ValueError, match=r"state_dict|newer"):
        writer.load_state_dict(state)
    assert (writer.step, folders(run)) == (1, ["log-001"])


def test_an_evaluator_goes_on_from_the_step_that_it_names(run):
    with tuimon.Writer(run, role="eval") as writer:
        for _ in writer.track(range(2), "test"):
            writer.log({"bleu": 30}, step=500)
        writer.log_text("sample", "text", split="test")
    assert points(run, "bleu", "test") == [(500, 30)]
    assert events(run, "text")[0]["step"] == 500
