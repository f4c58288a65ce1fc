"""Format 1 on disk: file names, reserved keys and the spelling of non-finite numbers.

Sent to remote hosts: standard library, Python 3.8.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

FORMAT = 1

RUN_FILE = "run.jsonl"
LIVE_FILE = "live.json"
# Files that are replaced whole. Version 0.1.0 would take any other JSON suffix for a log.
SNAPSHOT_SUFFIX = ".tuimon"
RESOURCES_FILE = f"resources{SNAPSHOT_SUFFIX}"
RANKS_FOLDER = "ranks"
MEDIA_FOLDER = "media"
HISTOGRAMS_FILE = f"{MEDIA_FOLDER}/histograms.jsonl"

TRAIN = "train"
TRAIN_FILE = "train.jsonl"
# What `tuimon run` adds: its job's output, and a numbered folder for each start with the other two.
OUTPUT_FILE = "output.log"
LINE_TIMES_FILE = "line_times.jsonl"
LINKS_FILE = "links.json"
TRAIN_AVG = "train_avg"
VAL = "val"
TEST = "test"

AXIS_KEYS = ("step", "epoch", "timestamp")
# `loss/nonfinite` counts the values that the mean `loss` in the same row left out.
NONFINITE_SUFFIX = "/nonfinite"
NONFINITE_SPELLINGS = ("NaN", "Infinity", "-Infinity")
WINDOW = 20
# The events of run.jsonl that `partial_evaluations` reads.
PARTIAL_EVENTS = ("interrupted", "left_early", "batches")

_LOG_FOLDER = re.compile(r"log-([0-9]{3,9})(?:-rank([0-9]{1,9}))?")


def log_folder_name(number: int, rank: int = 0) -> str:
    return f"log-{number:03d}" + (f"-rank{rank}" if rank else "")


def parse_log_folder(name: str) -> tuple[int, int] | None:
    """The number and the rank in a writer's folder name, or None for any other name."""
    match = _LOG_FOLDER.fullmatch(name)
    return (int(match[1]), int(match[2] or 0)) if match else None


def split_file_name(split: str) -> str:
    name = quote(split, safe="", errors="surrogatepass") + ".jsonl"
    # A leading dot would hide the file, and run.jsonl is taken, in any letter case on macOS.
    if name.startswith(".") or name.lower() == RUN_FILE:
        return f"%{ord(name[0]):02X}{name[1:]}"
    return name


def split_of_file(name: str) -> str:
    return unquote(name.removesuffix(".jsonl"))


def json_number(value: float) -> float | str:
    """A number as strict JSON can hold it."""
    if value - value == 0:
        return value
    return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"


def partial_evaluations(records: Iterable[Mapping[str, Any]]) -> set[tuple[str, float, float]]:
    """The split, step and timestamp of each row that is never the best, from a run's run.jsonl records.

    These are the interrupted evaluations, and those left early unless their count of batches was seen twice.
    """
    interrupted: set[tuple[str, float, float]] = set()
    left_early: dict[tuple[str, float, float], int] = {}
    seen: Counter[tuple[str, int]] = Counter()
    for record in records:
        event, split, step, timestamp, batches = map(
            record.get, ("event", "split", "step", "timestamp", "batches")
        )
        if not isinstance(split, str):
            continue
        if event == "batches" and isinstance(batches, int):
            seen[split, batches] += 1
        elif isinstance(step, (int, float)) and isinstance(timestamp, (int, float)):
            if event == "interrupted":
                interrupted.add((split, step, timestamp))
            elif event == "left_early" and isinstance(batches, int):
                left_early[split, step, timestamp] = batches
    seen.update((row[0], batches) for row, batches in left_early.items() if row not in interrupted)
    return interrupted | {row for row, batches in left_early.items() if seen[row[0], batches] < 2}
