"""Runs scripts with the trackers' real clients, offline and with telemetry off."""

import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

# `make test` installs the clients whose versions would disturb the others there, with a wandb before 0.18.
OTHER_PYTHON = Path(__file__).parents[3] / ".venv-trackers/bin/python"
_QUIET = {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_SILENT": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
}
# wandb 0.17's service names its port before it listens there, so on a busy machine its client is refused.
_WITHOUT_SERVICE = {"WANDB_DISABLE_SERVICE": "true", "WANDB_START_METHOD": "thread"}


def start(client, folder, script, *arguments):
    """`client` is "wandb" for the newest, "old wandb", or another's name."""
    if not (find_spec("wandb") if client == "wandb" else OTHER_PYTHON.exists()):
        pytest.skip(f"{client} is not installed")
    folder.mkdir(exist_ok=True)
    home = {"HOME": str(folder / ".home"), "TRACKIO_DIR": str(folder)}
    settings = _QUIET | home | (_WITHOUT_SERVICE if client == "old wandb" else {})
    return subprocess.Popen(
        [sys.executable if client == "wandb" else OTHER_PYTHON, "-c", textwrap.dedent(script), *arguments],
        cwd=folder,
        env=os.environ | settings,
        text=True,
        **dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
    )


def run(client, folder, script, *arguments, status=0):
    with start(client, folder, script, *arguments) as process:
        process.communicate()
    assert process.returncode == status
    return folder


def points(run):
    """By "split/name", the steps and values, with NaN as text."""
    return {
        key: [
            (step, value if value == value else "nan")
            for step, value in zip(series.step.tolist(), series.value.tolist(), strict=True)
        ]
        for key, series in run.series.items()
    }
