"""What a release stored opens whole in every later one. The files beside this one never change."""

import json
import shutil
from pathlib import Path

import pytest

from tests.runs import tuimon
from tuimon import Writer
from tuimon.store.loader import Loader
from tuimon.store.on_demand.media import MediaReader
from tuimon.store.options import Options

RUN = Path(__file__).with_name("format-1")


def test_every_point_reads_back():
    exported = tuimon("export", RUN, "--to", "csv", "--all-attempts")
    assert (exported.stdout, exported.stderr) == (RUN.with_suffix(".csv").read_text(), "")


def test_state_config_and_media_read_back():
    with Loader([str(RUN)], Options()) as loader:
        [run] = loader.catch_up().runs
        text, image, audio, histogram = MediaReader(loader, run).read(run.media)
    assert (run.vitals.end_state, len(run.attempts), run.step, run.total_steps) == ("finished", 2, 6, 6)
    assert run.config == {"lr": 0.1, "model": {"depth": 2}}
    assert (text.text, image.data[1:4], audio.data[:4], histogram.mean) == ("héllo", b"PNG", b"RIFF", 1.5)


@pytest.mark.parametrize("from_checkpoint", [True, False])
def test_training_resumes_on_it(from_checkpoint, tmp_path):
    with Writer(shutil.copytree(RUN, tmp_path / "a"), resume=False if from_checkpoint else 3) as writer:
        if from_checkpoint:
            writer.load_state_dict(json.loads(RUN.with_name("format-1-state.json").read_text()))
        assert (writer.step, writer.epoch, writer.history("val/coco/acc")) == (3, 0, [(0, 3, 0.125)])
