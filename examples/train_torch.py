"""Trains a small network to tell the arms of a spiral apart. Watch it with `tuimon watch runs/a`.

python examples/train_torch.py runs/a
"""

import argparse
import math

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import tuimon

ARMS = 5


def spiral(points):
    arm = torch.randint(ARMS, (points,))
    radius = torch.rand(points).sqrt()
    angle = 2 * math.pi * arm / ARMS + 7 * radius + 0.25 * torch.randn(points)
    return TensorDataset(3 * radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1), arm)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run_dir")
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--width", type=int, default=384)
parser.add_argument("--lr", type=float, default=1e-3)
args = parser.parse_args()

torch.manual_seed(0)
torch.set_num_threads(1)
train_loader = DataLoader(spiral(25_600), batch_size=128, shuffle=True)
val_loader = DataLoader(spiral(12_800), batch_size=128)
hidden = [layer for _ in range(2) for layer in (nn.Linear(args.width, args.width), nn.GELU())]
model = nn.Sequential(nn.Linear(2, args.width), nn.GELU(), *hidden, nn.Linear(args.width, ARMS))
optimizer = torch.optim.AdamW(model.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, args.lr, args.epochs * len(train_loader))
losses = []

with tuimon.Writer(args.run_dir, epochs=args.epochs, config=args) as writer:
    for epoch in range(args.epochs):
        for x, y in writer.track(train_loader, "train", epoch=epoch):
            scores = model(x)
            loss = nn.functional.cross_entropy(scores, y)
            optimizer.zero_grad()
            loss.backward()
            grad_norm = nn.utils.clip_grad_norm_(model.parameters(), 10.0)
            optimizer.step()
            accuracy = (scores.argmax(dim=1) == y).float().mean()
            metrics = {"loss": loss, "acc": accuracy, "grad_norm": grad_norm, "lr": schedule.get_last_lr()[0]}
            writer.log(metrics, weight=len(x))
            schedule.step()
            losses.append(loss.detach())

        with torch.no_grad():
            for x, y in writer.track(val_loader, "val"):
                scores = model(x)
                accuracy = (scores.argmax(dim=1) == y).float().mean()
                writer.log({"loss": nn.functional.cross_entropy(scores, y), "acc": accuracy}, weight=len(x))

print(f"median of the last 20 losses: {torch.median(torch.stack(losses[-20:])).item()}")
