"""Distributions: of any array, and of a model's weights and gradients.

Nothing here talks to other ranks, since many scripts log on rank 0 alone. A shard is marked as one.
"""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from functools import cache
from typing import Any

import numpy as np
import numpy.ma  # now, or numpy would load these two in the middle of a call
import numpy.random
from numpy.typing import NDArray

from tuimon.schema import json_number
from tuimon.train.inputs.values import is_shard
from tuimon.train.media.arrays import to_array
from tuimon.train.notices import Notices

_BINS = 64
_CHUNK = 1 << 16  # values, which in double precision still fit the processor's cache
_SAMPLE_SIZE = 16_384

_notices = Notices()


def histogram(value: Any, name: str) -> dict[str, Any]:
    """The fields of a line of histograms.jsonl, with every value counted."""
    return _of_own_part(value, name, _is_part(value), may_sample=False)


def model_histograms(model: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The same for each parameter and gradient, except that a large one's bars come from a sample."""
    if not hasattr(model, "named_parameters"):
        raise TypeError(f"log_model takes a torch.nn.Module, not a {type(model).__name__}")
    from torch.nn.parameter import UninitializedParameter

    parameters = {
        name: parameter
        for name, parameter in model.named_parameters()
        if not (isinstance(parameter, UninitializedParameter) or parameter.is_meta)
    }
    # FSDP1's shards are flat. A view that has its shape back shows that its whole buffer is gathered.
    gathered = {_buffer(view) for view in parameters.values() if _is_fsdp1_view(view) and view.ndim > 1}
    for name, parameter in parameters.items():
        is_part = _is_part(parameter, gathered)
        yield f"weights/{name}", _of_own_part(parameter, name, is_part, may_sample=True)
        if (grad := parameter.grad) is not None:
            # FSDP1 can gather a parameter and leave its gradient a shard.
            is_part = is_part or _is_part(grad) or grad.shape != parameter.shape
            yield f"gradients/{name}", _of_own_part(grad, name, is_part, may_sample=True)


def _of_own_part(value: Any, name: str, is_part: bool, *, may_sample: bool) -> dict[str, Any]:
    """The fields for what this rank holds of a value."""
    array = to_array(value.ds_tensor if _is_zero3_partitioned(value) else value, name)
    fields = _describe(array, may_sample=may_sample)
    if is_part:
        advice = "all_ranks=True logs each rank's"
        _notices.once("shard", f"the histogram of a sharded tensor covers only this rank's shard; {advice}")
        fields["shard"] = True
    return fields


def _describe(array: NDArray[Any], *, may_sample: bool) -> dict[str, Any]:
    values = finite = array.ravel(order="K")
    low, high = _bounds(values)
    if not (math.isfinite(low) and math.isfinite(high)):
        finite = values[np.isfinite(values)]
        low, high = _bounds(finite)
    fields: dict[str, Any] = {"count": values.size, "nonfinite": values.size - finite.size}
    if values.size == 1:
        fields["value"] = json_number(float(values[0]))
    if not finite.size:
        return fields | dict.fromkeys(("min", "max", "mean", "std")) | {"edges": [], "counts": []}

    shares = np.linspace(0, 1, _BINS + 1)
    # Values that hardly differ leave room for fewer bins.
    edges = np.unique(np.clip(low * (1 - shares) + high * shares, low, high)) if low < high else [low, high]
    count = _sampled_counts if may_sample and finite.size > _SAMPLE_SIZE else _exact_counts
    mean, std = _mean_and_std(finite)
    return fields | {
        "min": low,
        "max": high,
        "mean": json_number(mean),
        "std": json_number(std),
        "edges": list(map(float, edges)),
        "counts": count(finite, edges).tolist(),
    }


def _bounds(values: NDArray[Any]) -> tuple[float, float]:
    """NaN if there is a NaN, or nothing."""
    return (float(values.min()), float(values.max())) if values.size else (math.nan, math.nan)


def _chunks(values: NDArray[Any]) -> Iterator[NDArray[np.float64]]:
    """Copies in double precision, in which a large parameter is never held whole."""
    return (values[start : start + _CHUNK].astype(np.float64) for start in range(0, values.size, _CHUNK))


def _mean_and_std(finite: NDArray[Any]) -> tuple[float, float]:
    # einsum is faster than `sum`, and unlike `dot` it starts no threads beside the training's.
    with np.errstate(over="ignore", invalid="ignore"):
        sizes, means, squares = [], [], 0.0
        for chunk in _chunks(finite):
            sizes.append(chunk.size)
            means.append(np.einsum("i->", chunk) / chunk.size)
            chunk -= means[-1]
            squares += np.einsum("i,i->", chunk, chunk)
        mean = np.average(means, weights=sizes)
        squares += np.sum(np.square(means - mean) * sizes)
    return float(mean), math.sqrt(squares / finite.size)


def _exact_counts(finite: NDArray[Any], edges: Any) -> NDArray[np.int64]:
    counts = np.zeros(len(edges) - 1, np.int64)
    for chunk in _chunks(finite):
        counts += np.histogram(chunk, edges)[0]
    return counts


def _sampled_counts(finite: NDArray[Any], edges: Any) -> NDArray[np.int64]:
    """Scaled to add up to the whole. The min and the max are always counted, so that an outlier shows."""
    sample = finite[(_sample_places() * finite.size).astype(np.intp)]
    running_total = np.cumsum(_exact_counts(sample, edges)) * (finite.size - 2) // _SAMPLE_SIZE
    counts = np.diff(running_total, prepend=0)
    counts[0] += 1
    counts[-1] += 1
    return counts


@cache
def _sample_places() -> NDArray[np.float64]:
    """Rising from 0 to 1 in uneven steps, since even ones could keep to one column of a matrix."""
    return (np.arange(_SAMPLE_SIZE) + np.random.default_rng(0).random(_SAMPLE_SIZE)) / _SAMPLE_SIZE


def _is_part(value: Any, gathered: Container[int] = ()) -> bool:
    """Whether other ranks hold other parts of it."""
    if hasattr(value, "placements"):  # FSDP2 and other DTensors
        return is_shard(value)
    if hasattr(value, "_unpadded_unsharded_size"):  # FSDP1's flat parameter
        return bool(value.numel() < value._unpadded_unsharded_size.numel())
    if _is_fsdp1_view(value):
        return value.ndim == 1 and _buffer(value) not in gathered
    return _is_zero3_partitioned(value)


def _is_zero3_partitioned(value: Any) -> bool:
    """Whether DeepSpeed keeps this rank's part in `ds_tensor`, and leaves the parameter itself empty."""
    return hasattr(value, "ds_tensor") and value.numel() < value.ds_numel


def _is_fsdp1_view(value: Any) -> bool:
    return getattr(value, "_fsdp_flattened", False) is True


def _buffer(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())
