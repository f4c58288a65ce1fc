"""A total is claimed only on evidence, since a wrong one ends in a false `finished`."""

import json
from argparse import Namespace

import pytest
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import summary_v2 as hparams

from tests.formats import events
from tests.formats.reading import lines, load_one, read, write
from tuimon.model.state import State


@pytest.mark.parametrize("total", ["total_steps", "max_steps", "num_epochs"])
@pytest.mark.parametrize("counter", ["episode", "iteration"])
def test_a_column_that_goes_up_and_down_is_a_metric_whatever_its_name(counter, total):
    rows = [{counter: at, "reward": 1, total: length} for at, length in enumerate([4, 7, 3, 9, 6, 6], 1)]
    found = read("log.jsonl", lines(*rows))
    assert (found.facts.total_steps or None, found.facts.epochs) == (None, None)
    assert found[f"train/{total}"][-2:] == [(5, 6), (6, 6)]


def test_a_total_that_begins_to_change_late_is_withdrawn():
    rows = "".join(f"{at},1,{200 if at < 150 else at % 7 + 160}\n" for at in range(1, 162))
    assert read("log.csv", f"iteration,reward,total_steps\n{rows}").facts.total_steps == 0


def test_no_total_of_steps_applies_to_episodes(tmp_path):
    log = "episode,reward,total_steps\n1,-3,3\n2,-3,3\n3,-3,3\n"
    run = load_one(write(tmp_path, {"log.csv": log, "args.yaml": "max_steps: 3\n"}))
    assert (run.step, run.total_steps, len(run.series)) == (3, None, 2)


def test_a_total_that_a_resume_raises_stays_a_total():
    rows = [{"step": step, "loss": 1, "total_steps": 5 if step <= 5 else 20} for step in range(1, 9)]
    assert read("log.jsonl", lines(*rows)).facts.total_steps == 20


def test_a_total_that_has_only_kept_up_with_the_step_is_not_claimed():
    assert read("log.jsonl", lines({"step": 200, "total_steps": 200, "loss": 1})).facts.total_steps is None


@pytest.mark.parametrize(("rows", "step"), [(4, 469), (6, 669)])
def test_a_total_within_each_epoch_is_the_epochs_length(rows, step, tmp_path):
    cells = [f"{epoch}/10,{batch}/469,1\n" for epoch in (1, 2) for batch in (100, 200, 400, 469)]
    run = load_one(write(tmp_path, {"log.csv": "epoch,step,loss\n" + "".join(cells[:rows])}))
    assert (run.step, run.total_steps) == (step, 4690)


def test_no_time_left_before_any_estimate_is_no_end(tmp_path):
    run = load_one(write(tmp_path, {"log.jsonl": lines({"step": 1, "loss": 1, "eta_seconds": 0})}))
    assert run.vitals.end_state is None


