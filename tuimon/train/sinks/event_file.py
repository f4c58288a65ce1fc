"""Writes a TensorBoard event file, from tensorboardX's messages.

Its SummaryWriter is not used: that blocks for ever after a write error, and merges names as it cleans them.
"""

from __future__ import annotations

import io
import json
import math
import os
import struct
import time
import uuid
import wave
from collections.abc import Mapping
from contextlib import suppress
from textwrap import indent
from typing import Any

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.types_pb2 import DT_STRING

from tuimon import schema
from tuimon.checksums import checksum

_PNG_SIZE_AT = 16
_MOST_BUFFERED_BYTES = 128 * 1024


class EventFile:
    """An open event file. Tags are `split/name`. A time that is not known becomes the present."""

    def __init__(self, log_dir: str | os.PathLike[str]) -> None:
        os.makedirs(log_dir, exist_ok=True)
        name = f"events.out.tfevents.{time.time():.6f}.{uuid.uuid4().hex[:12]}"
        # Buffered here, since a file object would write its buffer again when a forked child exits.
        self._file = io.FileIO(os.path.join(log_dir, name), "x")
        self._buffer = bytearray()
        self._epoch: float | None = None
        self._write(Event(wall_time=time.time(), file_version="brain.Event:2"))

    def scalars(
        self,
        split: str,
        step: float,
        timestamp: float | None,
        values: Mapping[str, float],
        epoch: float | None = None,
    ) -> None:
        event = _event(step, timestamp)
        for name, value in values.items():
            event.summary.value.add(tag=_utf8(f"{split}/{name}"), simple_value=float(value))
        if epoch is not None and math.isfinite(epoch) and epoch != self._epoch and split == schema.TRAIN:
            self._epoch = epoch
            event.summary.value.add(tag="epoch", simple_value=epoch)
        self._write(event)

    def histogram(self, record: Mapping[str, Any]) -> None:
        """`record` is a line of media/histograms.jsonl. One with no finite value has nothing to draw."""
        counts = list(record["counts"])
        if not counts:
            return
        event, value = _single(record["split"], record["name"], record["step"], record.get("timestamp"))
        count, mean, std = sum(counts), float(record["mean"]), float(record["std"])
        histogram = value.histo
        histogram.min, histogram.max, histogram.num = record["min"], record["max"], count
        histogram.sum, histogram.sum_squares = mean * count, (std * std + mean * mean) * count
        histogram.bucket_limit.extend(record["edges"][1:])
        histogram.bucket.extend(counts)
        self._write(event)

    def image(self, split: str, name: str, step: float, timestamp: float | None, data: bytes) -> None:
        event, value = _single(split, name, step, timestamp)
        value.image.encoded_image_string = data
        if data.startswith(b"\x89PNG") and len(data) >= _PNG_SIZE_AT + 8:
            value.image.width, value.image.height = struct.unpack_from(">ii", data, _PNG_SIZE_AT)
        self._write(event)

    def audio(self, split: str, name: str, step: float, timestamp: float | None, data: bytes) -> None:
        event, value = _single(split, name, step, timestamp)
        audio = value.audio
        audio.encoded_audio_string, audio.content_type = data, "audio/wav"
        with suppress(wave.Error, EOFError), wave.open(io.BytesIO(data)) as wav:
            audio.num_channels, _, audio.sample_rate, audio.length_frames = wav.getparams()[:4]
        self._write(event)

    def text(self, split: str, name: str, step: float, timestamp: float | None, data: str) -> None:
        self._write_text(f"{split}/{name}", _event(step, timestamp), data)

    def config(self, mapping: Mapping[str, Any]) -> None:
        if mapping:
            text = json.dumps(dict(mapping), indent=2, ensure_ascii=False, default=str)
            self._write_text("config", _event(0, None), indent(text, "    "))  # a code block in Markdown

    def flush(self) -> None:
        while self._buffer:
            del self._buffer[: self._file.write(self._buffer)]

    def close(self) -> None:
        with self._file:
            self.flush()

    def _write_text(self, tag: str, event: Any, text: str) -> None:
        value = event.summary.value.add(tag=_utf8(tag))
        value.metadata.plugin_data.plugin_name = "text"
        value.tensor.dtype = DT_STRING
        value.tensor.tensor_shape.dim.add(size=1)
        value.tensor.string_val.append(_utf8(text))
        self._write(event)

    def _write(self, event: Any) -> None:
        # First, so that a full disk costs whole events and the buffer stays small.
        if len(self._buffer) > _MOST_BUFFERED_BYTES:
            self.flush()
        payload = event.SerializeToString()
        size = struct.pack("<Q", len(payload))
        for part in (size, payload):
            self._buffer += part + struct.pack("<I", checksum(part))


def _event(step: float, timestamp: float | None) -> Any:
    wall_time = timestamp if timestamp is not None and math.isfinite(timestamp) else time.time()
    return Event(step=round(step), wall_time=wall_time)


def _single(split: str, name: str, step: float, timestamp: float | None) -> tuple[Any, Any]:
    event = _event(step, timestamp)
    return event, event.summary.value.add(tag=_utf8(f"{split}/{name}"))


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
