"""Samples as 16-bit WAV files."""

import io
import wave
from typing import Any

import numpy as np

from tuimon.train.media.arrays import to_array

_MOST_CHANNELS = 8
_FULL_SCALE = 32767


def audio_wav(value: Any, name: str, sample_rate: int) -> bytes:
    array = to_array(value, name)
    samples = np.atleast_2d(array.squeeze())
    if samples.ndim != 2 or not 0 < min(samples.shape) <= _MOST_CHANNELS:
        raise ValueError(
            f"{name!r} has shape {array.shape}, but audio is samples in up to {_MOST_CHANNELS} channels"
        )
    frames = samples.T if samples.shape[0] < samples.shape[1] else samples
    if frames.dtype.kind == "f":
        frames = np.rint(np.nan_to_num(frames.astype(np.float64)).clip(-1, 1) * _FULL_SCALE)
    elif frames.dtype == np.uint8:
        frames = (frames.astype(np.int16) - 128) * 256
    elif frames.min() < -_FULL_SCALE - 1 or frames.max() > _FULL_SCALE:
        frames = frames >> 16  # 32-bit samples
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setnchannels(frames.shape[1])
        wav.setsampwidth(2)
        wav.setframerate(sample_rate)
        wav.writeframes(frames.astype(np.int16).tobytes())
    return file.getvalue()
