"""Version 0.1.0, taken from the project's history, opens what today's writer records."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs import tuimon
from tests.train.runs import run_script, script

RELEASE = "461cf6c"

# Leaves every optional record: stacks, resources, a checkpoint, a place in its output and a traceback.
TROUBLED = """
    import time
    from pathlib import Path
    from tuimon.train.trouble import hangs
    hangs.LEAST_SILENCE_SECONDS = hangs.STARTING_SILENCE_SECONDS = 0.1
    def holds(name, text):
        return (path := Path(RUN, "log-001", name)).exists() and text in path.read_text()
    with tuimon.Writer(RUN, total_steps=9, config={"lr": 0.1}) as writer:
        for step in range(1, 6):
            writer.log({"loss": 1 / step, "val/loss": 2 / step})
        writer.log_checkpoint(__file__)
        print("saved", flush=True)
        for name, text in (("live.json", "stacks"), ("run.jsonl", "offset"), ("resources.tuimon", "cpu")):
            while not holds(name, text):
                time.sleep(0.05)
        raise KeyError("shard")
"""


@pytest.fixture
def released(tmp_path):
    archive = ["git", "-C", Path(__file__).parents[2], "archive", RELEASE, "tuimon"]
    packed = shutil.which("git") and subprocess.run(archive, capture_output=True).stdout
    if not packed:
        pytest.skip("needs the project's git history")
    folder = tmp_path / "released"
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=packed, check=True)
    command, environment = [sys.executable, "-m", "tuimon"], os.environ | {"PYTHONPATH": str(folder)}
    return lambda *words: subprocess.run(
        [*command, *words], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_the_released_viewer_gives_the_same_results(released, tmp_path):
    run = tmp_path / "runs" / "a"
    run.parent.mkdir()
    with open(tmp_path / "printed", "w") as output:
        subprocess.run(script(run, TROUBLED), stdout=output, stderr=output, timeout=120)
    run_script(run, "writer = tuimon.Writer(RUN)\n1 / 0", RANK="1", WORLD_SIZE="2")
    [note] = run.glob("ranks/*")
    assert " jobs " not in released("--help").stdout, "this is not the release"
    old = json.loads(released("status", run.parent, "--json").stdout)
    note.unlink()  # today's viewer takes it for a later start
    new = json.loads(tuimon("status", run.parent, "--json").stdout)
    [before], [now] = old["runs"], new["runs"]
    assert (before["state"], before["step"], before["warnings"]) == ("failed", 5, [])
    for key in ("name", "state", "step", "total_steps", "attempts", "alerts", "skipped_lines"):
        assert before[key] == now[key]
    assert before["metrics"].keys() == now["metrics"].keys()
    assert all(metric.items() <= now["metrics"][key].items() for key, metric in before["metrics"].items())
    assert released("export", run, "--to", "csv").stdout == tuimon("export", run, "--to", "csv").stdout
