"""A writer's state as plain data, to go into the script's checkpoint."""

from collections.abc import Mapping
from typing import Any

from tuimon.host.signals import pass_on
from tuimon.train.inputs.values import to_optional_whole, to_whole
from tuimon.train.meters.results import Evaluation, History, ResultHistories, ResumePoint
from tuimon.train.meters.tallies import Tally
from tuimon.train.recording.meter import splits_of, tallies_of
from tuimon.train.recording.recorder import Recorder

_VERSION = 1


def state_as_data(recorder: Recorder) -> dict[str, Any]:
    progress, histories, counts = recorder.progress, recorder.results.by_key, recorder.results.batch_counts
    return {
        "version": _VERSION,
        "step": progress.step,
        "epoch": progress.epoch,
        "counts_from_zero": progress.counts_from_zero,
        "steps_per_epoch": progress.steps_per_epoch,
        "history": {key: list(map(list, history.results())) for key, history in histories.items()},
        "left_early": [
            [key, place, evaluation.short_batches]
            for key, history in histories.items()
            for place, evaluation in enumerate(history.evaluations)
            if evaluation.short_batches is not None
        ],
        "batch_counts": {split: list(map(list, seen.items())) for split, seen in counts.items()},
        "meters": {
            split: {
                name: [list(tally.recent), *tally.sums] for name, tally in tallies_of(recorder, split).items()
            }
            for split in splits_of(recorder)
        },
    }


def state_from_data(data: Mapping[str, Any], window: int) -> ResumePoint:
    try:
        if data["version"] > _VERSION:
            raise ValueError("this state comes from a newer tuimon: upgrade to load it")
        results = ResultHistories()
        for key, listed in data["history"].items():
            history = results.by_key[key] = History()
            for epoch, step, value in listed:
                history.append(Evaluation(epoch, step), value)
        for key, place, batches in data.get("left_early", ()):
            results.by_key[key].evaluations[place].short_batches = batches
        results.batch_counts = {split: dict(seen) for split, seen in data.get("batch_counts", {}).items()}
        tallies = {
            split: {name: Tally(window, fields[0], tuple(fields[1:])) for name, fields in meters.items()}
            for split, meters in data["meters"].items()
        }
        step = to_whole(data["step"], "step")
        length = to_optional_whole(data["steps_per_epoch"], "steps_per_epoch")
        return ResumePoint(step, data["epoch"], data["counts_from_zero"], length, results, tallies)
    except (LookupError, TypeError, AttributeError) as error:
        pass_on(error)
        raise ValueError(f"load_state_dict takes what Writer.state_dict returned ({error!r})") from error


def restore(recorder: Recorder, state: ResumePoint) -> None:
    progress = recorder.progress
    if state.step is not None:
        progress.go_on_after(state.step, state.epoch, state.counts_from_zero)
    progress.steps_per_epoch = progress.steps_per_epoch or state.steps_per_epoch
    recorder.results = state.results
    recorder.tallies.clear()
    for split, tallies in state.tallies.items():
        recorder.tallies[split].by_name().update(tallies)
