"""A training on shards of text that goes wrong at shard 9: `python shards.py RUN_DIR crash`, or `hang`."""

import argparse
import os
import sys
import threading
from pathlib import Path

import torch
from train import BYTES, CONTEXT, Speller, score

import tuimon

RUN, TROUBLE = Path(sys.argv[1]), sys.argv[2]
SHARDS, STEPS_A_SHARD, BATCH, BAD_SHARD = 20, 40, 16, 9
RANK = int(os.environ.get("RANK", "0"))
TEXT = torch.tensor(list(Path(argparse.__file__).read_bytes())) % BYTES


def load_shard(number):
    if number == BAD_SHARD and TROUBLE == "hang" and RANK == 2:
        threading.Event().wait()
    count = STEPS_A_SHARD * BATCH - (32 if number == BAD_SHARD and TROUBLE == "crash" else 0)
    return TEXT[torch.randint(len(TEXT) - CONTEXT - 1, (count, 1)) + torch.arange(CONTEXT + 1)]


class Shards(torch.utils.data.Dataset):
    def __len__(self):
        return SHARDS * STEPS_A_SHARD * BATCH

    def __getitem__(self, index):
        number, row = divmod(index, STEPS_A_SHARD * BATCH)
        if row == 0:
            self.shard = load_shard(number)
        return self.shard[row]


def main():
    torch.set_num_threads(1)
    model = Speller()
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), 0.005)
    loader = torch.utils.data.DataLoader(Shards(), BATCH, num_workers=int(TROUBLE == "crash"))
    with tuimon.Writer(RUN, total_steps=len(loader)) as writer:
        for step, batch in enumerate(loader, 1):
            metrics = score(model, batch)
            optimizer.zero_grad()
            metrics["loss"].backward()
            optimizer.step()
            writer.log(metrics)
            if step % 150 == 0 and RANK == 0:
                torch.save(model.state_dict(), RUN / f"step-{step}.pt")
                writer.log_checkpoint(RUN / f"step-{step}.pt")


if __name__ == "__main__":
    main()
