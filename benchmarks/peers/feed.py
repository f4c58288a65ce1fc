"""A stand-in for training: python -m benchmarks.peers.feed TOOL FOLDER STEPS STEPS_A_SECOND

With a rate, it prints each step's number and the time just before logging it.
"""

import os
import sys
import time

from benchmarks.peers.logs import values


def open_logger(tool, folder):
    """A function that logs a step, and one that closes."""
    if tool == "tuimon":
        import tuimon

        writer = tuimon.Writer(folder, total_steps=900_000)
        return lambda row, step: writer.log(row), writer.close
    if tool == "wandb":
        import wandb

        run = wandb.init(dir=folder)
        return lambda row, step: run.log(row, step=step), run.finish
    if tool == "json":
        return _bare_json(folder)
    if tool == "torch":
        from torch.utils.tensorboard import SummaryWriter
    else:
        from tensorboardX import SummaryWriter
    board = SummaryWriter(folder)
    return lambda row, step: [board.add_scalar(name, value, step) for name, value in row.items()], board.close


def _bare_json(folder):
    import json

    file = open(os.path.join(folder, "log.jsonl"), "w")  # noqa: SIM115

    def log(row, step):
        file.write(json.dumps({"step": step, "timestamp": time.time(), **row}) + "\n")
        file.flush()

    return log, file.close


if __name__ == "__main__":
    tool, folder, steps, rate = sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4])
    log, close = open_logger(tool, folder)
    began = time.time()
    for step in range(1, steps + 1):
        if rate:
            time.sleep(max(began + (step - 1) / rate - time.time(), 0))
            print(step, time.time(), flush=True)
        log(values(step), step)
    if rate:
        sys.stdin.read()  # alive and silent, until the benchmark has done with it
    close()
