"""Data-parallel training. Rank 0 writes the run, and all ranks stop after the same epoch.

torchrun --standalone --nproc-per-node 2 examples/train_distributed.py runs/a
"""

import sys

import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import tuimon

EPOCHS = 40


def loader(points):
    inputs = torch.randn(points, 16)
    data = TensorDataset(inputs, inputs[:, :1].sin() + 0.3 * torch.randn(points, 1))
    return DataLoader(data, batch_size=16, sampler=DistributedSampler(data), num_workers=1)


def main():
    distributed.init_process_group("gloo")
    torch.manual_seed(0)
    train_loader, val_loader = loader(256), loader(128)
    model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 1)))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    with tuimon.Writer(sys.argv[1], epochs=EPOCHS) as writer:
        for epoch in range(EPOCHS):
            train_loader.sampler.set_epoch(epoch)
            for x, y in writer.track(train_loader, "train", epoch=epoch, reduce=True):
                loss = nn.functional.mse_loss(model(x), y)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                writer.log({"loss": loss}, weight=len(x))
            # Each rank sees its own part of the data; `reduce` gives them all the mean over the whole.
            with torch.no_grad():
                for x, y in writer.track(val_loader, "val", reduce=True):
                    writer.log({"loss": nn.functional.mse_loss(model(x), y)}, weight=len(x))
            if writer.should_stop("val/loss", patience=1):
                break

    best = writer.ranked("val/loss")[0].value
    sys.stdout.write(f"rank {distributed.get_rank()} stopped after epoch {epoch}; best val loss {best}\n")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
