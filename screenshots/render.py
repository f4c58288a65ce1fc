"""Trains the runs in train.py and renders each page of the viewer on them.

Arguments name the PARTS to render; without any, all are.
Needs rsvg-convert (librsvg), sshd, and the SLURM of tests/slurm/unpack.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from tests.runs import tuimon
from tests.slurm.cluster import Cluster, until
from tests.slurm.login_node import login_node
from tests.ui.viewer import Viewer
from tuimon.analysis.health.silence import is_silent
from tuimon.cli.demo import training
from tuimon.sources.messages import JOBS_PATH
from tuimon.ui.drawing.svg import DARK, Theme, svg

HERE = Path(__file__).parent
SMALL, LARGE = (80, 24), (132, 38)
LIGHT = Theme("#fbfbfa", "#24292f")


def train(arguments, **environment):
    command = [sys.executable, HERE / "train.py", *arguments.split()]
    return subprocess.Popen(command, env=os.environ | environment)


@contextmanager
def stopped_afterwards(*processes):
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def made_up(run, host):
    """With made-up names in place of this machine's and its folders'."""
    ranks = tuple(replace(rank, host=host) for rank in run.ranks)
    resources = run.resources and replace(run.resources, host=host)
    launch = run.launch
    if launch and launch.command[1:2] == (str(HERE / "train.py"),):
        launch = launch._replace(command=("python", "train.py", *launch.command[2:]), folder="/data/speller")
    return replace(run, host=run.host and host, ranks=ranks, resources=resources, launch=launch)


def picture(
    name, path, keys="", *, size=SMALL, theme=DARK, when=lambda run: True, title="", host="gpu3", **options
):
    with closing(Viewer(Path(path), size, clock=time.time, live=True, **options)) as viewer:
        viewer.session.paths = [title] if title else viewer.session.paths
        while not (viewer.session.runs and all(map(when, viewer.session.runs))):
            time.sleep(0.2)
            viewer.reread()
        runs = tuple(made_up(run, host) for run in viewer.session.runs)
        viewer.loader.snapshot = viewer.loader.snapshot._replace(runs=runs)
        viewer.show_next_frame()
        for key in keys.split():
            viewer.press(key)
        drawing = svg(viewer.lines, size[0], theme)
    subprocess.run(["rsvg-convert", "-o", HERE / f"{name}.png"], input=drawing.encode(), check=True)
    print(f"{name}.png")


def training_past(step):
    return lambda run: (run.step or 0) > step and len(run.passes) == 1 and run.passes[0].done > 30


def render_jobs():
    """On the tests' SLURM, through a login node, which shows none of this machine's other processes."""
    script = shlex.join([sys.executable, str(HERE / "train.py")])
    (project := Path("project").absolute()).mkdir()
    with Cluster() as cluster:
        host = login_node(Path("login").absolute(), cluster.bin)
        host.config.write_text(host.config.read_text().replace("gpu4", "login1"))
        cluster.submit(project, f"{script} runs/baseline --epochs 12", "--time=30")
        cluster.submit(project, f"{script} runs/long --epochs 9000 --lr 0.02 --warmup 0.001", "--time=45")
        task = f"{script} runs/seed$SLURM_ARRAY_TASK_ID --seed $SLURM_ARRAY_TASK_ID --epochs 150"
        array = cluster.submit(project, task, "--job-name=seeds", "--array=0-7%2", "--time=4:00:00")
        cluster.submit(project, "true", "--job-name=eval", f"--dependency=afterok:{array}")
        until(lambda: cluster.state(f"{array}_1") == "RUNNING")
        picture(
            "jobs",
            f"login1:{JOBS_PATH}",
            "down down",
            size=(100, 14),
            when=lambda run: run.job and (not run.job.is_running or (run.step or 0) > 600),
            title="jobs on login1",
            jobs=True,
            ssh=host.ssh,
        )


def render_run():
    with stopped_afterwards(train("speller --epochs 24 --steps 150 --batch 48 --lr 0.008 --warmup 0.04")):
        picture("overview", "speller", when=training_past(3000))
        picture("overview-light", "speller", theme=LIGHT, when=training_past(3000))
        picture("overview-large", "speller", size=LARGE, when=training_past(3000))
        picture("chart", "speller", "enter N", size=LARGE)
        picture("epochs", "speller", "e")
        picture("help", "speller", "?")


def render_blow_up():
    train("blow-up --optimizer sgd --lr 3 --warmup 1 --steps 100 --media").wait()
    picture("alerts", "blow-up", "!")
    picture("layers", "blow-up", "enter n n y", size=LARGE)


def render_resumed():
    train("resumed --lr 0.1 --steps 100 --media").wait()
    train("resumed --lr 0.002 --steps 100 --media --resume").wait()
    picture("attempts", "resumed", "enter", size=LARGE)
    for name, key in {"images": "i", "audio": "a", "text": "t", "config": "c"}.items():
        picture(name, "resumed", key)


def render_sweep():
    """That of `tuimon demo --sweep`, while it trains."""
    with training(150, sweep=True) as sweep:
        under_way = {"title": "sweep", "when": lambda run: (run.step or 0) > 700 or run.name == "lr0.8-seed3"}
        picture("runs", sweep, "space down down space down down space home", size=LARGE, **under_way)
        picture("seeds", sweep, "G", **under_way)
        picture("compare", sweep, "space down down space down down space home enter", size=LARGE, **under_way)
        picture("metrics", sweep, "m", **under_way)
        tuimon("wait", sweep, check=True)
        figure = (
            "--to",
            "png",
            "-o",
            HERE / "figure.png",
            "--seeds",
            "--metrics=val/loss",
            "--metrics=val/accuracy",
        )
        tuimon("export", sweep, *figure, check=True)


def render_ranks():
    sizes = enumerate([16, 16, 48])
    ranks = [
        train(f"ranks --epochs 99 --batch {size}", RANK=str(rank), WORLD_SIZE="3") for rank, size in sizes
    ]
    with stopped_afterwards(*ranks):
        picture("ranks", "ranks", "g", when=lambda run: len(run.ranks) == 3 and (run.step or 0) > 600)


def render_troubles():
    """The hang takes a minute to be called one."""
    script = HERE / "shards.py"
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=4"]
    with subprocess.Popen([*torchrun, script, "hang", "hang"]) as ranks:
        try:
            subprocess.run([sys.executable, script, "crash", "crash"], stderr=subprocess.DEVNULL)
            picture("crash", "crash", when=lambda run: run.vitals.end_state, host=None)
            picture("hang", "hang", when=has_stalled, host=None)
        finally:
            ranks.terminate()


def has_stalled(run):
    return len(run.stacks) == run.world_size and is_silent(run, run.vitals, time.time() - 2)


PARTS = {
    "run": render_run,
    "blow-up": render_blow_up,
    "resumed": render_resumed,
    "sweep": render_sweep,
    "ranks": render_ranks,
    "troubles": render_troubles,
    "jobs": render_jobs,
}

if __name__ == "__main__":
    if not shutil.which("rsvg-convert"):
        sys.exit("rsvg-convert is needed: apt install librsvg2-bin, or brew install librsvg")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
