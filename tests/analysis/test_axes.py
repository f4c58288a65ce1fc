import numpy as np
import pytest

from tuimon.analysis.curves.axes import positions
from tuimon.model.run import Run
from tuimon.model.series import Series


def run_of(**logged):
    made = [
        Series.of(*key.split("_", 1), np.array(step, float), np.array(value, float))
        for key, (step, value) in logged.items()
    ]
    return Run("a", "a", series={series.key: series for series in made})


@pytest.mark.parametrize("axis", ["tokens", "train/tokens"])
def test_a_rising_metric_places_the_points_of_every_split(axis):
    run = run_of(train_tokens=([1, 2, 3, 4], [100, 200, np.nan, 400]), val_loss=([0, 3, 5], [3, 2, 1]))
    assert positions(run.series["val/loss"], run, axis).tolist() == [0, 300, 500]


@pytest.mark.parametrize("values", [[1, 3, 2], [2, 2, 2], [np.nan] * 3])
def test_a_metric_that_does_not_rise_is_no_axis(values):
    run = run_of(train_tokens=([1, 2, 3], values), val_loss=([3], [1]))
    assert positions(run.series["val/loss"], run, "tokens") is None
