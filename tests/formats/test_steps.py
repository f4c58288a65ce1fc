"""The step is what most rows count."""

import pytest

from tests.formats import events
from tests.formats.reading import lines, load_one, parse, read, write
from tuimon.formats.registry import detect

ROWS = [{"step": step, "loss": 1} for step in range(10, 51, 10)]


@pytest.mark.parametrize("place", [0, 2, 5])
def test_a_key_in_one_stray_row_is_not_the_step(place, tmp_path):
    rows = [*ROWS[:place], {"stage": 1, "global_step": 0}, *ROWS[place:]]
    run = load_one(write(tmp_path, {"log.jsonl": lines(*rows)}))
    assert (run.step, run.series["train/loss"].step.tolist()) == (50, [10, 20, 30, 40, 50])


def test_a_stray_step_does_not_take_the_place_of_the_epoch():
    rows = [{"step": 0, "loss": 9}, *({"epoch": epoch, "loss": 1} for epoch in range(1, 6))]
    found = read("log.jsonl", lines(*rows))
    assert (found.facts.steps_are_epochs, found["train/loss"][-1]) == (True, (5, 1))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.jsonl", lines({"stage": 1, "global_step": 0}, *ROWS)),
        ("log.jsonl", lines(*({"step": step, "loss": 1, "returns": [1] * step} for step in range(1, 5)))),
        ("log.csv", "step,loss,seconds\n10,1,2\n20,1,4\n30,1,6\n40,1,8\n"),
        ("log.csv", "iter,loss,total_steps\n1,1,4\n2,1,7\n3,1,3\n4,1,4\n"),
    ],
    ids=["step", "lists", "clock", "total"],
)
def test_a_log_that_is_watched_from_its_first_row_ends_up_as_if_opened_later(name, text):
    data = text.encode()
    head = data[: data.index(b"\n", 25) + 1]
    assert parse(detect(f"/runs/{name}", head), data, range(len(head), len(data), 9)) == read(name, data)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("per_step", [1.5, 3, 512])
def test_a_tag_that_runs_ahead_of_the_others_keeps_its_own_steps(per_step, place, live):
    tags = [("loss", 1), ("fps", 1)]
    tags.insert(place, ("reward/time", per_step))
    logged = [events.scalar(tag, int(step * unit), 1) for step in range(1, 41) for tag, unit in tags]
    data = events.event_file(*logged)
    found = read(events.NAME, data, range(50, len(data), 50) if live else ())
    assert (found.own_steps, len(found["train/loss"])) == ({"train/reward/time"}, 40)


def test_a_tag_whose_step_keeps_falling_does_not_outvote_a_steady_one():
    pairs = [(("loss", 100 * row), ("dice", 10 * row + 100 * (row % 2))) for row in range(1, 21)]
    logged = [events.scalar(tag, step, 1) for pair in pairs for tag, step in pair]
    assert "train/loss" not in read(events.NAME, events.event_file(*logged)).own_steps


@pytest.mark.parametrize("live", [False, True])
def test_tags_that_are_logged_in_two_units_leave_the_pace_to_one_that_is_not(live):
    logged = []
    for episode in range(1, 41):
        logged += [events.scalar(tag, episode, 1) for tag in ("actor_loss", "critic_loss", "reward")]
        if episode % 15 == 0:  # an evaluation writes the newest losses again, at the count of samples
            logged += [events.scalar(tag, 1000 * episode, 1) for tag in ("actor_loss", "critic_loss")]
    data = events.event_file(*logged)
    found = read(events.NAME, data, range(50, len(data), 50) if live else ())
    assert found.own_steps == {"train/actor_loss", "train/critic_loss"}
    assert len(found["train/actor_loss"]) == 42


def test_a_closing_tag_in_another_unit_does_not_move_the_step():
    logged = [*(events.scalar("loss", step, 1) for step in range(1, 11)), events.scalar("acc", 40960, 1)]
    assert read(events.NAME, events.event_file(*logged)).own_steps == {"train/acc"}


def test_the_explanation_names_the_key_of_each_role():
    text = b"epoch,iter,max_steps,elapsed_min,phase,loss,val_acc\n1,1,9,2,train,0.5,0.1\n"
    parser = detect("/runs/log.csv", text).parser()
    parser.feed(text)
    assert parser.explain() == [
        "step: iter",
        "epoch: epoch",
        "clock: elapsed_min (the time since the start, in minutes)",
        "total: max_steps",
        "split: phase",
        "metric train/loss: loss",
        "metric val/acc: val_acc",
    ]
