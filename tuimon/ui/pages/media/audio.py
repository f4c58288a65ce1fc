"""Logged audio: its waveform, its length, and the file to play."""

import io
import wave
from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.curves.smoothing import RAW
from tuimon.model.arrays import Floats
from tuimon.model.media import Audio, Decoded, Media
from tuimon.model.series import Series
from tuimon.store.on_demand.media import file_of
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, join
from tuimon.ui.drawing.palette import BOLD, MUTED
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.drawing.shapes import wrap
from tuimon.ui.pages.media.gallery import GALLERY_KEYS, Gallery
from tuimon.ui.widgets.bindings import bindings
from tuimon.ui.widgets.page_screen import PageScreen


class Sound(NamedTuple):
    """A decoded WAV file."""

    waveform: Series  # of the first channel, by seconds
    seconds: float
    rate: int
    channels: int


class AudioPage(Gallery[Sound]):
    """The waveform of the chosen sound."""

    name = kind = "audio"

    def prepare(self, decoded: Decoded) -> Sound:
        assert isinstance(decoded, Audio)
        with wave.open(io.BytesIO(decoded.data)) as file:
            rate, channels = file.getframerate(), file.getnchannels()
            samples = _samples(file.readframes(file.getnframes()), file.getsampwidth())[::channels]
        drawn = samples if len(samples) else np.zeros(1)
        waveform = Series.of("", "", np.arange(len(drawn)) / rate, drawn)
        return Sound(waveform, len(samples) / rate, rate, channels)

    def draw_piece(self, media: Media, piece: Sound, height: int) -> list[Line]:
        channels = {1: "mono", 2: "stereo"}.get(piece.channels, f"{piece.channels} channels")
        length = [Span(humanize.interval(piece.seconds), BOLD)]
        facts = join([length, [Span(f"{piece.rate:,} Hz")], [Span(channels)]])
        host = self.session.run.ssh_host
        file = f"{host}:{file_of(media)}" if host else file_of(media)
        place = file if media.pointer.file else f"inside {file}"
        below = [facts, *wrap(place, self.inner, MUTED)]
        curve = Curve(piece.waveform, piece.waveform.step, RAW, palette.VIOLET)
        look = Look((0, piece.seconds), "time", outliers=True)
        return [*plot([curve], look, (), self.inner, height - len(below)).lines, *below]


class AudioScreen(PageScreen):
    PAGE = AudioPage
    BINDINGS = bindings("audio", GALLERY_KEYS)


def _samples(frames: bytes, sample_bytes: int) -> Floats:
    """Between -1 and 1. One-byte samples are unsigned; of wider ones, the top two bytes will do."""
    whole = len(frames) // sample_bytes * sample_bytes
    rows = np.frombuffer(frames, np.uint8, whole).reshape(-1, sample_bytes)
    if sample_bytes == 1:
        return rows[:, 0].astype(np.float64) / 128 - 1
    return np.ascontiguousarray(rows[:, -2:]).view("<i2")[:, 0].astype(np.float64) / 32_768
