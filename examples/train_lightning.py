"""Lightning, with tuimon as its logger.

python examples/train_lightning.py runs/a
"""

import sys

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from tuimon.integrations.lightning import TuimonLogger


class Regressor(lightning.LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 1))

    def training_step(self, batch, index):
        loss = nn.functional.mse_loss(self.layers(batch[0]), batch[1])
        self.log("train_loss", loss)
        return loss

    def validation_step(self, batch, index):
        self.log("val_loss", nn.functional.mse_loss(self.layers(batch[0]), batch[1]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.hparams.lr)


def loader(points):
    inputs = torch.randn(points, 16)
    return DataLoader(TensorDataset(inputs, inputs[:, :1].sin()), batch_size=32)


trainer = lightning.Trainer(logger=TuimonLogger(sys.argv[1]), max_epochs=5, log_every_n_steps=1)
trainer.fit(Regressor(lr=0.003), loader(1024), loader(256))
