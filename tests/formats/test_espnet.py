"""ESPnet counts batches within each epoch, and a resumed run may have epochs of another length."""

import pytest

from tests.formats.reading import load_one, read, write


def log(epochs, length, done=0, sampler=None):
    messages = [f"[train] Batch sampler: Folded(N-batch={sampler or length}, batch_size=8)"]
    for epoch in epochs:
        done += length
        messages += [
            f"{epoch}/5epoch started",
            *(f"{epoch}epoch:train:{n - 9}-{n}batch: loss=0.{n}" for n in range(10, length + 1, 10)),
            f"{epoch}epoch results: [train] loss=0.5, total_count={done}, [valid] acc=0.{epoch}",
        ]
    return "".join(f"[gpu1] 2024-05-01 10:00:00,250 (trainer:7) INFO: {message}\n" for message in messages)


@pytest.mark.parametrize(("length", "sampler"), [(25, 25), (60, 60), (20, 900)])
def test_a_resumed_run_goes_on_from_where_it_was(tmp_path, length, sampler):
    files = {"train.1.log": log([1, 2], 40), "train.log": log([3, 4], length, 80, sampler)}
    run = load_one(write(tmp_path, files))
    steps = {(series.split, series.name): series.step.tolist() for series in run.series.values()}
    resumed = [start + n for start in (80, 80 + length) for n in range(10, length + 1, 10)]
    assert steps["train", "loss"] == [*range(10, 81, 10), *resumed]
    assert steps["val", "acc"] == [40, 80, 80 + length, 80 + 2 * length]
    assert run.total_steps == 80 + 3 * length


def test_a_resumed_log_may_be_cut_at_every_byte():
    data = b"# Started at Wed\n# espnet2.bin.asr_train\n" + log([3, 4], 25, 80).encode()
    assert read("train.log", data, range(45, len(data)), live=True).points == read("train.log", data).points
