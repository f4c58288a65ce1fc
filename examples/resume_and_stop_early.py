"""An epoch loop with checkpoints and early stopping. Interrupt it, run it again, and it goes on.

python examples/resume_and_stop_early.py runs/a
"""

import sys
from pathlib import Path

import torch
from torch import nn

import tuimon

EPOCHS, PATIENCE = 200, 3
run_dir = Path(sys.argv[1])


def save(checkpoint, name):
    """A kill in the middle leaves the older file whole."""
    torch.save(checkpoint, run_dir / "draft.pt")
    (run_dir / "draft.pt").replace(run_dir / name)


torch.manual_seed(0)
inputs = torch.randn(512, 16)
targets = inputs[:, :1].sin() + 0.3 * torch.randn(512, 1)
batches = list(zip(inputs.split(32), targets.split(32), strict=True))
train_batches, val_batches = batches[:8], batches[8:]  # so little data that the model soon overfits
model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)

with tuimon.Writer(run_dir, epochs=EPOCHS, sinks=[tuimon.Console(keys="val/loss")]) as writer:
    parts = {"model": model, "optimizer": optimizer, "log": writer}
    first_epoch = 0
    if (run_dir / "last.pt").exists():
        for name, state in torch.load(run_dir / "last.pt", weights_only=True).items():
            parts[name].load_state_dict(state)
        first_epoch = writer.epoch + 1

    for epoch in range(first_epoch, EPOCHS):
        if epoch > 0 and writer.should_stop("val/loss", PATIENCE):
            break
        for x, y in writer.track(train_batches, "train", epoch=epoch):
            loss = nn.functional.mse_loss(model(x), y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            writer.log({"loss": loss}, weight=len(x))
        with torch.no_grad():
            for x, y in writer.track(val_batches, "val"):
                writer.log({"loss": nn.functional.mse_loss(model(x), y)}, weight=len(x))

        checkpoint = {name: part.state_dict() for name, part in parts.items()}
        if writer.is_best("val/loss"):
            save(checkpoint, "best.pt")
        save(checkpoint, "last.pt")

best = writer.ranked("val/loss")[0]
print(f"stopped after epoch {writer.epoch}; the best was epoch {best.epoch}, with {best.value}")
