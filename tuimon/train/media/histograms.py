"""Distributions: of any array, and of a model's weights and gradients."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tuimon.schema import json_number
from tuimon.train.media.arrays import to_array

_BINS = 64
_CHUNK = 1 << 20  # values; a large parameter is never held whole in double precision


def histogram(value: Any, name: str) -> dict[str, Any]:
    values = to_array(value, name).ravel()
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    fields: dict[str, Any] = {"count": values.size, "nonfinite": values.size - finite.size}
    if values.size == 1:
        fields["value"] = json_number(float(values[0]))
    if not finite.size:
        return fields | dict.fromkeys(("min", "max", "mean", "std")) | {"edges": [], "counts": []}

    low, high = float(finite.min()), float(finite.max())
    shares = np.linspace(0, 1, _BINS + 1)
    # Values that hardly differ leave room for fewer bins.
    edges = np.unique(np.clip(low * (1 - shares) + high * shares, low, high)) if low < high else [low, high]
    chunks = [finite[start : start + _CHUNK] for start in range(0, finite.size, _CHUNK)]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(finite.mean(dtype=np.float64))
        squares = sum(float(np.square(chunk.astype(np.float64) - mean).sum()) for chunk in chunks)
    counts = np.sum([np.histogram(chunk.astype(np.float64), edges)[0] for chunk in chunks], axis=0)
    return fields | {
        "min": low,
        "max": high,
        "mean": json_number(mean),
        "std": json_number((squares / finite.size) ** 0.5),
        "edges": list(map(float, edges)),
        "counts": counts.tolist(),
    }


def model_histograms(model: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    if not hasattr(model, "named_parameters"):
        raise TypeError(f"log_model takes a torch.nn.Module, not a {type(model).__name__}")
    from torch.nn.parameter import UninitializedParameter

    for name, parameter in model.named_parameters():
        if isinstance(parameter, UninitializedParameter) or parameter.is_meta:
            continue
        yield f"weights/{name}", histogram(parameter, name)
        if parameter.grad is not None:
            yield f"gradients/{name}", histogram(parameter.grad, name)
