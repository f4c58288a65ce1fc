"""A slow training that logs in one of several ways: `train.py writer|print|csv FOLDER [STEPS]`."""

import math
import sys
import time
from pathlib import Path

import tuimon

way, folder, steps = sys.argv[1], Path(sys.argv[2]), int((sys.argv[3:] or [100_000])[0])


def losses():
    for step in range(1, steps + 1):
        time.sleep(0.1)
        yield step, round(0.5 + math.exp(-step / 200) + 0.01 * math.sin(step), 4)


if way == "writer":
    with tuimon.Writer(folder, total_steps=steps) as writer:
        for _, loss in losses():
            writer.log({"loss": loss})
elif way == "print":
    for step, loss in losses():
        print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} step {step}/{steps} loss {loss}", flush=True)
else:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metrics.csv").write_text("step,timestamp,loss\n")
    for step, loss in losses():
        with (folder / "metrics.csv").open("a") as file:
            file.write(f"{step},{time.time()},{loss}\n")
