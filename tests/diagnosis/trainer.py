"""A real training that goes wrong on request: `python trainer.py RUN_DIR TROUBLE`."""

import os
import signal
import sys
import time
from datetime import timedelta
from pathlib import Path

import torch

import tuimon
from tuimon.train.trouble import hangs

hangs.LEAST_SILENCE_SECONDS = hangs.STARTING_SILENCE_SECONDS = 2
RUN, TROUBLE = Path(sys.argv[1]), sys.argv[2]
STEPS, BAD_STEP, BATCH = 200, 121, 8
RANK = int(os.environ.get("RANK", "0"))


def load_shard():
    time.sleep(600)


class Rows(torch.utils.data.Dataset):
    def __init__(self):
        self.rows = torch.randn(STEPS * BATCH, 4)

    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        if index == (BAD_STEP - 1) * BATCH and TROUBLE == "worker-hang":
            load_shard()
        if index == (BAD_STEP - 1) * BATCH and TROUBLE == "worker-crash":
            return self.rows[index + len(self)]
        return self.rows[index]


def go_wrong():
    if TROUBLE == "kill" or (TROUBLE == "rank-kill" and RANK == 1):
        os.kill(os.getpid(), signal.SIGKILL)
    if TROUBLE in ("absent", "time-out") and RANK == 1:
        load_shard()
    if TROUBLE == "rank-crash" and RANK == 1:
        raise ValueError("a bad label")


def train(writer, model, first):
    optimizer = torch.optim.SGD(model.parameters(), 0 if TROUBLE == "no-rate" else 0.02)
    loader = torch.utils.data.DataLoader(Rows(), BATCH, num_workers=int("worker" in TROUBLE))
    for step, rows in zip(range(first, STEPS + 1), loader, strict=False):
        if step == BAD_STEP:
            go_wrong()
        if step == BAD_STEP and TROUBLE == "blow-up":
            optimizer.param_groups[0]["lr"] = 3
        loss = (model(rows)[:, 0] - rows.sum(1) + torch.randn(BATCH) / 2).square().mean()
        optimizer.zero_grad()
        loss.backward()
        norm = torch.nn.utils.get_total_norm([weight.grad for weight in model.parameters()])
        writer.log({"loss": loss, "grad_norm": norm, "lr": optimizer.param_groups[0]["lr"]}, step=step)
        print(f"printed at step {step}", flush=True)
        optimizer.step()
        if step % 50 == 0 and RANK == 0:
            torch.save(model.state_dict(), RUN / "last.pt")
            writer.log_checkpoint(RUN / "last.pt")


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model, first = torch.nn.Linear(4, 1), 1
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        torch.distributed.barrier()
        group = torch.distributed.new_group(timeout=timedelta(seconds=20)) if TROUBLE == "time-out" else None
        model = torch.nn.parallel.DistributedDataParallel(model, process_group=group)
    if TROUBLE == "resume":
        model.load_state_dict(torch.load(RUN / "last.pt"))
        first = 101
    with tuimon.Writer(RUN, total_steps=STEPS) as writer:
        train(writer, model, first)


if __name__ == "__main__":
    main()
