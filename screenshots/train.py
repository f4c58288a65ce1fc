"""The real runs behind the screenshots: a tiny transformer learns to spell Python's own source."""

import argparse
import math
from pathlib import Path

import torch
from torch import nn

import tuimon

CONTEXT, WIDTH, BYTES = 32, 48, 128
DECAY = 0.4  # the share of the run in which the learning rate falls


class Speller(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(BYTES, WIDTH)
        self.position = nn.Parameter(torch.randn(CONTEXT, WIDTH) * 0.1)
        self.block = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0, batch_first=True, norm_first=True)
        self.head = nn.Linear(WIDTH, BYTES)

    def forward(self, tokens):
        length = tokens.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(length)
        return self.head(self.block(self.embed(tokens) + self.position[:length], mask, is_causal=True))

    def sample(self, length):
        tokens = list(b"def ")
        for _ in range(length):
            tokens.append(
                int((self(torch.tensor([tokens[-CONTEXT:]]))[0, -1] / 0.7).softmax(0).multinomial(1))
            )
        return bytes(tokens).decode()


def batches(text, count, size):
    return text[torch.randint(len(text) - CONTEXT - 1, (count, size, 1)) + torch.arange(CONTEXT + 1)]


def score(model, batch):
    guesses, truth = model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten()
    return {
        "loss": nn.functional.cross_entropy(guesses, truth),
        "accuracy": (guesses.argmax(1) == truth).float().mean(),
    }


def log_media(writer, model):
    from matplotlib import colormaps

    text = model.sample(400)
    writer.log_text("sample", text, split="val")
    letters = nn.functional.normalize(model.head.weight[96:128], dim=1)
    writer.log_image(
        "letter similarity", colormaps["magma"]((letters @ letters.T + 1) / 2)[..., :3], split="val"
    )
    moment = torch.arange(1600) / 8000
    notes = [
        torch.sin(2 * math.pi * 4 * ord(sign) * moment) * torch.exp(-20 * moment) * ord(sign) / 128
        for sign in text[:12]
    ]
    writer.log_audio("sample as notes", torch.cat(notes), sample_rate=8000, split="val")


def train(args):
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    source = torch.tensor(list(Path(argparse.__file__).read_bytes())) % BYTES
    train_text, val_text = source[: len(source) * 9 // 10], source[len(source) * 9 // 10 :]
    val_batches = val_text.unfold(0, CONTEXT + 1, CONTEXT).split(64)
    model = Speller()
    optimizer = (torch.optim.SGD if args.optimizer == "sgd" else torch.optim.AdamW)(model.parameters())
    config = {name: value for name, value in vars(args).items() if name not in ("run_dir", "resume", "media")}
    first_epoch = 0
    with tuimon.Writer(args.run_dir, epochs=args.epochs, config=config, all_ranks=True) as writer:
        if args.resume:
            saved, first_epoch = torch.load(Path(args.run_dir, "epoch-3.pt")), 3
            model.load_state_dict(saved["model"])
            writer.load_state_dict(saved["log"])
        for epoch in range(first_epoch, args.epochs):
            for index, batch in enumerate(
                writer.track(batches(train_text, args.steps, args.batch), epoch=epoch)
            ):
                done = (epoch * args.steps + index + 1) / (args.epochs * args.steps)
                rate = args.lr * min(done / args.warmup, 1, (1 - done) / DECAY if args.warmup < 1 else 1)
                optimizer.param_groups[0]["lr"] = rate
                metrics = score(model, batch)
                optimizer.zero_grad()
                metrics["loss"].backward()
                norm = nn.utils.get_total_norm([parameter.grad for parameter in model.parameters()])
                tokens = (epoch * args.steps + index + 1) * args.batch * CONTEXT
                writer.log({**metrics, "grad_norm": norm, "lr": rate, "tokens": tokens})
                if args.media and index % 5 == 0:
                    writer.log_model(model)
                optimizer.step()
            with torch.no_grad():
                for batch in writer.track(val_batches, "val", epoch=epoch):
                    writer.log(score(model, batch))
                if args.media and writer.history("val/loss")[-1].value < 5:
                    log_media(writer, model)
            if epoch % 3 == 2:
                checkpoint = Path(args.run_dir, f"epoch-{epoch + 1}.pt")
                torch.save({"model": model.state_dict(), "log": writer.state_dict()}, checkpoint)
                writer.log_checkpoint(checkpoint)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir")
    parser.add_argument("--optimizer", default="adamw")
    for name, default in {
        "lr": 0.01,
        "warmup": 0.08,
        "epochs": 8,
        "steps": 40,
        "batch": 16,
        "seed": 0,
    }.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--media", action="store_true")
    train(parser.parse_args())
