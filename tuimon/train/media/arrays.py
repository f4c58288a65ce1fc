"""Tensors, arrays and lists as numpy arrays of real numbers."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.host.signals import pass_on
from tuimon.train.inputs.values import local_part


def is_torch_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def to_array(value: Any, name: str) -> NDArray[Any]:
    if is_torch_tensor(value):
        value = local_part(value.detach()).cpu().to_dense()
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()  # numpy has no bfloat16
        # `np.asarray` would leave the script's buffer unable to be resized, which FSDP needs.
        is_plain = type(value) is sys.modules["torch"].Tensor and value.is_floating_point()
        value = np.from_dlpack(value.resolve_neg()) if is_plain else value.clone()
    elif isinstance(value, (list, tuple)) and value and is_torch_tensor(value[0]):
        value = [to_array(item, name) for item in value]
    try:
        array = np.asarray(value)
    except ValueError as error:
        pass_on(error)
        raise ValueError(f"{name!r} is not an array of numbers: {error}") from error
    if array.dtype.kind not in "buifc":
        raise ValueError(f"{name!r} is a {type(value).__name__} of {array.dtype}, not an array of numbers")
    return np.abs(array) if array.dtype.kind == "c" else array
