"""Reads what a writer left, and runs scripts that write."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from tuimon.schema import split_file_name
from tuimon.store.loader import load


def _refuse(constant):
    raise AssertionError(f"{constant} is not strict JSON")


def lines(path):
    text = Path(path).read_text()
    assert text == "" or text.endswith("\n"), "the last line is torn"
    return [json.loads(line, parse_constant=_refuse) for line in text.splitlines()]


def folders(run):
    return sorted(path.name for path in Path(run).glob("log-*"))


def rows(run, split="train", folder="log-001"):
    return lines(Path(run, folder, split_file_name(split)))


def points(run, name, split="train", folder="log-001"):
    return [(row["step"], row[name]) for row in rows(run, split, folder) if name in row]


def events(run, kind, folder="log-001"):
    return [record for record in lines(Path(run, folder, "run.jsonl")) if record["event"] == kind]


def ending(run, folder="log-001"):
    [end] = events(run, "end", folder)
    return end


def live(run, folder="log-001"):
    path = Path(run, folder, "live.json")
    return json.loads(path.read_text()) if path.exists() else {}


def script(run, code):
    """The command for a script in which `RUN` is the run's folder."""
    path = Path(run).with_name("script.py")
    path.write_text(f"import os, sys, tuimon\nRUN = {str(run)!r}\n{textwrap.dedent(code)}")
    return [sys.executable, str(path)]


def torchrun(run, code):
    """The command for the same script on two ranks."""
    return [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--nproc-per-node=2",
        script(run, code)[1],
    ]


def line_of(run, text):
    """The number of the script's line that holds a text."""
    numbered = enumerate(Path(run).with_name("script.py").read_text().splitlines(), 1)
    return next(number for number, line in numbered if text in line)


def loaded(run):
    """The run as the viewer has it, or None while there is none."""
    return next(iter(load([str(run)])), None)


def run_script(run, code, **variables):
    command, environment = script(run, code), os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)


def stand_in_nvidia_smi(folder, monkeypatch, body):
    """Makes a shell script the first nvidia-smi on the PATH."""
    path = Path(folder, "bin", "nvidia-smi")
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
