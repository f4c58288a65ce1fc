import random

import pytest

from tests.formats import events
from tests.formats.reading import lines, load_one, write
from tuimon.formats.registry import detect
from tuimon.sources.agent.follow.preview import sketch
from tuimon.sources.messages import HEAD_BYTES
from tuimon.store.assembly.foreign.restarts import split_attempts
from tuimon.store.tables.contents import Parsing


def rows(*stretches, key="loss"):
    return lines(*({"step": step, key: 1} for steps in stretches for step in steps))


def starts(run):
    return [attempt.step[0] for attempt in run.attempts]


def two_writers(count, lag, seed=0):
    dice = random.Random(seed)
    timed = [(n + late + dice.random(), 10 * n) for n in range(1, count) for late in (0, lag * n / count)]
    return [step for _, step in sorted(timed)]


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([range(100), range(60, 120)], [0, 60]),
        ([range(2), range(2), range(20)], [0, 0, 0]),
        ([range(10, 101, 10), range(90, 200, 10)], [10, 90]),
        ([range(19, 220, 20), [224], range(209, 400, 20)], [19, 209]),
        ([range(5000), range(3)], [0, 0]),
        ([two_writers(200, 5), range(10, 500, 10)], [10, 10]),
    ],
)
def test_a_lasting_fall_is_a_restart(stretches, expected, tmp_path):
    assert starts(load_one(write(tmp_path, {"log.jsonl": rows(*stretches)}))) == expected


@pytest.mark.parametrize(
    "stretches",
    [
        [range(50), [0], range(50, 100)],
        [range(50), [0]],
        [range(5000, 0, -1)],
        [range(50), [49, 49], range(50, 60)],
        *([two_writers(300, lag, seed)] for lag in (3, 40) for seed in range(4)),
    ],
)
def test_a_stray_row_or_a_second_writer_is_no_restart(stretches, tmp_path):
    run = load_one(write(tmp_path, {"log.jsonl": rows(*stretches)}))
    assert (len(run.attempts), len(run.series["train/loss"])) == (1, sum(map(len, stretches)))


def test_writers_that_take_turns_in_blocks_are_told_by_their_dates(tmp_path):
    steps = [step for block in (0, 0, 50, 50) for step in range(block, block + 50)]
    text = lines(*({"step": step, "timestamp": 1.7e9 + step, "loss": 1} for step in steps))
    assert starts(load_one(write(tmp_path, {"log.jsonl": text}))) == [0]


def test_other_metrics_that_begin_their_own_count_supersede_nothing(tmp_path):
    run = load_one(write(tmp_path, {"log.jsonl": rows(range(50)) + rows(range(30), key="tuning_loss")}))
    assert {key: len(one) for key, one in run.series.items()} == {"train/loss": 50, "train/tuning_loss": 30}


def test_a_short_false_start_leaves_the_long_run_whole_as_an_attempt(tmp_path):
    run = load_one(write(tmp_path, {"log.jsonl": rows(range(5000), range(3))}))
    assert [len(attempt.series["train/loss"]) for attempt in run.attempts] == [5000, 3]


def test_evaluations_on_either_side_of_a_restart_go_to_their_own_attempts(tmp_path):
    text = rows(range(1, 51)) + rows([50, 0], key="val_loss") + rows(range(1, 9))
    run = load_one(write(tmp_path, {"log.jsonl": text}))
    assert [attempt.series["val/loss"].step.tolist() for attempt in run.attempts] == [[50], [0]]


@pytest.mark.parametrize(("again", "evaluated", "kept"), [(60, [50, 100, 50], [50]), (9, [50, 100], None)])
def test_a_file_of_evaluations_is_cut_with_the_train_file(again, evaluated, kept, tmp_path):
    files = {"train.jsonl": rows(range(101), range(again)), "val.jsonl": rows(evaluated)}
    run = load_one(write(tmp_path, files))
    assert run.attempts[0].series["val/loss"].step.tolist()[:2] == [50, 100]
    assert (run.series["val/loss"].step.tolist() if "val/loss" in run.series else None) == kept


