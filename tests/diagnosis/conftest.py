import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.runs import eventually
from tests.ui.viewer import Viewer
from tuimon.host import process_tree
from tuimon.model.state import State

TRAINER = Path(__file__).with_name("trainer.py")
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]


@pytest.fixture
def start(tmp_path):
    """Starts a command whose output goes to train.log, and kills what is left of it afterwards."""
    processes = []

    def start(*command, **options):
        with (tmp_path / "train.log").open("a") as log:
            processes.append(subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log, **options))
        return processes[-1]

    yield start
    for process in processes:
        for pid in process_tree.members(process.pid) if process.poll() is None else ():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def train(start):
    pytest.importorskip("torch")
    return lambda trouble, ranks=False: start(
        sys.executable, *(TORCHRUN if ranks else ()), TRAINER, "run", trouble
    )


@pytest.fixture
def watch(tmp_path, caplog):
    viewers = []

    def watch(path="run", size=(80, 24), clock=time.time):
        viewers.append(Viewer(tmp_path / path, size, clock=clock, live=True))
        return viewers[-1]

    yield watch
    for viewer in viewers:
        viewer.close()
    assert not [record.exc_text for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def watch_hang(watch):
    """Once the run is ready, the viewer's clock leaps past the silence that makes a stall."""

    def watch_hang(is_ready, path="run"):
        ahead = [0]
        viewer = watch(path, clock=lambda: time.time() + ahead[0])
        session = viewer.session
        eventually(lambda: viewer.reread() and is_ready(session.run), 200)
        ahead[0] = 3600
        eventually(lambda: viewer.reread() and session.assessment(session.run).state is State.STALLED)
        return viewer

    return watch_hang
