"""Arrays and matplotlib figures as PNG files."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.train.media.arrays import is_torch_tensor, to_array
from tuimon.train.notices import import_extra

_CHANNELS = (1, 3, 4)

with suppress(ImportError):  # now, or pillow would load its formats in the middle of a call
    import PIL.Image

    PIL.Image.preinit()


def image_png(value: Any, name: str) -> bytes:
    pillow = import_extra("PIL.Image", "pillow", "log_image")
    if isinstance(value, pillow.Image) and value.mode not in ("F", "I", "I;16"):
        image = value if value.mode in ("L", "RGB") else value.convert("RGBA")
    else:
        pixels = _channels_last(to_array(value, name), name, prefers_first=is_torch_tensor(value))
        image = pillow.fromarray(_as_bytes(pixels))
    file = io.BytesIO()
    image.save(file, format="PNG")
    return file.getvalue()


def figure_png(figure: Any, name: str) -> bytes:
    import_extra("matplotlib", "matplotlib", "log_figure")
    figure = getattr(figure, "figure", figure)  # axes stand for their figure
    if not hasattr(figure, "savefig"):
        raise TypeError(f"{name!r} is a {type(figure).__name__}, not a matplotlib figure")
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def _channels_last(array: NDArray[Any], name: str, *, prefers_first: bool) -> NDArray[Any]:
    pixels = array[0] if array.ndim == 4 and len(array) == 1 else array
    if pixels.ndim == 2 and pixels.size:
        return pixels
    if pixels.ndim != 3 or not pixels.size or not {pixels.shape[0], pixels.shape[2]} & set(_CHANNELS):
        raise ValueError(
            f"{name!r} has shape {array.shape}, but an image is HW, CHW or HWC with 1, 3 or 4 channels"
        )
    if pixels.shape[0] in _CHANNELS and (prefers_first or pixels.shape[2] not in _CHANNELS):
        pixels = pixels.transpose(1, 2, 0)
    return pixels[:, :, 0] if pixels.shape[2] == 1 else pixels


def _as_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Floats span 0 to 1 and integers 0 to 255. An image that leaves its range is stretched to fit."""
    if pixels.dtype == np.uint8:
        return pixels
    black, white = 0.0, 255.0 if pixels.dtype.kind in "iu" else 1.0
    finite = pixels[np.isfinite(pixels)]
    if finite.size and (finite.min() < black or finite.max() > white):
        black, white = float(finite.min()), float(finite.max())
    shares = np.nan_to_num((pixels.astype(np.float64) - black) / (white - black or 1.0))
    return np.asarray(np.rint(shares.clip(0, 1) * 255), dtype=np.uint8)
