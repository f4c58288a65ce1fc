"""What torch knows of the GPUs in use. Never starts CUDA, and is only for the training thread."""

import os
import sys
from typing import Any

from tuimon.host.signals import tolerate
from tuimon.train.process.ranks import whole_from_environment


def peak_reserved_gib() -> float | None:
    if cuda := _started_cuda():
        with tolerate(Exception):  # not every allocator keeps statistics
            peak: int = max(map(cuda.max_memory_reserved, range(cuda.device_count())))
            return peak / 2**30 or None
    return None


def own_gpu_uuids() -> tuple[str, ...]:
    """How the UUIDs of the run's GPUs begin. CUDA and the driver may number the GPUs differently."""
    if cuda := _started_cuda():
        local_ranks = whole_from_environment("LOCAL_WORLD_SIZE") or 0
        with tolerate(Exception):  # torch gives UUIDs from 2.5 on
            return tuple(
                f"GPU-{cuda.get_device_properties(device).uuid}"
                for device in range(cuda.device_count())
                if device < local_ranks or cuda.memory_reserved(device)
            )
    visible = map(str.strip, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(","))
    return tuple(device for device in visible if device.startswith("GPU-"))


def _started_cuda() -> Any:
    cuda = sys.modules.get("torch.cuda")
    # Another thread may be half-way through importing it.
    return cuda if cuda and getattr(cuda, "is_initialized", bool)() else None
