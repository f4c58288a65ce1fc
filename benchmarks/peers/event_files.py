"""Event files in the shapes that real trainers write, which are harder to read than regular ones."""

import random

import numpy as np
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

Value = summary_pb2.Summary.Value
NAME = "events.out.tfevents.1700000000.host"
_ROLLOUT = 512
_AFTER_ROLLOUT = [
    "charts/learning_rate",
    *(f"losses/{name}" for name in ("value_loss", "policy_loss", "entropy", "old_approx_kl", "approx_kl")),
    *("losses/clipfrac", "losses/explained_variance", "charts/SPS"),
]


def _write(folder, events, most_bytes=float("inf")):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / NAME).open("wb") as file:
        records = RecordWriter(file)
        records.write(event_pb2.Event(wall_time=1.7e9, file_version="brain.Event:2").SerializeToString())
        for step, values in events:
            summary = summary_pb2.Summary(value=values)
            records.write(
                event_pb2.Event(wall_time=1.7e9 + step / 900, step=step, summary=summary).SerializeToString()
            )
            if file.tell() > most_bytes:
                break


def write_like_cleanrl(folder):
    """3 MB: a table of hyperparameters, then episodes at irregular steps between blocks of losses."""

    def events():
        table = make_tensor_proto(["|param|value|\n|-|-|\n|seed|1|\n|total_timesteps|10000000|"])
        text = {"plugin_data": {"plugin_name": "text"}}
        yield 0, [Value(tag="hyperparameters/text_summary", tensor=table, metadata=text)]
        episode_end = 0
        for step in range(_ROLLOUT, 10**7, _ROLLOUT):
            while episode_end <= step:
                length = random.randint(10, 300)
                for tag in ("charts/episodic_return", "charts/episodic_length"):
                    yield episode_end, [Value(tag=tag, simple_value=length)]
                episode_end += length
            yield from ((step, [Value(tag=tag, simple_value=1 + random.random())]) for tag in _AFTER_ROLLOUT)

    _write(folder, events(), 3_000_000)


def write_mixed(folder):
    """100,000 events, each of one to five of 40 tags. Half of the tags are tensors."""
    tags = [f"group{number % 4}/metric_{'x' * (number % 7)}{number}" for number in range(40)]
    scalars = {"plugin_data": {"plugin_name": "scalars"}}

    def value(place):
        if place % 2:
            return Value(
                tag=tags[place], tensor=make_tensor_proto(np.float32(random.random())), metadata=scalars
            )
        return Value(tag=tags[place], simple_value=random.random())

    chosen = (random.sample(range(len(tags)), random.randint(1, 5)) for _ in range(100_000))
    _write(folder, ((step, list(map(value, places))) for step, places in enumerate(chosen, 1)))