def test_a_stray_last_row_does_not_cost_an_attempt_its_evaluations(tmp_path):
    files = {"train.jsonl": rows(range(30), range(101), [0]), "val.jsonl": rows([50, 100])}
    assert load_one(write(tmp_path, files)).series["val/loss"].step.tolist() == [50, 100]


def event_files(tmp_path, *files):
    """Each is a folder, a tag, its steps and when it began."""
    for number, (folder, tag, steps, began) in enumerate(files):
        records = (events.scalar(tag, step, number, events.START + began + n) for n, step in enumerate(steps))
        write(tmp_path / folder, {f"events.out.tfevents.{number}.host": events.event_file(*records)})
    return load_one(tmp_path)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (("loss", range(60, 120), 500), [0, 60]),
        (("loss", [0], 500), [0, 0]),
        (("loss", range(100, 120), 500), [0]),
        (("loss", range(100), 1), [0]),
        (("gpu_memory", range(100), 500), [0]),
    ],
    ids=["resumed", "false start", "goes on", "second rank", "other metrics"],
)
def test_a_later_file_is_a_restart_only_if_it_logs_steps_again(second, expected, tmp_path):
    assert starts(event_files(tmp_path, ("", "loss", range(100), 0), ("", *second))) == expected


def test_a_second_keras_fit_supersedes_the_first_in_both_folders(tmp_path):
    fits = [(10, 0), (3, 500)]
    folders = ("train", "validation")
    run = event_files(tmp_path, *((f, "epoch_loss", range(n), began) for n, began in fits for f in folders))
    assert {key: one.value.tolist() for key, one in run.series.items()} == {
        "train/loss": [2] * 3,
        "val/loss": [3] * 3,
    }


def test_a_second_fit_that_has_yet_to_validate_does_not_inherit_the_first_ones_results(tmp_path):
    first = [("train", "epoch_loss", range(10), 0), ("validation", "epoch_loss", [4, 9], 9)]
    run = event_files(tmp_path, *first, ("train", "epoch_loss", range(8), 500))
    assert ["val/loss" in attempt.series for attempt in run.attempts] == [True, False]


def epochs_of_batches(epochs, batches):
    common = {"mode": "train", "lr": 0.1, "memory": 9, "time": 0.1, "loss": 1}
    return lines(*({**common, "epoch": e + 1, "iter": b + 1} for e in range(epochs) for b in range(batches)))


def steps_and_epochs():
    for step in range(12_000):
        yield from (events.scalar(tag, step, 1) for tag in ("loss", "lr"))
        yield events.scalar("acc", step // 100, 1) * (step % 100 == 99)


@pytest.mark.parametrize(
    ("make", "top"),
    [
        (lambda: rows(range(50_000)).encode(), 49_999),
        (lambda: rows(two_writers(25_000, 300)).encode(), 249_990),
        (lambda: epochs_of_batches(4, 5000).encode(), 20_000),
        (lambda: epochs_of_batches(2000, 10).encode(), 20_000),
        (lambda: events.event_file(*steps_and_epochs()), 11_999),
    ],
    ids=["plain", "two writers", "long epochs", "short epochs", "two units"],
)
def test_a_preview_has_no_false_restart_and_ends_near_the_true_step(make, top):
    data = make()
    format = detect("/runs/a/log.txt", data[:HEAD_BYTES])
    preview, _ = sketch(lambda size, offset: data[offset : offset + size], format.framing, 0, len(data))
    parsing = Parsing(format.parser())
    parsing.feed(preview, left=1)
    contents = parsing.sections[""]
    assert len(preview) < len(data) / 2
    assert len(split_attempts([contents.table])) == 1
    assert contents.table.progress.top == pytest.approx(top, rel=0.01)
