"""What logging a model's weights and gradients costs the training process."""

import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.peers.row import Row

_LAYERS, _WIDTH = 8, 2048  # 33.6M parameters


def log_model(logs):
    ours, theirs = map(float, subprocess.check_output([sys.executable, "-m", __name__]).split())
    yield Row("`log_model` on 33M parameters with gradients", ours, "`add_histogram`", theirs, "s", 0.2)


def _seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


if __name__ == "__main__":
    import torch
    from torch.utils.tensorboard import SummaryWriter

    import tuimon

    model = torch.nn.Sequential(*(torch.nn.Linear(_WIDTH, _WIDTH) for _ in range(_LAYERS)))
    model(torch.randn(4, _WIDTH)).square().mean().backward()
    with (
        tempfile.TemporaryDirectory() as folder,
        tuimon.Writer(f"{folder}/ours") as writer,
        SummaryWriter(f"{folder}/theirs") as board,
    ):

        def add_histograms():
            for name, parameter in model.named_parameters():
                board.add_histogram(f"weights/{name}", parameter, 1)
                board.add_histogram(f"gradients/{name}", parameter.grad, 1)

        rounds = [(_seconds(lambda: writer.log_model(model)), _seconds(add_histograms)) for _ in range(5)]
    print(*map(statistics.median, zip(*rounds, strict=True)))