@pytest.mark.parametrize(("epochs", "more"), [(2, {}), (1, {"total_epochs": 10})])
def test_no_time_left_in_an_epoch_is_no_end(tmp_path, epochs, more):
    rows = [
        {"epoch": step // 5 + 1, "step": step + 1, "loss": 1, "eta_seconds": 4 - step % 5, **more}
        for step in range(5 * epochs)
    ]
    assert load_one(write(tmp_path, {"log.jsonl": lines(*rows)})).vitals.end_state is None


@pytest.mark.parametrize(
    ("settings", "epochs"),
    [
        ("sched: cosine", 110),
        ("sched: step", 100),
        ("sched: plateau\nwarmup_prefix: true", 105),
        ("sched: tanh\nlr_cycle_limit: 3", 310),
        ("sched: cosine\nlr_cycle_limit: 2\nlr_cycle_mul: 1.5\nwarmup_prefix: true", 265),
    ],
)
def test_timms_total_follows_its_scheduler(settings, epochs, tmp_path):
    args = f"epochs: 100\ncooldown_epochs: 10\nwarmup_epochs: 5\n{settings}\n"
    files = {"summary.csv": "epoch,train_loss,eval_top1\n0,1,5\n", "args.yaml": args}
    assert load_one(write(tmp_path, files)).total_steps == epochs


def test_a_cooldown_adds_nothing_outside_timm(tmp_path):
    files = {"log.csv": "epoch,loss\n1,1\n", "args.yaml": "epochs: 100\ncooldown_epochs: 10\n"}
    assert load_one(write(tmp_path, files)).total_steps == 100


@pytest.mark.parametrize(("hours", "totals"), [("null", (100, None)), ("0.5", (None, 1740))])
def test_ultralytics_time_takes_the_place_of_its_epochs(hours, totals, tmp_path):
    files = {"results.csv": "epoch,time,lr/pg0\n1,60,0.1\n", "args.yaml": f"epochs: 100\ntime: {hours}\n"}
    run = load_one(write(tmp_path, files))
    assert (run.total_steps, run.remaining_seconds) == totals


SETTINGS = {"seed": 3, "env": "Pong", "total_timesteps": 50000}


@pytest.mark.parametrize(
    "text",
    [
        "|param|value|\n|-|-|\n|seed|3|\n|env|Pong|\n|total_timesteps|50000|",
        "Name | Value\n:--- | ---:\n`seed` | 3\n`env` | Pong\n`total_timesteps` | 50000",
        "seed: 3  \nenv: Pong  \ntotal_timesteps: 50000",
        f"```json\n{json.dumps(SETTINGS)}\n```",
        str(SETTINGS),
        str(Namespace(**SETTINGS)),
    ],
)
def test_hyperparameters_that_are_logged_as_text_are_the_config(text):
    logged = events.tensor("hyperparameters/text_summary", 0, [text.encode()], "text")
    facts = read(events.NAME, events.event_file(logged)).facts
    assert (facts.config, facts.total_steps) == (SETTINGS, 50000)


def test_the_hparams_plugin_gives_the_config():
    summary = Summary.FromString(hparams.hparams_pb({**SETTINGS, "amp": True}).SerializeToString())
    facts = read(events.NAME, events.event_file(events.event(0, *summary.value))).facts
    assert (facts.config, facts.total_steps) == ({**SETTINGS, "amp": True}, 50000)


def trainer_state(*history):
    return json.dumps({"global_step": 20, "log_history": history, "max_steps": 25})


COUNTED = [
    {"step": step, "loss": 1, "num_input_tokens_seen": 9, "train_runtime": step, "train_tokens_per_second": 2}
    for step in (10, 20)
]


def test_a_trainer_that_counts_tokens_has_a_clock_and_has_not_ended(tmp_path):
    run = load_one(write(tmp_path, {"trainer_state.json": trainer_state(*COUNTED)}))
    assert (run.vitals.end_state, run.sparse) == (None, True)
    assert run.series["train/loss"].time.tolist() == [10, 20]


def test_a_trainers_closing_figures_end_a_run_that_stopped_early(tmp_path):
    closing = {"step": 20, "train_runtime": 21, "train_loss": 3}
    run = load_one(write(tmp_path, {"trainer_state.json": trainer_state(*COUNTED, closing)}))
    assert run.vitals.end_state == State.FINISHED
    assert [run.series[f"train_avg/{name}"].value.tolist() for name in ("runtime", "loss")] == [[21], [3]]


def test_token_counts_in_an_event_file_are_no_closing_figures():
    logged = [events.scalar(f"train/{key}", row["step"], row[key]) for row in COUNTED for key in [*row][1:]]
    found = read(events.NAME, events.event_file(*logged, events.scalar("train/train_loss", 20, 3)))
    assert [key for key in found.points if not key.startswith("train/")] == ["train_avg/loss"]
    assert found["train/tokens_per_second"] == [(10, 2), (20, 2)]
