"""Watching over a slow link, through a real sshd: python -m benchmarks.remote"""

from __future__ import annotations

import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tuimon
from tests.sources.sshd import Host
from tuimon.model.run import Run
from tuimon.store.loader import Loader
from tuimon.store.options import Options

TINY, HUGE = 100, 1_000_000
SLOW = {"bits_a_second": 10e6, "delay": 0.02}  # each way
FAST = {"bits_a_second": 1e12, "delay": 0}
REPEATS = 5


def log_steps(writer: tuimon.Writer, count: int) -> None:
    for _ in range(count):
        writer.log({f"metric_{number}": random.random() for number in range(10)})


def wait_for(loader: Loader, condition: Callable[[Run], bool]) -> Run:
    while not (loader.snapshot.runs and condition(loader.snapshot.runs[0])):
        if loader.snapshot.problems:
            raise RuntimeError(f"the run could not be read: {loader.snapshot.problems}")
        loader.advance(0.005)
    return loader.snapshot.runs[0]


def watch(host: Host, name: str) -> Loader:
    return Loader([f"gpu3:{name}"], Options(ssh=host.ssh, live=True, preview=True))


def empty_cache() -> None:
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)


def first_snapshot(host: Host, name: str, steps: int) -> float:
    """Seconds from before the login until the newest step is known. Imports are left out."""
    empty_cache()
    began = time.monotonic()
    with watch(host, name) as loader:
        wait_for(loader, lambda run: run.step == steps)
        return time.monotonic() - began


def while_history_fills(host: Host, writer: tuimon.Writer) -> tuple[float, float]:
    """The median seconds from `log` to a snapshot, and the share of the link that is in use."""
    empty_cache()
    with watch(host, "huge") as loader:
        wait_for(loader, lambda run: run.step == HUGE and run.loaded > 0.005)
        host.moved()
        began, delays = time.monotonic(), []
        for step in range(HUGE + 1, HUGE + 16):
            time.sleep(random.uniform(0, 0.3))
            log_steps(writer, 1)
            logged = time.monotonic()
            wait_for(loader, lambda run, step=step: run.step == step)
            delays.append(time.monotonic() - logged)
        used = host.moved() * 8 / (time.monotonic() - began) / SLOW["bits_a_second"]
    return statistics.median(delays), used


def bytes_of_a_look(host: Host, name: str) -> int:
    host.moved()
    with watch(host, name) as loader:
        wait_for(loader, lambda run: loader.snapshot.scanned)
    return host.moved()


def measure(host: Host) -> None:
    with tuimon.Writer(host.home / "tiny", total_steps=2 * TINY) as writer:
        log_steps(writer, TINY)
    for number in range(500):
        with tuimon.Writer(host.home / "sweep" / str(number)) as writer:
            log_steps(writer, TINY)
    with tuimon.Writer(host.home / "huge", total_steps=2 * HUGE) as writer:
        log_steps(writer, HUGE)
        size = (host.home / "huge" / "log-001" / "train.jsonl").stat().st_size
        host.set_cable(**SLOW)
        pairs = [
            (first_snapshot(host, "tiny", TINY), first_snapshot(host, "huge", HUGE)) for _ in range(REPEATS)
        ]
        tiny, huge = map(statistics.median, zip(*pairs, strict=True))
        print(
            f"first snapshot: {TINY} steps {tiny:.2f} s, {size / 1e6:.0f} MB {huge:.2f} s: {huge / tiny:.2f}x"
        )
        delay, used = while_history_fills(host, writer)
        print(f"while history fills in: a new step takes {delay:.2f} s, and {used:.0%} of the link is in use")
    host.set_cable(**FAST)
    empty_cache()
    for name in ("huge", "sweep", "tiny"):
        first, second = bytes_of_a_look(host, name), bytes_of_a_look(host, name)
        print(f"{name}: first look {first:,} bytes, second {second:,}: {second / first:.2%}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        measure(Host(Path(folder, "host")))


if __name__ == "__main__":
    main()
