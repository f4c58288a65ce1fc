"""Event files, built from TensorBoard's own messages and framed by its own writer."""

import io

import numpy as np
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

NAME = "events.out.tfevents.1700000000.host"
START = 1.7e9


def record(payload):
    out = io.BytesIO()
    RecordWriter(out).write(payload)
    return out.getvalue()


def event(step, *values, time=None):
    summary = summary_pb2.Summary(value=values)
    wall_time = START + step % 10**6 if time is None else time
    return record(event_pb2.Event(wall_time=wall_time, step=step, summary=summary).SerializeToString())


def value(tag, **content):
    return summary_pb2.Summary.Value(tag=tag, **content)


def scalar(tag, step, number, time=None):
    return event(step, value(tag, simple_value=number), time=time)


def tensor(tag, step, content, plugin="scalars", dtype=None):
    metadata = {"plugin_data": {"plugin_name": plugin}} if plugin else None
    proto = make_tensor_proto(np.array(content, dtype))
    return event(step, value(tag, tensor=proto, metadata=metadata))


def image(tag, step, data):
    return event(step, value(tag, image={"height": 1, "width": 1, "encoded_image_string": data}))


def event_file(*records):
    opening = event_pb2.Event(wall_time=START, file_version="brain.Event:2")
    return record(opening.SerializeToString()) + b"".join(records)
